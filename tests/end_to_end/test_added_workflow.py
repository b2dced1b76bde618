"""A workflow that someone added to the first release, in the four steps that its manual gave, still runs."""

import shutil
from pathlib import Path

from tests.support.cast import notes

ROOT = Path(__file__).parents[2]
ADDITIONS = {
    "domain/explain.py": """
from pydantic import BaseModel

from domain.roles import ROLES, Role
from domain.run import Ref
from domain.submission import Submission
from domain.tools import ReadFile
from domain.verdicts import Notes

class ExplainRequest(BaseModel):
    question: Ref

assert issubclass(Notes, Submission)
EXPLAINER = ROLES["explainer"] = Role("explainer", (ReadFile,), Notes, 5)
""",
    "activities/prompts/explainer.md": """
{% block system %}Explain. {% include "prompts/parts/data.md" %}{% endblock %}
{% block request %}{{ load(request.question) | quoted("question") }}{% endblock %}
""",
    "activities/reports/explain.md": "You asked: {{ load(facts.request.question) | inline }}\n",
    "workflows/explain.py": """
from typing import Any

from temporalio import workflow

from domain.explain import EXPLAINER, ExplainRequest
from domain.run import Conclusion, Outcome, RunContext, Status
from workflows.run import Run

@workflow.defn
class Explain(Run):
    @workflow.init
    def __init__(self, context: RunContext, request: ExplainRequest) -> None:
        super().__init__(context)
        self.request = request

    @workflow.run
    async def run(self, context: RunContext, request: ExplainRequest) -> Outcome:
        return await self.conduct(self.explain)

    async def explain(self) -> Conclusion:
        self.begin_step("explain")
        answer = await self.agent(EXPLAINER, "explain", {"request": self.request})
        self.end_step("done")
        return Conclusion(status=Status.PASSED, summary=answer.notes)

    def report_sections(self) -> dict[str, dict[str, Any]]:
        return {"explain": {"request": self.request}}
""",
    "worker/assembly.py": """
from workflows.explain import Explain
WORKFLOWS.append(Explain)
""",
    "cli/commands/start.py": """
@commands.command()
def explain(
    context: Context,
    question: str,
    repo: o.Repo = Path(),
    model: o.Model = None,
    budget: o.Budget = None,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    from cli.starting.launch import Launch
    from domain.explain import ExplainRequest

    with Launch("Explain", "explain", question, repo, context.params) as launch:
        launch.from_checkout()
        launch.start(ExplainRequest(question=launch.store.put(question)), runs_commands=False)
    launch.follow(detach=detach, as_json=json)
""",
}


def test_the_explain_example_runs_unchanged(alone, tmp_path):
    fork = tmp_path / "fork"
    for package in ("activities", "adapters", "cli", "client", "domain", "worker", "workflows"):
        shutil.copytree(ROOT / package, fork / package)
    shutil.copy(ROOT / "burnish_launcher.py", fork)
    for path, text in ADDITIONS.items():
        (fork / path).parent.mkdir(exist_ok=True)
        with (fork / path).open("a") as file:
            file.write(text)
    # Every Python that the run starts finds the fork first, as it would an installed one.
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(f"import sys; sys.path.insert(0, {str(fork)!r})")
    alone.cast(notes=notes("It returns 1."))

    result = alone.json("explain", "What does main do?", env={"PYTHONPATH": str(tmp_path / "site")})

    assert (result.code, result["summary"]) == (0, "It returns 1.")
    assert "You asked: What does main do?" in result.report
