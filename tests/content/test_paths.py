import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from burnish.content.paths import confine
from burnish.errors import ToolError

LINKS = {"out": "..", "abs": "/etc", "git": ".git", "loop": "loop", "a/up": "..", "down": "a/b", "a/b/far": "../../.."}


@pytest.mark.parametrize(
    "path",
    [
        "../x",
        "/etc/passwd",
        "/repository",
        "a/../../x",
        "out/x",
        "abs",
        "git/config",
        "a/.GIT/x",
        ".git.",
        ".g\u200cit",
        "loop",
        "a\0",
    ],
)
def test_a_path_that_leaves_or_enters_git_is_refused(path):
    with pytest.raises(ToolError):
        confine(path, LINKS.get, root="/repo")


@pytest.mark.parametrize(
    ("path", "real"),
    [("./a//c", "a/c"), ("/repo/a", "a"), ("down/../c", "a/c"), (".", ""), (".github/x", ".github/x"), ("-rf", "-rf")],
)
def test_a_path_inside_is_resolved(path, real):
    assert confine(path, LINKS.get, root="/repo") == real


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory):
    root = tmp_path_factory.mktemp("links").resolve() / "repo"
    (root / "a/b").mkdir(parents=True)
    for link, target in LINKS.items():
        (root / link).symlink_to(target)
    return root


@given(
    st.lists(
        st.sampled_from(["a", "b", "..", ".", ".git", "out", "abs", "git", "up", "down", "far"]), min_size=1, max_size=6
    )
)
def test_an_accepted_path_is_where_the_file_system_would_go_and_is_inside(on_disk, parts):
    path = "/".join(parts)
    try:
        real = confine(path, LINKS.get, root=str(on_disk))
    except ToolError:
        steps = [Path(os.path.realpath(on_disk.joinpath(*parts[: end + 1]))) for end in range(len(parts))]
        assert any(".git" in step.parts or not step.is_relative_to(on_disk) for step in steps)
    else:
        assert on_disk / real == Path(os.path.realpath(on_disk / path)) and not {"..", ".git"} & set(real.split("/"))
