"""review-loop's gates, the evidence that its record gives for them, and its last words."""

from collections.abc import Iterator

from burnish.content.text import count, listing, one_line
from burnish.core.evidence import Evidence, Gate, reading_of, verification
from burnish.core.progress import Conclusion, Next, Status, in_turn
from burnish.workflows.review_loop.finding import Entry, State, named
from burnish.workflows.review_loop.record import ReviewRecord, Stop

REVIEW, FIXES = "review", "fixes"


def evidence_of(record: ReviewRecord, stop: Stop) -> Iterator[Evidence]:
    last = record.rounds[-1]
    tree = last.tree_after
    lines = [_claim(record, stop), *(f"warning: {text}" for text in record.warnings())]
    if reproduced := [entry for entry in record.ledger.entries if entry.reproduced]:
        lines.append(f"reproduced by running code: {named(reproduced)}")
    lines += [f"dismissed earlier: {_with_reason(entry)}" for entry in record.ledger.having(State.DISMISSED)]
    holds = _is_quiet(record, stop) and last.tree == tree
    yield Evidence(gate=Gate(name=REVIEW, subject=tree), holds=holds, lines=lines)

    fixed = record.ledger.having(State.FIXED)
    if all(entry.is_checked_on(tree) for entry in fixed):
        proved = sum(entry.proved for entry in fixed)
        tested = sum(entry.proved and entry.has_test for entry in fixed)
        others = f"{proved - tested} by a command or script that is only in the report, " * (proved > tested)
        lines = [f"{len(fixed)} fixed: {tested} proved by a regression test, {others}{len(fixed) - proved} unproved"]
        yield Evidence(gate=Gate(name=FIXES, subject=tree), holds=True, lines=lines if fixed else [])
    if record.latest:
        yield reading_of(record.latest)
    if check := record.checks.get(tree):
        yield verification(check).model_copy(update={"holds": not record.verify_blocks(tree)})


def conclude(record: ReviewRecord, stop: Stop, run: str, *, has_fixes: bool) -> Conclusion:
    parked, still_open = record.ledger.having(State.PARKED), record.ledger.having(State.OPEN)
    tree, passed = record.rounds[-1].tree_after, _is_quiet(record, stop)
    sentences = [_ending(record, stop)]
    if record.altered_by_fixes:
        sentences.append(f"The fixes altered tests: read {listing(record.altered_by_fixes)}.")
    if older := record.ledger.having(State.PRE_EXISTING):
        sentences.append(f"There before the change, and left alone: {named(older)}.")
    if (check := record.checks.get(tree)) and not check.passed:
        too, on_base = "", record.checks.get(record.request.base)
        if not record.verify_blocks(tree):
            too = ", and fails on the base too" + ("" if check.tests else ", so it shows nothing about the change")
            too += ", so it shows nothing about any step after those tests" * check.stopped_at_a_test
        elif on_base and on_base.fails_beside_the_tests:
            too = ". On the base it fails for more than its tests, which excuses nothing: mend that, or leave it out"
        sentences.append(f"Verify fails on this change ({check.ending}){too}.")
    request = record.request
    steps = [*request.before_applying, *([Next.APPLY.of(run)] if has_fixes else [])]
    return Conclusion(
        status=Status.PASSED if passed else Status.FAILED,
        summary=" ".join(sentences),
        evidence=[] if check else ["verify did not run: there is no verify command"],
        yours=[entry.for_the_user for entry in parked + still_open],
        next=in_turn(*steps) if has_fixes or request.follows_fixes else Next.REPORT.of(run),
    )


def _with_reason(entry: Entry) -> str:
    return one_line(entry.label, 200) + (f" ({one_line(entry.reason, 200)})" if entry.reason else "")


def _is_quiet(record: ReviewRecord, stop: Stop) -> bool:
    return stop in (Stop.CONVERGED, Stop.SINGLE_PASS) and not record.ledger.having(State.OPEN, State.UNJUDGED)


def _claim(record: ReviewRecord, stop: Stop) -> str:
    """What the reviews show, and no more."""
    lenses = f"using these lenses ({'; '.join(lens.title for lens in record.request.standard.lenses)})"
    if stop is Stop.SINGLE_PASS:
        finding = f"A single pass, {lenses}, confirmed {count(record.rounds[0].confirmed, 'finding')}"
    elif streak := record.dry_streak:
        finding = f"{count(streak, 'fresh review')} in a row, {lenses}, confirmed nothing new"
    else:
        finding = f"The last round, {lenses}, still found or changed something, so there may be more findings"
    return (
        f"{finding} at or above {record.ledger.floor}. What shows only in a browser, on the network or on production "
        "data was out of the reviewers' sight."
    )


def _ending(record: ReviewRecord, stop: Stop) -> str:
    last, rounds = record.rounds[-1], count(len(record.rounds), "round")
    if stop is Stop.SINGLE_PASS:
        return f"A single pass confirmed {count(last.confirmed, 'finding')}; nothing was fixed."
    if stop is Stop.CONVERGED:
        return f"Done after {rounds}: the last {record.dry_streak} found nothing new."
    if stop is Stop.CAME_BACK:
        return f"The fixes go in a circle: round {last.round} brought back an earlier version."
    if stop is Stop.UNDONE:
        return f"The fixes of round {last.round} undid the whole change."
    ending = f"The review is not done after {rounds}, the most that it may take."
    if last.tree_after == last.tree:
        return ending
    fixed = [entry for entry in record.ledger.having(State.FIXED) if entry.fixed_in == last.round]
    return f"{ending} No one reviewed the fixes of round {last.round} afterwards{f': {named(fixed)}' if fixed else ''}."
