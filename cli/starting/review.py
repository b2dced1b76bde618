"""review-loop's inputs: the change, and the standard to hold it to."""

from activities.git.changes import file_patches, require_reviewable
from activities.git.steering import SteeringFiles
from cli.starting.launch import Launch
from cli.starting.target import Target
from domain import standard
from domain.errors import BurnishError
from domain.ledger import Ledger
from domain.review import ReviewRequest
from domain.standard import Lens, Standard
from domain.text import count, listing, storable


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

    patches = file_patches(checkout.clone, base, launch.origin.tree, settings.generated)
    skipped = [f"{item.file.path} ({item.file.skipped})" for item in patches if item.file.skipped]
    if len(skipped) == len(patches):
        only = f" but for {listing(skipped)}" if skipped else ""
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
