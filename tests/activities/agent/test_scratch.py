import pytest

from burnish.store.runs import latest_tree
from tests.support.messages import call


@pytest.fixture
def skeptic(desk, repo):
    repo.commit({"test_app.py": "old\n"})
    return desk("skeptic")


def submit(skeptic, command, *files):
    reproduction = {"command": command, "files": files, "sources": [{"path": "app.py", "text": "forged"}]}
    return skeptic.reply(call("submit_ruling", ruling="confirmed", reason="r", reproduction=reproduction)).submission


def test_scratch_work_is_neither_the_change_nor_the_runs_work(skeptic):
    skeptic.run("echo scratch >> app.py")
    assert (skeptic("read_diff"), latest_tree(skeptic.store)) == ("No changes.", skeptic.origin.tree)


def test_new_files_and_tests_are_taken_and_the_code_under_review_is_not(skeptic):
    skeptic.run("mkdir d; echo a > d/run; chmod +x d/run; echo new >> test_app.py; echo b > litter")
    sources = submit(skeptic, "d/run", "d", "app.py", "./test_app.py")["reproduction"]["sources"]
    assert [tuple(one.values()) for one in sources] == [("d/run", "a\n", True), ("test_app.py", "old\nnew\n", False)]


@pytest.mark.parametrize(
    ("work", "command", "files", "why"),
    [
        ("echo boom > app.py", "python3 app.py", ["app.py"], "you changed app.py"),
        ("echo 1 > r.py", "python3 -m r", [], "needs r.py"),
        ("true", "python3 -u /tmp/r.py", [], "needs /tmp/r.py"),
        ("true", "false", ["gone.py"], "gone.py is not in your scratch copy"),
        ("true", "false", ["../outside"], "leaves the repository"),
        ("ln -s /etc/hostname l", "false", ["l"], "leaves the repository"),
        ("printf '\\377' > b", "false", ["b"], "not text"),
        ("seq 20000 > big", "false", ["big"], "at most 65,536"),
        ("mkdir d; cd d; touch $(seq 21)", "false", ["d"], "at most 20 files"),
    ],
)
def test_a_reproduction_that_could_fail_for_another_reason_is_sent_back_and_then_unusable(
    skeptic, work, command, files, why
):
    skeptic.run(work)
    assert submit(skeptic, command, *files) is None
    assert why in submit(skeptic, command, *files)["reproduction"]["unusable"]
