"""Durable review workflows for model-written code. docs/architecture.md is the map."""
