"""A run's change in words for other people: a commit's message, and a pull request's text."""

import re
from contextlib import suppress

from activities.templates.rendering import render
from adapters.git.history import with_trailer
from adapters.storage.runs import RunStore
from domain.content.commit_messages import commit_message
from domain.content.github_text import for_github
from domain.content.text import count, one_line
from domain.deliver import without_output
from domain.edit.details import EditResult
from domain.edit.request import EditRequest
from domain.errors import BurnishError
from domain.plan.artifacts import without_appendices
from domain.plan.details import PlanResult
from domain.recipe.facts import Mission
from domain.review.details import ReviewResult
from domain.review.entry import State
from domain.run.details import Details
from domain.run.view import RunView

COMMIT_LABEL = "Commit message: "
"""How an intent tells reviewers where a text is from."""
_LONGEST_ON_GITHUB = 65_536


def task_of(store: RunStore) -> str | None:
    sections = outcome.sections if (outcome := store.outcome()) else {}
    if recipe := sections.get("recipe"):
        task = Mission.model_validate(recipe["mission"]).task
    elif edit := sections.get("reviewed_edit"):
        task = EditRequest.model_validate(edit["request"]).task
    else:
        return None
    with suppress(BurnishError):  # The first release's `clean` did not keep it.
        return "\n\n".join([without_appendices(store.get(task)), *(note.text for note in store.notes.all())])
    return None


def message_for(store: RunStore, view: RunView) -> str:
    """One that may tell of findings gets the trailer by which later reviewers are not shown it."""
    if not (task := task_of(store)) and (fixed := _fixed(view)):
        message = f"Fix {count(len(fixed), 'finding')} of a review\n\n" + "".join(f"- {line}\n" for line in fixed)
    else:
        message = commit_message(task or view.title)
    may_tell = ReviewResult.within(view.details) and (not task or view.notes)
    return with_trailer(message, store.id) if may_tell else message


def assumptions_in(details: Details) -> list[str]:
    edit, plan = EditResult.within(details), PlanResult.within(details)
    asked = [one for one in plan.plan_findings if one.id in plan.assumed] if plan else []
    return [f"{one.question} {one.recommended}" for one in asked] + (edit.assumptions if edit else [])


def pull_request_text(store: RunStore, view: RunView) -> str:
    edit, review = EditResult.within(view.details), ReviewResult.within(view.details)
    plan = PlanResult.within(view.details)
    if plan and not edit:
        raise BurnishError(f'{store.id} worked on a plan and changed no code; "burnish report {store.id}" has it')
    earlier = (line for link in store.record.chain for line in link.assumptions)
    # These stand among the assumptions already, and there with their questions.
    repeated = plan.assumption_lines if plan else []
    facts = {
        "run": view,
        "summary": without_output(view.summary, view.details),
        "why": task_of(store) or (review and _purpose(store, review)) or view.title,
        "notes": edit.versions[-1].notes if edit and edit.versions else "",
        "fixed": _fixed(view),
        "assumptions": list(dict.fromkeys([*earlier, *assumptions_in(view.details)])),
        "left": [line for line in view.yours if line not in repeated],
        "shown": for_github,
    }
    return render(store, "reports/pull_request.md", facts)[:_LONGEST_ON_GITHUB]


def _purpose(store: RunStore, review: ReviewResult) -> str | None:
    """What a reviewed change says of itself: a pull request's text, or its stated intent and its commits' messages."""
    return review.description or (review.intent and re.sub(f"(?m)^{COMMIT_LABEL}", "", store.get(review.intent)))


def _fixed(view: RunView) -> list[str]:
    findings = review.findings if (review := ReviewResult.within(view.details)) else []
    return [one_line(f"{entry.path}: {entry.claim}", 300) for entry in findings if entry.status is State.FIXED]
