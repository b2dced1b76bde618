"""Each command's main path, with a real server, a real worker and a process for the command."""

import json
import shlex
from pathlib import Path

from tests.support.cast import (
    Gate,
    attempts,
    finding,
    findings,
    in_order,
    notes,
    plan_finding,
    plan_review,
    question,
    run,
    text,
    turns,
    write,
)
from tests.support.loops import ONE_LENS, OVERFLOW, by_claim
from tests.support.messages import HttpError, Reply
from tests.support.recipes import by_step, submit


def test_an_approved_and_verified_edit_passes_and_leaves_a_branch_and_a_report(burnish, repo):
    before = repo.fingerprint()
    cast = burnish.cast(notes=turns([text("PRIVATE MUSING"), write("new.txt", "hello\n")], notes("THE NOTES")))

    result = burnish.edit(verify="cat new.txt")

    assert (result.code, result["status"], result["workflow"]) == (0, "passed", "ReviewedEdit")
    assert all(word in result["summary"] for word in ("spec review", "quality review", "verify passed"))
    assert result["branch"] == f"burnish/{result['run']}"
    assert repo.show(result["branch"], "new.txt") == b"hello\n"
    assert repo.git("rev-parse", f"{result['branch']}^{{tree}}") == result["tree"] == result["verify"]["tree"]
    assert repo.subjects(f"main..{result['branch']}") == ["THE TASK"]
    assert repo.fingerprint() == before
    assert burnish.json("status", result["run"][:-2]).json == result.json
    for expected in (result["tree"], "THE NOTES", "new.txt (added", "hello", "bubblewrap", "| spec_reviewer | 1 |"):
        assert expected in result.report
    assert result["usage"]["calls"] == 4 and result["usage"]["cost_usd"] > 0

    [spec], [quality] = cast.of("spec_verdict"), cast.of("quality_verdict")
    assert all(word in spec.prompt for word in ("THE TASK", "THE CRITERIA", "THE NOTES", "+hello"))
    assert "THE NOTES" in quality.prompt and "+hello" in quality.prompt
    assert "THE TASK" not in quality.prompt and "THE CRITERIA" not in quality.prompt
    for review in (spec, quality):
        assert b"PRIVATE MUSING" not in review.raw
        tools = [tool["name"] for tool in review.body["tools"]]
        assert tools[:-1] == ["read_file", "list_files", "search", "read_diff", "run"]

    summaries = [  # Which the Web UI shows for each agent and activity.
        event.user_metadata.summary.data.decode().strip('"')
        for name in burnish.workflow_ids(result["run"])
        for event in burnish.history(name).events
        if event.HasField("activity_task_scheduled_event_attributes")
        or event.HasField("workflow_execution_started_event_attributes")
    ]
    assert all(summaries) and {"THE TASK", "spec review 1", "model, turn 1", "verify: cat new.txt"} <= set(summaries)


def test_auto_findings_go_straight_to_the_reviser_and_the_next_command_works(burnish, repo):
    before = repo.fingerprint()
    cast = burnish.cast(plan_review=plan_review(plan_finding("a | pipe")))

    result = burnish.json("refine-plan", "plan.md", "ticket.md")

    revised = Path(result["revised"])
    assert revised.read_text() == (
        "# Greeting\n\n1. Greet warmly.\n\n## Changes from original\n\n"
        "| Finding | Resolution |\n| --- | --- |\n| X1: a \\| pipe | Settled X1. |\n"
    )
    after = repo.fingerprint()
    assert set(after) - set(before) == {revised.name, Path(result["review"]).name} and before.items() <= after.items()

    assert burnish(*shlex.split(result["next"].replace("YOUR_TEST_COMMAND", "true"))[1:]).code == 0
    assert all(words in cast.of("notes")[0].prompt for words in ("Greet warmly.", "THE TICKET", "is to be followed"))


