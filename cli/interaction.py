"""Following a run until it ends or needs the user, and getting their answers, trust and decisions."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text
from typer import Exit

from burnish.cli.display.console import (
    agent_line,
    announce,
    curve,
    delay_line,
    labelled,
    question_lines,
    say,
    show_run,
    spending,
    stderr,
    step_line,
)
from burnish.content.text import listing, one_line, storable
from burnish.core.progress import Status
from burnish.core.questions import AnswerSignal, parse_answer_file
from burnish.core.view import RunView
from burnish.documents import read_document, within_limit
from burnish.errors import BurnishError
from burnish.runs.deciding import Choice, Deciding, UserDecision
from burnish.runs.steering import Follower, answer, glance, open_questions
from burnish.runs.trust import TrustRequest
from burnish.store.runs import RunStore
from burnish.workflows.review_loop.finding import Entry

_CHOICES = {word: choice for choice in Choice for word in (choice.value, choice.value[0])}
_INTERRUPTED = 130


def follow(
    store: RunStore, facts: Sequence[tuple[str, str]] = (), *, detach: bool, as_json: bool, may_ask: bool = True
) -> NoReturn:
    announce(facts)
    if detach:
        show_run(glance(store), as_json=as_json)
        raise Exit
    follower = Follower(store)
    try:
        view = _show_progress(follower)
        asks = view.status is Status.WAITING and may_ask and not as_json and can_ask()
        if asks and (signal := ask_for_answers(store)).answers:
            answer(store, signal, may_install=True)
            view = _show_progress(follower)
    except KeyboardInterrupt:
        say(f'Detached. The run goes on; "burnish attach {store.id}" follows it again.')
        if as_json and follower.view:
            show_run(follower.view, as_json=True)
        raise Exit(_INTERRUPTED) from None
    show_run(view, as_json=as_json)
    raise Exit(view.status.exit_code)


def _show_progress(follower: Follower) -> RunView:
    said, spinner = set[str](), Spinner("dots", style="cyan")

    def print_news(view: RunView) -> None:
        for line in [*map(step_line, view.steps), *map(delay_line, view.delays)]:
            if line.plain not in said:
                said.add(line.plain)
                stderr.print(line)

    if not stderr.is_interactive:
        return follower.until_it_needs_the_user(print_news)
    with Live(console=stderr, transient=True, refresh_per_second=8) as live:
        return follower.until_it_needs_the_user(lambda view: live.update(_picture(view, spinner)))


def _picture(view: RunView, spinner: Spinner) -> Group:
    below = [*map(agent_line, view.agents), *curve(view)]
    delays = list(map(delay_line, view.delays))
    room = max(stderr.height - len(below) - 2 * len(delays) - 5, 3)
    lines = [*map(step_line, view.steps[-room:]), *below]
    for line in lines:
        line.truncate(stderr.width - 1, overflow="ellipsis")
    spinner.update(text=Text(f"{spending(view)}  (Ctrl-C detaches)", "dim"))
    return Group(Text(), *lines, *(piece for line in delays for piece in line.wrap(stderr, stderr.width)), spinner)


def given_answers(
    pairs: Sequence[str], text: str | None, file: Path | None, accept_recommended: bool
) -> AnswerSignal | None:
    if not (pairs or text is not None or file or accept_recommended):
        return None
    signal = parse_answer_file(read_document(file, "answer file"), file.name) if file else AnswerSignal()
    answers = dict(signal.answers or {})
    for pair in pairs:
        name, equals, given = storable(pair).partition("=")
        if not equals:
            raise BurnishError(f'"{pair}" is not an answer; write C1="...", or pass free text with --text')
        answers[name] = given
    if text is not None and not text.strip():
        raise BurnishError("--text is empty, and silence is not an answer")
    return AnswerSignal(
        answers={name.strip().upper(): given for name, given in answers.items()},
        text=within_limit("\n\n".join(filter(None, [signal.text, text and storable(text)])), "the free text"),
        accept_recommended=accept_recommended or signal.accept_recommended,
    )


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _typed(prompt: str = "> ") -> str:
    stderr.print(prompt, end="")
    return sys.stdin.readline()


def ask_for_trust(request: TrustRequest) -> bool:
    if not can_ask():
        return False
    stderr.print("This repository's burnish.toml needs your trust:", style="bold")
    for line in request.lines:
        stderr.print(f"  {line}")
    return _typed("Trust it, until that changes? [y/N] ").strip().lower() in ("y", "yes")


def ask_for_answers(store: RunStore) -> AnswerSignal:
    questions = open_questions(store).questions
    if not can_ask():
        ways = f'{questions[0].id}="...", --text, --file or --accept-recommended'
        raise BurnishError(f"no answers were given; pass {ways}")
    stderr.print("\nType an answer or an option's number. Enter alone leaves a question for later.", style="dim")
    answers = {}
    for number, question in enumerate(questions, start=1):
        stderr.print(f"\nQuestion {number} of {len(questions)}", style="dim")
        for line in question_lines(question):
            stderr.print(line)
        if not (typed := _typed()):
            break
        if typed.strip():
            answers[question.id] = storable(typed.strip())
    return AnswerSignal(answers=answers)


def decisions_for(deciding: Deciding, pairs: Sequence[str], why: str, *, may_ask: bool) -> list[UserDecision]:
    if pairs:
        return _given(pairs, why)
    if not (waiting := deciding.waiting()):
        say(f"{deciding.run} has left nothing for you to decide.")
        return []
    if not (may_ask and can_ask()):
        names = [one.id for one in waiting]
        raise BurnishError(f"{deciding.run} leaves {listing(names)} to you; write {names[0]}=dismiss or {names[0]}=fix")
    return _ask_about_each(waiting, why)


def _given(pairs: Sequence[str], why: str) -> list[UserDecision]:
    chosen: dict[str, Choice] = {}
    for pair in pairs:
        name, _, word = (part.strip() for part in pair.partition("="))
        if not (name and (choice := _CHOICES.get(word.lower()))):
            raise BurnishError(f'"{pair}" is not a decision; write F1=dismiss or F1=fix')
        if chosen.setdefault(name.upper(), choice) is not choice:
            raise BurnishError(f"{name} cannot be both dismissed and fixed; choose one")
    return [UserDecision(name, choice, why) for name, choice in chosen.items()]


def _ask_about_each(findings: Sequence[Entry], why: str) -> list[UserDecision]:
    stderr.print("\nType fix or dismiss, and a reason after it if you like. Enter alone leaves it.", style="dim")
    decisions = []
    for number, entry in enumerate(findings, start=1):
        stderr.print(f"\nFinding {number} of {len(findings)}: {entry.status}, {entry.severity}", style="dim")
        stderr.print(one_line(entry.label), style="bold")
        for label, text in (("Failure", entry.failure), ("Skeptic", entry.reason), ("Disputed", entry.dispute)):
            if text:
                stderr.print(labelled(label, text))
        while words := _typed().strip():
            word, _, reason = words.partition(" ")
            if choice := _CHOICES.get(word.lower().rstrip(":,")):
                decisions.append(UserDecision(entry.id, choice, reason or why))
                break
            say("Begin with fix or dismiss, or f or d.")
    return decisions
