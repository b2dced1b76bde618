from tests.support.cast import Gate, findings, fixes, gaps, in_order, issues, notes, turns, write

NOTE = "NO {{ NEW }} DEPENDENCY"


def told_at(burnish, gate, run):
    with gate:
        told = burnish.json("tell", run, NOTE)
    assert [note["read"] for note in told["notes"]] == [False]
    return burnish.json("attach", run)


def test_an_approval_made_without_a_note_is_void(burnish):
    gate = Gate(issues())
    cast = burnish.cast(
        notes=in_order(turns(write("a.txt", "a"), notes()), turns(write("b.txt", "b"), notes())),
        spec_verdict=lambda request: (
            gaps("the note") if NOTE in request.prompt and "b.txt" not in request.prompt else gaps()
        ),
        quality_verdict=gate,
    )
    result = told_at(burnish, gate, burnish.edit("--detach")["run"])
    assert (result.code, len(result["versions"])) == (0, 2) and NOTE in cast.agents("notes")[1].prompt


def test_a_loops_fixer_follows_a_note_and_its_reviewers_never_see_it(burnish, repo):
    repo.branch({"app.py": "changed\n"})
    gate = Gate(findings())
    cast = burnish.cast(findings=gate, fixes=turns(write("told.txt", "x"), fixes))
    result = told_at(burnish, gate, burnish.json("review-loop", "--lenses", "tests", "--detach")["run"])
    assert result.code == 0 and "told.txt" in repo.files(result["branch"]) and len(cast.agents("fixes")) == 1
    assert not any(NOTE.encode() in request.raw for request in cast.of("findings"))
