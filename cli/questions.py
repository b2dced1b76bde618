"""Getting the user's answers and decisions: from arguments, from a file, or by asking."""

import sys
from collections.abc import Sequence
from pathlib import Path

from burnish.cli.display.console import labelled, print_json, say, stderr, stdout
from burnish.cli.display.screens import question_lines
from burnish.content.text import count, listing, one_line, storable
from burnish.core.questions import AnswerSignal, Question, parse_answer_file
from burnish.documents import read_document, within_limit
from burnish.errors import BurnishError
from burnish.runs.deciding import Choice, Deciding, Decision
from burnish.runs.trust import TrustRequest
from burnish.workflows.review_loop.dismissals import Dismissal
from burnish.workflows.review_loop.finding import Entry


def given_answers(
    pairs: Sequence[str], text: str | None, file: Path | None, accept_recommended: bool
) -> AnswerSignal | None:
    if not (pairs or text is not None or file or accept_recommended):
        return None
    signal = parse_answer_file(read_document(file, "answer file"), file.name) if file else AnswerSignal()
    answers = dict(signal.answers or {})
    for pair in pairs:
        name, equals, answer = storable(pair).partition("=")
        if not equals:
            raise BurnishError(f'"{pair}" is not an answer; write C1="...", or pass free text with --text')
        answers[name] = answer
    if text is not None and not text.strip():
        raise BurnishError("--text is empty, and silence is not an answer")
    return AnswerSignal(
        answers={name.strip().upper(): answer for name, answer in answers.items()},
        text=within_limit("\n\n".join(filter(None, [signal.text, text and storable(text)])), "the free text"),
        accept_recommended=accept_recommended or signal.accept_recommended,
    )


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask_for_trust(request: TrustRequest) -> bool:
    if not can_ask():
        return False
    stderr.print("This repository's burnish.toml needs your trust:", style="bold")
    for line in request.lines:
        stderr.print(f"  {line}")
    stderr.print("Trust it, until that changes? [y/N] ", end="")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def ask_questions(questions: Sequence[Question]) -> dict[str, str]:
    stderr.print("\nType an answer or an option's number. Enter alone leaves a question for later.", style="dim")
    answers = {}
    for number, question in enumerate(questions, start=1):
        stderr.print(f"\nQuestion {number} of {len(questions)}", style="dim")
        for line in question_lines(question):
            stderr.print(line)
        stderr.print("> ", end="")
        if not (typed := sys.stdin.readline()):
            break
        if typed.strip():
            answers[question.id] = storable(typed.strip())
    return answers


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
