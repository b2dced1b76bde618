"""Pure models and rules. Nothing here does I/O or knows about Temporal."""
