"""The prompts and the reports."""
