"""An agent's conversation, for people to read."""

import json
from collections.abc import Iterator

from rich.text import Text

from burnish.activities.agent_scope import Conversation
from burnish.cli.display.console import stdout
from burnish.content.ids import Ref
from burnish.content.text import listing, printable, slugify
from burnish.core.messages import Block, Message
from burnish.errors import BurnishError
from burnish.store.runs import RunStore, agent_statuses


def print_transcripts(store: RunStore, wanted: str | None) -> None:
    agents = agent_statuses(store)
    if not agents:
        raise BurnishError(f'{store.id} has no messages: no agent has started, or "burnish clean" has freed them')
    name = slugify((wanted or "").removeprefix(f"{store.id}/"), 200)
    chosen = [one for one in agents if slugify(one.name, 200) == name] or [
        one for one in agents if name in slugify(one.name, 200)
    ]
    if not chosen:
        raise BurnishError(
            f'{store.id} has no agent "{wanted}"; it has {listing([agent.name for agent in agents], 30)}'
        )
    for agent in chosen:
        stdout.print(Text(f"===== {agent.name} =====", "bold magenta"))
        for message in _messages(Conversation(store), agent.head):
            for block in message["content"]:
                label, text = _describe(block, message["role"])
                stdout.print(Text(f"--- {printable(label)}", "bold cyan"))
                stdout.print(Text(printable(text).rstrip() + "\n"))


def _messages(conversation: Conversation, head: Ref) -> Iterator[Message]:
    """With the conversations that this one took over from, whose opening it shares."""
    messages = conversation.messages(head)
    if len(messages) > 2 and "continues" in messages[2]:
        yield from _messages(conversation, messages[2]["continues"])
        del messages[:2]
    yield from messages


def _describe(block: Block, role: str) -> tuple[str, str]:
    if block["type"] == "tool_use":
        given = block["input"].items() if isinstance(block["input"], dict) else []
        lines = [
            f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)}"
            for key, value in given
        ]
        return f"{role} calls {block['name']}", "\n".join(lines)
    if block["type"] == "tool_result":
        return "tool error" if block.get("is_error") else "tool result", block["content"]
    label = role if block["type"] == "text" else f"{role}, {block['type']}"
    return label, block.get("text") or block.get("thinking") or ""
