"""Pure rules about text, paths and diffs."""
