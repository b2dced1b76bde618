"""Starting review-loop: the change, and the standard to hold it to."""

from collections.abc import Mapping
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Any

from burnish.content.ids import TreeId
from burnish.content.sizes import COMMIT_MESSAGE_BYTES, COMMIT_MESSAGES
from burnish.content.text import count, listing, storable
from burnish.core.progress import Next
from burnish.core.settings import Settings
from burnish.core.spend import dollars
from burnish.errors import BurnishError
from burnish.git.changes import bring_submodule_commits, commit_with, file_patches, log, require_reviewable
from burnish.git.clone import Clone, Tree
from burnish.git.delivery import tip_of
from burnish.git.rule_files import RuleFiles
from burnish.providers.backend import Tokens
from burnish.providers.choice import choose_model
from burnish.providers.pricing import cost_of
from burnish.runs.describing import COMMIT_LABEL, task_of
from burnish.runs.dismissals import Dismissals
from burnish.runs.lookup import find_run, open_checkout
from burnish.runs.results import restore_branch
from burnish.runs.start.launch import Launch, Started
from burnish.runs.start.previous_run import PreviousRun
from burnish.runs.start.standard import find_standard
from burnish.runs.start.target import Target, default_branches, find_target, fork_point, named_commit
from burnish.sandbox.execution import can_confine
from burnish.settings import load_settings
from burnish.workflows.registry import PLAN, REVIEW
from burnish.workflows.review_loop.activities import holding_on
from burnish.workflows.review_loop.agents import REVIEWER
from burnish.workflows.review_loop.dismissals import Dismissal
from burnish.workflows.review_loop.finding import INHERITED, Entry
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRequest, ReviewResult
from burnish.workflows.review_loop.standard import Lens, Standard
from burnish.workflows.review_loop.submissions import WHOLE_CHANGE
from burnish.workflows.reviewed_edit.models import EditResult

_CHARACTERS_PER_TOKEN = 3
# What a reviewer is assumed to do. These are guesses, so the figure says only whether it is cents or dollars.
_TURNS, _PROMPT, _READ_PER_TURN, _WRITTEN_PER_TURN = 8, 2500, 3000, 700


