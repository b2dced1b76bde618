"""The MCP server: a second front on the client that the commands use. A tool's docstring is its description.

Its caller is a model, so no tool has an argument that raises a budget, gives the network or publishes.
"""

import asyncio
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from anyio import from_thread
from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field, create_model

from burnish.core.progress import Status
from burnish.core.questions import AnswerSignal, Question
from burnish.core.settings import Positive, Preset
from burnish.core.spend import dollars
from burnish.core.view import RunView
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.rule_files import RuleFiles
from burnish.runs import steering
from burnish.runs.applying import Committing, apply_run
from burnish.runs.deciding import Choice, Deciding, UserDecision
from burnish.runs.lookup import find_run, is_in_a_repository
from burnish.runs.results import diff_of, finished_view, report_text
from burnish.runs.start.continuing import continue_run
from burnish.runs.start.launch import Started
from burnish.runs.start.markdown import load_workflow, start_markdown
from burnish.runs.start.previous_run import PreviousRun
from burnish.runs.start.review import start_review
from burnish.runs.start.target import stated_intent
from burnish.runs.start.tasks import read_criteria, read_task, start_deliver, start_edit, start_plan
from burnish.runs.status import view_of
from burnish.runs.steering import Follower, glance
from burnish.settings import load_settings
from burnish.store.runs import RunStore

Result = dict[str, Any]
Run = Annotated[str, Field(description="A run's id.")]
OptionalRun = Annotated[str | None, Field(description="A run's id. Default: this worktree's latest.")]
Repo = Annotated[Path, Field(description="A folder of the repository, if the server was not started in it.")]
Verify = Annotated[str | None, Field(description="A command that runs tests, after the project's own if it has one.")]
Budget = Annotated[Positive | None, Field(description="In US dollars. It can only be lower than the user's own.")]
Plan = Annotated[Path, Field(description="The plan's Markdown file.")]
Ticket = Annotated[str, Field(description="What the plan is for: text, a file, or an issue's URL.")]
Offset = Annotated[int, Field(ge=0, description="Where to go on from: an earlier result's next_offset.")]

_INSTRUCTIONS = """Burnish has fresh models implement and review code, in runs that take minutes, cost the user money \
and outlive this server. A run works on a copy: only `apply` changes the user's files. After starting one, call \
`status` with wait=50 until it is no longer running. Only the status "passed" means that the work holds."""
_LONGEST_WAIT_SECONDS = 50
_PAGE = 20_000
_CUTS = ((4000, 60), (1000, 30), (300, 15), (120, 8))
"""The longest text and list in a result, tried in turn until it fits a page."""
_ADVICE = {
    Status.RUNNING: "It is at work. Call status with wait=50.",
    Status.WAITING: "Ask the user its questions, and pass their words to the answer tool. Do not answer for them.",
    Status.PAUSED: "Tell the user the summary. Only they can resume it, with the command under `next`.",
}
_HERE = Path()
_TOOLS: list[Tool] = []


def server() -> MCPServer:
    return MCPServer("burnish", instructions=_INSTRUCTIONS, tools=_TOOLS, log_level="WARNING")


@contextmanager
def _told_to_the_model() -> Iterator[None]:
    try:
        yield
    except BurnishError as error:
        raise ToolError(str(error)) from error


def tool(function: Callable[..., Result]) -> None:
    hints = ToolAnnotations(read_only_hint=function.__name__ in ("status", "diff", "report"))
    call = wraps(function)(lambda **arguments: _told_to_the_model()(function)(**arguments))
    made = Tool.from_function(call, name=function.__name__.rstrip("_"), annotations=hints)
    # An argument that went unheard, such as a higher limit, would leave the model believing in it.
    made.fn_metadata.arg_model.model_config["extra"] = "forbid"
    made.fn_metadata.arg_model.model_rebuild(force=True)
    _TOOLS.append(made)


def _flags(repo: Path, budget: float | None, earlier: RunStore | None = None, **settings: object) -> dict[str, Any]:
    if budget or earlier:
        project = RuleFiles(Checkout.containing(repo)) if is_in_a_repository(repo) else None
        most = min(load_settings({}, files).budget for files in (None, project))
        if budget and budget > most:
            raise BurnishError(f"only the user can give a run more than {dollars(most)}; leave budget out, or lower it")
        budget = min(earlier.record.settings.budget, most) if earlier and not budget else budget
    return settings | {"budget": budget, "by_agent": True}


def _in(repo: Path, text_or_file: str) -> str:
    """A file is named from the repository, since the server's own folder may be any."""
    return str(repo / text_or_file) if os.path.lexists(repo / text_or_file) else text_or_file


def _started(started: Started) -> Result:
    return _result(glance(started.store), facts=[f"{label}: {text}" for label, text in started.facts])


