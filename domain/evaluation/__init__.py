"""Measuring reviews: changes with known faults, and how many of those a review finds."""
