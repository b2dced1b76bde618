import pytest

from burnish.errors import BurnishError
from burnish.runs.start.tasks import start_edit

SETUP = 'setup = "true"\n'


@pytest.mark.parametrize(
    ("text", "flags", "env", "is_refused"),
    [
        (SETUP, [], {}, True),
        ('copy = [".env"]', [], {}, True),
        ("budget = 5000", [], {}, True),
        ('model = "of-no-known-price"\nmax_tokens = 9_000_000_000', [], {}, True),
        ("max_tokens = 9_000_000_000", [], {}, False),
        ("budget = 10", [], {}, False),
        ("budget = 5000", ["--budget", "3"], {}, False),
        (SETUP, ["--setup", "true"], {}, False),
        (SETUP, [], {"BURNISH_SETUP": ":"}, False),
    ],
)
def test_what_needs_trust(burnish, repo, text, flags, env, is_refused):
    repo.commit({"burnish.toml": text})
    cast = burnish.cast()
    result = burnish.edit(*flags, env=env)
    assert result.is_refusal('"burnish trust"') and not cast.requests if is_refused else result.code == 0


def test_trust_holds_for_one_repository_until_the_value_changes(burnish, repo, tmp_path):
    repo.commit({"burnish.toml": SETUP})
    assert 'Trusted: setup = "true"' in burnish("trust").out
    repo.commit({"burnish.toml": f"# A comment.\n{SETUP}max_fixes = 2\n"})
    repo.git("worktree", "add", "-q", tmp_path / "worktree")
    repo.git("clone", "-q", ".", tmp_path / "clone")
    assert burnish.edit(cwd=tmp_path / "worktree").code == 0
    assert burnish.edit(cwd=tmp_path / "clone").is_refusal("needs your trust")

    repo.commit({"burnish.toml": 'setup = "true; true"'})
    assert burnish.edit().is_refusal('setup = "true; true"')
    assert burnish("doctor", "--verify", "true").is_refusal("needs your trust")


def test_a_budget_is_measured_against_the_users_own(burnish, repo):
    repo.commit({"burnish.toml": "budget = 8"})
    repo.write({burnish.user_home / ".config/burnish/config.toml": "budget = 5"})
    assert burnish.json("refine-plan", "plan.md", "ticket.md").is_refusal("budget = 8")


def test_what_init_wrote_is_trusted(burnish):
    assert burnish("init", "--setup", "true", "--verify", "true").code == 0
    assert burnish.edit().code == 0


def test_a_review_needs_trust_in_the_file_of_its_base_and_says_how_to_give_that(burnish, repo):
    repo.commit({"burnish.toml": SETUP})
    repo.branch({"burnish.toml": 'setup = "other"', "app.py": ""})
    burnish("trust")
    remedy = burnish.json("review-loop", "--preset", "quick")["error"].split('"')[-2].split()
    assert burnish(*remedy[1:]).out == burnish("trust", "--base", "main").out
    assert burnish.json("review-loop", "--preset", "quick").code == 0
    assert burnish("trust", "--base", "nothing").is_refusal("no commit")


def test_a_caller_other_than_the_command_line_cannot_give_it(burnish, repo):
    repo.commit({"burnish.toml": SETUP})
    with pytest.raises(BurnishError, match="needs your trust"):
        start_edit(repo.path, "THE TASK", "THE CRITERIA", {"verify": "true", "asks_for_trust": True}, from_plan=False)


def test_the_start_up_lines_name_an_encoding_that_is_not_unicode(burnish, tmp_path):
    (task := tmp_path / "task.txt").write_bytes("Добавить приветствие на главную страницу".encode("cp1251"))
    result = burnish.json("reviewed-edit", "--task-file", task, "--verify", "true")
    assert f"{task} was read as Windows-1251" in result.err and result["title"].startswith("Добавить")
