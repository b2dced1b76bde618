"""Starting review-loop: the change, and the standard to hold it to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adapters.git.changes import file_patches, require_reviewable
from adapters.git.readable import bring_submodule_commits
from adapters.git.steering import SteeringFiles
from client.starting.estimate import round_cost
from client.starting.launch import Launch
from client.starting.standard import find_standard
from client.starting.started import Started
from client.starting.target import Target, find_target
from domain.content.text import count, listing, storable
from domain.errors import BurnishError
from domain.review.ledger import Ledger
from domain.review.request import ReviewRequest
from domain.review.standard import Standard
from domain.run.spend import dollars


def start_review(
    folder: Path, name: str | None, flags: Mapping[str, Any], *, after: str | None = None, fix: bool = True
) -> Started:
    target = find_target(folder, name, after, flags)
    with Launch("ReviewLoop", "review", f"Review {target.name}", folder, flags) as launch:
        return launch.start(review_request(launch, target, fix=fix), runs_commands=fix)


def review_request(launch: Launch, target: Target, *, fix: bool) -> ReviewRequest:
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
    standard = find_standard(launch)
    _tell_cost(launch, standard, sum(len(item.patch) for item in patches), fix=fix)
    return ReviewRequest(
        base=base,
        standard=standard,
        fix=fix,
        runs_commands=fix,
        description=storable(target.description),
        findings=ledger.entries,
        before_applying=target.before_applying,
    )


def _tell_cost(launch: Launch, standard: Standard, diff: int, *, fix: bool) -> None:
    settings, reviewers = launch.settings, len(standard.lenses)
    given = [*standard.rules.values(), *standard.engine_files.values(), *standard.engine_additions.values()]
    cost = round_cost(settings, reviewers, standard=sum(len(launch.store.get(ref)) for ref in given), diff=diff)
    if cost is not None:
        rounds = f"; {settings.dry_rounds} to {settings.max_rounds} rounds" if fix else ""
        launch.tell("Cost", f"about {dollars(cost)} a round, and more for each finding{rounds}")
