"""What an agent is given, what it can do, and what it hands in."""
