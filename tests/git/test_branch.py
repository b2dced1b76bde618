from burnish.core.progress import Commit
from burnish.git.branch import branch_warning, create_branch


def test_a_clean_checkout_needs_no_warning(desk):
    assert branch_warning(desk().store.record) is None


def test_uncommitted_work_is_named_also_for_a_run_that_starts_from_that_branch(repo, desk):
    repo.write({"diary.txt": "private\n"})
    first = desk()
    first("write_file", path="new.txt", content="new")
    create_branch(first.store.record, [Commit(tree=first.state.tree, message="Add")])
    repo.git("switch", "--force", "--quiet", first.store.record.branch)
    assert all("work (diary.txt)" in branch_warning(run.store.record) for run in (first, desk()))
