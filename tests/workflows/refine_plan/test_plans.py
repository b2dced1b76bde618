import json
from datetime import datetime, timedelta, timezone
from pathlib import PurePath

import pytest

from burnish.core.agent import SubmissionContext
from burnish.workflows.refine_plan.files import artifact_stem, plan_slug
from burnish.workflows.refine_plan.models import (
    PlanFinding,
    PlanReview,
    companion_fault,
    is_orchestration_plan,
    named_paths,
)
from tests.support.cast import plan_finding, question

SECTIONS = "".join(
    f"## {name}\n\ntext\n\n" for name in ("Overview", "2. Steps", "Dependencies", "Risks", "Open questions")
)


@pytest.mark.parametrize(
    ("stem", "slug"),
    [
        ("20260102-030405Z_add-export_plan", "add-export"),
        ("20260102-030405Z_add-export_plan-v2", "add-export"),
        ("My Café_Plan (final)", "my-cafe-plan-final"),
        ("word " * 30, "-".join(["word"] * 12)),
        ("???", "plan"),
        ("specs/001-export/tasks", "001-export"),
        ("specs/Login/PLAN", "login"),
    ],
)
def test_slugs(stem, slug):
    assert plan_slug(PurePath(f"{stem}.md")) == slug


def test_timestamps_are_utc():
    moment = datetime(2026, 1, 2, 3, 4, 5, tzinfo=timezone(timedelta(hours=2)))
    assert artifact_stem(moment, "x", "plan-v2") == "20260102-010405Z_x_plan-v2"


def test_an_orchestration_plan_is_told_by_its_sections_or_its_name():
    assert is_orchestration_plan("a.md", SECTIONS) and is_orchestration_plan("x_orchestration-plan.md", "prose")
    assert not is_orchestration_plan("a.md", SECTIONS.replace("## Risks", "Risks"))
    assert not is_orchestration_plan("a.md", f"```\n{SECTIONS}```")


@pytest.mark.parametrize(
    ("steps", "words"),
    [([("a", []), ("a", [])], "not unique: a"), ([("a", ["z"])], "unknown steps: z"), ([("a", ["a"])], "cycle")],
)
def test_a_companions_faults(steps, words):
    assert words in companion_fault(
        json.dumps({"steps": [{"id": name, "title": "t", "dependsOn": on} for name, on in steps]})
    )


def test_named_paths():
    plan = "Edit src/a.py, `lib/b` and ./docs/. See https://x.test/y.html and/or e.g. `src/é f.py`; README.md."
    assert {"src/a.py", "lib/b", "./docs/", "README.md", "src/é f.py"} <= set(named_paths(plan))
    assert not {"and/or", "e.g", "x.test/y.html", "y.html"} & set(named_paths(plan))


@pytest.mark.parametrize(
    "finding",
    [
        question("t", resolution="auto"),
        question("t", question=" "),
        question("t", focus="facts"),
        plan_finding("t", resolution="user", question="?"),
    ],
)
def test_a_finding_must_go_to_the_right_party(finding):
    assert PlanFinding.model_validate(finding).fault


def test_ids_are_given_in_order_and_the_summary_is_three_sentences():
    covered = {"requirement": "r", "status": "Covered"}
    found = [plan_finding("a"), question("b", focus="Behavior"), plan_finding("c", question=None)]
    review = PlanReview(summary="One. Two, e.g. this. Three! Four.", findings=found, coverage=[covered]).accept(
        SubmissionContext()
    )
    assert list(review.by_id()) == ["X1", "C1", "X2"] and review.summary == "One. Two, e.g. this. Three!"
