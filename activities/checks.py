"""What a workflow learns of a tree without an agent: its diff, and how commands end on it."""

from pydantic import BaseModel

from burnish.activities.agent_scope import Role
from burnish.activities.durable import current_store, decided_install, durable_in_thread, is_cancelled
from burnish.activities.rendering import render
from burnish.activities.tools.reading import REVIEWING
from burnish.content.diffs import Change, FilePatch, Part, numbered, split
from burnish.content.ids import Ref, TreeId
from burnish.content.rulebook import RULEBOOK, Rulebook
from burnish.core.agent import Facts
from burnish.core.commands import CommandResult, Install
from burnish.environment import redact
from burnish.git.changes import file_patches, require_reviewable
from burnish.git.clone import Clone
from burnish.sandbox.checking import check_tree
from burnish.sandbox.execution import NO_OPTIONS, ExecuteOptions
from burnish.sandbox.installs import carry_out
from burnish.sandbox.setup import ensure_setup
from burnish.store.runs import RunStore
from burnish.verify.losses import MOST_ENTRIES, LossRuling, LossRulings, LostTestRulings
from burnish.verify.reports import Reported
from burnish.verify.verifier import Verifier

_ENTRIES_FOR_ONE_REVIEWER = 50


class Check(BaseModel):
    command: str
    tree: TreeId
    earlier: list[TreeId] = []
    """For a verify command: the tree that the change starts from, and its versions since."""
    is_for_verdict: bool = False
    """The tree is the run's own, so the user is asked about its dependencies."""


class RulingsOn(BaseModel):
    result: CommandResult
    rulings: list[LossRuling]


@durable_in_thread("run_setup")
def run_setup(_command: str) -> None:
    ensure_setup(current_store(), is_cancelled)


@durable_in_thread("install")
def install_dependencies(install: Install) -> Install:
    return carry_out(current_store(), install, is_cancelled)


@durable_in_thread("run_check")
def run_check(check: Check) -> CommandResult:
    store = current_store()
    return verify(store, check) if check.earlier else check_tree(store, check.command, check.tree, is_cancelled)


def verify(
    store: RunStore, check: Check, options: ExecuteOptions = NO_OPTIONS, first: Reported | None = None
) -> CommandResult:
    start, *since = check.earlier
    if check.tree not in (start, store.record.origin.tree):
        since = [*(commit.tree for link in store.record.chain for commit in link.commits), *since]
    install = decided_install(store, check.tree) if check.is_for_verdict else None
    verifier = Verifier(store, check.command, is_cancelled, options)
    result = verifier.verify(check.tree, [start, *since], first)
    result.dependency_fault = install.fault if install else ""
    if not (result.tests and (entries := verifier.losses)):
        return result
    for place in range(0, min(len(entries), MOST_ENTRIES), _ENTRIES_FOR_ONE_REVIEWER):
        facts = {"entries": entries[place : place + _ENTRIES_FOR_ONE_REVIEWER], "notes": store.notes.all()}
        result.tests.to_review.append(store.put(redact(render(store, "prompts/parts/lost_tests.md", facts))))
    return LostTestRulings(store, result).open(entries)


@durable_in_thread("rule_on_lost_tests")
def rule_on_lost_tests(ruled: RulingsOn) -> CommandResult:
    return LostTestRulings(current_store(), ruled.result).close(ruled.rulings)


@durable_in_thread("verify_start")
def verify_start(check: Check) -> CommandResult:
    """The result is stored, where an implementer that is at work already finds it."""
    store = current_store()
    result = Verifier(store, check.command, is_cancelled).verify_start(check.tree)
    store.write(result_at_start(check.tree), result.model_dump_json())
    return result


def result_at_start(tree: TreeId) -> str:
    return f"starts/{tree}.json"


class TreePair(BaseModel):
    base: TreeId
    tree: TreeId


@durable_in_thread("prepare_change")
def prepare_change(comparison: TreePair) -> Change:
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


class ChangeGoal(Facts):
    """What a change starts from, and what it is for."""

    base: TreeId
    task: Ref | None = None
    criteria: Ref | None = None
    description: str = ""


class LossFacts(ChangeGoal):
    lost: Ref


TEST_REVIEWER = Role("test_reviewer", REVIEWING, LossRulings, 40, LossFacts)
