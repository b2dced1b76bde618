"""The user's answers to a plan review's questions."""

from operator import not_
from typing import Self

from pydantic import BaseModel, Field, StrictBool, ValidationError

from domain.content.text import one_line
from domain.plan.submissions import PlanReview, Revision
from domain.run.rules import CURRENT_RULES, Rules
from domain.run.signals import ANSWER


class Question(BaseModel):
    id: str
    title: str
    description: str
    question: str
    options: list[str]
    recommended: str
    only_options: bool = Field(False, exclude_if=not_)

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


class RacingAnswerSignal(AnswerSignal):
    """What the `answer` command sends. Of two that race the first counts, so that each can tell how it fared."""

    seen_open: list[str] | None = None


class AnswerSheet(BaseModel):
    questions: dict[str, Question]
    answers: dict[str, str] = {}
    assumed: list[str] = []
    """The answers that are the reviewer's recommendations, accepted wholesale."""
    text: str = ""

    @classmethod
    def for_review(cls, review: PlanReview) -> Self:
        questions = {
            name: Question(id=name, **finding.model_dump())
            for name, finding in review.by_id().items()
            if finding.resolution == "user"
        }
        for question in questions.values():
            if question.recommended not in question.options:
                question.recommended = question.spell_out(question.recommended.strip())
        return cls(questions=questions)

    @property
    def unanswered(self) -> list[Question]:
        return [question for name, question in self.questions.items() if name not in self.answers]

    @property
    def is_complete(self) -> bool:
        return bool(self.text) or not self.unanswered

    def record(self, payload: object, rules: Rules = CURRENT_RULES) -> list[str]:
        """Take in one signal, and return what of it was ignored."""
        try:
            signal = RacingAnswerSignal.model_validate(payload)
        except ValidationError as error:
            return [ANSWER.malformed(error)]
        if not (signal.answers or (signal.text or "").strip() or signal.accept_recommended):
            return ["an answer signal that said nothing"]
        named = {name.strip().upper() for name in signal.answers or {}}
        if signal.seen_open and (self.is_complete or named.intersection(signal.seen_open, self.answers)):
            return ["an answer that came a moment after another"]
        faults = [
            self._record_one(name.strip().upper(), answer, rules) for name, answer in (signal.answers or {}).items()
        ]
        if signal.text and any(question.only_options for question in self.unanswered):
            faults.append("free text that came without one of the options")
        elif signal.text and signal.text.strip():
            self.text = signal.text
        if signal.accept_recommended:
            faults += [self._assume(question) for question in self.unanswered]
        return [fault for fault in faults if fault]

    def _record_one(self, name: str, answer: str, rules: Rules) -> str | None:
        if name not in self.questions:
            return f"an answer to {name}, which is not one of the questions"
        if not answer.strip():
            return f"an empty answer to {name}"
        if rules >= Rules.EVIDENCE and (fault := self.questions[name].fault_in(answer)):
            return f"an answer: {fault}"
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

    def left_open(self, revision: Revision) -> list[Question]:
        """A question counts as answered by the free text only if the reviser can quote the answer from it."""
        text = one_line(self.text).lower()
        quoted = {
            change.finding for change in revision.changes if (quote := one_line(change.quote)) and quote.lower() in text
        }
        return [question for question in self.unanswered if question.id not in quoted]
