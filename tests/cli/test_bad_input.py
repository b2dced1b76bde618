import signal

import pytest

EDIT = ("reviewed-edit", "Do it", "--criteria", "Done", "--verify", "true")


@pytest.fixture(autouse=True)
def _leaves_nothing_behind(burnish):
    yield
    assert not burnish.model.script.requests and not any(burnish.home.glob("runs/*"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("reviewed-edit", " ", "--criteria", "c", "--verify", "true"), ["task is empty"]),
        (EDIT[:4], ["no verify command", "--verify"]),
        ((*EDIT, "--task-file", "plan.md"), ["only one"]),
        ((*EDIT, "--max-fixes", "0"), ["--max-fixes", "greater than 0"]),
        ((*EDIT, "--budget", "-1"), ["--budget", "greater than 0"]),
        ((*EDIT, "--repo", "/"), ["not a git repository", "--repo"]),
        (("refine-plan", "missing.md", "ticket.md"), ["missing.md", "check the path"]),
        (("review-loop",), ["Nothing to review"]),
        (("review-loop", "--", "--upload-pack=x"), ['no branch or commit "--upload-pack=x"']),
        (("status", "nothing"), ['no run "nothing"']),
    ],
)
def test_bad_input_gets_one_line(burnish, arguments, words):
    result = burnish(*arguments)
    assert result.is_refusal(*words), result


def test_a_merge_in_progress(burnish, repo):
    repo.branch({"app.py": "theirs\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"app.py": "ours\n"})
    repo.git("merge", "feature", check=False)
    assert burnish(*EDIT).is_refusal("merge is in progress", "--abort")


def test_a_branch_that_is_in_the_way(burnish, repo):
    repo.git("branch", "burnish")
    assert burnish(*EDIT).is_refusal("in the way", "git branch -m")


def test_a_change_over_the_limit(burnish, repo):
    repo.branch({"data.csv": "1,2,3,4,5,6,7,8\n" * 600_000})
    assert burnish("review-loop").is_refusal("over the limit of 8 MB", "data.csv", "generated")


def test_a_home_folder_from_a_newer_version(burnish, tmp_path):
    (tmp_path / "format").write_text("99\n")
    assert burnish("list", env={"BURNISH_HOME": str(tmp_path)}).is_refusal("format 99", "upgrade")


def test_sigterm_during_a_start_leaves_nothing(burnish, monkeypatch):
    monkeypatch.setattr("burnish.runs.start.launch.freeze_git_facts", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert burnish(*EDIT).code == 143
