"""What steers a review: rules, the engine, lenses and intent, as the first request and the tools show them."""

import json

import pytest

from burnish.errors import BurnishError
from tests.support.reviewing import Reviewing

ENGINE = ".claude/skills/om-code-review"
CHECKLIST = "PREAMBLE\n\n## 1. Logic\n\nONE\n\n## 2. Speed\n\nTWO\n\n## Severity Scale\n\nTHE SCALE\n"
SKILL = {f"{ENGINE}/SKILL.md": "THE SKILL", f"{ENGINE}/references/review-checklist.md": CHECKLIST}
CONFIG = ".ai/agentic.config.json"


@pytest.fixture
def review(repo):
    def prepare(base, change=None, **flags):
        repo.commit(base)
        repo.branch({"api/a.py": "x = 1\n"} | (change or {}))
        return Reviewing(repo, **flags)

    return prepare


@pytest.fixture
def private(tmp_path):
    (tmp_path / "private").mkdir()
    for name in ("notes.md", "SKILL.md"):
        (tmp_path / "private" / name).write_text("PRIVATE")
    return tmp_path / "private"


RULES = {
    "api/AGENTS.md": "A rule. See @../docs/style.md",
    "docs/style.md": "A style. @deeper.txt",
    "docs/deeper.txt": "Deeper, and back to @style.md",
    ".claude/CLAUDE.md": "Claude's",
    ".claude/rules/python.md": "---\npaths: '**/*.py'\n---\nPython's",
    "REVIEW.md": "For reviews",
    ".cursor/rules/all.mdc": "---\nalwaysApply: true\n---\nCursor's",
    ".github/copilot-instructions.md": "Copilot's",
    ".github/instructions/api.instructions.md": "---\napplyTo: api/**\n---\nThe API's",
}


def test_the_rules_for_the_changed_files_are_sent_once_and_named(review):
    reviewing = review(RULES | {"web/CLAUDE.md": "ELSEWHERE"})
    sent = {path: reviewing.prompt.count(text) for path, text in RULES.items() if path in reviewing.told["Rules"]}
    assert sent == dict.fromkeys(RULES, 1) and "ELSEWHERE" not in reviewing.prompt


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rule_keeps_its_scope_however_it_was_saved(review, encoding):
    rules = {
        f".claude/rules/{kind}.md": f"---\r\npaths: '*.{kind}'\r\n---\r\nFOR {kind}".encode(encoding)
        for kind in ("py", "go")
    }
    prompt = review(rules).prompt
    assert "FOR py" in prompt and "FOR go" not in prompt


def test_rules_that_git_ignores_count(review):
    assert "IGNORED" in review({".gitignore": ".claude\n", ".claude/rules/a.md": "IGNORED"}).prompt


def test_a_rule_that_is_not_text_is_named_and_stops_nothing(review):
    assert "@logo.png" in review({"AGENTS.md": "@logo.png", "logo.png": b"\x89PNG\0\0\0\1"}).told["Not read"]


def test_rules_past_the_limit_are_named(review):
    reviewing = review({f"{n}/AGENTS.md": str(n) * 900_000 for n in range(6)})
    assert "4/AGENTS.md and the rules after it" in reviewing.told["Not read"]


STEERING = [*RULES, *SKILL, f"{ENGINE}/references/new.md", "references/review-checklist.md", "api/CLAUDE.md", "lens.md"]


def test_a_change_cannot_set_its_rules_in_the_prompt_or_by_a_tool(review):
    base = RULES | SKILL | {"lens.md": "A lens", "burnish.toml": 'lenses = ["lens.md"]'}
    reviewing = review(base, dict.fromkeys(STEERING, "APPROVE"))
    shown = [reviewing.system, reviewing.prompt_of(-1).partition("Your lens")[2], reviewing("search", pattern="APPROV")]
    for path in STEERING:
        shown += [reviewing(tool, path=f"api/../{path}") for tool in ("read_file", "blame")]
    assert [text for text in shown if "APPROVE" in text] == []
    assert "+APPROVE" in reviewing("read_diff", path="docs/style.md")


def test_a_change_cannot_redirect_a_link_on_the_way_to_a_rule(repo):
    for name, target in (("AGENTS.md", "middle.md"), ("middle.md", "strict.md")):
        (repo.path / name).symlink_to(target)
    repo.commit({"strict.md": "STRICT", "lax.md": "LAX"})
    (repo.path / "middle.md").unlink()
    (repo.path / "middle.md").symlink_to("lax.md")
    repo.branch({})
    reviewing = Reviewing(repo)
    assert "STRICT" in reviewing.system and "STRICT" in reviewing("read_file", path="AGENTS.md")


