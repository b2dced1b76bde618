"""Getting the user's answers: from arguments, from a file, or by asking."""

import sys
from collections.abc import Sequence
from pathlib import Path

from adapters.documents import read_document, within_limit
from cli.display.console import stderr
from cli.display.screens import question_lines
from domain.content.text import storable
from domain.errors import BurnishError
from domain.plan.answer_file import parse_answer_file
from domain.plan.answers import AnswerSignal, Question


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
