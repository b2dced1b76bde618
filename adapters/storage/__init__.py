"""Where runs keep what they have made."""
