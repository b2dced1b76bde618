"""Starting review-loop: the change, and the standard to hold it to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adapters.git.changes import file_patches, require_reviewable
from adapters.git.readable import bring_submodule_commits
from adapters.git.steering import SteeringFiles
from client.starting.launch import Launch
from client.starting.started import Started
from client.starting.target import Target, find_target
from domain.content.text import count, listing, storable
from domain.errors import BurnishError
from domain.review import standard
from domain.review.ledger import Ledger
from domain.review.record import ReviewRequest
from domain.review.standard import Lens, Standard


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

    ledger = Ledger(floor=settings.min_severity, entries=target.findings)
    ledger.carry_over(tree_changed=target.judged_tree != launch.origin.tree)
    return ReviewRequest(
        base=base,
        standard=find_standard(launch),
        fix=fix,
        description=storable(target.description),
        findings=ledger.entries,
        before_applying=target.before_applying,
    )


def find_standard(launch: Launch) -> Standard:
    rules = launch.freeze(standard.RULE_FILES)
    instructions = [launch.store.get(ref) for name, ref in rules.items() if name in standard.INSTRUCTION_FILES]
    found = Standard(
        lenses=standard.built_in_lenses(launch.settings.lenses),
        rules=rules,
        has_skill_profile=any(map(standard.has_skill_profile, instructions)),
    )
    for folder in standard.ENGINE_FOLDERS:
        if (files := launch.steering.markdown_below(folder)).get("SKILL.md"):
            shares = standard.share_checklist(files.get(standard.CHECKLIST, ""), launch.settings.reviewers)
            found.engine = folder
            found.engine_files = {f"{folder}/{name}": launch.store.put(text) for name, text in files.items()}
            found.lenses = [
                Lens(name=f"checklist-{number}", title=title, checklist=launch.store.put(text))
                for number, (title, text) in enumerate(shares, start=1)
            ] or [Lens(name="engine", title="the whole of the engine's standard")]
            break
    unused = (
        "; --lenses picks among the built-in ones, and does not apply"
        if found.engine and launch.settings.lenses
        else ""
    )
    launch.tell("Standard", f"{found.name}, {count(len(found.lenses), 'reviewer')}{unused}")
    return found
