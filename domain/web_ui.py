"""A run's progress as the Temporal Web UI shows it."""

from domain.content.markdown import for_web_ui
from domain.plan.details import PlanDetails
from domain.run import Progress


def current_details(progress: Progress) -> str:
    step = progress.steps[-1].title if progress.steps and progress.status.is_open else ""
    paragraphs = [
        f"**{progress.status.capitalize()}**{': ' if step else ''}{for_web_ui(step)}",
        for_web_ui(progress.summary),
    ]
    questions = plan.questions if (plan := PlanDetails.within(progress.details)) else []
    for question in questions:
        options = [f"{number}. {for_web_ui(option)}" for number, option in enumerate(question.options, start=1)]
        recommended = question.recommended and f"Recommended: {for_web_ui(question.recommended)}"
        paragraphs += [f"**{question.id}** {for_web_ui(question.question)}", "\n".join(options), recommended]
    if questions:
        paragraphs.append(f'Send the signal `answer` with `{{"answers": {{"{questions[0].id}": "..."}}}}`.')
    paragraphs.append(
        "\n".join(f"- {for_web_ui(step.title)}: {for_web_ui(step.result)}" for step in progress.steps if step.result)
    )
    paragraphs.append("\n".join(f"- Ignored: {for_web_ui(line)}" for line in progress.ignored))
    return "\n\n".join(filter(None, paragraphs))
