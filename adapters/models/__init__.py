"""The model services, and what they cost."""