def _result(view: RunView, **more: object) -> Result:
    is_install = any(one.is_install for one in view.asking.questions)
    advice = "Only the user can approve an install: show them the diff, and `next`." if is_install else None
    whole = view.as_json() | more | {"advice": advice or _ADVICE.get(view.status)}
    for characters, items in _CUTS:
        if len(json.dumps(short := _cut(whole, characters, items))) <= _PAGE:
            break
    return {**short, "is_shortened": short != whole}


def _cut(value: Any, characters: int, items: int) -> Any:
    if isinstance(value, dict):
        return {name: _cut(one, characters, items) for name, one in value.items()}
    if isinstance(value, list):
        return [_cut(one, characters, items) for one in value[:items]]
    return f"{value[:characters]}…" if isinstance(value, str) and len(value) > characters else value


def _page(store: RunStore, name: str, text: str, offset: int) -> Result:
    end = offset + _PAGE
    return {"run": store.id, name: text[offset:end], "next_offset": end if end < len(text) else None}


@tool
def reviewed_edit(
    task: Annotated[str, Field(description="All that the implementer needs to know: it sees no conversation.")],
    criteria: Annotated[str | None, Field(description="What must be true afterwards. Default: the task.")] = None,
    verify: Verify = None,
    budget: Budget = None,
    repo: Repo = _HERE,
) -> Result:
    """Have a task implemented, held to its criteria by two fresh reviewers, and tested. Use it for a well-defined
    change that must be right. It costs three agents or more: cents to a few dollars."""
    texts = read_task(task, None, None), read_criteria(criteria, None, None)
    return _started(start_edit(repo, *texts, _flags(repo, budget, also_verify=verify)))


@tool
def refine_plan(plan: Plan, ticket: Ticket, budget: Budget = None, repo: Repo = _HERE) -> Result:
    """Have a plan checked against its ticket and the code, the user asked what only they can decide, and plan-v2
    written beside it. Use it before building from a plan. It costs two agents: usually under a dollar."""
    return _started(start_plan(repo, repo / plan, _in(repo, ticket), _flags(repo, budget)))


@tool
def review_loop(
    target: Annotated[str | None, Field(description="A branch or a pull request. Default: the checkout.")] = None,
    fix: Annotated[bool, Field(description="If false, there is one round, which only reports.")] = True,
    base: Annotated[str | None, Field(description="What to compare with. Default: the default branch.")] = None,
    intent: Annotated[str | None, Field(description="What the change is for.")] = None,
    preset: Preset | None = None,
    verify: Verify = None,
    budget: Budget = None,
    repo: Repo = _HERE,
) -> Result:
    """Have fresh reviewers look for bugs in a change, skeptics test each finding, and a fixer mend what holds, until
    they find nothing new. Use it when a change is written, your own too. Each round costs several agents: up to a few
    dollars. preset="quick" or fix=false costs least."""
    flags = _flags(repo, budget, base=base, preset=preset, also_verify=verify)
    return _started(start_review(repo, target, flags, fix=fix, intent=stated_intent(intent, None)))


@tool
def deliver(plan: Plan, ticket: Ticket, verify: Verify = None, budget: Budget = None, repo: Repo = _HERE) -> Result:
    """Run refine_plan, reviewed_edit and review_loop in turn. Use it to take a plan to a reviewed branch. It costs
    all three: several dollars."""
    return _started(start_deliver(repo, repo / plan, _in(repo, ticket), _flags(repo, budget, also_verify=verify)))


@tool
def run_workflow(
    name: Annotated[str, Field(description="Such as bug-fix, or a file. A wrong name's error lists them all.")],
    values: Annotated[dict[str, str] | None, Field(description="Its parameters.")] = None,
    budget: Budget = None,
    repo: Repo = _HERE,
) -> Result:
    """Run a workflow that is written in Markdown. Use it when the user names one. It costs an agent for each step."""
    values, name = dict(values or {}), _in(repo, name) if name.endswith(".md") else name
    flags = _flags(repo, budget, also_verify=values.pop("verify", None))
    return _started(start_markdown(repo, load_workflow(name, repo, values, flags), flags))


def _after_waiting(run: str | None, wait: float, repo: Path, context: Context) -> RunView:
    began, told = time.monotonic(), 0

    def show(view: RunView) -> None:
        nonlocal told
        if told < (seconds := int(time.monotonic() - began)):
            from_thread.run(context.report_progress, told := seconds, None, f"{view.step}, {view.usage.cost}")

    with _told_to_the_model():
        follower = Follower(find_run(run, repo))
        watching = follower.watch(lambda seen: not wait or (seen.view.status.needs_user and seen.is_settled), show)
        with suppress(TimeoutError):
            asyncio.run(asyncio.wait_for(watching, min(wait, _LONGEST_WAIT_SECONDS) or _LONGEST_WAIT_SECONDS))
        return follower.view or view_of(follower.store)


Seen = Annotated[RunView, Resolve(_after_waiting)]


