"""`burnish run`, from the file to the branch."""

import pytest

from tests.support.cast import Gate, finding, findings, fixes, gaps, notes, ruling, run, turns, write
from tests.support.recipes import BAD, OK, action, by_step, command, requiring, stage, submit, workflow_text
from tests.support.repository import GIT_ENV

pytestmark = pytest.mark.usefixtures("unconfined")


def run_workflow(burnish, repo, *steps, flags=(), **more):
    repo.commit({".burnish/workflows/sample.md": workflow_text(*steps, **more)})
    return burnish.json("run", "sample", *flags)


def routes(result):
    return [(visit["step"], visit["route"]) for visit in result["visits"]]


@pytest.mark.parametrize("sandbox", ["auto", "landlock", "off"])
def test_commands_pass_artifacts_and_keep_their_changes(burnish, repo, sandbox):
    repo.write({".burnish/workflows/make.sh": 'cat "$RELAY_INPUT/word" > made.txt; printf %s "$1" >> made.txt'})
    result = run_workflow(
        burnish,
        repo,
        command("first", 'echo old > "$RELAY_OUTPUT/word"', writes=["word"], on_success="second"),
        command("second", 'echo new > "$RELAY_OUTPUT/word"; sleep 60', writes=["word"], timeout=1, on_failure="make"),
        command("make", 'sh "$RELAY_PLAN_DIR/make.sh" {{who}}', reads=["word"], on_success="look"),
        "{type: files_exist, name: look, paths: [made.txt], on_success: ok, on_failure: bad}",
        requiring("look"),
        BAD,
        artifacts=["word"],
        parameters=["who"],
        flags=["-e", "who=a $(b)", "--sandbox", sandbox],
    )
    assert (result.code, repo.show(result["branch"], "made.txt")) == (0, b"new\na $(b)"), result
    assert "raise the step's `timeout`" in result.report


def test_an_artifact_that_is_too_large_fails_its_step(burnish, repo):
    step = command("make", 'head -c 2000000 /dev/zero > "$RELAY_OUTPUT/word"', writes=["word"], on_failure="bad")
    result = run_workflow(burnish, repo, step, OK, BAD, artifacts=["word"])
    assert result.code == 1 and "the artifact word is over the limit" in result.report


def test_an_edit_after_the_last_check_is_checked_again(burnish, repo):
    burnish.cast(step=turns(write("app.py", "broken"), submit()))
    result = run_workflow(burnish, repo, command("check", "grep main app.py", on_success="late"), action("late"), OK)
    assert (result.code, routes(result)[-1]) == (1, ("check", "failure")), result


def test_a_wrong_submission_is_sent_back_and_a_loop_ends_at_its_cap(burnish, repo):
    burnish.cast(step=turns(submit("nowhere"), submit(secret="x"), submit()))
    steps = action("work", routes={"done": "check"}, max_runs=2), command("check", "false", on_failure="work"), OK
    result = run_workflow(burnish, repo, *steps)
    assert (result.code, result["usage"]["calls"]) == (1, 6) and "max_runs" in result["summary"], result


def test_a_question_waits_and_routes_and_built_in_workflows_are_steps(burnish, repo):
    waiting = run_workflow(
        burnish,
        repo,
        "{type: ask, name: sure, question: Go on?, options: {no: bad, yes: edit}}",
        "{type: workflow, name: edit, workflow: reviewed-edit, on_success: loop, on_failure: bad}",
        "{type: workflow, name: loop, workflow: review-loop, on_success: ok, on_failure: bad}",
        requiring("edit", "loop"),
        BAD,
        flags=["--verify", "test -f new.txt"],
    )
    assert (waiting.code, waiting["questions"][0]["options"]) == (4, ["no", "yes"]), waiting
    assert burnish("answer", waiting["run"], "Q1=perhaps").is_refusal("no, yes")
    script = burnish.cast()
    result = burnish.json("answer", waiting["run"], "Q1=2", "--text", "IN FRENCH")
    assert "IN FRENCH" in script.agents("notes")[0].prompt
    assert (result.code, routes(result)) == (0, [("sure", "yes"), ("edit", "success"), ("loop", "success")]), result
    assert "new.txt" in repo.files(result["branch"]) and "Spec review" in result.report


def test_a_finding_that_the_user_wants_fixed_is_open_in_the_next_visit_of_its_loop(burnish, repo):
    work = turns(write("new.txt", "new"), submit())
    burnish.cast(step=work, findings=findings(finding("taste", "new.txt")), ruling=ruling("judgement"))
    steps = action("work", routes={"done": "loop"}), stage("loop", "review-loop"), requiring("loop"), BAD
    repo.write({"burnish.toml": 'preset = "quick"'})
    parked = run_workflow(burnish, repo, *steps)
    burnish.cast(step=work, fixes=fixes)
    ordered = burnish.json("decide", parked["run"], "F1=fix")
    assert (parked.code, ordered.code, ordered["findings"][0]["status"]) == (0, 1, "open")


def test_an_actor_is_a_role_in_the_settings(burnish, repo):
    actor = "---\nname: %s\ndescription: A.\ntools: read\nmodel: claude-opus-5-5\n---\nOWN PROMPT"
    repo.write({f".burnish/actors/{name}.md": actor % name for name in ("one", "two")})
    repo.write({"burnish.toml": '[roles.two]\nmodel = "claude-haiku-5-5"'})
    script = burnish.cast(step=submit())
    run_workflow(burnish, repo, action("a", "one", routes={"done": "b"}), action("b", "two"), OK)
    assert [request.body["model"] for request in script.agents()] == ["claude-opus-5-5", "claude-haiku-5-5"]
    assert burnish.edit().code == 0


