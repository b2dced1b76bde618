"""The rules of review-loop."""
