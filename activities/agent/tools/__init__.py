"""Carrying out the tool calls of an agent."""