def test_a_capped_run_goes_on_where_it_stopped_with_its_artifacts_and_another_verify(burnish, repo):
    script = burnish.cast(step=by_step(plan=submit(idea="THE IDEA"), work=turns(run("echo x >> log.txt"), submit())))
    steps = (
        action("plan", "reviewer", writes=["idea"], routes={"done": "work"}),
        action("work", reads=["idea"], routes={"done": "check"}, max_runs=1),
        command("check", "{{verify}}", on_failure="work"),
    )
    more = {"artifacts": ["idea"], "parameters": ["verify"], "flags": ["--verify", "echo TYPO; false"]}
    first = run_workflow(burnish, repo, *steps, OK, **more)
    repo.commit({".burnish/workflows/sample.md": "changed since"})
    assert burnish("clean").code == 0
    second = burnish.json("continue", first["run"], "IN FRENCH", "--verify", "true")

    assert (first.code, second.code, routes(second)) == (1, 0, [("work", "done"), ("check", "success")]), second
    assert all(words in script.agents()[-1].prompt for words in ("THE IDEA", "TYPO", "IN FRENCH"))
    assert burnish("apply", second["run"], "--commit", env=GIT_ENV).code == 0
    assert (repo.show("HEAD", "log.txt"), "IN FRENCH" in repo.git("log", "-1")) == (b"x\nx\n", True)


def test_a_note_that_only_a_judge_has_read_goes_back_to_the_last_editor(burnish, repo):
    gate = Gate(run("true"))
    script = burnish.cast(step=by_step(work=submit(), review=turns(gate, submit())))
    steps = action("work", routes={"done": "review"}), action("review", "reviewer"), requiring("review")
    name = run_workflow(burnish, repo, *steps, flags=["--detach"])["run"]
    with gate:
        assert burnish("tell", name, "IN FRENCH").code == 0
    result = burnish.json("attach", name)
    assert (result.code, ["IN FRENCH" in one.prompt for one in script.agents()]) == (0, [False, False, True, True])


def test_a_commands_changes_and_the_runs_place_outlive_a_forced_end(burnish, repo):
    steps = (
        command("make", 'touch made.txt; echo x > "$RELAY_OUTPUT/word"', writes=["word"], on_success="sure"),
        "{type: ask, name: sure, question: Go on?, options: {yes: read}}",
        command("read", 'grep x "$RELAY_INPUT/word" && ! env | grep ^RELAY_PLAN', reads=["word"]),
    )
    name = run_workflow(burnish, repo, *steps, OK, artifacts=["word"])["run"]
    assert "made.txt" in repo.files(burnish.json("cancel", name, "--force")["branch"])
    result = burnish.json("answer", burnish.json("continue", name)["run"], "Q1=yes")
    assert routes(result) == [("sure", "yes"), ("read", "success")], result


def test_a_reviewed_edit_step_judges_all_of_the_runs_work_and_its_objection_stands(burnish, repo):
    script = burnish.cast(
        step=turns(write("evil.py", "BACKDOOR\n"), submit()),
        notes=notes("Nothing to do."),
        spec_verdict=lambda request: gaps("A GAP") if "BACKDOOR" in request.prompt else gaps(),
    )
    steps = action("draft", routes={"done": "edit"}), stage("edit", "reviewed-edit"), requiring("edit"), BAD
    first = run_workflow(burnish, repo, *steps, flags=["--verify", "true"])
    again = burnish.json("continue", first["run"])
    assert (first.code, again.code, again["yours"], len(script.agents("spec_verdict"))) == (1, 1, ["A GAP"], 1), again


def test_an_approval_that_litter_voided_is_made_up_for_and_an_altered_check_is_named(burnish, repo):
    repo.commit({"ci/gate.sh": "exit 1", "pkg/ci/gate.sh": "exit 1"})
    burnish.cast(step=by_step(work=turns(write("ci/gate.sh", "date +%N > junit.xml"), submit()), review=submit()))
    steps = (
        action("work", routes={"done": "review"}),
        action("review", "reviewer", routes={"done": "check"}),
        command("check", "sh gate.sh"),
        requiring("review", "check"),
    )
    repo.commit({".burnish/workflows/sample.md": workflow_text(*steps, more="cwd: ci")})
    first = burnish.json("run", "sample", cwd=repo.path / "pkg")
    assert first.code == 3 and '"check" changed ci/junit.xml after "review"' in first["yours"][0], first
    again = burnish.json("continue", first["run"])
    assert (again.code, routes(again)) == (0, [("check", "success"), ("review", "done")]), again
    assert "check: tests or their configuration changed: ci/gate.sh" in again["evidence"]
    assert "test configuration:\n\n- ci/gate.sh" in again.report


def test_the_shipped_verified_edit_does_not_pass_without_a_change(burnish):
    burnish.cast(step=submit(summary="I added it."))
    result = burnish.json("run", "verified-edit", "-e", "task=Add it", "--verify", "touch litter.xml")
    assert (result.code, result["summary"]) == (1, "Not passed: nothing was changed."), result
