from burnish.core.progress import Outcome
from burnish.git.checkout import Checkout
from burnish.runs.start.inheriting import left_behind, note_continuation


def test_work_that_was_built_on_a_run_is_named(repo, desk):
    store, checkout = desk().store, Checkout.containing(repo.path)
    repo.git("switch", "-c", store.record.branch)
    store.save_outcome(Outcome(status="passed", summary="", tree=store.record.origin.tree, branch=store.record.branch))
    assert not list(left_behind(store, checkout))

    note_continuation(store, "edit-second")
    repo.commit({"mine.txt": "by hand"})
    checkout.clone.sync(checkout.git)
    fork, commits = left_behind(store, checkout)
    assert "already continued as edit-second" in fork and f"{store.record.branch} (mine.txt)" in commits
