"""The tutorial's commands are run, and every line that it shows must be printed."""

import re
import shlex

import pytest

from burnish.cli.demo import calls_for, create_sample
from tests.cli.reference import PAGE
from tests.support.cast import turns
from tests.support.messages import call
from tests.support.repository import Repository

COMMENT = "Please indent the JSON, so that people can read it."
_INDENTING = turns(
    [
        call("edit_file", path="export.py", old="json.dumps(rows)", new="json.dumps(rows, indent=2)"),
        call("edit_file", path="test_export.py", old='{"name": "bolt", "count": 120}', new='\\n    "count": 120'),
    ],
    call("submit_notes", notes="export() prints indented JSON with --json.", commit_message="Indent the JSON"),
)
_CALLED_FOR = {"tests": ["L1"], "accepted": True, "criterion": COMMENT, "reason": "It expected one line."}
_VARYING = re.compile(r"\b[0-9a-f]{6,}\b|\S*/\S*|\$[\d.]+|[\d.]+ MB|\d{4}-\d\d-\d\d [\d:]+")


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "inventory").mkdir()
    create_sample(tmp_path / "inventory")
    return Repository(tmp_path / "inventory")


def as_in_the_demo(request):
    if COMMENT in request.raw.decode() and request.submits == "notes":
        return _INDENTING
    if COMMENT in request.raw.decode() and request.submits == "test_rulings":
        return call("submit_test_rulings", rulings=[_CALLED_FOR])
    return [call(name, **given) for one in calls_for(request.body) for name, given in one.items()]


def words(line):
    return _VARYING.sub("_", line).split()


def test_a_day_with_burnish(burnish, repo, github):
    burnish.cast(**dict.fromkeys([*burnish.cast().parts, "test_rulings"], as_in_the_demo))
    blocks = re.findall(r"(?s)```console\n(.*?)```", PAGE.with_name("tutorial.md").read_text())
    for command, *shown in (one.splitlines() for one in re.split(r"(?m)^\$ ", "".join(blocks))[1:]):
        program, *arguments = shlex.split(command)
        if "--comments" in arguments:
            github.say(COMMENT, path="export.py", line=12)
        if arguments[0] == "pull":
            github.remote.git("update-ref", "refs/heads/main", github.pull(1)["head"]["sha"])
        if program == "git":
            repo.git(*arguments)
            continue
        result = burnish(*arguments)
        printed = [words(line) for line in (result.err + result.out).splitlines()]
        assert result.code == 0 and [line for line in shown if line and words(line) not in printed] == [], result
    assert "indent=2" in (repo.path / "export.py").read_text()
