"""What a run in a bucket gets of the checkout, and what a worker makes of it."""

import os
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from burnish.core.progress import Outcome, Status
from burnish.core.record import RunRecord
from burnish.core.settings import Settings
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.packs import fetch_checkpoints, ship
from burnish.git.snapshot import freeze_git_facts, take_snapshot
from burnish.runs.start.launch import without_the_checkout
from burnish.runs.start.tasks import start_edit
from burnish.sandbox.checking import check_tree
from burnish.sandbox.workspace import setup_marker
from burnish.store.home import open_store, workspaces_folder
from burnish.store.runs import RunStore
from burnish.worker.serving import sweep
from tests.support.repository import Repository

pytestmark = pytest.mark.usefixtures("bucket")


def on_a_worker(repo, **settings):
    checkout, store = Checkout.containing(repo.path), RunStore(uuid.uuid4().hex)
    origin = without_the_checkout(take_snapshot(checkout, ()))
    freeze_git_facts(checkout, store)
    shipment = ship(checkout, store, origin, [origin.tree]).shipment
    facts = {"id": store.id, "workflow": "Test", "title": "Test", "started": datetime.now(UTC)}
    store.save_record(RunRecord(**facts, origin=origin, settings=Settings(**settings), shipment=shipment))
    fetch_checkpoints(store := RunStore.of_workflow(store.id))
    return store


def output(store, command):
    return check_tree(store, command, store.record.origin.tree).tail


def test_copy_files_are_refused_by_name_and_nothing_is_left_in_the_bucket(repo):
    repo.write({".gitignore": ".env.test\n", ".env.test": "x"})
    with pytest.raises(BurnishError, match=r"`copy` files do not travel.*\.env\.test"):
        start_edit(repo.path, "task", "criteria", {"verify": "true", "copy": [".env.test"]})
    assert not open_store().sizes("runs")


def test_lfs_files_are_refused_by_name(repo, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    repo.commit({".gitattributes": "*.bin filter=lfs\n", "data.bin": "x"})
    with pytest.raises(BurnishError, match=r"LFS files do not travel.*data\.bin"):
        start_edit(repo.path, "task", "criteria", {"verify": "true"})


def test_submodules_travel_at_any_depth(repo, tmp_path, sandbox):
    inner, outer = (Repository.create(tmp_path / name, {"file": f"{name}\n"}) for name in ("inner", "outer"))
    for parent, child in ((outer, inner), (repo, outer)):
        parent.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", child.path, "vendor/lib")
        parent.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init", "--recursive")
    assert output(on_a_worker(repo, sandbox=sandbox), "cd vendor/lib; cat file vendor/lib/file") == "outer\ninner"


def test_setup_runs_once_on_a_worker_for_what_it_is_made_from(repo, sandbox):
    repo.commit({".gitignore": "node_modules/\n"})
    setup = "mkdir -p node_modules && od -An -N8 -tx8 /dev/urandom > node_modules/stamp"

    def stamp(command=setup):
        result = check_tree(
            store := on_a_worker(repo, setup=command, sandbox=sandbox),
            "cat node_modules/stamp",
            store.record.origin.tree,
        )
        assert result.passed, result
        return result.tail

    stamps = [stamp(), stamp(), stamp(f"{setup} && true")]
    repo.write({"requirements.txt": "more\n"})
    stamps.append(stamp())
    assert list(map(stamps.index, stamps)) == [0, 0, 2, 3]


def test_a_worker_sweeps_only_ended_runs_and_setups_long_unused(repo):
    ended, _, reset = runs = [on_a_worker(repo, setup=f"echo {name}") for name in ("ended", "working", "reset")]
    for run in runs:
        output(run, "true")
    for run, finished in ((ended, datetime.now(UTC)), (reset, reset.record.started - timedelta(hours=1))):
        run.save_outcome(Outcome(status=Status.PASSED, tree=run.record.origin.tree, finished=finished))
    os.utime(setup_marker(ended).parent, (0, 0))
    sweep(open_store())
    left = [(workspaces_folder(run.id).exists(), setup_marker(run).exists()) for run in runs]
    assert left == [(False, False), (True, True), (True, True)]
