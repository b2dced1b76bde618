"""Actors: the roles that users write, and what one of them hands in."""

import json
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, JsonValue

from burnish.core.agent import Authored, Circumstances, Said
from burnish.core.settings import Effort, RoleSettings, Text
from burnish.errors import ToolError
from burnish.workflows.markdown.format import Name

ToolName = Literal["read", "edit", "write", "grep", "find", "ls", "bash"]


def _between_commas(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _as_effort(thinking: object) -> object:
    return "low" if thinking in ("off", "minimal") else thinking


class Actor(BaseModel, frozen=True):
    """The front matter of an actor's file. The body is its prompt."""

    name: Name
    description: Text
    tools: Annotated[tuple[ToolName, ...], BeforeValidator(_between_commas)] = ("read", "edit", "write", "bash")
    model: Annotated[Text, Field(pattern="[^/]$")] | None = None
    thinking: Annotated[Effort | None, BeforeValidator(_as_effort)] = None

    @property
    def writes(self) -> bool:
        return "edit" in self.tools or "write" in self.tools

    @property
    def settings(self) -> RoleSettings:
        """pi-relay's files can name a provider before the model. Here the provider is the user's to choose."""
        return RoleSettings(model=self.model and self.model.removeprefix("anthropic/"), effort=self.thinking)


class StepResult(Authored):
    """Finish this step, and say where the workflow goes next."""

    tool = "submit_step"
    route: Said = Field(description="One of the routes that your brief lists.")
    summary: Said = Field(description="What you did or found, and why you chose that route.")
    artifacts: dict[str, JsonValue] = Field({}, description="The value of each artifact that you write, by its name.")

    def accept(self, circumstances: Circumstances) -> Self:
        routes, writes = circumstances.ids["routes"], circumstances.ids["writes"]
        if self.route not in routes:
            raise ToolError(f"this step has no such route; use one of {', '.join(routes)}")
        if strangers := [name[:128] for name in self.texts() if name not in writes]:
            raise ToolError(f"this step may not write {strangers[0]}; it writes {', '.join(writes) or 'nothing'}")
        if writes and "artifacts" not in self.model_fields_set and not circumstances.was_sent_back:
            raise ToolError(f"artifacts is missing; give {', '.join(writes)} there, or {{}} if you have none to write")
        return self

    def texts(self) -> dict[str, str]:
        """Each artifact as its readers get it. Models send null for what they mean to leave out."""
        return {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in self.artifacts.items()
            if value is not None
        }