def test_three_stages_share_one_budget_one_branch_and_one_report(burnish, repo, tmp_path):
    cast = burnish.cast(
        plan_review=plan_review(question("layout")),
        notes=turns(Reply([write("new.txt", "new\n")], usage={"output_tokens": 100_000}), notes()),
        findings=attempts(findings(finding("bug")), findings()),
    )
    told, flags = tmp_path / "told.jsonl", ("--lenses", "correctness", "--verify", "cat new.txt", "--budget", 1)

    waiting = burnish.json("deliver", "plan.md", "ticket.md", *flags, env={"BURNISH_NOTIFY": f"cat >> {told}"})
    run = waiting["run"]
    assert (waiting.code, waiting["questions"][0]["id"]) == (4, "C1")
    assert burnish.json("answer", run, "C1=1")["status"] == "paused"
    burnish.temporal("workflow", "signal", "--workflow-id", run, "--name", "answer", "--input", "{}")
    assert burnish.json("attach", run)["status"] == "paused"
    done = burnish.json("resume", run, "--budget", 5)

    assert done.code == 0 and [stage["status"] for stage in done["stages"]] == ["passed"] * 3
    assert "Greet warmly." in cast.of("notes")[0].prompt and "+new" in cast.of("findings")[0].prompt
    assert repo.git("branch", "--list", "burnish/*").split() == [done["branch"]]
    assert repo.subjects(f"main..{done['branch']}") == ["Greeting", "Fix: bug"]
    assert done["final_verify"]["tree"] == done["tree"] == repo.git("rev-parse", f"{done['branch']}^{{tree}}")
    assert done["usage"]["calls"] == len(cast.requests)
    assert all(
        heading in done.report for heading in ("## Plan", "## Version 1", "## All findings", "Verify on the final tree")
    )
    assert {f"{run}/refine-plan", f"{run}/reviewed-edit/implement", f"{run}/review-loop"} <= set(
        burnish.workflow_ids(run)
    )
    assert [one["run"] for one in burnish.json("list").json] == [run]
    notices = [json.loads(line) for line in told.read_text().splitlines()]
    assert [(one["run"], one["status"]) for one in notices] == [(run, "waiting"), (run, "paused"), (run, "passed")]
    assert notices[-1]["report"] == done["report"]


def test_the_shipped_bug_fix_loops_until_its_gates_hold(burnish, repo):
    script = burnish.cast(
        step=by_step(
            reproduce=turns(
                write("test.sh", "echo NOT-YET; grep -q 2 app.py"), submit("written", reproduction={"x": 1})
            ),
            fix=in_order(submit("fixed"), turns(run("sed -i s/1/2/ app.py"), submit("fixed", "MY-OWN-VIEW"))),
            review=turns(run("rm app.py; touch scratch"), run("ls"), submit("approve")),
        )
    )
    repo.commit({"test.sh": "true"})
    result = burnish.json("run", "bug-fix", "-e", "bug=It is 1", "--verify", "sh test.sh")

    assert result.code == 0, result
    assert "Command    green: sh test.sh" in result.err
    assert [visit["route"] for visit in result["visits"] if visit["step"] == "green"] == ["failure", "success"]
    assert repo.git("diff", "--name-only", "HEAD", result["branch"]).split() == ["app.py", "test.sh"]
    assert set(result["usage"]["by_role"]) == {"worker", "reviewer"}
    assert f"review: approve, on tree {result['tree'][:12]}" in result["evidence"]
    *_, fixer, reviewer = script.agents()
    assert "NOT-YET" in fixer.prompt and 'worker, in step reproduce, visit 1:\n\n<artifact>\n{"x": 1}' in fixer.prompt
    assert "MY-OWN-VIEW" not in reviewer.prompt and "MY-OWN-VIEW" in result.report


VERIFY = "grep mended app.py || { echo NOT-$((1 + 1)); false; }"


