import pytest

from tests.support.cast import gaps, in_order, issues, notes, run, turns, versions, write
from tests.support.messages import call

pytestmark = pytest.mark.usefixtures("unconfined")


def test_each_fix_gets_only_current_verdicts_and_goes_back_to_the_spec_review(burnish, repo):
    cast = burnish.cast(
        notes=versions("one", "two", "three"),
        spec_verdict=in_order(gaps("THE GAP"), gaps()),
        quality_verdict=in_order(issues("THE ISSUE"), issues()),
    )

    result = burnish.edit()

    assert result["status"] == "passed"
    order = [agent.submits.removesuffix("_verdict") for agent in cast.agents()]
    assert order == ["notes", "spec", "notes", "spec", "quality", "notes", "spec", "quality"]
    _, first, second = (agent.prompt for agent in cast.agents("notes"))
    assert all(word in first for word in ("THE TASK", "THE CRITERIA", "NOTES one", "THE GAP"))
    assert "Mend THE ISSUE" in second and "NOTES two" in second and "THE GAP" not in second
    reviews = cast.of("spec_verdict") + cast.of("quality_verdict")
    assert not any(b"THE GAP" in review.raw or b"THE ISSUE" in review.raw for review in reviews)
    assert repo.subjects(f"main..{result['branch']}") == ["THE TASK", "Fix: THE GAP", "Fix: THE ISSUE"]
    assert all(word in result.report for word in ("NOTES one", "NOTES two", "NOTES three", "THE GAP", "THE ISSUE"))


@pytest.mark.parametrize(
    ("written", "objection", "flags", "why", "reviews"),
    [
        ("123", {"spec_verdict": gaps("STILL WRONG")}, ["--max-fixes", 2], "2 fixes", [3, 0]),
        ("11", {"quality_verdict": issues("STILL WRONG")}, [], "changed nothing", [1, 1]),
        ("121", {"spec_verdict": gaps("STILL WRONG")}, [], "earlier tree", [2, 0]),
    ],
    ids=["the cap on fixes", "a fix that changes nothing", "a tree that comes back"],
)
def test_fixing_ends_with_the_objection_open(burnish, repo, written, objection, flags, why, reviews):
    cast = burnish.cast(notes=versions(*written, "9"), **objection)
    result = burnish.edit(*flags)
    assert (result.code, result["status"], result["yours"]) == (1, "failed", ["STILL WRONG"])
    assert why in result["summary"] and "STILL WRONG" in result["summary"]
    assert [len(cast.agents(role)) for role in ("notes", "spec_verdict", "quality_verdict")] == [len(written), *reviews]
    assert repo.show(result["branch"], "new.txt") == written[-1].encode()


def test_an_implementer_that_changes_nothing_is_reported_and_not_reviewed(burnish):
    cast = burnish.cast(notes=notes("It was done already."))
    result = burnish.edit()
    assert result.code == 1 and "changed nothing" in result["summary"] and "done already" in result["summary"]
    assert len(cast.requests) == 1


def test_an_invalid_verdict_goes_back_to_the_reviewer_a_bounded_number_of_times(burnish, repo):
    contradiction = call("submit_spec_verdict", compliant=True, gaps=["but this"])
    cast = burnish.cast(
        spec_verdict=turns(contradiction, call("submit_spec_verdict", compliant=True)),
        quality_verdict=call("submit_quality_verdict", approved=False),
    )
    result = burnish.edit()
    assert "has no gaps" in cast.of("spec_verdict")[1].results[0]
    assert (result.code, result["status"], len(cast.of("quality_verdict"))) == (3, "incomplete", 4)
    assert "quality reviewer" in result["summary"]
    assert "new.txt" in repo.files(result["branch"])


def test_an_agent_is_warned_and_its_work_is_kept_when_its_turns_run_out(burnish, repo):
    cast = burnish.cast(notes=lambda request: write("new.txt", str(request.turn)))
    result = burnish.edit("--max-turns", 5)
    assert result.code == 3 and "ran out of turns" in result["summary"]
    assert ["left, this one included" in request.results[-1] for request in cast.requests] == [False] * 2 + [True] * 3
    assert repo.show(result["branch"], "new.txt") == b"4"


def test_task_and_criteria_come_from_files_as_people_save_them(burnish, tmp_path):
    (tmp_path / "task.txt").write_bytes("Café task\r\n{{ x }} </task>\r\n".encode("utf-16"))
    (tmp_path / "criteria.txt").write_bytes("“Smart” criteria\r\n".encode("cp1252"))
    cast = burnish.cast()
    files = ("--task-file", tmp_path / "task.txt", "--criteria-file", tmp_path / "criteria.txt")
    assert burnish.json("reviewed-edit", *files, "--verify", "true").code == 0
    assert "<task-2>\nCafé task\n{{ x }} </task>\n</task-2>" in cast.requests[0].prompt
    assert "“Smart” criteria" in cast.requests[0].prompt


def test_a_large_change_is_reviewed_in_parts_and_any_part_can_block_it(burnish, repo):
    make = "for n in $(seq 100 399); do seq 300 > f$n.txt; done; echo THE_BUG >> f399.txt"
    cast = burnish.cast(
        notes=in_order(turns(run(make), notes()), notes()),
        quality_verdict=lambda request: issues("in the last file") if "+THE_BUG" in request.prompt else issues(),
    )
    result = burnish.edit()
    assert (result.code, result["yours"]) == (1, ["in the last file"])
    shown = "".join(request.prompt for request in cast.of("quality_verdict"))
    assert len(cast.of("quality_verdict")) > 1
    assert all(shown.count(f"+++ b/f{number}.txt") == 1 for number in range(100, 400))
