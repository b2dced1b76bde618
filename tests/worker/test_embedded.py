import http.client
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from burnish.worker.embedded import BLOCKED_BY_BROWSERS, HOST, Reservations
from tests.support.cast import plan_review, question
from tests.support.crowds import listening, start_homes_at_once
from tests.support.rig import Rig, processes_with, wait_for


@pytest.fixture
def rig(tmp_path, repo):
    with Rig(tmp_path / "rig", forks=True) as rig:
        rig.cwd = repo.path
        yield rig


def process(rig, name):
    return psutil.Process(int((rig.home / f"temporal/{name}.pid").read_text()))


def status_of(address, host, path="/api/v1/namespaces"):
    with closing(http.client.HTTPConnection(*address, timeout=2)) as connection:
        try:
            connection.request("GET", path, headers={"Host": host})
            return connection.getresponse().status
        except (http.client.HTTPException, OSError):  # Not HTTP/1, which is all that a browser speaks without TLS.
            return None


def temporal_in(folder, script):
    folder.mkdir()
    (folder / "temporal").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "temporal").chmod(0o755)
    return folder / "temporal"


def first_on_path(rig, program):
    return {"PATH": f"{program.parent}:{rig.env['PATH']}"}


def test_homes_that_start_at_once_each_have_ports_of_their_own(tmp_path):
    start_homes_at_once(tmp_path, 3, forks=True)


def test_a_port_is_not_given_twice_nor_while_someone_listens_on_it():
    with socket.create_server((HOST, 0)) as taken, Reservations() as ours, Reservations() as theirs:
        busy, reserved = taken.getsockname()[1], ours.take([0] * 10)
        assert theirs.take([busy, reserved, *[0] * 10]) not in (busy, reserved)
        socket.create_server((HOST, reserved)).close()


def test_no_port_that_a_browser_can_use_answers_to_a_foreign_name(rig):
    assert rig("up").code == 0
    [front] = listening(process(rig, "ui"))
    for name in ("127.0.0.1", "localhost"):  # The UI connects to the server a moment after both are up.
        wait_for(lambda name=name: status_of(front, f"{name}:{front.port}") == 200, 15)
    for name in ("rebound.test", "127.0.0.1.rebound.test", "localhost.rebound.test", "rebound.test:127.0.0.1"):
        assert status_of(front, f"{name}:{front.port}") == 403

    usable = [address for address in listening(rig.server()) if address.port not in BLOCKED_BY_BROWSERS]
    paths = ("/", "/metrics", "/api/v1/namespaces")
    answers = {status_of(address, f"rebound.test:{address.port}", path) for address in usable for path in paths}
    assert 403 in answers and 200 not in answers

    proxy = process(rig, "ui")
    rig.server().kill()
    wait_for(lambda: not proxy.is_running() or proxy.status() == psutil.STATUS_ZOMBIE)


ASK = """
import os, socket, sys
os.setuid(int(sys.argv[1]))
for host, port in zip(sys.argv[2::2], sys.argv[3::2]):
    with socket.socket() as asking:
        asking.settimeout(20)
        asking.connect((host.encode(), int(port)))
        try:
            asking.sendall(b"GET / HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n")
            print("answered" if asking.recv(1) else "closed")
        except ConnectionError:
            print("closed")
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_no_port_answers_another_user_and_the_owner_is_still_served(rig):
    assert rig("up").code == 0
    addresses = sorted(listening(rig.server()) | listening(process(rig, "ui")))

    def answers(user):
        words = [str(word) for address in addresses for word in address]
        return subprocess.check_output([sys.executable, "-c", ASK, str(user), *words], text=True).split()

    assert answers(65534) == ["closed"] * len(addresses)
    assert answers(0).count("answered") >= 5
    assert json.loads(rig.temporal("operator", "cluster", "describe", "-o", "json"))["clusterId"]
    [guard] = rig.server().children()
    rig("down")
    wait_for(lambda: not guard.is_running() or guard.status() == psutil.STATUS_ZOMBIE)


def test_the_program_that_made_the_database_is_kept_and_its_loss_costs_no_closed_run(rig, tmp_path):
    maker = temporal_in(tmp_path / "old", f'exec {rig.folder}/programs/temporal "$@"')
    newer = first_on_path(rig, temporal_in(tmp_path / "new", "echo 'no such column: later'; exit 1"))
    assert rig("up", env=first_on_path(rig, maker)).code == 0
    rig.cast(plan_review=plan_review(question("layout")))
    closed, waiting = rig.edit(), rig.json("refine-plan", "plan.md", "ticket.md")
    (rig.home / "runs" / closed["run"] / "closed").unlink()  # As if no command had seen it end.
    rig("down")
    assert rig("up", env=newer).code == 0
    rig("down")

    maker.unlink()

    assert rig("up", env=newer).is_refusal("no such column", f"back at {maker}", "Server 1.", "temporal.db away")
    assert rig("report", closed["run"], env=newer).out == closed.report
    listed = rig.json("list", env=newer)
    assert [one["run"] for one in listed.json] == [waiting["run"], closed["run"]]
    assert listed[1]["status"] == "passed" and "temporal.db away" in listed[0]["summary"]

    (rig.home / "temporal/temporal.db").rename(tmp_path / "aside.db")
    assert rig.json("status", closed["run"])["status"] == "passed"
    assert str(maker) not in (rig.home / "temporal/maker.json").read_text()


def test_a_failed_first_start_leaves_no_process_nor_does_a_deleted_home_and_the_database_is_made_again(rig, tmp_path):
    database = rig.home / "temporal/temporal.db"
    failed = rig("up", env=first_on_path(rig, temporal_in(tmp_path / "broken", "echo out of memory; exit 1")))
    assert failed.is_refusal("out of memory") and "temporal.db" not in failed.err
    wait_for(lambda: not processes_with(str(rig.home)), 15)
    with closing(sqlite3.connect(database)) as half_made:
        half_made.execute("CREATE TABLE namespaces (id)")
    assert rig("up").code == 0

    keeper = wait_for(rig.keeper)
    wait_for(keeper.net_connections)
    shutil.rmtree(rig.home)
    wait_for(lambda: not processes_with(str(rig.home)) and not keeper.is_running(), pause=0.25)
