"""What a command or a worker takes from the store into a checkout."""

import uuid
from datetime import UTC, datetime

import pytest

from burnish.core.progress import Commit, Outcome, Progress, Status
from burnish.core.record import RunRecord
from burnish.core.settings import Settings
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.delivery import add_to_outbox, branch_warning, create_branch
from burnish.git.packs import ship
from burnish.git.snapshot import take_snapshot
from burnish.runs.applying import starters_work_lacking
from burnish.runs.lookup import checkout_for, find_run, runs_in
from burnish.runs.status import delivered_view
from burnish.runs.steering import resume
from burnish.store.base import StoreRefused
from burnish.store.home import note_started_here, run_folder
from burnish.store.runs import RunStore
from burnish.worker.own import start_own_worker
from burnish.workflows.registry import stored_view
from tests.support.repository import Repository

REVIEW = "20260101-000000Z_greeting_plan-review.md"


@pytest.fixture
def run(repo, bucket):
    checkout, store = Checkout.containing(repo.path), RunStore(uuid.uuid4().hex)
    origin = take_snapshot(checkout, ())
    shipment = ship(checkout, store, origin, [origin.tree]).shipment
    facts = {"id": store.id, "workflow": "Test", "title": "Test", "started": datetime.now(UTC)}
    store.save_record(RunRecord(**facts, origin=origin, settings=Settings(), shipment=shipment))
    note_started_here(store.id, store.shared)
    store.save_outcome(Outcome(status=Status.PASSED, tree=origin.tree, branch=store.record.branch))
    return store


@pytest.fixture
def as_a_teammate(run, tmp_path, monkeypatch):
    monkeypatch.setenv("BURNISH_HOME", str(tmp_path / "teammate"))


def look(run, repo):
    store = find_run(run.id, repo.path)
    return delivered_view(store, store.outcome())


def test_what_the_user_deletes_is_not_collected_again(run, repo):
    add_to_outbox(run, {repo.path / REVIEW: "text"})
    repo.git("branch", "-D", look(run, repo).branch)
    (repo.path / REVIEW).unlink()
    look(run, repo)
    assert (repo.git("branch", "--list", "burnish/*"), repo.git("status", "--porcelain")) == ("", "")


@pytest.mark.parametrize("name", [REVIEW, "app.py", "CLAUDE.md", f".git/{REVIEW}"])
def test_a_worker_can_add_only_plan_files_and_replace_nothing(run, repo, name):
    add_to_outbox(run, {repo.path / name: "theirs"})
    repo.write({REVIEW: "mine"})
    before = repo.fingerprint()
    look(run, repo)
    assert repo.fingerprint() == before


def test_two_runs_never_get_one_file_name(run, repo):
    files, other = {repo.path / REVIEW: "text"}, RunStore("other")
    other.save_record(run.record)
    assert [add_to_outbox(store, files) for store in (run, other, run)] == [True, False, True]
    assert not add_to_outbox(run, {repo.path / REVIEW: "a later text"})


@pytest.mark.usefixtures("as_a_teammate")
def test_another_repository_gets_nothing(run, tmp_path):
    other = Repository.create(tmp_path / "other", {"other.txt": "x"})
    before = other.fingerprint()
    assert (look(run, other).branch, other.git("branch", "--list", "burnish/*")) == (None, "")
    assert other.fingerprint() == before


@pytest.mark.usefixtures("as_a_teammate")
def test_a_teammates_run_is_listed_with_everyones_and_is_never_the_default(run, repo):
    assert ([one.id for one in runs_in(None, everyones=True)], runs_in(repo.path)) == ([run.id], [])


def test_a_run_stays_in_the_store_that_it_started_in(run, repo, monkeypatch):
    monkeypatch.delenv("BURNISH_STORE")
    assert find_run(None, repo.path).id == run.id


def test_an_earlier_run_does_not_pass_for_the_latest_while_its_bucket_refuses(run, repo, desk, monkeypatch):
    monkeypatch.delenv("BURNISH_STORE")
    desk()
    (run_folder(run.id) / "store").write_text("s3://closed")
    with pytest.raises(StoreRefused):
        find_run(None, repo.path)


def test_a_teammates_command_starts_no_worker_for_the_run(run, as_a_teammate, repo):
    assert start_own_worker(find_run(run.id, repo.path)) is None


def test_a_teammate_is_told_who_can_resume_a_run_that_has_its_own_worker(run, as_a_teammate, monkeypatch):
    paused = Progress(status=Status.PAUSED, tree=run.record.origin.tree)
    monkeypatch.setattr("burnish.runs.steering.view_of", lambda store: stored_view(store, paused))
    with pytest.raises(BurnishError, match="only the machine that started it"):
        resume(RunStore(run.id), budget=5)
    assert run.limits() is None


@pytest.mark.usefixtures("as_a_teammate")
def test_a_shallow_clone_that_is_ahead_is_told_to_fetch(run, repo, tmp_path):
    repo.commit({"later.txt": "x"})
    repo.git("clone", "-q", "--depth", "1", f"file://{repo.path}", clone := tmp_path / "clone")
    with pytest.raises(BurnishError, match="git fetch --unshallow"):
        checkout_for(find_run(run.id, clone), clone)


@pytest.mark.usefixtures("as_a_teammate")
def test_a_teammate_is_told_of_the_commit_that_the_run_was_checked_on(run, repo):
    store, checkout = find_run(run.id, repo.path), Checkout.containing(repo.path)
    look(run, repo)
    assert starters_work_lacking(store, checkout) == []
    repo.git("commit", "-q", "--amend", "-m", "Another")
    assert starters_work_lacking(store, checkout) == [f"commit {run.record.origin.head[:10]}"]


def test_a_clean_checkout_needs_no_warning(desk):
    assert branch_warning(desk().store.record) is None


def test_uncommitted_work_is_named_also_for_a_run_that_starts_from_that_branch(repo, desk):
    repo.write({"diary.txt": "private\n"})
    first = desk()
    first("write_file", path="new.txt", content="new")
    create_branch(first.store.record, [Commit(tree=first.state.tree, message="Add")])
    repo.git("switch", "--force", "--quiet", first.store.record.branch)
    assert all("work (diary.txt)" in branch_warning(run.store.record) for run in (first, desk()))
