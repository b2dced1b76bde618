"""refine-plan's keys in a run's JSON."""

from collections.abc import Sequence
from pathlib import Path

from domain.plan.answers import AnswerSignal, Question
from domain.plan.submissions import PlanFinding
from domain.run.details import Details


class Asking(Details):
    """Of any run that can wait for answers."""

    questions: list[Question]
    """Those that are being asked now."""
    answers: dict[str, str] = {}
    assumed: list[str] = []
    answer_text: str = ""

    @property
    def assumption_lines(self) -> list[str]:
        return [f"{name} is an assumption: {self.answers[name]}" for name in self.assumed]

    def lost(self, signal: AnswerSignal, asked: Sequence[Question]) -> list[str]:
        """What of a signal will never count, because another came first."""
        given = {one.id: one.spell_out(text) for one in asked if (text := (signal.answers or {}).get(one.id))}
        missing = [name for name, text in given.items() if self.answers.get(name) != text]
        if signal.text and signal.text != self.answer_text:
            missing.append("the free text")
        return missing if not self.questions or set(missing) & set(self.answers) else []


class PlanDetails(Asking):
    plan: Path
    review: Path | None = None
    revised: Path | None = None
    revised_companion: Path | None = None
    questions: list[Question] = []


class NamedPlanFinding(PlanFinding):
    id: str


class PlanResult(PlanDetails):
    plan_findings: list[NamedPlanFinding]
    findings_settled: bool = True
    """A revised plan may have been reviewed again since. The first release did not say, and reviewed it only once."""
