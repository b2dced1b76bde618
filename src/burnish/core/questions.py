"""The signals that steer a run, the questions that it waits on, and the user's answers, by signal or in a file."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, starmap
from operator import not_
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, StrictBool, ValidationError

from burnish.content.text import listing, one_line
from burnish.core.commands import Install
from burnish.errors import BurnishError, explain

INSTALL, REFUSE = "install", "refuse"


class SignalForm(NamedTuple):
    name: str
    example: str
    fields: dict[str, str]
    """What each one should be."""

    def malformed(self, error: ValidationError) -> str:
        field = next((str(part) for part in error.errors()[0]["loc"]), None)
        if field is None:
            fault = "it should be one JSON object"
        elif field in self.fields:
            fault = f'"{field}" should be {self.fields[field]}'
        else:
            fault = f'"{one_line(field, 30)}" is not one of {", ".join(self.fields)}'
        return f"a malformed {self.name}: {fault}, as in `{self.example}`"


ANSWER = SignalForm(
    "answer",
    '{"answers": {"C1": "2"}}',
    {"answers": "an object with a text for each question's id", "text": "text", "accept_recommended": "true or false"},
)
RESUME = SignalForm(
    "resume", '{"budget": 20}', {"budget": "a number of dollars above 0", "max_tokens": "a whole number above 0"}
)


class Question(BaseModel):
    id: str
    title: str
    description: str
    question: str
    options: list[str]
    recommended: str
    only_options: bool = Field(False, exclude_if=not_)
    is_install: bool = Field(False, exclude_if=not_)
    """Then its description is a diff. To approve it gives the network, which only the user may."""

    @classmethod
    def about(cls, install: Install, name: str) -> "Question":
        return cls(
            id=name,
            is_install=True,
            title="New dependencies",
            description=install.diff,
            question=f"The dependencies in {listing(install.manifests)} have changed. To install them, "
            f"may this run on the edited files, with the network? {install.command}",
            options=[INSTALL, REFUSE],
            recommended="",
            only_options=True,
        )

    def spell_out(self, answer: str) -> str:
        """An option's number stands for the option, unless it is the text of another."""
        numbered = {str(number): option for number, option in enumerate(self.options, start=1)}
        if self.only_options:
            numbered |= {answer.strip(): one for one in self.options if one.lower() == answer.strip().lower()}
        return answer.strip() if answer.strip() in self.options else numbered.get(answer.strip().rstrip(".)"), answer)

    def fault_in(self, answer: str) -> str | None:
        if self.only_options and self.spell_out(answer) not in self.options:
            return f"{self.id} takes one of its options ({', '.join(self.options)}), as in {self.id}=1"
        digit, last = self.spell_out(answer).strip().rstrip(".)"), len(self.options)
        if last and self.spell_out(answer) not in self.options and digit in list("123456789"):
            return (
                f'{self.id} has options 1 to {last}, and no option {digit}; for the number itself, write "just {digit}"'
            )
        return None


