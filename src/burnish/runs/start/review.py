"""Starting review-loop: the change, and the standard to hold it to."""

from collections.abc import Mapping
from math import ceil
from pathlib import Path
from typing import Any

from burnish.content.ids import TreeId
from burnish.content.text import count, listing, storable
from burnish.core.settings import Settings
from burnish.core.spend import dollars
from burnish.errors import BurnishError
from burnish.git.changes import bring_submodule_commits, file_patches, require_reviewable
from burnish.git.rule_files import SteeringFiles
from burnish.git.tree import Tree
from burnish.providers.backend import Tokens
from burnish.providers.choice import choose_model
from burnish.runs.dismissals import Dismissals
from burnish.runs.start.launch import Launch, Started
from burnish.runs.start.standard import find_standard
from burnish.runs.start.target import Target, find_target, whole_intent
from burnish.sandbox.isolation import can_confine
from burnish.workflows.registry import REVIEW
from burnish.workflows.review_loop.activities import holding_on
from burnish.workflows.review_loop.agents import REVIEWER
from burnish.workflows.review_loop.dismissals import Dismissal
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRequest
from burnish.workflows.review_loop.standard import Standard

_CHARACTERS_PER_TOKEN = 3
# What a reviewer is assumed to do. These are guesses, so the figure says only whether it is cents or dollars.
_TURNS, _PROMPT, _READ_PER_TURN, _WRITTEN_PER_TURN = 8, 2500, 3000, 700


def round_cost(settings: Settings, reviewers: int, *, standard: int, diff: int) -> float | None:
    """For the reviewers alone, from the characters that they start with. None if the model has no price."""
    from burnish.providers.pricing import cost_of  # Its catalogue is slow to load.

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


def dismissals_for(launch: Launch, tree: TreeId | None = None) -> list[Dismissal]:
    return holding_on(Tree(launch.checkout.clone, tree or launch.origin.tree), Dismissals(launch.checkout).all())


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
    target = find_target(folder, name, after, flags)
    with Launch(REVIEW, f"Review {target.name}", folder, flags) as launch:
        launch.earlier = target.earlier
        request = review_request(launch, target, fix=fix, intent=intent)
        request.dismissals = [] if is_a_case else request.dismissals
        if target.earlier and not name:
            launch.origin.setup_tree = target.earlier.origin.tree_for_setup
        if target.is_pull_request or is_a_case:
            confine_pull_request(launch, request, is_verify_asked_for=flags.get("verify") is not None)
        request.runs_commands = fix or bool(launch.settings.verify)
        return launch.start(request, runs_commands=request.runs_commands or _skeptics_run_here(launch.settings))


def _skeptics_run_here(settings: Settings) -> bool:
    """Then the user must see what commands get, though the run has none of its own."""
    return not settings.task_queue and can_confine(settings)


def confine_pull_request(launch: Launch, request: ReviewRequest, *, is_verify_asked_for: bool) -> None:
    """Its code is a stranger's. It runs only in a sandbox, and a run that only reports gives it no network."""
    settings = launch.settings
    if not request.fix:
        launch.origin.setup_tree = request.base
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
    steering = SteeringFiles(checkout, target.base, target.head)
    launch.tell("Base", f"{target.base_name} at {target.base[:10]}")
    if target.is_checkout:
        launch.from_checkout(steering)
    else:
        launch.from_commit(target.head, steering)
        launch.tell("Head", f"{target.name} at {target.head[:10]}")
    settings, base = launch.settings, checkout.clone.tree_of(target.base)

    bring_submodule_commits(checkout.clone, checkout.root, base, launch.origin.tree)
    patches = file_patches(checkout.clone, base, launch.origin.tree, settings.generated)
    skipped = [f"{item.file.path} ({item.file.left_unread})" for item in patches if item.file.left_unread]
    if all(item.file.skipped for item in patches):
        unseen = [*skipped, *launch.origin.left_out]
        only = f" but for {listing(unseen)}" if unseen else ""
        raise BurnishError(
            f"Nothing to review: there is no difference from {target.base_name}{only}; name a branch, or pass --base"
        )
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
        dismissals=dismissals_for(launch),
        must_be_green=target.must_be_green,
        is_pull_request=target.is_pull_request,
        before_applying=target.before_applying,
        follows_fixes=target.follows_fixes,
    )


def _tell_cost(launch: Launch, standard: Standard, diff: int, *, fix: bool) -> None:
    settings, reviewers = launch.settings, len(standard.lenses)
    given = [*standard.rules.values(), *standard.engine_files.values(), *standard.engine_additions.values()]
    cost = round_cost(settings, reviewers, standard=sum(len(launch.store.get(ref)) for ref in given), diff=diff)
    if cost is not None:
        rounds = f"; {settings.dry_rounds} to {settings.max_rounds} rounds" if fix else ""
        launch.tell("Cost", f"about {dollars(cost)} a round, and more for each finding{rounds}")
