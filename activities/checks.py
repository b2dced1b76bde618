"""What a workflow learns of a tree without an agent: its diff, and how commands end on it."""

from pydantic import BaseModel

from burnish.activities.durable import current_store, durable_in_thread, is_cancelled
from burnish.activities.rendering import render
from burnish.content.diffs import Change, FilePatch, Part, numbered, split
from burnish.content.ids import TreeId
from burnish.content.rulebook import RULEBOOK, Rulebook
from burnish.core.commands import CommandResult
from burnish.git.changes import file_patches, require_reviewable
from burnish.git.clone import Clone
from burnish.sandbox import checking
from burnish.sandbox.setup import ensure_setup
from burnish.store.runs import RunStore


class Check(BaseModel):
    command: str
    tree: TreeId


@durable_in_thread("run_setup")
def run_setup(command: str) -> None:
    ensure_setup(current_store(), is_cancelled, command)


@durable_in_thread("run_check")
def run_check(check: Check) -> CommandResult:
    return check_tree(current_store(), check)


@durable_in_thread("verify_start")
def verify_start(check: Check) -> CommandResult:
    """The result is stored, where an implementer that is at work already finds it."""
    store = current_store()
    result = checking.check_start(store, check.command, check.tree, is_cancelled)
    store.write(result_at_start(check.tree), result.model_dump_json())
    return result


def result_at_start(tree: TreeId) -> str:
    return f"starts/{tree}.json"


def check_tree(store: RunStore, check: Check) -> CommandResult:
    return checking.check_tree(store, check.command, check.tree, is_cancelled)


class Comparison(BaseModel):
    base: TreeId
    tree: TreeId


@durable_in_thread("prepare_change")
def prepare_change(comparison: Comparison) -> Change:
    store = current_store()
    settings = store.record.settings
    patches = file_patches(Clone(store.record.origin.git_dir), comparison.base, comparison.tree, settings.generated)
    require_reviewable(patches)
    files = [item.file for item in patches]
    reviewed = [FilePatch(file=item.file, patch=numbered(item.patch)) for item in patches if not item.file.skipped]
    checks = [file for file in files if file.alters_checks(settings.commands, settings.workdir)]
    rulebook = store.read_model(RULEBOOK, Rulebook) or Rulebook()
    return Change(
        tree=comparison.tree,
        overview=store.put(render(store, "prompts/parts/files.md", {"files": files, "checks": checks})),
        parts=[Part(text=store.put(text), paths=paths) for text, paths in split(reviewed, settings.diff_part_bytes)],
        lines=sum(item.file.added + item.file.removed for item in reviewed),
        reviewed=[item.file.path for item in reviewed],
        skipped={file.path: file.left_unread for file in files if file.left_unread},
        altered_checks=[file.path for file in checks],
        added=[file.path for file in files if file.status == "added"],
        rules=list(rulebook.local([path for file in files for path in (file.path, file.old_path)])),
    )
