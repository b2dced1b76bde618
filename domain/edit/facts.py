"""What reviewed-edit's agents are told."""

from domain.agent.facts import Facts, ShownPart
from domain.content.ids import Ref
from domain.edit.request import EditRequest, Version


class TaskFacts(Facts):
    request: EditRequest
    is_begun: bool = False


class ObjectionFacts(TaskFacts):
    version: Version


class SpecFacts(TaskFacts, ShownPart):
    notes: str


class QualityFacts(ShownPart):
    rules: dict[str, Ref]
    notes: str
