import pytest

from tests.support.cast import Gate, notes, turns, write
from tests.support.rig import wait_for

pytestmark = pytest.mark.usefixtures("unconfined")


def by_command(rig, run, budget):
    assert rig("resume", run, "--budget", budget, "--detach").code == 0


def by_signal(rig, run, budget):
    rig.signal(run, "resume", {"budget": budget})
    saved = rig.home / "runs" / run / "limits.json"
    wait_for(lambda: saved.exists() and f'"budget":{budget}' in saved.read_text())


@pytest.mark.parametrize(("lower", "higher"), [(by_command, by_signal), (by_signal, by_command)])
def test_a_working_agents_next_call_obeys_the_newest_budget(burnish, lower, higher):
    gate = Gate(write("one.txt", "1"))
    cast = burnish.cast(notes=turns(gate, write("two.txt", "2"), notes()))
    run = burnish.edit("--detach")["run"]
    with gate:
        lower(burnish, run, 0.0001)

    assert burnish.json("attach", run)["status"] == "paused" and len(cast.requests) == 1
    higher(burnish, run, 5)
    assert burnish.json("attach", run)["status"] == "passed"


def test_an_unreadable_charge_pauses_the_run_and_is_named(burnish):
    gate = Gate(write("one.txt", "1"))
    burnish.cast(notes=turns(gate, notes()))
    run = burnish.edit("--detach")["run"]
    with gate:
        (burnish.home / "runs" / run / "spend.jsonl").write_text("ten dollars\n")
    result = burnish.json("attach", run)
    assert result["status"] == "paused" and "ten dollars" in result["summary"]
