"""A starter, workers and a teammate, none of which can see another's files."""

import uuid
from pathlib import Path

import pytest

from burnish.store.home import remove_folder
from tests.support.bucket import Relay
from tests.support.cast import Gate, notes, plan_review, question, run, turns, write
from tests.support.hosts import Teammate, start_host, use_bucket
from tests.support.messages import call
from tests.support.recipes import OK, action, command, submit, workflow_text
from tests.support.rig import Rig, wait_for


@pytest.fixture(scope="module")
def _team(tmp_path_factory, s3):
    with Rig(tmp_path_factory.mktemp("team"), forks=True) as rig:
        use_bucket(rig, s3, "team")
        rig.host = lambda queue, **env: start_host(rig, queue, tmp_path_factory.getbasetemp(), **env)
        rig.hosts = [rig.host("team") for _ in range(2)]
        yield rig


@pytest.fixture
def team(_team, repo):
    _team.cwd = repo.path
    _team.cast()
    yield _team
    assert not _team.model.refused


def test_an_edit_reaches_the_starter_and_a_teammate_also_after_clean(team, repo):
    repo.git("tag", "-am", "First", "v1")
    teammate = Teammate(team, repo)
    repo.commit({"unpushed.txt": "x"})
    repo.write({"uncommitted.txt": "x"})
    edit = call("edit_file", path="app.py", old="1", new="2")
    team.cast(notes=turns(edit, run("git describe --abbrev=0 > version.txt"), notes()))
    before = repo.fingerprint()

    verify = f"test -e uncommitted.txt && grep -q 2 app.py && ! test -e {repo.path}"
    result = team.edit("--sandbox", "required", verify=verify)
    assert result.code == 0, result
    assert repo.show(result["branch"], "version.txt") == b"v1\n" and repo.fingerprint() == before
    assert result["repo"] == str(repo.path) and result.report == teammate("report", result["run"]).out
    assert "git describe" in teammate("transcript", result["run"], "implement").out

    assert team("clean").code == 0
    late = Teammate(team, teammate.repo)
    assert late("diff", result["run"]).out == team("diff").out != ""
    assert late("apply", result["run"]).code == 0 and "return 2" in (late.repo.path / "app.py").read_text()
    assert late.repo.git("rev-parse", result["branch"]) == repo.git("rev-parse", result["branch"])


def test_a_plans_review_arrives_while_it_waits_and_a_teammate_can_answer(team, repo):
    teammate = Teammate(team, repo)
    team.cast(plan_review=plan_review(question("Colour")))
    waiting = team.json("refine-plan", "plan.md", "ticket.md")
    assert waiting["status"] == "waiting" and "Colour" in Path(waiting["review"]).read_text()

    theirs = teammate("answer", waiting["run"], "C1=Left", "--json")
    ours = team.json("status")
    assert Path(theirs["revised"]).is_relative_to(teammate.repo.path) and Path(ours["revised"]).is_relative_to(
        repo.path
    )
    assert "Greet warmly." in Path(ours["revised"]).read_text() == Path(theirs["revised"]).read_text()

    Path(theirs["revised"]).write_text("# Their own plan")
    cast = team.cast()
    assert Path(teammate("continue", waiting["run"], "--json")["review"]).is_relative_to(teammate.repo.path)
    assert "Their own plan" in cast.requests[0].prompt


def test_a_teammate_tells_a_run_and_continues_it_after_clean(team, repo):
    teammate, gate = Teammate(team, repo), Gate(run("echo agent >> log.txt"))
    steps = action("work", routes={"done": "add"}), command("add", 'sh "$RELAY_PLAN_DIR/add.sh"'), OK
    repo.commit(
        {".burnish/workflows/sample.md": workflow_text(*steps), ".burnish/workflows/add.sh": "echo a >> log.txt"}
    )
    cast = team.cast(step=turns(gate, submit()))
    first = team.json("run", "sample", "--detach")["run"]
    gate.wait()
    assert teammate("tell", first, "THE NOTE").code == 0
    gate.opened.set()
    assert team("attach", first).code == team("clean").code == 0

    second = teammate("continue", first, "MORE", "--json")
    assert second.code == 0 and all(words in cast.agents()[1].prompt for words in ("THE NOTE", "MORE")), second
    assert teammate.repo.show(second["branch"], "log.txt") == b"agent\na\n" * 2
    assert team("apply", second["run"]).code == 0 and (repo.path / "log.txt").read_text() == "agent\na\n" * 2
    assert repo.git("rev-parse", f"{second['branch']}~2") == repo.git("rev-parse", f"burnish/{first}")


