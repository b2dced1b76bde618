import re

import pytest

from burnish.content.sizes import PAGE_BYTES
from tests.support.cast import gaps, notes, write


def test_modes_and_links_survive_edits(repo, desk):
    repo.write({"run.sh": "echo a\n", "AGENTS.md": "rules\n"})
    (repo.path / "run.sh").chmod(0o755)
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    agent = desk()
    agent("edit_file", path="run.sh", old="a", new="b")
    agent("write_file", path="CLAUDE.md", content="new rules\n")
    assert (agent.entry("run.sh").mode, agent.content("run.sh")) == ("100755", b"echo b\n")
    assert (agent.entry("CLAUDE.md").mode, agent.content("AGENTS.md")) == ("120000", b"new rules\n")
    agent("delete_file", path="CLAUDE.md")
    assert "AGENTS.md" in agent.files and "CLAUDE.md" not in agent.files


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("../outside", "leaves the repository"),
        ("escape/x", "leaves the repository"),
        (".git/hooks/pre-commit", "enters .git"),
        ("sub/build/x", "ignored"),
        ("personal.tmp", "ignored"),
        ("node_modules/x/index.js", "ignored"),
        ("app.py/x", "is a file"),
        ("sub", "is a folder"),
        ("locked/new.txt", "protected"),
        ("alias/new.txt", "protected"),
    ],
)
def test_a_write_that_would_escape_or_be_lost_is_refused(repo, desk, tmp_path, path, words):
    repo.write({"sub/.gitignore": "build/\n", "locked/a": "a", ".git/info/exclude": "*.tmp\n"})
    (repo.path / "escape").symlink_to(tmp_path)
    (repo.path / "alias").symlink_to("locked")
    agent = desk(protected=["locked/"])
    assert words in agent("write_file", path=path, content="x")
    assert agent.state.tree == agent.origin.tree


def test_awkward_names_are_only_names(desk):
    agent = desk()
    for path in ("-rf", ":(glob)*", "deep/café x/*.py"):
        agent("write_file", path=path, content=f"needle {path}\n")
        assert agent("search", pattern=r"needle\s", path=path) == f"{path}:1:needle {path}"
        assert f"+needle {path}" in agent("read_diff", path=path)
        agent("delete_file", path=path)
    assert agent.state.tree == agent.origin.tree


def test_a_huge_line_is_read_and_searched_in_pages(repo, desk):
    line = "é" * 40_000 + "NEEDLE" + "x" * 2_000_000
    repo.write({"big.js": line, "many.txt": "row\n" * 50_000})
    agent, seen, column = desk(), "", 1
    for _ in range(4):
        page = agent("read_file", path="big.js", column=column)
        assert len(page.encode()) < PAGE_BYTES + 100
        seen, column = seen + page.split("\n")[0].removeprefix("1\t"), int(re.search(r"column=(\d+)", page)[1])
    assert "NEEDLE" in seen and line.startswith(seen)
    found = agent("search", pattern="NEEDLE")
    assert "NEEDLE" in found and len(found) < 500
    assert "go on with offset=" in agent("search", pattern="row")
    assert (
        agent("read_file", path="many.txt", offset=49_999, limit=1)
        == "49999\trow\n[There is more: go on with offset=50000.]"
    )
    assert "search failed" in agent("search", pattern="(")


def test_a_reviewer_cannot_write_or_see_ignored_files_and_a_plan_agent_reads_only_dependencies(repo, desk):
    repo.write(
        {
            ".gitignore": "node_modules\nprivate.txt\n",
            "private.txt": "no",
            "node_modules/lib/index.js": "exports.x = 1\n",
        }
    )
    (repo.path / "node_modules/sneak").symlink_to("../private.txt")
    reviewer, planner = desk("spec_reviewer"), desk("plan_reviewer")
    assert "no tool called write_file" in reviewer("write_file", path="a", content="a")
    assert "does not exist" in reviewer("read_file", path="node_modules/lib/index.js")
    assert planner("read_file", path="node_modules/lib/index.js") == "1\texports.x = 1"
    assert planner("search", pattern="exports", path="node_modules") == "node_modules/lib/index.js:1:exports.x = 1"
    assert "node_modules/lib/" in planner("list_files", path="node_modules")
    assert all(planner("read_file", path=path).startswith("Error") for path in ("private.txt", "node_modules/sneak"))


def test_a_submission_counts_only_after_calls_that_worked(desk):
    assert desk().reply(write("a.txt", "a"), notes()).submission
    assert not desk().reply(write("../a.txt", "a"), notes()).submission
    assert not desk("spec_reviewer").reply(gaps("a gap"), gaps()).submission
