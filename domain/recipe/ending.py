"""What is said at a recipe's end, beside its terminal's own words. Its author chose the routes; these hide nothing."""

from collections.abc import Iterator

from domain.content.ids import TreeId
from domain.content.text import count
from domain.recipe.format import Terminal
from domain.recipe.trail import Trail
from domain.run.evidence import Evidence, Gate

NO_CHANGE = "nothing was changed"


def change_made(first_tree: TreeId, tree: TreeId) -> Evidence:
    is_changed = tree != first_tree
    return Evidence(gate=Gate(name="a change", subject=tree), holds=is_changed, lines=[] if is_changed else [NO_CHANGE])


def reservations(trail: Trail, terminal: Terminal, first_tree: TreeId, tree: TreeId) -> Iterator[str]:
    """What a pass must not hide, though it is no gate."""
    if trail.editors and tree == first_tree:
        yield NO_CHANGE
    gates = trail.gates(terminal, tree)
    for name, last in {visit.step: visit for visit in trail.whole if visit.type != "ask"}.items():
        if last.is_ok is False and name not in gates:
            where = "the delivered tree" if last.subject == tree else "an earlier tree, and was not run again"
            yield f"{name} failed on {where}: {last.headline}"
        if last.type == "workflow" and last.tree == tree and name not in gates:
            yield from last.caveats
        if name in gates and gates[name].subject != tree:
            yield f"{name} itself changed {last.changed or 'files'}, and was not run on the result"
        on_it = [visit.route for visit in trail.whole if visit.step == name and visit.subject == tree]
        for route in dict.fromkeys(route for route in on_it if route != on_it[-1]):
            times = count(on_it.count(route), "time")
            yield f"{name} took the route {route} {times} on this very tree, and then {on_it[-1]}"


def void_approvals(trail: Trail, terminal: Terminal, tree: TreeId, notes: int) -> Iterator[str]:
    """Who changed the tree after each, or what it had read."""
    visits = trail.whole
    last = {visit.step: place for place, visit in enumerate(visits)}
    for judge in (step.name for step in trail.void_gates(terminal, tree, notes) if step.name in last):
        changers = {visit.step: visit for visit in visits[last[judge] + 1 :] if visit.tree != visit.tree_before}
        for name, visit in changers.items():
            files = visit.changed or "files"
            remedy = f'; if that is litter, give "{name}" `keep_changes: false`' if visit.is_check else ""
            yield f'"{name}" changed {files} after "{judge}", so continue asks "{judge}" again{remedy}'
        for artifact in trail.recipe.reads_of(judge):
            for visit in [one for one in visits[last[judge] + 1 :] if artifact in one.artifacts][-1:]:
                yield f'"{visit.step}" wrote {artifact} after "{judge}" had read it, so continue asks "{judge}" again'


def lost_words(trail: Trail) -> Iterator[str]:
    for visit in trail.untold:
        if visit.has_users_words:
            yield f'no agent was given the text of your answer to "{visit.step}"; to have it acted on, continue with it'
