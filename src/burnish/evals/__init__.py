"""Measuring reviews against known faults."""
