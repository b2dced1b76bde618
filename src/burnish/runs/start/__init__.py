"""Turning what the user asked for into a run."""
