"""From a tool call in a reply to its result in the conversation."""

import hashlib
import json
import re
from functools import partial
from itertools import takewhile
from typing import Any

from pydantic import BaseModel, ValidationError

from burnish.activities.agent_scope import AgentScope, Tool
from burnish.activities.durable import durable_in_thread
from burnish.activities.tools.editing import RunCommand, files_for, follow_dependencies, has_other_dependencies
from burnish.content.ids import Ref
from burnish.content.sizes import SUBMISSION_BYTES
from burnish.content.text import one_line, storable
from burnish.core.agent import AgentState, PendingCall, SubmissionContext, TurnResult
from burnish.core.messages import Block, tool_calls
from burnish.errors import ToolError, explain
from burnish.git.packs import keep_checkpoints

_DURATION = re.compile(r"\d[\d.]* ?m?s\b")
_GOING_IN_CIRCLES = (
    "\n\n[You are repeating yourself: the same calls on the same files, with the same results. Do something else, "
    "or submit what you have. Otherwise you will be stopped.]"
)


class ToolUse(BaseModel):
    state: AgentState
    reply: Ref
    index: int


@durable_in_thread("use_tool")
def use_tool(use: ToolUse) -> TurnResult:
    scope = AgentScope.current()
    call = tool_calls(scope.conversation.message(use.reply))[use.index]
    scope.show(use.state, describe(call))
    if call["name"] == scope.role.submission.tool:
        state, news = follow_dependencies(scope, use.state)
        if news:
            state = state.but(head=scope.conversation.tell(state.head, tool_result(call, news, is_error=True)))
        return carry_on(scope, state, use.reply, use.index + bool(news))
    state = _answer(scope, use.state, call)
    scope.show(state, describe(call))
    return carry_on(scope, state, use.reply, use.index + 1)


def carry_on(scope: AgentScope, state: AgentState, reply: Ref, start: int) -> TurnResult:
    """Answer a reply's calls in order, up to the first command.

    Reading and editing are pure functions of a checkpoint, so they need no activity of their own to be safe to repeat.
    """
    calls = tool_calls(scope.conversation.message(reply))
    for index, call in enumerate(calls[start:], start):
        must_ask = call["name"] == scope.role.submission.tool and has_other_dependencies(scope, state)
        if must_ask or issubclass(_tool_for(scope, call) or Tool, RunCommand):
            return TurnResult(state=state, pending=PendingCall(reply=reply, index=index, summary=describe(call)))
        scope.show(state, describe(call))
        if call["name"] != scope.role.submission.tool:
            before, state = state, _answer(scope, state, call)
            if state.tree != before.tree:  # A run that is ended by force delivers the tree that was last shown.
                scope.show(state, describe(call))
            continue
        try:
            return TurnResult(state=state, submission=_submission(scope, state, call, is_last=index == len(calls) - 1))
        except ToolError as error:
            rejection = tool_result(call, f"Not accepted: {error}", is_error=True)
            state = state.but(head=scope.conversation.tell(state.head, rejection), rejections=state.rejections + 1)
    return TurnResult(state=state)


def describe(call: Block) -> str:
    given = call["input"] if isinstance(call["input"], dict) else {}
    subject = given.get("pattern") or given.get("command") or given.get("path") or ""
    verb = str(call["name"]).removesuffix("_file").replace("_", " ")
    return one_line(f"{verb} {str(subject)[:200]}", 100)


def tool_result(call: Block, text: str, *, is_error: bool = False) -> Block:
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": storable(text) or "(empty)"}
    return result | {"is_error": True} if is_error else result


def _tool_for(scope: AgentScope, call: Block) -> type[Tool] | None:
    return next((tool for tool in scope.role.tools if tool.tool == call["name"]), None)


def _answer(scope: AgentScope, state: AgentState, call: Block) -> AgentState:
    try:
        if (tool := _tool_for(scope, call)) is None:
            raise ToolError(f"you have no tool called {call['name']}")
        answer = tool.from_call(call["input"]).use(scope, state)
        if not isinstance(answer, str):
            before, (answer, state) = state, answer
            keep_checkpoints(scope.store, [state.tree], after=[before.tree])
        result = tool_result(call, answer)
    except ValidationError as error:
        result = tool_result(call, f"Invalid input: {explain(error)}", is_error=True)
    except ToolError as error:
        result = tool_result(call, f"Error: {error}", is_error=True)
    what = [call["name"], call["input"], _DURATION.sub("", result["content"]), state.tree, state.draft]
    state = state.after_call(hashlib.sha256(json.dumps(what, sort_keys=True).encode()).hexdigest()[:8], describe(call))
    result["content"] += _GOING_IN_CIRCLES if state.circling else ""
    return state.but(head=scope.conversation.tell(state.head, result), strikes=0)


def _submission(scope: AgentScope, state: AgentState, call: Block, *, is_last: bool) -> dict[str, Any]:
    if not is_last:
        raise ToolError("a submission must be the last call of its reply")
    results = takewhile(lambda message: message["role"] == "user", scope.conversation.backwards(state.head))
    if any(block.get("is_error") for message in results for block in message["content"]):
        raise ToolError("an earlier call in this reply failed; read its error, then submit again")
    if len(json.dumps(call["input"])) > SUBMISSION_BYTES:
        raise ToolError(f"it is over {SUBMISSION_BYTES:,} bytes; be briefer")
    try:
        given = scope.role.submission.from_call(call["input"])
    except ValidationError as error:
        raise ToolError(explain(error)) from error
    brief, tree, base = scope.job.brief, scope.tree(state.tree), scope.tree(scope.base)
    context = SubmissionContext(
        ids=brief.context,
        has_path=lambda path: any(one.entry(path, into_submodules=True) for one in (tree, base)),
        first_draft=brief.draft and scope.store.get(brief.draft),
        draft=state.draft and scope.store.get(state.draft),
        was_sent_back=state.rejections > 0,
        take_from_scratch=partial(files_for, reviewed=scope.tree(brief.tree), scratch=tree),
    )
    return dict(given.accept(context).model_dump(mode="json"))
