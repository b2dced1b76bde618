"""Git objects on their way from a checkout, through a bucket, to a worker's clone."""

import asyncio
import os
import uuid
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from temporalio.testing import ActivityEnvironment

from burnish.activities.durable import ADAPTERS, CacheLost, with_checkpoints
from burnish.core.record import RunRecord
from burnish.core.settings import Settings
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.clone import FILE, Clone, Tree
from burnish.git.packs import fetch_checkpoints, keep_checkpoints, keep_results, ship
from burnish.git.snapshot import take_snapshot
from burnish.store.base import Damaged
from burnish.store.runs import REFS, RunStore
from burnish.worker.serving import default_adapters
from tests.support.repository import Repository

pytestmark = pytest.mark.usefixtures("bucket")
BULK = 100_000


def bulk(folder):
    """Files that do not compress."""
    return {f"{folder}/{number}": os.urandom(BULK // 200) for number in range(200)}


@pytest.fixture
def start(tmp_path, monkeypatch):
    def start(repo):
        monkeypatch.setenv("BURNISH_HOME", str(tmp_path / "starter"))
        checkout, store = Checkout.containing(repo.path), RunStore(uuid.uuid4().hex)
        origin = take_snapshot(checkout, ())
        shipment, store.bytes_sent = ship(checkout, store, origin, [origin.tree])
        facts = {"id": store.id, "workflow": "Test", "title": "Test", "started": datetime.now(UTC)}
        store.save_record(RunRecord(**facts, origin=origin, settings=Settings(), shipment=shipment))
        return store

    return start


@pytest.fixture
def on_a_new_worker(tmp_path, monkeypatch):
    def fetch(run, tree=None):
        monkeypatch.setenv("BURNISH_HOME", str(tmp_path / uuid.uuid4().hex))
        store = RunStore.of_workflow(run.id)
        tree = tree or store.record.origin.tree
        fetch_checkpoints(store, [tree])
        clone = Clone(store.record.origin.git_dir)
        clone.git("rev-list", "--objects", tree)  # Which fails if anything of it is missing.
        return store, Tree(clone, tree)

    return fetch


def edited(store, tree, path, content):
    new = tree.with_entries({path: tree.store(content, FILE)})
    keep_checkpoints(store, [new], after=[tree.id])
    return Tree(tree.clone, new)


def a_new_commit(repo):
    repo.commit({"more.txt": "x"})


def uncommitted_work(repo):
    repo.write({"more.txt": "x"})


def an_earlier_commit(repo):
    repo.git("switch", "-q", "--detach", "HEAD~")


def a_sister_branch(repo):
    an_earlier_commit(repo)
    repo.branch({"more.txt": "x"})


@pytest.mark.parametrize("change", [a_new_commit, uncommitted_work, an_earlier_commit, a_sister_branch])
def test_a_second_start_uploads_only_what_is_new_and_is_whole(repo, start, on_a_new_worker, change):
    repo.commit(bulk("lib"))
    repo.commit({"last.txt": "x"})
    first = start(repo)
    change(repo)
    second = start(repo)
    assert first.bytes_sent > BULK > 100 * second.bytes_sent
    _, tree = on_a_new_worker(second)
    assert tree.clone.git("rev-list", "--objects", repo.git("rev-parse", "HEAD"))


def test_uncommitted_bulk_is_uploaded_once(repo, start, on_a_new_worker):
    repo.write(bulk("untracked"))
    start(repo)
    uncommitted_work(repo)
    assert (second := start(repo)).bytes_sent < BULK / 100
    assert on_a_new_worker(second)[1].entry("untracked/7")


def test_a_teammates_start_builds_on_what_is_there(repo, start, tmp_path):
    repo.commit(bulk("lib"))
    start(repo)
    repo.git("clone", "-q", ".", tmp_path / "theirs")
    a_new_commit(theirs := Repository(tmp_path / "theirs"))
    assert start(theirs).bytes_sent < BULK / 100


def test_other_branches_and_ignored_files_stay_behind(repo, start):
    repo.branch(bulk("private"), "private")
    repo.git("switch", "-q", "main")
    repo.write({".gitignore": "data/\n"} | bulk("data"))
    run = start(repo)
    assert run.bytes_sent < BULK / 10 and b"private" not in run.require(REFS)


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_clone_that_lacks_objects_travels_and_does_not_vouch_for_a_whole_one(repo, start, on_a_new_worker, option):
    head = repo.commit({"app.py": "changed\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", option, f"file://{repo.path}", lacking := repo.path.with_name("lacking"))
    assert on_a_new_worker(start(Repository(lacking)))[1].clone.git("log", "--format=%s", head)
    assert b"return 1" in on_a_new_worker(start(repo))[1].clone.git("log", "--patch", head)


@pytest.mark.parametrize("files", [{}, {"a.txt": "a"}])
@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_a_repository_without_commits_travels(tmp_path, start, on_a_new_worker, files, hashes):
    repo = Repository.create(tmp_path / "new", None, "main", f"--object-format={hashes}")
    repo.write(files)
    _, tree = on_a_new_worker(start(repo))
    assert tree.files(tree.entry("")) == list(files)


def test_a_pack_of_many_pieces_arrives(repo, start, on_a_new_worker, monkeypatch):
    monkeypatch.setattr("burnish.git.packs._PIECE_BYTES", BULK // 3)
    repo.commit(files := bulk("lib"))
    _, tree = on_a_new_worker(start(repo))
    assert tree.read(tree.entry("lib/7")) == files["lib/7"]


def test_a_checkpoint_uploads_only_its_new_objects(repo, start, on_a_new_worker):
    store, tree = on_a_new_worker(start(repo))
    last = edited(store, edited(store, tree, "big", os.urandom(BULK)), "small", b"x")
    assert store.shared.sizes(store.key("checkpoints"))[store.key(f"checkpoints/{last.id}")] < BULK / 100
    assert on_a_new_worker(store, last.id)[1].entry("big")


def test_freeing_a_run_keeps_its_result_and_what_other_runs_need(repo, start, on_a_new_worker):
    other, (store, tree) = start(repo), on_a_new_worker(start(repo))
    between = edited(store, tree, "draft", os.urandom(BULK))
    result = edited(store, between, "draft", b"short")
    keep_results(store, [result.id])
    assert store.free() > BULK
    assert on_a_new_worker(store, result.id)[1].entry("draft") and on_a_new_worker(other)
    with pytest.raises(BurnishError, match="is gone"):
        on_a_new_worker(store, between.id)


@pytest.mark.parametrize("damage", ["flipped", "cut short", "empty", "another's"])
def test_a_checkpoint_that_does_not_match_its_hash_is_never_used(repo, start, on_a_new_worker, damage):
    store, tree = on_a_new_worker(start(repo))
    wanted, other = (edited(store, tree, "new", content).id for content in (b"wanted", b"other"))
    whole, swapped = (store.require(f"checkpoints/{name}") for name in (wanted, other))
    flipped = whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:]
    kinds = {"flipped": flipped, "cut short": whole[:-30], "empty": b"", "another's": swapped}
    store.write(f"checkpoints/{wanted}", kinds[damage])
    with pytest.raises(Damaged, match=wanted):
        on_a_new_worker(store, wanted)


@pytest.mark.parametrize(("attempts", "fault"), [(1, CacheLost), (3, Damaged)])
def test_an_object_is_called_damaged_only_if_it_is_so_time_after_time(repo, start, attempts, fault):
    async def unpack(_):
        raise Damaged("there")

    environment = ActivityEnvironment()
    environment.info = replace(environment.info, workflow_id=start(repo).id)
    ADAPTERS.set(default_adapters())
    for _ in range(attempts):
        with pytest.raises((CacheLost, Damaged)) as raised:
            asyncio.run(environment.run(with_checkpoints, unpack, None))
    assert raised.type is fault
