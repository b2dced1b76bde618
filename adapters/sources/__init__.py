"""Where tickets and pull requests come from."""
