import json
import re
from pathlib import Path

from tests.support.cast import attempts, plan_finding, plan_review, question, revision, text, turns
from tests.support.messages import HttpError, Reply, call

REFINE = ("refine-plan", "plan.md", "ticket.md")


def test_a_plan_with_no_findings_is_ready_as_it_is(burnish, repo):
    repo.write({"plan.md": "# Greeting\n\nChange `app.py` and add `lib/new.py`.\n"})
    cast = burnish.cast()
    result = burnish.json(*REFINE)
    assert (result.code, result["revised"]) == (0, None)
    assert "original plan is ready" in result["summary"] and not cast.of("revision")
    assert re.fullmatch(r"\d{8}-\d{6}Z_project_plan-review\.md", Path(result["review"]).name)
    assert "app.py: exists\nlib/new.py: missing" in cast.requests[0].prompt and "THE TICKET" in cast.requests[0].prompt


def test_a_companion_is_revised_and_must_come_out_valid(burnish, tmp_path):
    steps = [{"id": "a", "title": "A", "dependsOn": []}, {"id": "b", "title": "B", "dependsOn": ["a"]}]
    plan = tmp_path / "20260101-000000Z_big-job_orchestration-plan.md"
    plan.write_bytes(b"\xef\xbb\xbf# Job\r\n\r\nGreet.\r\n")
    (tmp_path / "orchestration-plan.json").write_text(json.dumps({"overview": "o", "steps": steps}))
    cycle, mend = (
        call("edit_plan", file="companion", old=old, new=new) for old, new in (("[]", '["b"]'), ('["a"]', "[]"))
    )
    forgetful = call("submit_revision", changes=[])
    cast = burnish.cast(
        plan_review=plan_review(plan_finding("order")), revision=turns(forgetful, cycle, revision, mend, revision)
    )

    result = burnish.json("refine-plan", plan, "ticket.md", "--out", tmp_path / "out")

    told = [request.results[0] for request in cast.of("revision")]
    assert "not accounted for: X1" in told[1] and "cycle" in told[3]
    revised = Path(result["revised"])
    assert revised.parent == tmp_path / "out" and revised.name.endswith("Z_big-job_plan-v2.md")
    assert revised.read_bytes().startswith(b"# Job\n\nGreet.\n")
    assert [step["dependsOn"] for step in json.loads(revised.with_suffix(".json").read_text())["steps"]] == [["b"], []]


def test_an_agent_that_fails_is_named_and_not_started_again(burnish):
    refusal = Reply([text("No.")], "refusal")
    cast = burnish.cast(plan_review=refusal)
    result = burnish.json(*REFINE)
    assert result.code == 3 and "plan reviewer" in result["summary"] and len(cast.requests) == 1

    cast = burnish.cast(
        plan_review=attempts(HttpError(529, "overloaded_error"), plan_review(question("layout"))), revision=refusal
    )
    result = burnish.json("answer", burnish.json(*REFINE)["run"], "C1=KEEP THIS")
    assert result.code == 3 and "plan reviser" in result["summary"] and len(cast.of("revision")) == 1
    assert Path(result["review"]).exists() and result["revised"] is None and "KEEP THIS" in result.report
