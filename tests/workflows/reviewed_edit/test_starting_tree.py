import uuid

from tests.support.cast import Gate, notes, turns, write
from tests.support.rig import processes_with, wait_for

STEP = "verify the starting tree"


def step_of(view):
    return next((step["result"] for step in view["steps"] if step["title"] == STEP), "")


def test_the_user_and_the_implementer_hear_of_a_red_start_and_the_run_goes_on(burnish, repo):
    repo.commit({".gitignore": "local.json\n"})
    repo.write({"local.json": "{}"})
    gate = Gate(write("new.txt", "new\n"))
    cast = burnish.cast(notes=turns(gate, write("more.txt", "more\n"), notes()))
    run = burnish.edit("--detach", verify="test -e new.txt || cat local.json")["run"]
    with gate:
        assert "`copy`" in wait_for(lambda: step_of(burnish.json("status", run)))

    result = burnish.json("attach", run)
    assert (result.code, result["verify_at_start"]["exit_code"]) == (0, 1)
    assert cast.of("notes")[-1].raw.count(b"local.json: No such file") == 1
    assert b"No such file" not in cast.of("spec_verdict")[0].raw


def test_green_start_spends_nothing_on_a_red_start(burnish, repo):
    cast, flags = burnish.cast(), ["--green-start", "--verify", "echo $((6 * 7)) tests fail; false"]
    repo.branch({"app.py": "changed\n"}, "change")
    for command in (["reviewed-edit", "A task"], ["review-loop"], ["deliver", "plan.md", "ticket.md"]):
        result = burnish.json(*command, *flags)
        assert (result.code, cast.requests) == (1, []) and "42 tests fail" in result["summary"], result
    assert burnish("review-loop", "--green-start").is_refusal("--verify")


def test_a_green_start_is_checked_once_for_all_stages(burnish):
    cast = burnish.cast()
    flags = ["--verify", "true", "--preset", "quick"]
    result = burnish.json("deliver", "plan.md", "ticket.md", *flags, env={"BURNISH_GREEN_START": "true"})
    assert result.code == 0 and [step["title"] for step in result["steps"]].count(STEP) == 1, result
    assert b"it passes there" in cast.of("notes")[0].raw


def test_a_start_that_hangs_does_not_hold_up_the_edit_that_mends_it(burnish):
    marker = uuid.uuid4().hex
    result = burnish.edit(verify=f"test -e new.txt || sleep 600; : {marker}")
    assert (result.code, result["verify_at_start"]) == (0, None) and "not finished" in step_of(result)
    assert not processes_with(marker)
