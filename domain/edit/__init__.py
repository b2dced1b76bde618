"""The rules of reviewed-edit."""
