"""Git: the user's repository, which only delivery and `apply` write to, and the private clone of checkpoints."""