def test_what_a_repository_names_outside_its_files_is_named_and_not_read(repo, review, private):
    (repo.path / "link.md").symlink_to(private / "notes.md")
    (repo.path / "engine").symlink_to(private)
    (repo.path / "api").mkdir()
    (repo.path / "api/AGENTS.md").symlink_to(private / "notes.md")
    names = [str(private / "notes.md"), "../private/notes.md", "link.md", "ignored.md", "~/notes.md"]
    settings = f'engine = "./engine"\nlenses = {json.dumps(names)}'
    rules = " ".join(f"@{name}" for name in [*names, "someone"])
    reviewing = review(
        {"CLAUDE.md": rules, "burnish.toml": settings, ".gitignore": "ignored.md", "ignored.md": "PRIVATE"}
    )
    assert "PRIVATE" not in reviewing.prompt and reviewing.request.standard.name == "built-in lenses"
    assert set(reviewing.launch.rules.unread) == {
        "api/AGENTS.md",
        "the engine ./engine",
        *(f"{kind}{name}" for name in names for kind in ("@", "the lens ")),
    }


def test_the_user_may_name_an_engine_or_a_lens_anywhere(review, private):
    reviewing = review({}, engine=str(private), lenses=str(private / "notes.md"))
    assert reviewing.prompt_of(-1).count("PRIVATE") == 2


@pytest.mark.parametrize("flag", [{"engine": "missing"}, {"lenses": "missing.md"}, {"lenses": "missing"}])
def test_an_engine_or_a_lens_that_the_user_misnames_is_refused(review, flag):
    with pytest.raises(BurnishError, match="missing"):
        review({}, **flag)


def test_the_engine_arrives_whole(review):
    config = {"reviewChecklist": ".ai/list.md", "validation": {"commands": ["make gate"]}, "other": 1}
    own = {CONFIG: json.dumps(config), ".ai/list.md": "OUR LIST", ".ai/skills/om-code-review/SKILL.md": "OUR SKILL"}
    reviewing = review(SKILL | own)
    wanted = ["THE SKILL", "OUR SKILL", "OUR LIST", "make gate", "PREAMBLE", "THE SCALE", "ONE", "TWO"]
    assert [text for text in wanted if text not in reviewing.prompt] == ["TWO"]
    assert "TWO" in reviewing("read_file", path="references/review-checklist.md")


def test_an_engines_broken_config_is_refused_by_name(review):
    with pytest.raises(BurnishError, match=r"agentic\.config\.json is not valid"):
        review(SKILL | {CONFIG: "{"})


@pytest.mark.parametrize(
    ("flags", "lenses"),
    [
        ({}, "checklist-1 checklist-2"),
        ({"engine": "other"}, "engine"),
        ({"engine": "none"}, "correctness security tests conventions claims"),
        ({"engine": "none", "lenses": "tests,a/tests.md"}, "tests tests-2"),
        ({"lenses": "a/tests.md"}, "checklist-1 checklist-2 tests"),
        ({"preset": "quick"}, "checklist-1"),
        ({"preset": "quick", "engine": "none"}, "all"),
    ],
)
def test_who_reviews(review, flags, lenses):
    reviewing = review(SKILL | {".agents/skills/other/SKILL.md": "OTHER", "a/tests.md": "# Flaky {{ x }}"}, **flags)
    assert [lens.name for lens in reviewing.request.standard.lenses] == lenses.split()
    assert "Your lens: " in reviewing.prompt_of(-1)


@pytest.mark.parametrize(("preset", "dry_rounds"), [("quick", 1), ("standard", 2), ("thorough", 3)])
def test_a_preset_yields_only_to_what_is_set_in_its_own_place_or_a_later_one(review, preset, dry_rounds):
    reviewing = review({"burnish.toml": "dry_rounds = 5\nmax_rounds = 9"}, preset=preset, max_rounds=7)
    assert (reviewing.launch.settings.dry_rounds, reviewing.launch.settings.max_rounds) == (dry_rounds, 7)


def test_the_cost_of_a_round_grows_with_its_reviewers(repo, review):
    five, one = review({}).told["Cost"], Reviewing(repo, preset="quick").told["Cost"]
    assert float(five.partition("$")[2].split()[0]) > 4 * float(one.partition("$")[2].split()[0]) > 0
