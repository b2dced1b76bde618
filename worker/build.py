"""Which build of Burnish is installed. A version number would miss an upgrade from git, and an edit."""

import asyncio
import hashlib
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parent.parent
PARTS = ("activities", "adapters", "cli", "client", "domain", "worker", "workflows", "burnish_launcher.py")
BURNISH_COMMAND = (sys.executable, "-P", "-m", "burnish_launcher")
_SUFFIXES = (".py", ".md")
_LOOK_EVERY_SECONDS = 3


def installed_build(root: Path = ROOT) -> str:
    """A digest of the code and the templates that are on the disk now."""
    digest = hashlib.sha256()
    for path in sorted(path for part in PARTS for path in (root / part, *(root / part).rglob("*"))):
        if path.suffix in _SUFFIXES and not path.name.startswith("."):
            with suppress(FileNotFoundError):  # An installer is at work.
                digest.update(hashlib.sha256(path.read_bytes()).digest() + bytes(path.relative_to(root)))
    return digest.hexdigest()[:12]


async def until_replaced(build: str) -> None:
    while await asyncio.to_thread(installed_build) == build:
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