def test_another_worker_finishes_for_one_that_died_with_its_cache_and_pays_for_no_stored_reply(team, repo):
    queue, gate = uuid.uuid4().hex, Gate(run("cat node_modules/word >> log.txt"))
    script = (write("log.txt", "zero\n"), run("echo one >> log.txt"))
    repo.commit({"burnish.toml": 'setup = "mkdir -p node_modules && echo two > node_modules/word"\n'})
    team("trust")
    cast, doomed = team.cast(notes=turns(*script, gate, notes())), team.host(queue)
    started = team.edit("--detach", "--task-queue", queue)
    gate.wait()
    doomed.process.kill()
    doomed.process.wait()
    remove_folder(doomed.home)
    gate.opened.set()
    successor = team.host(queue)

    result = team.json("attach", started["run"])
    successor.process.kill()
    assert result["status"] == "passed" and repo.git("diff", "--name-only", "main", result["branch"]) == "log.txt"
    assert repo.show(result["branch"], "log.txt") == b"zero\none\ntwo\n"
    assert [request.turn for request in cast.of("notes")] == [0, 1, 2, 2, 3]


def test_a_worker_repeats_an_install_that_another_made(team, repo):
    queue, gate, use = uuid.uuid4().hex, Gate(notes()), "cat node_modules/new"
    repo.commit({"yarn.lock": "", ".gitignore": "node_modules"})
    setup = (
        "mkdir -p node_modules; for name in $(cat *ments.txt); do echo $name | tee yarn.lock node_modules/$name; done"
    )
    team.cast(notes=turns([write("requirements.txt", "new\n"), run(use)], gate))
    first = team.host(queue)
    waiting = team.edit("--setup", setup, "--task-queue", queue, verify=use)
    team("answer", waiting["run"], "Q1=install", "--detach")
    with gate:
        first.process.kill()
    second = team.host(queue)
    result = team.json("attach", waiting["run"])
    second.process.kill()
    assert result["status"] == "passed" and repo.show(result["branch"], "yarn.lock") == b"new\n"


def test_a_cache_that_is_deleted_under_verify_is_no_verdict(team, repo):
    started = team.edit("--detach", verify="test -e new.txt && touch began && sleep 2 && test -e app.py")
    [host] = wait_for(lambda: [host for host in team.hosts if any(host.home.glob(f"runs/{started['run']}/**/began"))])
    remove_folder(host.home)
    assert team.json("attach", started["run"])["status"] == "passed"


def test_an_outage_is_waited_out_and_a_refusal_pauses(team, s3):
    queue, down, refusing = uuid.uuid4().hex, Gate(write("a.txt", "a")), Gate(run("echo b > b.txt"))
    cast = team.cast(notes=turns(down, refusing, notes()))
    with Relay(s3) as relay:
        host = team.host(queue, AWS_ENDPOINT_URL=relay.url)
        name = team.edit("--detach", "--task-queue", queue, verify="cat a.txt b.txt")["run"]
        down.wait()
        relay.fault = 503
        down.opened.set()
        wait_for(lambda: any("does not answer" in line for line in team.json("status", name)["delays"]), pause=0.5)
        relay.fault = None

        refusing.wait()
        relay.fault = 403
        refusing.opened.set()
        paused = team.json("attach", name)
        assert paused["status"] == "paused" and "AWS_" in paused["summary"]
        relay.fault = None

        assert team.json("resume", name)["status"] == "passed"
        host.process.kill()
    assert [request.turn for request in cast.of("notes")] == [0, 1, 2]


def test_a_run_with_a_worker_of_its_own_can_be_kept_in_the_bucket(team, repo):
    result = team.edit(env={"BURNISH_TASK_QUEUE": None})
    assert result.code == 0 and repo.show(result["branch"], "new.txt") == b"new\n"


@pytest.mark.parametrize("arguments", [["doctor"], ["worker", "--task-queue", "none"], ["review-loop"]])
def test_bad_credentials_are_found_at_the_start(team, arguments):
    result = team(*arguments, env={"AWS_SECRET_ACCESS_KEY": "wrong"})
    assert result.code != 0 and "refused (SignatureDoesNotMatch)" in result.out + result.err
