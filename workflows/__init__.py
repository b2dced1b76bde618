"""One file for each process, and the machinery that they share. Deterministic: no I/O, no clock, no randomness."""
