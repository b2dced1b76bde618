"""The first checkpoint: the checkout as it stands, with its uncommitted and untracked work."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs.unix import Unix

from burnish.content.file_kinds import CACHES, DEPENDENCY_FOLDERS, is_install_product, is_secret, path_filter
from burnish.content.ids import TreeId
from burnish.content.paths import is_within
from burnish.content.sizes import UNTRACKED_FILE_BYTES, megabytes
from burnish.core.record import Origin
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.clone import SUBMODULE, Clone, Tree
from burnish.git.command import Git, GitError, nul_separated
from burnish.store.home import home_path
from burnish.store.runs import EXCLUDES, REFS, RunStore

REF_KINDS = ("refs/heads", "refs/remotes", "refs/tags")
_ATTRIBUTES, _REQUIRED = "git-attributes", "git-filters"
# A clone in which these are not set up must not be given plain contents either.
_ALWAYS_REQUIRED = ("lfs", "git-crypt", "crypt")


def freeze_git_facts(checkout: Checkout, store: RunStore) -> None:
    """What workspaces need from the user's git set-up, which may change while the run goes on."""
    git, root = checkout.git, checkout.root
    rows = git.text("config", "-z", "--type=path", "--get-regexp", r"^core\.(excludes|attributes)file$", allow=(1,))
    chosen = dict(row.split("\n", 1) for row in rows.split("\0")[:-1])

    def rules_in_no_tree(setting: str, *, personal: str, local: str) -> bytes:
        own = chosen.get(setting.lower()) or Unix("git").user_config_path / personal
        files = (root / own, checkout.git_dir / "info" / local)
        return b"".join(file.read_bytes().removeprefix(BOM_UTF8) + b"\n" for file in files if file.is_file())

    home = [f"/{home_path().relative_to(root)}/"] if home_path().is_relative_to(root) else []
    excludes = rules_in_no_tree("core.excludesFile", personal="ignore", local="exclude")
    store.write(EXCLUDES, excludes + "\n".join([*NEVER_WORK, *home]).encode())
    store.write(_ATTRIBUTES, rules_in_no_tree("core.attributesFile", personal="attributes", local="attributes"))
    store.write(_REQUIRED, "\n".join(git.switched_on("filter", "required")))
    # As packed-refs has them, for commands such as `git describe`.
    store.write(REFS, git("for-each-ref", "--format=%(objectname) %(refname)", *REF_KINDS))


def required_filters(store: RunStore, tree: Tree, paths: Sequence[str]) -> dict[str, str]:
    """The filter of each path that needs one, by the rules of this tree or those that the run started with.

    A worker has neither those programs nor their keys, so a run does not write such files.
    """
    personal = store.read(_ATTRIBUTES) or b""
    first = Tree(tree.clone, store.record.origin.tree)
    rules = {frozenset(one.rule_files(".gitattributes", paths).items()): one for one in (first, tree)}
    found: dict[str, str] = {}
    for files, one in rules.items():
        if paths and (files or personal.strip()):
            required = {*_ALWAYS_REQUIRED, *(store.read(_REQUIRED) or b"").decode().split("\n")}
            with one.rules_alone(".gitattributes", paths, "core.attributesFile", personal) as (git, setting):
                answer = git(*setting, "check-attr", "-z", "--stdin", "filter", stdin=nul_separated(paths))
            fields = os.fsdecode(answer).split("\0")[:-1]
            for path, name in zip(fields[::3], fields[2::3], strict=True):
                if name in required or name.startswith("git-crypt-"):
                    found[path] = name
    return found


NEVER_WORK = (*CACHES, *DEPENDENCY_FOLDERS)


def untracked_work(git: Git, *options: str) -> list[str]:
    """New files that someone meant to write: not ignored, not a cache, not an installed dependency."""
    paths = git.fields(*options, "ls-files", "-z", "--others", "--exclude-standard", *excluding(NEVER_WORK))
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))
    return [path for path in paths if not path.startswith(environments)]


def outside_the_tree(git: Git) -> list[str]:
    """What the index does not have, with a folder standing for all that is in it."""
    return [path.rstrip("/") for path in git.fields("ls-files", "-z", "--others", "--directory")]


def is_dependency_folder(path: Path) -> bool:
    with suppress(PermissionError):
        return path.is_dir() and (path.name in DEPENDENCY_FOLDERS or (path / "pyvenv.cfg").exists())
    return False


def unfit(root: Path, path: str) -> str | None:
    if path.endswith("/"):
        return "a repository of its own"
    try:
        size = (root / path).lstat().st_size
    except OSError as error:
        raise BurnishError(f"cannot read {path}: {error.strerror}; try again when nothing is changing it") from error
    return f"over {megabytes(UNTRACKED_FILE_BYTES)}" if size > UNTRACKED_FILE_BYTES else None


