"""Taking from an agent's scratch copy the files that a command of its own needs."""

import re
from collections.abc import Sequence

from adapters.git.changes import changed_paths
from adapters.git.tree import FILE, FOLDER, Tree, TreeEntry
from domain.content.file_kinds import is_test
from domain.content.paths import is_within
from domain.content.scratch import ScratchFile
from domain.content.sizes import SCRATCH_BYTES, SCRATCH_FILES
from domain.errors import ToolError

_SCRIPT = re.compile(
    r"\b(?:python[\d.]*|pytest|node|bash|sh|ruby|perl) +(?:-\w+ +){0,9}([\w./-]+\.(?:py|[mc]?js|ts|sh|rb|pl))\b"
)


def files_for(command: str, named: Sequence[str], reviewed: Tree, scratch: Tree) -> list[ScratchFile]:
    """Only new files and tests: they are laid over other trees, where the code under review must stay that tree's."""
    changed = changed_paths(scratch.clone, reviewed.id, scratch.id)
    entries: dict[str, TreeEntry] = {}
    for name in map(scratch.resolve, named):
        if (entry := scratch.entry(name)) is None:
            raise ToolError(f"{name} is not in your scratch copy; one that git ignores is not kept")
        below = [path for path in changed if not name or is_within(path, [name])]
        for path in below if entry.mode == FOLDER else [name]:
            is_code = reviewed.entry(path) is not None and not is_test(path)
            if is_code and path in changed:
                raise ToolError(f"you changed {path}, and a reproduction must fail on the code as it is")
            if not is_code and (found := scratch.entry(path)):
                entries[path] = found
    _require_all_that_it_names(command, reviewed, [path for path in changed if path not in entries], list(entries))
    if len(entries) > SCRATCH_FILES:
        raise ToolError(f"a reproduction can have at most {SCRATCH_FILES} files")
    files = [_as_text(scratch, path, entry) for path, entry in entries.items()]
    if sum(len(file.text) for file in files) > SCRATCH_BYTES:
        raise ToolError(f"a reproduction's files can have at most {SCRATCH_BYTES:,} characters")
    return files


def _require_all_that_it_names(command: str, reviewed: Tree, left_behind: list[str], taken: list[str]) -> None:
    """A command fails for want of its own script whether or not there is a fault."""
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", command)}
    words |= {f"{word.replace('.', '/')}.py" for word in words}
    for path in left_behind:
        if {path, path.rpartition("/")[2]} & words and not reviewed.entry(path) and not _writes(command, path):
            raise ToolError(f"the command needs {path}, which is not among its files")
    present = {path.rpartition("/")[2] for path in [*reviewed.files(TreeEntry(FOLDER, reviewed.id)), *taken]}
    for script in _SCRIPT.findall(command):
        is_installed = "node_modules/" in script or ".venv/" in script
        if script.rpartition("/")[2] not in present and not is_installed and not _writes(command, script):
            raise ToolError(f"the command needs {script}, which is not among its files")


def _writes(command: str, path: str) -> bool:
    return re.search(rf">\s*(\./)?{re.escape(path)}", command) is not None


def _as_text(scratch: Tree, path: str, entry: TreeEntry) -> ScratchFile:
    try:
        if entry.is_file:
            return ScratchFile(path=path, text=scratch.read(entry).decode(), is_executable=entry.mode != FILE)
    except UnicodeDecodeError as error:
        raise ToolError(f"{path} is not text in UTF-8; have the command make it") from error
    raise ToolError(f"{path} is a link; have the command make it")
