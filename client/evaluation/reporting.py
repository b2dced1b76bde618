"""The figures of an evaluation, finished or not."""

from pathlib import Path

from adapters.storage.evaluations import EvaluationFolder
from domain.errors import BurnishError
from domain.evaluation.scoring import Report, report_of


def evaluation_report(cases: Path | None) -> Report:
    folder = EvaluationFolder.of(cases) if cases else EvaluationFolder.latest()
    if not folder or not (plan := folder.plan()):
        raise BurnishError(f'there are no results yet; run "burnish eval run {cases or "CASES"} --budget USD"')
    return report_of(plan, folder.trials())
