"""The user's repository, and the private clone that holds the checkpoints."""
