"""review-loop: blind review, dedupe, refute, fix, until consecutive rounds are dry."""
