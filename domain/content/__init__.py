"""Text, paths and diffs."""