def test_a_failed_verify_is_taken_up_from_its_output_and_the_chain_is_judged_whole(burnish, repo):
    first = burnish.edit(verify=VERIFY)
    assert (first.code, first["next"]) == (1, f"burnish continue {first['run']}")
    assert burnish("clean").code == 0
    cast = burnish.cast(notes=turns(write("app.py", "mended\n"), notes()))

    second = burnish.json("continue", first["run"], "ONE MORE THING")

    assert (second.code, second["continues"], second["usage"]["calls"]) == (0, [first["run"]], 4)
    assert all(word in cast.agents("notes")[0].prompt for word in ("THE TASK", "NOT-2", "ONE MORE THING"))
    assert all(word in cast.agents("spec_verdict")[0].prompt for word in ("new.txt", "+mended", "ONE MORE THING"))
    assert repo.git("rev-parse", f"{second['branch']}~") == repo.git("rev-parse", first["branch"])
    assert "new.txt" in burnish("diff", second["run"]).out and first["run"] in second.report


def test_clean_frees_a_closed_runs_transcripts_keeps_its_results_and_leaves_an_open_run(burnish):
    burnish.cast(plan_review=plan_review(question("layout")))
    waiting, closed = burnish.json("refine-plan", "plan.md", "ticket.md"), burnish.edit()
    transcript = burnish("transcript", closed["run"], "spec").out
    assert "submit_spec_verdict" in transcript and "write_file" not in transcript

    assert waiting["run"] in burnish("clean").out

    assert burnish("transcript").is_refusal("clean")
    assert burnish("report").out == closed.report and "+new" in burnish("diff").out
    assert burnish("report", "--format", "json").json == closed.json
    assert burnish.json("answer", waiting["run"], "C1=1").code == 0


def test_doctor_makes_one_call_and_gives_remedies(burnish, repo):
    cast = burnish.cast()
    healthy = burnish("doctor")
    assert healthy.code == 0 and [line.split()[0] for line in healthy.out.splitlines()] == ["ok"] * 7
    assert len(cast.requests) == 1
    queues = ("pool", None)
    keyless = [burnish("doctor", env={"ANTHROPIC_API_KEY": None, "BURNISH_TASK_QUEUE": one}) for one in queues]
    assert [one.code for one in keyless] == [0, 1]

    repo.write({"burnish.toml": "bugdet = 5\n"})
    burnish.cast(**{"": HttpError(401, "authentication_error")})
    sick = burnish("doctor")
    assert sick.code == 1 and 'did you mean "budget"' in sick.out and "Set a working ANTHROPIC_API_KEY" in sick.out


def test_a_writer_reads_a_note_once_and_the_spec_reviewer_checks_it(burnish):
    gate = Gate(write("a.txt", "a"))
    cast = burnish.cast(notes=turns(gate, write("b.txt", "b"), notes()))
    started = burnish.edit("--detach")["run"]
    gate.wait()
    assert [note["read"] for note in burnish.json("tell", started, "NO {{ NEW }} DEPENDENCY")["notes"]] == [False]
    gate.opened.set()
    result = burnish.json("attach", started)
    assert (result.code, [note["read"] for note in result["notes"]]) == (0, [True])
    assert [request.raw.count(b"NO {{ NEW }} DEPENDENCY") for request in cast.requests] == [0, 1, 1, 1, 0]
    assert burnish("tell", result["run"], "late").is_refusal("has ended", "burnish continue")


def test_no_fix_reports_one_pass_and_a_claim_stays_text_in_every_format(burnish, a_change):
    raised = findings(finding("real | [red]<script>\x1b[2J {{ x }}", "a b.py", line=7), finding("noise", "b.py"))
    cast = burnish.cast(findings=attempts(OVERFLOW, raised), ruling=by_claim(noise="refuted"))
    result = burnish.json(*ONE_LENS, "--no-fix")
    assert (result.code, len(result["rounds"])) == (1, 1) and not cast.of("fixes")
    assert "single pass" in result["summary"] and "onverged" not in result.report
    assert "real \\| [red]\\<script> {{ x }}" in result.report and "\x1b" not in result.report
    assert "real | [red]<script> {{ x }}" in burnish("status", result["run"]).out

    sarif = json.loads(burnish("report", "--format", "sarif").out)
    [reported] = sarif["runs"][0]["results"]
    assert (sarif["version"], reported["level"]) == ("2.1.0", "error")
    place = reported["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]) == ("a%20b.py", {"startLine": 7})
