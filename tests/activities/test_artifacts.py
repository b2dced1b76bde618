from datetime import UTC, datetime

from burnish.workflows.refine_plan.files import ReviewedPlan, write_review
from burnish.workflows.refine_plan.models import PlanRequest, PlanReview


def test_no_file_is_overwritten_and_a_retry_writes_no_duplicate(desk, tmp_path):
    out, refs = tmp_path / "out", dict.fromkeys(("plan", "draft", "ticket", "named_paths", "ticket_source"), "-")
    request = PlanRequest(plan_path="plan.md", companion=None, orchestration=False, out=out, slug="x", **refs)
    review = PlanReview(summary="Fine.", findings=[], coverage=[])
    plan = ReviewedPlan(request=request, review=review, moment=datetime(2026, 1, 1, tzinfo=UTC))
    out.mkdir()
    (out / "20260101-000000Z_x_plan-review.md").write_text("")
    agent = desk()

    written = agent.activity(write_review, plan)
    whole = written.read_text()

    assert agent.activity(write_review, plan) == written == out / "20260101-000001Z_x_plan-review.md"
    assert sorted(path.read_text() for path in out.iterdir()) == ["", whole]
