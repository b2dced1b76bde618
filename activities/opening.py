"""How a conversation starts: from a brief, or from one that has outgrown the model's window."""

import inspect
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from burnish.activities.agent_scope import AgentScope
from burnish.activities.checks import result_at_start
from burnish.activities.durable import durable_in_thread
from burnish.activities.rendering import render, render_blocks
from burnish.activities.tools.dispatch import describe
from burnish.activities.tools.editing import RunCommand
from burnish.content.ids import Ref
from burnish.core.agent import AgentJob, AgentState
from burnish.core.commands import CommandResult
from burnish.core.messages import Block, Message, text_block, tool_calls
from burnish.core.record import Note
from burnish.git import changes
from burnish.git.changes import changed_paths
from burnish.store.runs import state_to_go_on_from

_COMMITS_SHOWN = 6


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@lru_cache
def _definition_of(tool: Any) -> Block:
    schema = tool.model_json_schema(schema_generator=_WithoutTitles)
    del schema["title"], schema["description"]
    definition = {"name": tool.tool, "description": inspect.getdoc(tool), "input_schema": schema}
    return definition | {"eager_input_streaming": True}


def _tool_definitions(scope: AgentScope) -> list[Block]:
    tools: list[Any] = [tool for tool in scope.role.tools if scope.can_run or not tool.needs_sandbox]
    tools.append(scope.role.submission)
    return [_definition_of(tool) for tool in tools]


@durable_in_thread("open_conversation")
def open_conversation(job: AgentJob) -> AgentState:
    """The first request is made of the brief and of nothing else: not the agent's name, the time or the run."""
    scope, brief = AgentScope.current(), job.brief
    if state := scope.store.read_model(state_to_go_on_from(scope.name, brief.tree), AgentState):
        return state  # An upgrade harmed the run, and it was taken back.
    scope.begin(job)
    facts = scope.role.facts.model_validate(brief.facts.model_dump())
    told = _further_rules(scope) | {"can_run": scope.can_run} | dict(facts)
    prompt = render_blocks(scope.store, f"prompts/{scope.role.prompt or brief.role}.md", told)
    if scope.can_run and any(issubclass(tool, RunCommand) for tool in scope.role.tools):
        about_commands = render(scope.store, "prompts/parts/commands.md", {"settings": scope.store.record.settings})
        prompt["system"] = f"{prompt['system']}\n{about_commands}".strip()
    if scope.role.writes:
        commit = scope.store.record.origin.head
        latest = changes.log(scope.clone, commit, most=_COMMITS_SHOWN) if commit else []
        prompt["request"] += "\n\n" + render(scope.store, "prompts/parts/commit.md", {"log": latest}).strip()
    system = Message(parent=None, role="system", content=[text_block(prompt["system"])], tools=_tool_definitions(scope))
    opening = [text_block(prompt[name]) for name in ("shared", "request") if name in prompt]
    head = scope.conversation.tell(scope.conversation.add(system), *opening)
    state = AgentState(head=head, tree=brief.tree, draft=brief.draft)
    scope.show(state, "starting")
    return state


def _further_rules(scope: AgentScope) -> dict[str, Any]:
    """The rules for the files that changed. An agent that has no change before it is told where there are more."""
    brief, rulebook = scope.job.brief, scope.rulebook
    if not brief.base or not rulebook.rules:
        return {"local_rules": {}, "other_rules": rulebook.others()}
    return {"local_rules": rulebook.local(changed_paths(scope.clone, brief.base, brief.tree)), "other_rules": []}


def notes_block(scope: AgentScope, notes: Sequence[Note]) -> Block:
    return text_block(render(scope.store, "prompts/parts/notes.md", {"notes": notes}))


def tell_of_start(scope: AgentScope, head: Ref) -> Ref:
    """Give an implementer the result of verify on its starting tree, once that is in."""
    base = scope.job.brief.base
    if not scope.role.learns_of_start or not base or scope.conversation.transcript(head).knows_of_start:
        return head
    if not (result := scope.store.read_model(result_at_start(base), CommandResult)):
        return head
    text = render(scope.store, "prompts/parts/start.md", {"result": result, "causes": result.likely_causes()})
    return scope.conversation.add(Message(parent=head, role="user", content=[text_block(text)], tells_of_start=True))


def hand_over(scope: AgentScope, state: AgentState) -> Ref:
    """A new conversation with the same opening and a digest of the old one. The work itself is in the checkpoint."""
    _, opening, *rest = scope.conversation.messages(state.head)
    replies = [message for message in rest if message["role"] == "assistant"]
    facts = {
        "paths": changed_paths(scope.clone, scope.job.brief.tree, state.tree),
        "remarks": [block["text"] for reply in replies for block in reply["content"] if block["type"] == "text"],
        "actions": [describe(call) for reply in replies for call in tool_calls(reply)],
    }
    digest = [text_block(render(scope.store, "prompts/parts/handover.md", facts))]
    if state.notes:
        digest.append(notes_block(scope, scope.store.notes.all()[: state.notes]))
    start = scope.conversation.add(opening)
    return scope.conversation.add(Message(parent=start, role="user", content=digest, continues=state.head))
