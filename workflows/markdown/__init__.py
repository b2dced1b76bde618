"""Workflows that users write in Markdown."""
