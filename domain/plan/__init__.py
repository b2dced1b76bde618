"""The rules of refine-plan."""
