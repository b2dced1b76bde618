"""The steps that need no agent, and the storing of what each step said."""

from contextlib import suppress
from pathlib import Path
from posixpath import join

from pydantic import BaseModel, Field

from burnish.activities.checks import Check, verify
from burnish.activities.durable import current_store, decided_install, durable_in_thread, is_cancelled
from burnish.activities.rendering import render
from burnish.content.ids import Ref, TreeId
from burnish.content.text import listing, one_line
from burnish.core.commands import CommandResult
from burnish.core.progress import Progress
from burnish.environment import redact
from burnish.errors import BurnishError, ToolError
from burnish.git.changes import changed_paths, file_patches
from burnish.git.clone import Clone, Tree
from burnish.git.packs import keep_checkpoints
from burnish.sandbox.checking import PreparedTree
from burnish.sandbox.execution import ExecuteOptions, keep_changes
from burnish.store.home import is_plain_file
from burnish.store.runs import RunStore, add_to_state, saved_state
from burnish.verify.reports import run_reporting
from burnish.workflows.markdown.catalogue import unpack
from burnish.workflows.markdown.format import ARTIFACT_BYTES, FAILURE, SUCCESS, Command, FilesExist
from burnish.workflows.markdown.trail import StepContext, StepOutcome, Visit


class StepCall(BaseModel, serialize_by_alias=True, validate_by_name=True):
    context: StepContext = Field(alias="occasion")
    tree: TreeId

    def saved(self, store: RunStore, result: StepOutcome) -> StepOutcome:
        """A retry, or a reset in Temporal, writes over the visits from its place on."""
        before = saved_state(store).details.get("visits", [])[: self.context.place - 1]
        add_to_state(store, Progress(tree=result.tree, details={"visits": [*before, Visit.of(self.context, result)]}))
        return result


class CommandCall(StepCall):
    step: Command
    script: str
    inputs: dict[str, Ref] = {}
    folder: Ref | None = None
    keeps_changes: bool = True
    verify: Check | None = None


class FilesCall(StepCall):
    step: FilesExist


class TextCall(StepCall):
    """A result whose texts are still to be stored."""

    route: str
    text: str
    artifacts: dict[str, str] = {}
    caveats: list[str] = []


class StageTask(BaseModel):
    task: Ref
    news: list[Visit]


@durable_in_thread("run_command_step")
def run_command_step(call: CommandCall) -> StepOutcome:
    store = current_store()
    install = decided_install(store, call.tree)
    with PreparedTree(store, call.tree, is_cancelled) as prepared:
        result = _run(store, prepared, call, install.fault if install else "")
    if result.tree != call.tree:
        keep_checkpoints(store, [result.tree], after=[call.tree])
    return call.saved(store, result)


def _run(store: RunStore, prepared: PreparedTree, call: CommandCall, dependency_fault: str) -> StepOutcome:
    given, made, own = (prepared.workspace.folder / name for name in ("input", "output", "workflow"))
    for folder in (given, made, own):
        folder.mkdir(parents=True)
    for name, value in call.inputs.items():
        (given / name).write_text(store.get(value), "utf-8")
    if call.folder:
        unpack(store.get(call.folder), own)
    # An empty folder would let a script that runs what is in it pass with nothing run.
    readable = {"RELAY_INPUT": given} | ({"RELAY_PLAN_DIR": own} if call.folder else {})
    options = ExecuteOptions(call.step.timeout, readable, {"RELAY_OUTPUT": made})
    if call.verify:
        first = run_reporting(prepared, call.script, options)
        ran, reports = verify(store, call.verify, options, first), first.files
    else:
        ran, reports = prepared.check(call.script, options), []
    ran.time_limit, ran.dependency_fault = "the step's `timeout`", dependency_fault

    tree, ending, passed, outputs = call.tree, ran.ending, ran.passed, {}
    notes = [store.get(ran.tests.details)] if ran.tests and ran.tests.details else []
    notes += [f"[{cause}]" for cause in ran.likely_causes()]
    try:
        outputs = {name: text for name in call.step.writes if (text := _output(made / name)) is not None}
        if call.keeps_changes and ran.changed:
            tree, kept = keep_changes(prepared.workspace, call.tree, never=[*prepared.built, *reports])
            notes += kept
    except BurnishError as error:
        ending, passed = f"{ending}, but what it made could not be kept", False
        notes.append(f"[{error}]")
    return StepOutcome(
        route=SUCCESS if passed else FAILURE,
        tree=tree,
        headline=f"{ending} from {one_line(call.step.command, 200)}",
        last_words="" if ran.passed else ran.last_words,
        text=store.put("\n".join([store.get(ran.log).rstrip("\n"), *notes])) if notes else ran.log,
        artifacts={name: store.put(text) for name, text in outputs.items()},
        changed=listing(changed_paths(prepared.workspace.clone, call.tree, tree)),
        caveats=[f"{call.step.name}: {line}" for line in _caveats(store, call, ran)],
        verify=ran if call.verify and passed == ran.passed else None,
    )


def _caveats(store: RunStore, call: CommandCall, ran: CommandResult) -> list[str]:
    origin, settings = store.record.origin, store.record.settings
    patches = file_patches(Clone(origin.git_dir), store.record.first_tree, call.tree, settings.generated)
    commands = "\n".join([settings.commands, call.script, call.step.command])
    altered = [one.file.path for one in patches if one.file.alters_checks(commands, settings.workdir)]
    lines = ran.model_copy(update={"changed": []}).circumstances()
    about_paths = {
        "tests or their configuration changed": altered,
        "its changes were not kept": [] if call.keeps_changes else ran.changed,
    }
    return [*lines, *(f"{what}: {listing(paths)}" for what, paths in about_paths.items() if paths)]


def _output(file: Path) -> str | None:
    """This is read outside the sandbox, so a link must not be followed."""
    try:
        if not is_plain_file(file):
            return None
        if file.stat().st_size > ARTIFACT_BYTES:
            raise BurnishError(f"the artifact {file.name} is over the limit of {ARTIFACT_BYTES // 1024} kB")
        return redact(file.read_text("utf-8", errors="replace"))
    except OSError as error:
        raise BurnishError(f"the artifact {file.name} cannot be read: {error.strerror}") from error


@durable_in_thread("look_for_files")
def look_for_files(call: FilesCall) -> StepOutcome:
    store = current_store()
    tree = Tree(Clone(store.record.origin.git_dir), call.tree)

    def exists(path: str) -> bool:
        with suppress(ToolError):
            return tree.entry(tree.resolve(join(store.record.settings.workdir, path))) is not None
        return False

    missing = [path for path in call.step.paths if not exists(path)]
    said = f"missing {listing(missing, len(missing))}" if missing else f"found {listing(call.step.paths)}"
    route = FAILURE if missing else SUCCESS
    return call.saved(
        store, StepOutcome(route=route, tree=call.tree, headline=one_line(said, 200), text=store.put(said))
    )


@durable_in_thread("store_words")
def store_words(words: TextCall) -> StepOutcome:
    store = current_store()
    artifacts = {name: store.put(text) for name, text in words.artifacts.items()}
    stored = {"text": store.put(words.text), "artifacts": artifacts}
    return words.saved(store, StepOutcome(**dict(words) | stored, headline=one_line(words.text, 400)))


@durable_in_thread("write_stage_task")
def write_stage_task(task: StageTask) -> Ref:
    store = current_store()
    return store.put(render(store, "prompts/parts/stage_task.md", dict(task)).strip())