def round_cost(settings: Settings, reviewers: int, *, standard: int, diff: int) -> float | None:
    """For the reviewers alone, from the characters that they start with. None if the model has no price."""
    parts = max(ceil(diff / settings.diff_part_bytes), 1)
    shared = _PROMPT + (standard + diff // parts) // _CHARACTERS_PER_TOKEN
    choice, growth = choose_model(settings, REVIEWER.name), _READ_PER_TURN + _WRITTEN_PER_TURN
    # Priced one call at a time, because a longer prompt can have a higher price.
    calls = [
        Tokens(cache_read=shared + turn * growth, cache_write=growth, output=_WRITTEN_PER_TURN)
        for turn in range(_TURNS)
    ]
    if (warming := cost_of(choice, Tokens(cache_write=shared))) is None:
        return None
    return parts * (warming + reviewers * sum(cost_of(choice, call) or 0 for call in calls))


class NothingToReview(BurnishError):
    def __init__(self, fact: str) -> None:
        super().__init__(f"{fact}; name a branch, or pass --base")
        self.fact = fact


def dismissals_for(launch: Launch, tree: TreeId | None = None, base_tip: str | None = None) -> list[Dismissal]:
    """The user's own, and those committed to the base branch: a change cannot excuse itself."""
    checkout, dismissals, base = launch.checkout, Dismissals(launch.checkout), launch.settings.base
    with suppress(BurnishError):  # An edit needs no base branch.
        base_tip = base_tip or named_commit(checkout, base or default_branches(checkout)[0])
    known = {one.id: one for one in (*(dismissals.committed(base_tip) if base_tip else ()), *dismissals.all())}
    return holding_on(Tree(checkout.clone, tree or launch.origin.tree), list(known.values()))


def start_review(
    folder: Path,
    name: str | None,
    flags: Mapping[str, Any],
    *,
    after: str | None = None,
    fix: bool = True,
    intent: str = "",
    is_a_case: bool = False,
) -> Started:
    """A case of an evaluation may be a stranger's code, and nothing that the user has dismissed is about it."""
    base = load_settings(flags, None).base
    target = _after(folder, after, name, base) if after else find_target(folder, name, base)
    with Launch(REVIEW, f"Review {target.name}", folder, flags) as launch:
        launch.earlier = target.earlier
        request = review_request(launch, target, fix=fix, intent=intent)
        request.dismissals = [] if is_a_case else request.dismissals
        if target.earlier and not (name or target.is_checkout):
            launch.origin.setup_tree = target.earlier.origin.tree_for_setup
        if target.is_pull_request or is_a_case:
            confine_pull_request(
                launch, request, is_verify_asked_for=bool(flags.get("verify") or flags.get("also_verify"))
            )
        if flags.get("is_baseline"):
            request.is_baseline, request.standard.lenses = True, [Lens(name="baseline", title="baseline")]
        request.runs_commands = fix or bool(launch.settings.verify)
        # Where skeptics run commands, the user must see what those get, though the run has none of its own.
        is_confined_here = not (request.runs_commands or launch.settings.task_queue) and can_confine(launch.settings)
        return launch.start(request, runs_commands=request.runs_commands or is_confined_here)


def confine_pull_request(launch: Launch, request: ReviewRequest, *, is_verify_asked_for: bool) -> None:
    """Its code is a stranger's. It runs only in a sandbox, and has setup's network only if the user allows that."""
    settings, launch.origin.setup_tree = launch.settings, request.base
    if not (request.fix or settings.verify):
        return  # Only skeptics run it, and they never do without a sandbox.
    if settings.is_sandboxed and (settings.task_queue or can_confine(settings)):
        return
    if request.fix or is_verify_asked_for:
        raise BurnishError(
            "a pull request's code runs only in a sandbox, and there is none; "
            'see "burnish doctor", or pass --no-fix and no --verify'
        )
    launch.settings = settings.model_copy(update={"verify": None})
    launch.tell("Warning", "verify is not run: a pull request's code runs only in a sandbox, and there is none")


def review_request(launch: Launch, target: Target, *, fix: bool, intent: str = "") -> ReviewRequest:
    checkout = launch.checkout
    checkout.require_contents(target.base, target.head)
    files = RuleFiles(checkout, target.base, target.head)
    launch.tell("Base", f"{target.base_name} at {target.base[:10]}")
    if target.is_checkout:
        launch.from_checkout(files)
    else:
        tree = checkout.clone.tree_of(target.head)
        launch.from_elsewhere(files, branch=target.branch, head=target.head, tree=tree, left_out=[])
        launch.tell("Head", f"{target.name} at {target.head[:10]}")
    settings, base = launch.settings, checkout.clone.tree_of(target.base)

    bring_submodule_commits(checkout.clone, checkout.root, base, launch.origin.tree)
    patches = file_patches(checkout.clone, base, launch.origin.tree, settings.generated)
    skipped = [f"{item.file.path} ({item.file.left_unread})" for item in patches if item.file.left_unread]
    if all(item.file.skipped for item in patches):
        unseen = [*skipped, *launch.origin.left_out]
        only = f" but for {listing(unseen)}" if unseen else ""
        raise NothingToReview(f"Nothing to review: there is no difference from {target.base_name}{only}")
    require_reviewable(patches)
    launch.tell("Change", count(len(patches), "file") + (f"; skipped: {listing(skipped)}" if skipped else ""))
    if fix and settings.max_rounds < settings.dry_rounds:
        launch.tell("Warning", "--max-rounds is below --dry-rounds, so this run cannot converge")

    launch.rules.holding_for([item.file.path for item in patches], reviewing=True)
    launch.rules.unread |= target.unread
    ledger = Ledger(floor=settings.min_severity, entries=target.findings)
    ledger.carry_over(tree_changed=target.judged_tree != launch.origin.tree)
    standard, intent = find_standard(launch), whole_intent(checkout.clone, target, intent)
    _tell_cost(launch, standard, sum(len(item.patch) for item in patches), fix=fix)
    return ReviewRequest(
        base=base,
        standard=standard,
        fix=fix,
        description=storable(target.description),
        intent=launch.store.put(intent) if intent else None,
        findings=ledger.entries,
        dismissals=dismissals_for(launch, base_tip=target.base_tip),
        posted=target.posted,
        must_be_green=target.must_be_green,
        is_pull_request=target.is_pull_request,
        before_applying=target.before_applying,
        follows_fixes=target.follows_fixes,
        authors_assumptions=target.assumptions,
    )


def _tell_cost(launch: Launch, standard: Standard, diff: int, *, fix: bool) -> None:
    settings, reviewers = launch.settings, len(standard.lenses)
    given = [*standard.rules.values(), *standard.engine_files.values(), *standard.engine_additions.values()]
    cost = round_cost(settings, reviewers, standard=sum(len(launch.store.get(ref)) for ref in given), diff=diff)
    if cost is not None:
        rounds = f"; {settings.dry_rounds} to {settings.max_rounds} rounds" if fix else ""
        launch.tell("Cost", f"about {dollars(cost)} a round, and more for each finding{rounds}")


def _after(folder: Path, run: str, name: str | None, base: str | None) -> Target:
    checkout = open_checkout(folder)
    earlier = PreviousRun(store := find_run(run, checkout.root), checkout.root)
    record, review = earlier.record, ReviewResult.of(earlier.view)
    if record.workflow == REVIEW.name and not review:
        raise BurnishError(f'{store.id} ended without saving its ledger; run "{Next.CONTINUE.of(store.id)}"')
    restore_branch(store)
    if name:
        target = find_target(folder, name, base)
    else:
        now = earlier.as_it_is_now()
        head, origin = tip_of(now.record, []), now.record.origin
        against = fork_point(checkout, (store.id, head), base) if base else (f"the base of {store.id}", now.base)
        if now.is_in_the_checkout and origin.head:
            target = Target(origin.branch or "HEAD", origin.head, *against, branch=origin.branch, is_checkout=True)
        else:
            target = Target(record.branch, head, *against, branch=None if now.has_moved else record.branch)
            own = [Next.APPLY.of(store.id)] if earlier.view.tree != record.origin.tree else []
            target.before_applying = [*(review.before_applying if review else []), *own]
            target.follows_fixes = bool(own or (review and review.follows_fixes))
    target.earlier, target.earlier_intent = record, task_of(store, earlier.view) or ""
    if review and review.intent:
        with suppress(BurnishError):  # Its texts may have been freed.
            target.earlier_intent = store.get(review.intent)
    target.is_pull_request |= bool(review and review.is_pull_request)
    target.must_be_green = record.workflow not in (PLAN.name, REVIEW.name) or bool(review and review.must_be_green)
    ledger = earlier.findings
    target.findings += _open_objections(EditResult.of(earlier.view), earlier.view.tree)
    known = {entry.identity for entry in ledger}
    for comment in (comment for comment in target.findings if comment.identity not in known):
        ledger.append(comment.model_copy(update={"id": f"F{len(ledger) + 1}"}))
    target.findings, target.judged_tree, target.assumptions = ledger, earlier.view.tree, earlier.view.assumptions
    target.description = target.description or (review.description if review else "")
    return target


def _open_objections(edit: EditResult | None, tree: TreeId) -> list[Entry]:
    """What an edit's reviewers held against it. A failed verify needs no entry, since the loop runs that itself."""
    last = edit.last_version if edit else None
    objections = last.model_copy(update={"verify": None}).objections if last and last.tree == tree else []
    return [Entry(id="", source=INHERITED, path=WHOLE_CHANGE, severity="major", claim=claim) for claim in objections]


def whole_intent(clone: Clone, target: Target, stated: str) -> str:
    """With the change's commit messages, oldest first. An earlier run's base is a tree, which may be no commit's."""
    base, inherited = target.base, target.earlier_intent
    since = commit_with(clone, TreeId(base), target.head) if clone.tree_of(base) == base else base
    entries = log(clone, target.head, since=since, most=COMMIT_MESSAGES) if since else []
    messages = (entry.message.strip()[:COMMIT_MESSAGE_BYTES] for entry in reversed(entries))
    labelled = [COMMIT_LABEL + message for message in messages if message not in inherited]
    return "\n\n".join(filter(None, ["" if stated in inherited else stated, inherited, *labelled]))
