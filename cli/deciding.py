"""Getting the user's decisions, from arguments or by asking, and showing dismissals."""

import sys
from collections.abc import Sequence

from cli.answering import can_ask
from cli.display.console import labelled, print_json, say, stderr, stdout
from client.deciding import Choice, Deciding, Decision
from domain.content.text import count, listing, one_line
from domain.errors import BurnishError
from domain.review.dismissals import Dismissal
from domain.review.entry import Entry

_TYPED = {word: choice for choice in Choice for word in (choice.value, choice.value[0])}


def decisions_for(deciding: Deciding, pairs: Sequence[str], why: str, *, may_ask: bool) -> list[Decision]:
    if pairs:
        return _given(pairs, why)
    if not (waiting := deciding.waiting()):
        say(f"{deciding.run} has left nothing for you to decide.")
        return []
    if not (may_ask and can_ask()):
        names = [one.id for one in waiting]
        raise BurnishError(f"{deciding.run} leaves {listing(names)} to you; write {names[0]}=dismiss or {names[0]}=fix")
    return _ask_about_each(waiting, why)


def _given(pairs: Sequence[str], why: str) -> list[Decision]:
    chosen: dict[str, Choice] = {}
    for pair in pairs:
        name, _, word = (part.strip() for part in pair.partition("="))
        if not (name and (choice := _TYPED.get(word.lower()))):
            raise BurnishError(f'"{pair}" is not a decision; write F1=dismiss or F1=fix')
        if chosen.setdefault(name.upper(), choice) is not choice:
            raise BurnishError(f"{name} cannot be both dismissed and fixed; choose one")
    return [Decision(name, choice, why) for name, choice in chosen.items()]


def _ask_about_each(findings: Sequence[Entry], why: str) -> list[Decision]:
    stderr.print("\nType fix or dismiss, and a reason after it if you like. Enter alone leaves it.", style="dim")
    decisions = []
    for number, entry in enumerate(findings, start=1):
        stderr.print(f"\nFinding {number} of {len(findings)}: {entry.status}, {entry.severity}", style="dim")
        stderr.print(one_line(entry.label), style="bold")
        for label, text in (("Failure", entry.failure), ("Skeptic", entry.reason), ("Disputed", entry.dispute)):
            if text:
                stderr.print(labelled(label, text))
        if decision := _ask(entry.id, why):
            decisions.append(decision)
    return decisions


def _ask(finding: str, why: str) -> Decision | None:
    while True:
        stderr.print("> ", end="")
        word, _, reason = sys.stdin.readline().strip().partition(" ")
        if not word:
            return None
        if choice := _TYPED.get(word.lower().rstrip(":,")):
            return Decision(finding, choice, reason or why)
        say("Begin with fix or dismiss, or f or d.")


def show_dismissals(dismissals: Sequence[Dismissal], state: str, *, as_json: bool) -> None:
    if as_json:
        print_json([one.model_dump(mode="json", exclude={"places"}) for one in dismissals])
        return
    stdout.print(f"{count(len(dismissals), 'dismissal')} {state}.")
    for one in dismissals:
        stdout.print(one_line(f"{one.id} {one.path} ({one.severity}): {one.claim}"))
        stdout.print(f"  {one.finding} of {one.run}, {one.when.astimezone():%Y-%m-%d}. {one_line(one.why)}".rstrip())
