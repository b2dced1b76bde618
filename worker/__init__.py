"""Temporal as a place to run: the connection, the embedded server, the workers and their telemetry."""
