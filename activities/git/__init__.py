"""Git: the user's checkout, which is only read, and the private clone, which holds the checkpoints."""
