"""Preparing a change for its reviewers."""

from pydantic import BaseModel

from activities.durable import durable_in_thread
from activities.injected import current_store
from activities.templates.rendering import render
from adapters.git.changes import file_patches, require_reviewable
from adapters.git.clone import Clone
from domain.content.diff_layout import numbered
from domain.content.diffs import Change, FilePatch, Part, split
from domain.content.rulebook import RULEBOOK, Rulebook
from domain.run import TreeId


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
