"""The demo's repository: a small inventory tool, a plan for it, and a branch with a bug."""

from datetime import UTC, datetime
from pathlib import Path

from adapters.git.command import Git

VERIFY = "python3 -m unittest"
BRANCH = "add-paging"

_EXPORT = '''\
"""Print the inventory."""

import sys

ITEMS = [("bolt", 120), ("nut", 80), ("washer", 0)]


def export(arguments):
    return "\\n".join(f"{name},{count}" for name, count in ITEMS)


if __name__ == "__main__":
    print(export(sys.argv[1:]))
'''

_TEST = """\
import unittest

from export import export


class ExportTest(unittest.TestCase):
    def test_csv(self):
        self.assertEqual(export([]), "bolt,120\\nnut,80\\nwasher,0")
"""

_PLAN = """\
# Low-stock warning

1. Add `low_stock(items)` to `inventory.py`.
2. Show the low items when exporting.
"""

_TICKET = """\
# Warn about low stock

The export must point out items with fewer than 10 left. Scripts that read its CSV must keep working.
"""

_PAGING = '''\
"""Show the inventory a page at a time."""


def page_count(items, size):
    return len(items) // size


def page(items, number, size):
    return items[(number - 1) * size : number * size]
'''


def create_sample(folder: Path) -> None:
    git = Git(folder).as_burnish(datetime.now(UTC))

    def commit(message: str, files: dict[str, str]) -> None:
        for name, text in files.items():
            (folder / name).write_text(text)
        git("add", "--all")
        git("commit", "--quiet", "--message", message)

    git("init", "--quiet", "--initial-branch=main")
    commit(
        "Export the inventory", {"export.py": _EXPORT, "test_export.py": _TEST, "plan.md": _PLAN, "ticket.md": _TICKET}
    )
    git("switch", "--quiet", "--create", BRANCH)
    commit("Add paging", {"paging.py": _PAGING})
    git("switch", "--quiet", "main")
