"""Calling models, whoever serves them."""
