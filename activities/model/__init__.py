"""Conversations with the model, and what they cost."""
