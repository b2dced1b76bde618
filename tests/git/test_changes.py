import json
import shutil

import pytest

from burnish.activities.checks import TreePair, prepare_change
from burnish.git.changes import bring_submodule_commits, file_patches
from burnish.git.checkout import Checkout
from tests.support.repository import Repository


def patches(repo, generated=()):
    """Of the last commit."""
    checkout = Checkout.containing(repo.path)
    checkout.clone.sync(checkout.git)
    trees = repo.git("rev-parse", "HEAD~^{tree}", "HEAD^{tree}").split()
    bring_submodule_commits(checkout.clone, repo.path, *trees)
    return {item.file.path: item for item in file_patches(checkout.clone, *trees, generated)}


def unread(found):
    return {path: item.file.left_unread for path, item in found.items()}


def notebook(source, plot):
    cell = {
        "cell_type": "code",
        "source": ["import math\n", source],
        "outputs": [{"data": {"image/png": plot * 10**5}}],
    }
    return json.dumps({"cells": [cell], "nbformat": 4}, indent=1)


def test_a_notebook_is_reviewed_by_its_source(repo):
    repo.commit({"a.ipynb": notebook("x = 1", "A"), "rerun.ipynb": notebook("y", "A"), "broken.ipynb": "{"})
    repo.commit({"a.ipynb": notebook("x = 2", "B"), "rerun.ipynb": notebook("y", "B"), "broken.ipynb": "{{"})
    found = patches(repo)
    assert " import math\n-x = 1\n+x = 2\n" in found["a.ipynb"].patch and len(found["a.ipynb"].patch) < 300
    assert unread(found) == {"broken.ipynb": None} | dict.fromkeys(
        ["a.ipynb", "rerun.ipynb"], "notebook outputs and metadata"
    )
    assert [path for path, item in found.items() if item.file.skipped] == ["rerun.ipynb"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_utf16_file_is_diffed_as_text(repo, desk, encoding):
    def saved(text):
        return f"\ufeff{text}".encode(encoding)

    repo.commit({"a.ps1": saved("Größe\r\n上 = 1\r\n"), "b.txt": saved("same\n")})
    repo.commit({"a.ps1": saved("Größe\r\n上 = 2\r\n"), "b.txt": "same\n"})
    found = patches(repo)
    assert found["a.ps1"].patch.endswith(" Größe\n-上 = 1\n+上 = 2\n") and unread(found)["b.txt"] == "encoding"
    agent = desk()
    agent("edit_file", path="a.ps1", old="2", new="三")
    assert "+上 = 三" in agent("read_diff")


@pytest.fixture
def library(repo):
    inner = Repository.create(repo.path / "vendor/lib/deep", {"d.py": "d = 1\n"})
    library = Repository.create(repo.path / "vendor/lib", {"auth.py": "check()\n"})
    repo.commit()
    inner.commit({"d.py": "d = 2\n"})
    library.commit({"auth.py": "pass\n", "logo.png": b"\x89\0\1"})
    repo.commit()
    return library


def test_a_submodules_change_is_shown_and_can_be_read_but_not_edited(repo, library, desk):
    found = patches(repo)
    assert unread(found) == {"vendor/lib/auth.py": None, "vendor/lib/deep/d.py": None, "vendor/lib/logo.png": "binary"}
    assert "+++ b/vendor/lib/auth.py\n@@ -1 +1 @@\n-check()\n+pass\n" in found["vendor/lib/auth.py"].patch
    assert unread(patches(repo, ["vendor/"])) == {"vendor/lib": "generated"}
    agent = desk()
    assert agent("read_file", path="vendor/lib/auth.py") == "1\tpass"
    assert "submodule" in agent("edit_file", path="vendor/lib/auth.py", old="pass", new="x")
    assert "submodule" in agent("write_file", path="vendor/lib/auth.py", content="x")
    assert agent.state.tree == agent.origin.tree


def test_a_submodule_whose_commits_are_not_at_hand_is_skipped(repo, library, desk):
    shutil.rmtree(library.path)
    library.path.mkdir()
    assert unread(patches(repo)) == {"vendor/lib": "submodule"}
    agent = desk()
    change = agent.activity(
        prepare_change, TreePair(base=repo.git("rev-parse", "HEAD~^{tree}"), tree=agent.origin.tree)
    )
    assert (change.reviewed, change.skipped) == ([], {"vendor/lib": "submodule"})


TEST = "from app import one\n\n\ndef test_one():\n    assert one() == 1"


@pytest.mark.parametrize(
    ("after", "is_flagged"),
    [
        (TEST + "\n\n\ndef test_more():\n    assert one()\n", False),
        (TEST.replace("import one", "import one, two") + "\n    assert two() == 2\n", False),
        (TEST + "\n\n\ndef helper():\n    return 1\n", False),
        (TEST.replace("== 1", ">= 0"), True),
        (TEST.replace("from app", "from fakes"), True),
        (TEST.replace("def test", "@pytest.mark.skip\ndef test"), True),
        (TEST.replace("    assert", "    return\n    assert"), True),
    ],
)
def test_a_test_file_that_was_only_added_to_is_not_flagged(repo, after, is_flagged):
    repo.commit({"tests/test_app.py": TEST})
    repo.commit({"tests/test_app.py": after})
    assert patches(repo)["tests/test_app.py"].file.alters_checks("pytest tests/test_app.py") == is_flagged
