"""What the scripted model says in the demo. Each reply follows from the request alone."""

from datetime import UTC, datetime
from pathlib import Path

from burnish.cli.demo.messages import Block, Reply, Request, call
from burnish.git.command import Git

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


_SECONDS_PER_REPLY = 0.35
_PAGING_TEST = """\
import unittest

from paging import page_count


class PagingTest(unittest.TestCase):
    def test_a_partly_filled_page_counts(self):
        self.assertEqual(page_count(range(5), 2), 3)
"""
_LAST_PAGE = """\
from paging import page_count

assert page_count("abcde", 2) == 3, "the last page is lost"
"""
_JSON_BRANCH = """\
    if "--json" in arguments:
        return json.dumps([{"name": name, "count": str(count)} for name, count in ITEMS])
"""
_JSON_TEST = """
    def test_json(self):
        self.assertEqual(json.loads(export(["--json"]))[0], {"name": "bolt", "count": 120})
"""


def demo_script(request: Request) -> Reply:
    turns = _ROLES[request.submits](request.prompt)
    return Reply(turns[min(request.turn, len(turns) - 1)], seconds=_SECONDS_PER_REPLY)


def _write(prompt: str) -> list[list[Block]]:
    if "<issues>" in prompt:
        return [
            [call("edit_file", path="export.py", old="str(count)", new="count")],
            [
                call("edit_file", path="test_export.py", old="import unittest", new="import json\nimport unittest"),
                call("edit_file", path="test_export.py", old='washer,0")\n', new='washer,0")\n' + _JSON_TEST),
            ],
            [call("run", command=VERIFY)],
            [call("submit_notes", notes="export() prints JSON with --json, counts as numbers; a test covers it.")],
        ]
    return [
        [call("read_file", path="export.py")],
        [
            call("edit_file", path="export.py", old="import sys", new="import json\nimport sys"),
            call(
                "edit_file",
                path="export.py",
                old="def export(arguments):\n",
                new="def export(arguments):\n" + _JSON_BRANCH,
            ),
        ],
        [call("submit_notes", notes="export() prints JSON with --json; the CSV is untouched.")],
    ]


def _judge_quality(prompt: str) -> list[list[Block]]:
    if "str(count)" not in prompt:
        return [[call("submit_quality_verdict", approved=True)]]
    issue = "export.py, export(), line 11: counts come out as strings, so a consumer sorts 120 before 80."
    return [[call("submit_quality_verdict", approved=False, issues=[issue], fixes=["Emit numbers, and test it."])]]


def _review_plan(_: str) -> list[list[Block]]:
    where = {
        "kind": "completeness",
        "focus": "ux",
        "title": "Where the warning appears",
        "description": "Step 2 says to show the low items, and not where.",
        "evidence": "export.py prints only CSV, and the ticket says that scripts read it.",
        "resolution": "user",
        "question": "Where should the low-stock warning appear?",
        "options": ["On stderr, leaving the CSV as it is", "In a third column of the CSV"],
        "recommended": "On stderr, leaving the CSV as it is",
    }
    missing = {
        "kind": "correctness",
        "focus": "facts",
        "title": "inventory.py does not exist",
        "description": "The items live in export.py.",
        "evidence": "export.py, line 5",
        "resolution": "auto",
    }
    coverage = [
        {"requirement": "Point out items with fewer than 10 left", "step": "1, 2", "status": "Covered"},
        {
            "requirement": "Scripts that read the CSV keep working",
            "step": "2",
            "status": "Partial",
            "finding": where["title"],
        },
    ]
    summary = "The plan names a file that does not exist, and leaves open where the warning goes."
    return [
        [call("list_files")],
        [call("submit_plan_review", summary=summary, findings=[where, missing], coverage=coverage)],
    ]


def _revise_plan(prompt: str) -> list[list[Block]]:
    answer = prompt.partition("<answer>\n")[2].partition("\n</answer>")[0]
    changes = [
        {"finding": "C1", "resolution": f"Step 2: {answer}"},
        {"finding": "X1", "resolution": "Step 1 names export.py."},
    ]
    return [
        [
            call("edit_plan", old="`inventory.py`", new="`export.py`"),
            call("edit_plan", old="exporting.", new=f"exporting. {answer}."),
        ],
        [call("submit_revision", changes=changes)],
    ]


def _review(prompt: str) -> list[list[Block]]:
    findings = []
    if "Your lens: correctness" in prompt and "return len(items) // size" in prompt:
        claim, failure = (
            "page_count drops a partly filled last page",
            "5 items at 2 a page gives 2 pages, so one is never shown",
        )
        findings.append(
            {
                "path": "paging.py",
                "line": 5,
                "symbol": "page_count",
                "severity": "major",
                "claim": claim,
                "failure": failure,
            }
        )
    if "Your lens: security" in prompt:
        claim, failure = "a page number past the end raises IndexError", "page(items, 99, 2)"
        findings.append(
            {"path": "paging.py", "line": 9, "symbol": "page", "severity": "minor", "claim": claim, "failure": failure}
        )
    return [[call("read_file", path="paging.py")], [call("submit_findings", checked=["paging.py"], findings=findings)]]


def _rule(prompt: str) -> list[list[Block]]:
    if "IndexError" in prompt:
        return [[call("submit_ruling", ruling="refuted", reason="A slice past the end is empty and raises nothing.")]]
    ruling = {"ruling": "confirmed", "reason": "paging.py, line 5 rounds down: 5 // 2 is 2."}
    if "`run` gives you a scratch copy" not in prompt:
        return [[call("submit_ruling", **ruling)]]
    reproduction = {"command": "python3 last_page.py", "files": ["last_page.py"]}
    return [
        [call("run", command=f"cat > last_page.py <<'END'\n{_LAST_PAGE}END\npython3 last_page.py")],
        [call("submit_ruling", **ruling, reproduction=reproduction)],
    ]


def _fix(_: str) -> list[list[Block]]:
    fix = {
        "finding": "F1",
        "fixed": True,
        "regression_command": f"{VERIFY} test_paging",
        "test_files": ["test_paging.py"],
    }
    return [
        [
            call("edit_file", path="paging.py", old="len(items) // size", new="(len(items) + size - 1) // size"),
            call("write_file", path="test_paging.py", content=_PAGING_TEST),
        ],
        [call("submit_fixes", notes="page_count rounds up.", security_boundary=False, fixes=[fix])],
    ]


_ROLES = {
    "notes": _write,
    "spec_verdict": lambda _: [[call("read_file", path="export.py")], [call("submit_spec_verdict", compliant=True)]],
    "quality_verdict": _judge_quality,
    "plan_review": _review_plan,
    "revision": _revise_plan,
    "findings": _review,
    "matches": lambda _: [[call("submit_matches", matches=[])]],
    "ruling": _rule,
    "fixes": _fix,
}