class AnswerSignal(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    answers: dict[str, str] | None = None
    text: str | None = None
    accept_recommended: StrictBool | None = None

    @property
    def by_id(self) -> dict[str, str]:
        return {name.strip().upper(): answer for name, answer in (self.answers or {}).items()}


class RacingAnswerSignal(AnswerSignal):
    """What the `answer` command sends. Of two that race the first counts, so that each can tell how it fared."""

    seen_open: list[str] | None = None


class AnswerSheet(BaseModel):
    questions: dict[str, Question]
    answers: dict[str, str] = {}
    assumed: list[str] = []
    """The answers that are the reviewer's recommendations, accepted wholesale."""
    text: str = ""

    @property
    def unanswered(self) -> list[Question]:
        return [question for name, question in self.questions.items() if name not in self.answers]

    @property
    def is_complete(self) -> bool:
        return bool(self.text) or not self.unanswered

    @property
    def is_final(self) -> bool:
        """A choice among options takes a route, so a second signal cannot correct it."""
        return self.is_complete and all(question.only_options for question in self.questions.values())

    def record(self, payload: object) -> list[str]:
        """Take in all of a signal, or none of it if an answer is at fault. Returns what was ignored."""
        try:
            signal = RacingAnswerSignal.model_validate(payload)
        except ValidationError as error:
            return [ANSWER.malformed(error)]
        if not (signal.answers or (signal.text or "").strip() or signal.accept_recommended):
            return ["an answer signal that said nothing"]
        if signal.seen_open and (self.is_complete or set(signal.by_id).intersection(signal.seen_open, self.answers)):
            return ["an answer that came a moment after another"]
        if refusal := self.refusal(signal):
            return [f"all of an answer signal: {refusal}"]
        faults = [self._record_one(name, answer) for name, answer in signal.by_id.items()]
        if signal.text and any(question.only_options for question in self.unanswered):
            faults.append("free text that came without one of the options")
        elif signal.text and signal.text.strip():
            self.text = signal.text
        if signal.accept_recommended:
            faults += [self._assume(question) for question in self.unanswered]
        return [fault for fault in faults if fault]

    def refusal(self, signal: AnswerSignal) -> str | None:
        return next(filter(None, starmap(self.objection_to, signal.by_id.items())), None)

    def objection_to(self, name: str, answer: str) -> str | None:
        if name not in self.questions:
            still_open = ", ".join(question.id for question in self.unanswered)
            return f"{one_line(name, 30)} is not one of the questions; the open ones are {still_open}"
        return self.fault_in(name, answer) if answer.strip() else f"the answer to {name} is empty"

    def fault_in(self, name: str, answer: str) -> str | None:
        return self.questions[name].fault_in(answer)

    def _record_one(self, name: str, answer: str) -> str | None:
        answer = self.questions[name].spell_out(answer)
        if self.answers.get(name) == answer and name not in self.assumed:
            return f"a repeated answer to {name}"
        self.answers[name] = answer
        self.assumed = [other for other in self.assumed if other != name]
        return None

    def _assume(self, question: Question) -> str | None:
        if not question.recommended:
            return f"accept_recommended for {question.id}, which has no recommendation"
        self.answers[question.id] = question.recommended
        self.assumed.append(question.id)
        return None


_SPACE = r"[^\S\n]"
_ID = rf"[*`]*([CX]\d+)[*`]*{_SPACE}*"
_AT_A_LINE_START = rf"^{_SPACE}*(?:(?:[-*+•]|#+|\d+[.)]){_SPACE}+)?{_ID}(?:[=:]|[-–—.)](?=\s))[*`]*"
# Within a line, "x1=5" and "see C2: it says" may be words of an answer.
_AFTER_A_CHOICE = rf"(?<=[\"”\d])(?:[,;]{_SPACE}*|{_SPACE}+(?=\w+=))"
_AFTER_WORDS = rf"(?<=\S)[,;]?{_SPACE}+(?=(?-i:[CX])\d+=)"
_AFTER_ANOTHER_ANSWER = rf"(?:{_AFTER_A_CHOICE}|{_AFTER_WORDS})([CX]\d+){_SPACE}*[=:]"
_COMMENT = re.compile(rf"(?im)^{_SPACE}*#{_SPACE}*[CX]\d+{_SPACE}*=.*\n?")
_ANSWER_START = re.compile(f"{_AT_A_LINE_START}|{_AFTER_ANOTHER_ANSWER}", re.IGNORECASE | re.MULTILINE)


def parse_answer_file(content: str, name: str) -> AnswerSignal:
    content = _COMMENT.sub("", content)
    bare = re.sub(r"(?m)^(```|#|//).*$", "", content).strip()
    if bare.startswith("{") or name.lower().endswith(".json"):
        return _from_json(bare, name)
    preamble, *rest = _ANSWER_START.split(content)
    pairs = [
        ((one or other).upper(), _unwrapped(answer))
        for one, other, answer in zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    ]
    says_more = any(line.strip() and not line.startswith("#") for line in preamble.splitlines())
    return AnswerSignal(answers=_each_once(pairs), text=preamble.strip() if says_more or not pairs else None)


def _from_json(text: str, name: str) -> AnswerSignal:
    try:
        data = json.loads(text, object_pairs_hook=_each_once)
        is_signal = not isinstance(data, dict) or set(data) & set(AnswerSignal.model_fields)
        return AnswerSignal.model_validate(data if is_signal else {"answers": data})
    except (ValueError, RecursionError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise BurnishError(f'{name} is not valid ({cause}); write {{"answers": {{"C1": "..."}}}}') from error


def _each_once(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, times in Counter(key for key, _ in pairs).items() if times > 1]:
        raise BurnishError(f"the answer file has {repeated[0]} twice; keep the one that you mean")
    return dict(pairs)


def _is_between_answers(line: str) -> bool:
    return not line.strip() or line.startswith("#")


def _unwrapped(answer: str) -> str:
    """Without quotes around it, a comma that parts it from the next, or a heading that belongs to the next."""
    first, *rest = answer.rstrip().split("\n")
    answer = "\n".join([first, *reversed(list(dropwhile(_is_between_answers, reversed(rest))))]).strip()
    answer = re.sub(r"""(?s)^(\d+|["“'].*["”'])[,;]$""", r"\1", answer)
    return re.sub(r"""(?s)^["“']([^"“”]*)["”']$""", r"\1", answer)


class Asking(BaseModel):
    """The keys in the JSON of any run that can wait for answers."""

    questions: list[Question] = []
    """Those that are being asked now."""
    answers: dict[str, str] = {}
    assumed: list[str] = []
    answer_text: str = ""

    @property
    def sheet(self) -> AnswerSheet:
        """As far as the JSON tells, which no longer has the options of what is answered."""
        blank = {"title": "", "description": "", "question": "", "options": [], "recommended": ""}
        answered = {name: Question.model_validate({"id": name, **blank}) for name in self.answers}
        return AnswerSheet(questions=answered | {one.id: one for one in self.questions}, answers=self.answers)

    def approves_an_install(self, signal: AnswerSignal) -> bool:
        installs = (one for one in self.questions if one.is_install)
        return any(one.spell_out(signal.by_id.get(one.id, "")) == INSTALL for one in installs)

    @property
    def assumption_lines(self) -> list[str]:
        return [f"{name} is an assumption: {self.answers[name]}" for name in self.assumed]

    def lost(self, signal: AnswerSignal, asked: Sequence[Question]) -> list[str]:
        """What of a signal will never count, because another came first."""
        given = {one.id: one.spell_out(text) for one in asked if (text := signal.by_id.get(one.id))}
        missing = [name for name, text in given.items() if self.answers.get(name) != text]
        if signal.text and signal.text != self.answer_text and not any(one.is_install for one in asked):
            missing.append("the free text")
        return missing if not self.questions or set(missing) & set(self.answers) else []