def _ask_the_user(view: Seen, context: Context) -> Elicit[BaseModel] | None:
    """Never about an install, since a client may let its model fill in a form."""
    questions, can = view.asking.questions, context.client_capabilities
    has_forms = can and can.elicitation and (can.elicitation.form is not None or not can.elicitation.url)
    if view.status is not Status.WAITING or not has_forms or any(one.is_install for one in questions):
        return None
    fields: dict[str, Any] = {one.id: _field_for(one) for one in questions}
    return Elicit(f'Burnish has questions about "{view.title}".', create_model("Answers", **fields))


def _field_for(question: Question) -> tuple[Any, Any]:
    if question.only_options:
        return Literal[*question.options], Field(title=question.question, description=question.description)
    options = [f"{number}. {option}" for number, option in enumerate(question.options, start=1)]
    how = "Give an option's number, or your own words."
    description = "\n".join([question.description, *options, how])
    return str, Field(question.recommended, title=question.question, description=description)


@tool
def status(
    view: Seen,
    form: Annotated[ElicitationResult[BaseModel], Resolve(_ask_the_user)],
    run: OptionalRun = None,
    wait: Annotated[float, Field(ge=0, description="Seconds to wait for it to end or need the user; 50 at most.")] = 0,
    repo: Repo = _HERE,
) -> Result:
    """See where a run is, or how it ended. Use it with wait=50 to follow one. It costs nothing."""
    if isinstance(form, AcceptedElicitation) and form.data:
        given = {name: text for name, text in form.data.model_dump(exclude_unset=True).items() if text.strip()}
        signal = AnswerSignal(answers=given, accept_recommended=len(given) < len(view.asking.questions))
        steering.answer(store := RunStore(view.run), signal, may_install=False)
        view = glance(store)
    return _result(view)


@tool
def answer(
    run: Run,
    answers: Annotated[dict[str, str] | None, Field(description="By the questions' ids.")] = None,
    text: Annotated[str | None, Field(description="Free text, which ends the wait.")] = None,
    accept_recommended: Annotated[bool, Field(description="For the rest, if the user says so.")] = False,
) -> Result:
    """Pass on the user's answers to a waiting run. Use it once you have asked them. The run then spends again."""
    signal = AnswerSignal(answers=answers, text=text, accept_recommended=accept_recommended)
    steering.answer(store := find_run(run), signal, may_install=False)
    return _result(glance(store))


@tool
def tell(run: Run, text: str) -> Result:
    """Add to the task of an open run. Use it when the user changes their mind. It may cost another fix and review."""
    return _result(steering.send_note(find_run(run), text))


@tool
def continue_(
    run: OptionalRun = None,
    text: Annotated[str | None, Field(description="More to do.")] = None,
    budget: Budget = None,
    repo: Repo = _HERE,
) -> Result:
    """Start a run from where a closed one ended. Use it for a follow-up, or after a failure. It costs a new budget."""
    store = find_run(run, repo)
    return _started(continue_run(PreviousRun(store, repo), text, _flags(repo, budget, store)))


@tool
def decide(
    run: Run,
    decisions: Annotated[dict[str, Choice], Field(min_length=1, description="By the findings' ids.")],
    why: str = "",
    budget: Budget = None,
    repo: Repo = _HERE,
) -> Result:
    """Dismiss a closed run's findings, or have them fixed. Use it to pass on the user's decision: later reviews
    remember a dismissal. That costs nothing, and a fix costs a new run."""
    findings = Deciding(store := find_run(run, repo), repo)
    chosen = [UserDecision(name.upper(), choice, why) for name, choice in decisions.items()]
    started = findings.decide(chosen, _flags(repo, budget, store))
    return _started(started) if started else _result(view_of(store))


@tool
def diff(run: OptionalRun = None, stat: bool = False, offset: Offset = 0, repo: Repo = _HERE) -> Result:
    """Read a run's changes so far. Use it before apply. It costs nothing."""
    store = find_run(run, repo)
    return _page(store, "diff", diff_of(store, stat=stat, binary=False).decode(errors="replace"), offset)


@tool
def report(run: OptionalRun = None, offset: Offset = 0, repo: Repo = _HERE) -> Result:
    """Read a finished run's whole report. Use it when a status is shortened, or for evidence. It costs nothing."""
    store = find_run(run, repo)
    return _page(store, "report", report_text(finished_view(store)), offset)


@tool
def cancel(run: Run) -> Result:
    """Stop a run, and keep its work so far. Use it when the work is no longer wanted. It costs nothing."""
    return _result(steering.cancel(find_run(run)).view)


@tool
def apply(
    run: OptionalRun = None,
    commit: Annotated[bool, Field(description="Also commit them, if the merged tree passes verify.")] = False,
    message: Annotated[str | None, Field(description="The commit's. Default: the implementer's.")] = None,
    repo: Repo = _HERE,
) -> Result:
    """Put a finished run's changes into the user's files. Use it once a run has passed. It costs nothing."""
    view, made, summary, warnings = apply_run(find_run(run, repo), repo, Committing(message) if commit else None)
    return {"run": view.run, "status": view.status, "summary": "\n".join([summary, *warnings]), "commit": made}
