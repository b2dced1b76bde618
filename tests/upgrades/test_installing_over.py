import os

import pytest

from tests.support import cast as c
from tests.support.installing import (
    FIRST_RELEASE,
    SECOND_RELEASE,
    install_borrowing,
    is_in_history,
    source_of,
    this_source,
)
from tests.support.rig import BURNISH, Rig, wait_for
from tests.upgrades.record import EXPENSIVE, leave_a_plan_waiting, leave_an_edit_paused
from tests.workflows.record import ONE_ROUND


@pytest.mark.skipif(not is_in_history(FIRST_RELEASE), reason="this copy lacks the history that holds the release")
def test_runs_of_the_first_release_finish_though_its_workers_outlive_their_files(tmp_path, repo):
    repo.branch({"app.py": "print()\n"})
    repo.git("switch", "-q", "main")
    with Rig(tmp_path / "rig", forks=True) as rig:
        rig.cwd = repo.path
        rig.env["PATH"] = rig.env["PATH"].partition(os.pathsep)[2]  # Its server must be seen to be Temporal's program.
        rig.command = install_borrowing(source_of(FIRST_RELEASE, tmp_path / "release"), tmp_path / "environment")
        failed = rig.edit("--max-fixes", 1, verify="false")["run"]
        after_it = rig.json("review-loop", "--after", failed, "--no-fix", "--task-queue", "pool", "--detach")["run"]
        plan, paused = leave_a_plan_waiting(rig), leave_an_edit_paused(rig)
        reviewer, implementer = c.Gate(c.findings(c.finding("one"))), c.Gate(c.run("echo ran > ran.txt"))
        approval = c.Gate(c.issues())
        rig.cast(quality_verdict=approval)
        to_verify = rig.json("deliver", "plan.md", "ticket.md", "--verify", "true", *ONE_ROUND, "--detach")["run"]
        approval.wait()
        cast = rig.cast(findings=c.attempts(reviewer, c.findings()), notes=c.turns(implementer, c.notes()))
        loop = rig.json("review-loop", "feature", "--lenses", "tests", "--dry-rounds", 1, "--detach")["run"]
        working = rig.edit("--detach")["run"]
        reviewer.wait()
        implementer.wait()
        assert all(rig.own_worker(run) for run in (plan, loop, working, to_verify))

        install_borrowing(this_source(tmp_path / "this"), tmp_path / "environment")
        # The release's workers meet the new files before any command can replace them.
        for gate in (reviewer, implementer, approval):
            gate.opened.set()
        wait_for(lambda: "ModuleNotFoundError" in (rig.home / "runs" / loop / "worker.log").read_text())
        wait_for(lambda: not rig.own_worker(working) and not rig.own_worker(to_verify))

        assert rig.json("answer", plan, "C1=1")["status"] == "passed"
        assert "Greet warmly." in next(repo.path.rglob("*plan-v2*")).read_text()
        installed, rig.command = rig.command, BURNISH  # The same build, whose forks have less to load.
        for command, made in (
            (("resume", paused, "--budget", 5), "new.txt"),
            (("attach", loop), "F1.txt"),
            (("attach", working), "ran.txt"),
            (("attach", to_verify), "new.txt"),
        ):
            result = rig.json(*command)
            assert result["status"] == "passed" and made in repo.files(result["branch"]), result
        assert len(cast.agents("notes")) == 1

        rig.command = installed
        pool = rig.start_worker("pool")
        assert "Verify fails" in rig.json("attach", after_it)["summary"]  # The release dropped it, and passed.
        next((tmp_path / "environment").glob("lib/*/site-packages/burnish")).joinpath("added.py").touch()
        assert pool.wait(60) == os.EX_TEMPFAIL


@pytest.mark.skipif(not is_in_history(SECOND_RELEASE), reason="this copy lacks the history that holds the release")
def test_runs_of_the_second_release_finish_though_its_worker_and_keeper_outlive_their_files(tmp_path, repo, s3):
    with Rig(tmp_path / "rig", forks=True) as rig:
        rig.cwd, bucket = repo.path, s3.environment()
        rig.command = install_borrowing(source_of(SECOND_RELEASE, tmp_path / "release"), tmp_path / "environment")
        rig.cast(notes=c.turns(EXPENSIVE, c.notes()))
        paused, closed = (rig.edit("--budget", budget, env=bucket) for budget in (1, 5))
        plan, implementer = leave_a_plan_waiting(rig), c.Gate(c.run("echo ran > ran.txt"))
        cast = rig.cast(notes=c.turns(implementer, c.notes()))
        working = rig.edit("--detach", verify="test -f ran.txt")["run"]
        with implementer:
            wait_for(lambda: not rig.own_worker(plan))
            install_borrowing(this_source(tmp_path / "this"), tmp_path / "environment")
            rig.signal(plan, "answer", {"answers": {"C1": "1"}})
        wait_for(lambda: "burnish_launcher" in (rig.home / "runs" / plan / "worker.log").read_text())
        wait_for(lambda: not rig.own_worker(working))

        assert [rig.json("attach", run)["status"] for run in (plan, working)] == ["passed", "passed"]
        assert "Greet warmly." in next(repo.path.rglob("*plan-v2*")).read_text() and len(cast.of("notes")) == 2

        rig.cast()
        rig.command = BURNISH  # The same build, whose forks have less to load.
        assert rig.json("status", closed["run"], env=bucket)["usage"] == closed["usage"]
        assert rig.json("resume", paused["run"], "--budget", 5, env=bucket)["status"] == "passed"
        assert rig("apply", closed["run"], env=bucket).code == 0 and (repo.path / "new.txt").read_text() == "paid for\n"
