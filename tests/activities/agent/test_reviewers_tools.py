import pytest

from tests.support.reviewing import Reviewing

BEFORE = "class Shop:\n    def total(self):\n" + "".join(f"        a{n} = {n}\n" for n in range(8))
AFTER = BEFORE.replace("a7 = 7", "a7 = 70")


@pytest.fixture(autouse=True)
def _a_change(repo):
    repo.commit({"shop.py": BEFORE, "web/[id]/a.ts": "a7\n", ".gitignore": "node_modules\n"}, "Open the shop")
    repo.git("switch", "-q", "-c", "feature")
    repo.commit({"shop.py": AFTER}, "Raise the price\n\nTHE REASON")


def test_the_diff_has_line_numbers_and_names_the_enclosing_function(repo):
    reviewing = Reviewing(repo)
    for diff in (reviewing.prompt, reviewing("read_diff")):
        assert "@@ def total(self):\n7\t " in diff and "\t-        a7 = 7\n10\t+        a7 = 70" in diff


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        ({"glob": "*.py", "context": 1}, "shop.py-9-        a6 = 6\nshop.py:10:        a7 = 70"),
        ({"glob": "*.{js,ts}"}, "web/[id]/a.ts:1:a7"),
        ({"glob": "*.ts", "path": "web/[id]"}, "web/[id]/a.ts:1:a7"),
        ({"glob": "web/**/*.ts", "path": "web"}, "web/[id]/a.ts:1:a7"),
        ({"glob": "*.go"}, "No matches."),
    ],
)
def test_search_takes_a_glob_and_gives_context(repo, asked, found):
    assert Reviewing(repo)("search", pattern="a7", **asked) == found


def test_a_file_can_be_read_as_it_was(repo):
    assert Reviewing(repo)("read_file", path="shop.py", at_base=True, offset=10) == "10\t        a7 = 7"


def test_installed_dependencies_can_be_read_but_not_their_secrets(repo):
    repo.write({"node_modules/lib/index.js": "one\ntwo\n", "node_modules/lib/.npmrc": "one\nSECRET\n"})
    found = Reviewing(repo)("search", pattern="one", path="node_modules", context=1)
    assert found == "node_modules/lib/index.js:1:one\nnode_modules/lib/index.js-2-two"


def test_blame_tells_the_change_from_what_was_there(repo):
    old, new = Reviewing(repo)("blame", path="shop.py", offset=9).split("\n")
    assert old.endswith("Open the shop]\t        a6 = 6") and new == "10\t[this change]\t        a7 = 70"


def test_the_intent_has_the_changes_own_messages_after_what_the_user_said(repo):
    intent = Reviewing(repo, intent="STATED").prompt.partition("<intent>")[2].partition("</intent>")[0]
    assert intent.index("STATED") < intent.index("THE REASON") and "Open the shop" not in intent


def test_history_ends_at_the_commit_under_review(repo):
    repo.git("switch", "-q", "-c", "later")
    repo.commit({"shop.py": "gone\n"}, "THE FUTURE")
    log = Reviewing(repo, "feature")("log", path="shop.py")
    assert "THE REASON" in log and "Open the shop" in log and "THE FUTURE" not in log


@pytest.mark.parametrize("message", ["Fix: A FINDING\n\nBurnish-Run: r", "Squash\n\n    A FINDING\n    Burnish-Run: r"])
def test_nothing_that_a_reviewer_can_look_up_tells_a_fixed_tree_from_one_that_was_written_so(repo, message):
    def seen():
        reviewing = Reviewing(repo)
        tools = [reviewing(tool, path="shop.py") for tool in ("log", "blame", "read_diff", "read_file")]
        return [reviewing.prompt, reviewing("log"), *tools]

    repo.write({"shop.py": AFTER.replace("a1 = 1", "a1 = 10")})
    as_written = seen()
    repo.commit({}, message)
    assert seen() == as_written


def test_blame_does_not_name_fixes_that_were_merged_long_ago(repo):
    repo.commit({"shop.py": AFTER + "fixed = 1\n"}, "Fix: A FINDING\n\nBurnish-Run: r")
    repo.git("branch", "-f", "main")
    repo.commit({"other.py": "x\n"})
    assert Reviewing(repo)("blame", path="shop.py", offset=11) == "11\t[before this change]\tfixed = 1"