def add_files(git: Git, paths: Sequence[str]) -> None:
    if paths:
        git("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_separated(paths))


def overlooked(git: Git) -> dict[str, list[str]]:
    """The files whose edits git has been told not to see, by the option of update-index that told it."""
    rows = [row for row in git.fields("ls-files", "-z", "-v") if row[0] != "H"]
    return {
        "assume-unchanged": [row[2:] for row in rows if row[0].islower()],
        "skip-worktree": [row[2:] for row in rows if row[0] in "Ss"],
    }


def stop_overlooking(git: Git, is_wanted: Callable[[str], bool] = bool) -> list[str]:
    """In a scratch index. Files that a sparse checkout leaves out stay as they are, and do not count as deleted."""
    seen = []
    for flag, paths in overlooked(git).items():
        if present := [path for path in paths if is_wanted(path) and os.path.lexists(git.folder / path)]:
            git("update-index", f"--no-{flag}", "-z", "--stdin", stdin=nul_separated(present))
            seen += present
    return seen


def edited(git: Git) -> list[str]:
    """The files that differ from the index."""
    git("update-index", "-q", "--ignore-submodules", "--refresh", allow=(1,))
    return git.fields("diff-files", "-z", "--name-only", "--ignore-submodules")


def excluding(patterns: Sequence[str]) -> list[str]:
    return [f"--exclude={pattern}" for pattern in patterns]


def staged(git: Git, *pathspec: str) -> Iterator[tuple[str, str, str]]:
    for row in git.fields("ls-files", "-z", "--stage", "--", *pathspec):
        facts, path = row.split("\t", 1)
        mode, blob, _ = facts.split()
        yield mode, blob, path


@contextmanager
def scratch_index(checkout: Checkout) -> Iterator[Git]:
    """Git as the user has set it up, on a copy of their index, writing objects to the private clone."""
    checkout.require_no_conflicts()
    with checkout.git_into_clone.with_own_index(checkout.git_path("index")) as git:
        checkout.clone.sync(checkout.git)
        yield git


def take_snapshot(checkout: Checkout, copy: Sequence[str]) -> Origin:
    checkout.require_nothing_half_done()
    with scratch_index(checkout) as git:
        return snapshot_into(git, checkout, copy)


def snapshot_into(git: Git, checkout: Checkout, copy: Sequence[str]) -> Origin:
    head = git.maybe("rev-parse", "--quiet", "--verify", "HEAD^{commit}")
    if not head and (head := checkout.commit("HEAD")):  # The clone lacks it: the user has committed this very moment.
        checkout.clone.sync(checkout.git)
    is_copied = path_filter(tuple(copy))
    # Without these, git passes over a submodule that is set to be ignored, and an edit outside a sparse checkout.
    git("add", "--update", "--force", "--sparse")
    untracked = [path for path in untracked_work(git) if not is_copied(path)]
    untracked = [path for path in untracked if not (checkout.root / path).is_relative_to(home_path())]
    reasons = {path: "named like a secret" if is_secret(path) else unfit(checkout.root, path) for path in untracked}
    add_files(git, [path for path in untracked if not reasons[path]])

    outside = outside_the_tree(git)
    dependencies = [path for path in outside if is_dependency_folder(checkout.root / path)]
    wanted = git.fields("ls-files", "-z", "--others", "--ignored", *excluding(copy)) if copy else []
    copied = [path for path in outside if is_install_product(path)] + wanted
    submodules = [path for mode, _, path in staged(git) if mode == SUBMODULE]
    unseen = {path: "uncommitted work in a submodule" for path in submodules if _is_dirty(checkout.root / path)}
    if hidden := set(stop_overlooking(git)):
        unseen |= {path: "an edit that git was told to overlook" for path in edited(git) if path in hidden}
    return Origin(
        **checkout.place._asdict(),
        worktree=checkout.worktree,
        branch=checkout.branch(),
        head=head,
        tree=TreeId(git.text("write-tree")),
        dependencies=dependencies,
        other_worktrees=checkout.other_worktrees(),
        submodules=submodules,
        large_files={path: blob for _, blob, path in staged(git, ":(attr:filter=lfs)")},
        copied=[path for path in copied if not is_within(path, dependencies)],
        left_out=[f"{path} ({reason})" for path, reason in (reasons | unseen).items() if reason],
    )


def _is_dirty(submodule: Path) -> bool:
    return (submodule / ".git").exists() and bool(Git(submodule, as_user=True)("status", "--porcelain", "-unormal"))


def copy_commits(clone: Clone, submodule: Path, *commits: str) -> None:
    if not all(map(clone.has, commits)):
        git = Git(submodule, as_user=True)
        objects = git("rev-list", "--objects", "--no-object-names", "--no-walk", *commits)
        clone.git("index-pack", "--stdin", stdin=git("pack-objects", "--quiet", "--stdout", stdin=objects))


def copy_checked_out(clone: Clone, root: Path, tree: str) -> None:
    """What the tree records for each submodule, at any depth, as far as the checkout has it."""
    for path, commit in _recorded(clone, tree):
        if (root / path / ".git").exists():
            with suppress(GitError):
                copy_commits(clone, root / path, commit)
                copy_checked_out(clone, root / path, commit)


def commits_at_hand(clone: Clone, tree: str) -> Iterator[str]:
    for _, commit in _recorded(clone, tree):
        if clone.has(commit):
            yield commit
            yield from commits_at_hand(clone, commit)


def _recorded(clone: Clone, tree: str) -> list[tuple[str, str]]:
    rows = (row.split("\t", 1) for row in clone.git.fields("ls-tree", "-r", "-d", "-z", tree))
    return [(path, facts.split()[2]) for facts, path in rows if facts.startswith(SUBMODULE)]
