"""The histories that test_replay.py replays. tests/upgrades/record.py records them for each release."""

import json
import re
from pathlib import Path

from tests.support import cast as c
from tests.support import recipes as r
from tests.support.messages import Reply
from tests.support.repository import Repository

HISTORIES = Path(__file__).with_name("histories")
ONE_ROUND = ("--lenses", "tests", "--dry-rounds", 1)
RECIPE = r.workflow_text(
    r.action("work", routes={"done": "look"}),
    "{type: files_exist, name: look, paths: [work.txt], on_success: sure, on_failure: bad}",
    "{type: ask, name: sure, question: Go on?, options: {no: bad, yes: edit}}",
    "{type: workflow, name: edit, workflow: reviewed-edit, on_success: check, on_failure: bad}",
    r.command("check", "true"),
    r.requiring("edit", "check"),
    r.BAD,
)
RECIPE_STEP = c.turns(c.write("work.txt", "work\n"), r.submit())


def create_project(folder):
    files = {"plan.md": "# Plan\n\nGreet.\n", "ticket.md": "Greet.\n", ".burnish/workflows/sample.md": RECIPE}
    repo = Repository.create(folder, files, "main", "--template=")
    repo.branch({"app.py": "print()\n"})
    repo.git("switch", "-q", "main")


def record_histories(rig, folder):
    folder.mkdir()
    create_project(rig.cwd)
    rig.env["BURNISH_TASK_QUEUE"] = "pool"
    rig.start_worker("pool")
    for story in (edits, plans, loops, recipes):
        for name, workflow_id in story(rig):
            events = ",\n".join(map(json.dumps, rig.history(workflow_id).to_json_dict()["events"]))
            text = f'{{"id": {json.dumps(workflow_id)}, "events": [\n{events}\n]}}\n'
            # Workers and their queues are named after the machine.
            (folder / f"{name}.json").write_text(re.sub(r"\d+@[\w.-]+", "worker", text))


def edits(rig):
    expensive = Reply([c.write("new.txt", "1"), c.run("true")], usage={"output_tokens": 100_000})
    rig.cast(
        notes=c.in_order(c.turns(expensive, c.notes()), c.turns(c.write("new.txt", "2"), c.notes())),
        quality_verdict=c.in_order(c.issues("unclear"), c.issues()),
    )
    run = rig.edit("--budget", 1, "--setup", "true", env={"BURNISH_NOTIFY": "true"})["run"]
    yield "reviewed_edit_paused", run
    yield "agent_paused", f"{run}/implement"
    assert rig("resume", run, "--budget", 5).code == 0
    yield "reviewed_edit", run

    gate = c.Gate(c.notes())
    rig.cast(notes=c.turns(c.write("new.txt", "1"), gate))
    run = rig.edit("--detach")["run"]
    gate.wait()
    assert rig.json("cancel", run)["status"] == "cancelled"
    yield "reviewed_edit_cancelled", run
    yield "agent_cancelled", f"{run}/implement"

    rig.cast()
    failed = rig.edit(verify="test -e mended.txt")
    assert failed["status"] == "failed"
    yield "reviewed_edit_failed_verify", failed["run"]
    gate = c.Gate(c.gaps())
    rig.cast(notes=c.in_order(*(c.turns(c.write("mended.txt", text), c.notes()) for text in "12")), spec_verdict=gate)
    run = rig.json("continue", failed["run"], "--detach")["run"]
    gate.wait()
    assert rig("tell", run, "Write 2.").code == 0
    gate.opened.set()
    assert rig("attach", run).code == 0
    yield "reviewed_edit_continued_and_told", run


def plans(rig):
    rig.cast(plan_review=c.plan_review(c.question("layout")))
    run = rig.json("refine-plan", "plan.md", "ticket.md")["run"]
    yield "refine_plan_waiting", run
    assert rig("answer", run, "C1=1").code == 0
    yield "refine_plan", run
    yield "agent", f"{run}/plan-revision"

    rig.cast(plan_review=c.plan_review(c.question("layout")), findings=_once(c.finding("one", path="new.txt")))
    run = rig.json("deliver", "plan.md", "ticket.md", "--verify", "true", *ONE_ROUND)["run"]
    yield "deliver_waiting", run
    assert rig("answer", run, "C1=1").code == 0
    yield "deliver", run
    for stage in ("refine-plan", "reviewed-edit", "review-loop"):
        yield f"deliver_stage_{stage.replace('-', '_')}", f"{run}/{stage}"


def loops(rig):
    proved = c.turns(c.write("fixed.txt", "x"), lambda request: c.fixes(request, regression_command="ls fixed*"))
    mends_verify = c.turns(c.write("app.py", "pass\n"), c.fixes)
    one, two = c.finding("one"), c.finding("two")
    stories = {
        "proved": (0, ["--verify", "true"], {"findings": _once(one, two), "fixes": proved}),
        "refuted": (0, [], {"findings": _once(one), "ruling": c.ruling("refuted")}),
        "no_fix": (1, ["--no-fix"], {"findings": _once(one)}),
        "broken_verify": (0, ["--verify", "! grep print app.py"], {"fixes": mends_verify}),
        "incomplete": (3, [], {"findings": Reply([c.text("Looks fine.")], "end_turn")}),
    }
    for name, (code, flags, parts) in stories.items():
        rig.cast(**parts)
        result = rig.json("review-loop", "feature", *ONE_ROUND, *flags)
        assert result.code == code, result
        yield f"review_loop_{name}", result["run"]


def recipes(rig):
    rig.cast(step=RECIPE_STEP)
    run = rig.json("run", "sample", "--verify", "true")["run"]
    yield "recipe_waiting", run
    assert rig("answer", run, "Q1=yes").code == 0
    yield "recipe", run


def _once(*found):
    return c.attempts(c.findings(*found), c.findings())
