"""The hashes by which content is named."""

from typing import NewType

Ref = NewType("Ref", str)
"""The hash of a blob in the run's store."""

TreeId = NewType("TreeId", str)
"""A checkpoint: the hash of a git tree in the private clone."""
