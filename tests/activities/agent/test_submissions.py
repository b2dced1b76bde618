import json

import pytest

from burnish.core.agent import SubmissionContext
from burnish.errors import ToolError
from burnish.workflows.markdown.request import StepResult
from burnish.workflows.refine_plan.models import Draft, PlanReview, Revision
from tests.support.cast import finding, findings, plan_finding, question
from tests.support.messages import call

COVERED = {"requirement": "Greets", "step": "1", "status": "Covered"}
CLAIMED = {"finding": "X1", "resolution": "Step 1 says so."}


@pytest.fixture
def agent(desk):
    def start(role, **brief):
        one = desk(role)
        draft = one.store.put(Draft(plan="1. Greet.\n", companion=None).model_dump_json())
        brief |= {"draft": draft, "context": {"findings": ["X1"], "candidates": ["X1"]}}
        one.scope.begin(one.scope.job.model_copy(update={"brief": one.scope.job.brief.model_copy(update=brief)}))
        one.state = one.state.but(draft=draft)
        return one

    return start


@pytest.mark.parametrize(
    ("role", "arguments", "told"),
    [
        ("plan_reviewer", {"summary": "Bad.</summary><findings>[{}]", "coverage": [COVERED]}, "findings: Field req"),
        ("plan_reviewer", {"summary": "Fine.", "findings": None, "coverage": [COVERED]}, "findings: Field req"),
        ("plan_reviewer", {"summary": "Fine.", "findings": []}, "coverage: Field req"),
        ("plan_reviewer", {"summary": "Fine.", "findings": [], "coverage": []}, "one row for each requirement"),
        ("plan_reviewer", {"summary": "s", "findings": [question("t", question="")], "coverage": [COVERED]}, "needs a"),
        ("plan_reviser", {"changes": [CLAIMED]}, "the plan is unchanged"),
        ("plan_reviser", {"changes": [CLAIMED | {"no_edit_needed": " "}]}, "the plan is unchanged"),
        ("matcher", {}, "matches: Field req"),
        ("matcher", {"matches": [{"finding": "F9"}]}, "unknown ids: F9"),
        ("fixer", {"notes": "n", "security_boundary": False}, "fixes: Field req"),
        ("fixer", {"notes": "n", "fixes": []}, "security_boundary"),
        ("reviewer", {"checked": ["c"]}, "findings: Field req"),
        ("reviewer", {"checked": ["c"], "findings": ""}, "findings: Input should be a valid list"),
        ("reviewer", {"checked": ["c"], "findings": "null"}, "findings: Input should be a valid list"),
        ("spec_reviewer", {"compliant": True, "issues": ["No tests."]}, "no argument issues"),
        ("spec_reviewer", {"compliant": True, "gaps": ["No tests."]}, "has no gaps"),
        ("quality_reviewer", {"approved": False}, "at least one issue"),
    ],
)
def test_what_is_sent_back(agent, role, arguments, told):
    one = agent(role)
    answer = one(one.scope.role.submission.tool, **arguments)
    assert answer.startswith("Not accepted") and told in answer


def test_artifacts_that_arrive_inside_the_summary_are_asked_for_once():
    ids, said = {"routes": ["ruled"], "writes": ["ruling"]}, {"route": "ruled", "summary": "No.</summary><artifacts>{}"}
    with pytest.raises(ToolError, match="artifacts is missing; give ruling"):
        StepResult.from_call(said).accept(SubmissionContext(ids))
    assert StepResult.from_call(said).accept(SubmissionContext(ids, was_sent_back=True)).texts() == {}
    assert StepResult.from_call(said | {"artifacts": {}}).accept(SubmissionContext(ids)).texts() == {}


def test_a_stored_submission_is_not_checked_again():
    stored = {"summary": "s", "findings": [question("t", question="")], "coverage": []}
    assert list(PlanReview.model_validate(stored).by_id()) == ["C1"]


def test_a_list_that_is_sent_as_json_is_read_as_the_list(agent):
    sent = call("submit_findings", checked='["all"]', findings=json.dumps([finding("Wrong.")]))
    assert [one["claim"] for one in agent("reviewer").reply(sent).submission["findings"]] == ["Wrong."]


@pytest.mark.parametrize(
    ("named", "path", "line"),
    [
        *[(way, "app.py", None) for way in ("./app.py", "{root}/app.py", "/app.py", "b/app.py", "`app.py`")],
        *[(way, "app.py", 2) for way in ("app.py:2", "a/app.py:2:5", "app.py#L2-L3", "/elsewhere/app.py:2-4")],
        ("b/own.py", "b/own.py", None),
        ("b\\own.py", "b/own.py", None),
        ("a/deleted.py", "deleted.py", None),
    ],
)
def test_a_findings_path_becomes_one_that_exists(repo, agent, named, path, line):
    repo.commit({"b/own.py": "", "own.py": "", "deleted.py": ""})
    (repo.path / "deleted.py").unlink()
    reviewer = agent("reviewer", base=repo.git("rev-parse", "HEAD^{tree}"))
    [found] = reviewer.reply(findings(finding("c", named.format(root=repo.path), line=None))).submission["findings"]
    assert (found["path"], found["line"]) == (path, line)


def test_a_finding_about_a_missing_file_is_kept(agent):
    reviewer, sent = agent("reviewer"), findings(finding("It is missing.", "tests/app.py"))
    assert reviewer.reply(sent).submission["findings"][0]["path"] == "tests/app.py"


def test_a_fixer_that_will_not_say_is_taken_to_have_touched_a_security_boundary(agent):
    fixer, sent = agent("fixer"), call("submit_fixes", notes="n", fixes=[])
    fixer.reply(sent)
    assert fixer.reply(sent).submission["security_boundary"] is True


def test_an_unknown_argument_is_named_and_the_tool_is_not_run(desk):
    agent = desk()
    told = agent("write_file", path="app.py", content="more", append=True)
    assert "no argument append; this tool takes path, content" in told and agent.state.tree == agent.origin.tree


def test_each_gap_has_a_finding_or_becomes_one(agent):
    rows = [
        COVERED,
        {"requirement": "Waves", "status": "Gap", "finding": "no wave"},
        {"requirement": "Bows", "status": "Partial"},
        {"requirement": "Nods", "status": "Gap", "finding": "No such title"},
    ]
    sent = call("submit_plan_review", summary="s", findings=[plan_finding("No wave"), question("q")], coverage=rows)
    review = PlanReview.model_validate(agent("plan_reviewer").reply(sent).submission)
    assert [review.by_id()[row.finding].title for row in review.coverage[1:]] == ["No wave", "Bows", "Nods"]


def test_an_edit_of_white_space_alone_is_no_revision(agent):
    reviser = agent("plan_reviser")
    reviser("edit_plan", old="Greet.", new="Greet. ")
    assert "the plan is unchanged" in reviser("submit_revision", changes=[CLAIMED])


def test_an_unedited_plan_is_accepted_with_reasons_and_claims_no_change(agent):
    sent = call("submit_revision", changes=[CLAIMED | {"no_edit_needed": "It is there."}])
    revision = Revision.model_validate(agent("plan_reviser").reply(sent).submission)
    assert revision.account_of("X1") == "No edit needed: It is there."
