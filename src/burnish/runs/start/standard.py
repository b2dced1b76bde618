"""Finding the standard that a review applies: the rules, a review engine if there is one, and the lenses."""

import posixpath
import tomllib

from pydantic import ValidationError

from burnish.content.rulebook import INSTRUCTION_FILES
from burnish.content.text import count, listing
from burnish.core.settings import Settings
from burnish.errors import BurnishError, explain
from burnish.git.rule_files import NOT_TRACKED, RuleFiles, TrackedFiles
from burnish.runs.start.launch import Launch
from burnish.settings import REPOSITORY_FILE
from burnish.workflows.review_loop import standard
from burnish.workflows.review_loop.standard import (
    CHECKLIST,
    DEFAULT_ENGINE,
    ENGINE_CONFIG,
    NO_ENGINE,
    SKILL,
    EngineConfig,
    Lens,
    Standard,
    engine_folders,
    own_skill_path,
    share_checklist,
)


def find_standard(launch: Launch) -> Standard:
    rules = launch.rules.holding_for(reviewing=True)
    instructions = [launch.store.get(ref) for name, ref in rules.items() if name in INSTRUCTION_FILES]
    picked = [name for name in launch.settings.lenses if name in standard.BUILT_IN_LENSES]
    found = Standard(
        lenses=standard.built_in_lenses(picked, as_one=launch.settings.preset == "quick"),
        rules=rules,
        has_skill_profile=any(map(standard.has_skill_profile, instructions)),
    )
    if folder_and_files := _find_engine(launch):
        _adopt_engine(launch, found, *folder_and_files)
    for path in dict.fromkeys(name for name in launch.settings.lenses if name not in picked):
        _add_lens(launch, found, path)
    unused = "; the built-in lenses that were picked do not apply" if found.engine and picked else ""
    launch.tell("Standard", f"{found.name}, {count(len(found.lenses), 'reviewer')}{unused}")
    return found


def _files_for(launch: Launch, name: str) -> RuleFiles | TrackedFiles:
    """The user may name any file. A repository may name only its own."""
    theirs = Settings.model_validate(tomllib.loads(launch.files.read(REPOSITORY_FILE) or ""))
    return launch.rules.tracked if name in (theirs.engine, *theirs.lenses) else launch.files


def _not_found(launch: Launch, kind: str, name: str, remedy: str) -> None:
    if _files_for(launch, name) is launch.files:
        raise BurnishError(f"cannot find the {kind} {name}; {remedy}")
    launch.rules.unread[f"the {kind} {name}"] = NOT_TRACKED


def _find_engine(launch: Launch) -> tuple[str, dict[str, str]] | None:
    named = launch.settings.engine
    if named == NO_ENGINE:
        return None
    files = _files_for(launch, named) if named else launch.files
    folders = engine_folders(posixpath.expanduser(named or DEFAULT_ENGINE))
    for folder in folders:
        if files.read(f"{folder}/{SKILL}"):
            texts = {name: files.read(f"{folder}/{name}") for name in files.names_below(folder) if name.endswith(".md")}
            return folder, {name: text for name, text in texts.items() if text is not None}
    if named:
        _not_found(launch, "engine", named, f"it needs a {SKILL} in {' or '.join(folders)}")
    return None


def _adopt_engine(launch: Launch, found: Standard, folder: str, files: dict[str, str]) -> None:
    put = launch.store.put
    checklist = share_checklist(files.get(CHECKLIST, ""), launch.settings.reviewers)
    config = _engine_config(launch)
    additions = _additions(launch, folder, config)
    found.engine, found.validation_commands = folder, config.validation.commands
    found.engine_files = {f"{folder}/{name}": put(text) for name, text in files.items()}
    found.engine_additions = {path: put(text) for path, text in additions.items()}
    found.engine_aliases = {name: put(text) for name, text in files.items() if not launch.rules.tracked.has(name)}
    found.common_checklist = put(checklist.common) if checklist.common else None
    found.lenses = [
        Lens(name=f"checklist-{number}", title=title, checklist=put(text))
        for number, (title, text) in enumerate(checklist.shares, start=1)
    ] or [Lens(name="engine", title="the whole of the engine's standard")]
    if additions:
        launch.tell("Engine", f"extended by {listing(list(additions))}")


def _engine_config(launch: Launch) -> EngineConfig:
    try:
        return EngineConfig.model_validate_json(launch.rules.tracked.read(ENGINE_CONFIG) or "{}")
    except ValidationError as error:
        raise BurnishError(
            f'{ENGINE_CONFIG} is not valid ({explain(error)}); mend it, or pass "--engine none"'
        ) from error


def _additions(launch: Launch, folder: str, config: EngineConfig) -> dict[str, str]:
    """What the repository adds to the engine: its own version of the skill, and its own checklist."""
    own_skill = own_skill_path(folder)
    additions = {own_skill: launch.rules.tracked.read(own_skill) if own_skill != f"{folder}/{SKILL}" else None}
    if config.review_checklist:
        path = posixpath.normpath(config.review_checklist)
        additions[path] = launch.rules.tracked.read(path)
        if additions[path] is None:
            launch.rules.unread[f"the reviewChecklist {config.review_checklist}"] = NOT_TRACKED
    return {path: text for path, text in additions.items() if text}


def _add_lens(launch: Launch, found: Standard, path: str) -> None:
    text = _files_for(launch, path).read(posixpath.expanduser(path))
    if text is None:
        _not_found(launch, "lens", path, "give its path from the repository's root")
    elif not text.strip():
        raise BurnishError(f"the lens {path} is empty; say in it what to look for")
    else:
        found.lenses.append(standard.own_lens(path, text, launch.store.put(text), found.lenses))
