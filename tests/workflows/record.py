"""Record the histories that test_replay.py replays: python -m tests.workflows.record

Once a version is released, its histories stay as they are, and a change to a workflow needs `workflow.patched`.
"""

import json
import re
import tempfile
from pathlib import Path

from cli.demo.messages import Reply
from tests.support import cast as c
from tests.support.repository import Repository
from tests.support.rig import Rig

HISTORIES = Path(__file__).with_name("histories")


def save(rig, name, workflow_id):
    events = rig.history(workflow_id).to_json_dict()["events"]
    text = f'{{"id": {json.dumps(workflow_id)}, "events": [\n' + ",\n".join(map(json.dumps, events)) + "\n]}\n"
    # Workers and their queues are named after the machine.
    (HISTORIES / f"{name}.json").write_text(re.sub(r"\d+@[\w.-]+", "worker", text))


def record(rig):
    expensive = Reply([c.write("new.txt", "1"), c.run("true")], usage={"output_tokens": 100_000})
    rig.cast(
        notes=c.in_order(c.turns(expensive, c.notes()), c.turns(c.write("new.txt", "2"), c.notes())),
        quality_verdict=c.in_order(c.issues("unclear"), c.issues()),
    )
    run = rig.edit("--budget", 1, "--setup", "true", env={"BURNISH_NOTIFY": "true"})["run"]
    save(rig, "reviewed_edit_paused", run)
    save(rig, "agent_paused", f"{run}/implement")
    assert rig("resume", run, "--budget", 5).code == 0
    save(rig, "reviewed_edit", run)

    gate = c.Gate(c.notes())
    rig.cast(notes=c.turns(c.write("new.txt", "1"), gate))
    run = rig.edit("--detach")["run"]
    gate.wait()
    assert rig.json("cancel", run)["status"] == "cancelled"
    save(rig, "reviewed_edit_cancelled", run)
    save(rig, "agent_cancelled", f"{run}/implement")

    rig.cast(plan_review=c.plan_review(c.question("layout")))
    run = rig.json("refine-plan", "plan.md", "ticket.md")["run"]
    save(rig, "refine_plan_waiting", run)
    assert rig("answer", run, "C1=1").code == 0
    save(rig, "refine_plan", run)
    save(rig, "agent", f"{run}/plan-revision")

    run = rig.json("deliver", "plan.md", "ticket.md", "--verify", "true", "--lenses", "tests", "--dry-rounds", 1)["run"]
    assert rig("answer", run, "C1=1").code == 0
    save(rig, "deliver", run)
    save(rig, "deliver_stage", f"{run}/refine-plan")

    rig.cast(
        findings=c.attempts(c.findings(c.finding("one"), c.finding("two")), c.findings()),
        fixes=c.turns(c.write("fixed.txt", "x"), lambda request: c.fixes(request, regression_command="ls fixed*")),
    )
    result = rig.json("review-loop", "feature", "--verify", "true", "--lenses", "tests,claims", "--dry-rounds", 1)
    assert result.code == 0
    save(rig, "review_loop", result["run"])


if __name__ == "__main__":
    HISTORIES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        repo = Repository.create(Path(folder, "project"), {"plan.md": "# Plan\n\nGreet.\n", "ticket.md": "Greet.\n"})
        repo.branch({"app.py": "print()\n"})
        repo.git("switch", "-q", "main")
        rig.cwd, rig.env["BURNISH_TASK_QUEUE"] = repo.path, "pool"
        rig.start_worker("pool")
        record(rig)
