"""A closed run, as one that goes on from it needs to know it."""

import asyncio
import json
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel
from temporalio.service import RPCError

from burnish.content.ids import TreeId
from burnish.core.progress import Outcome
from burnish.core.record import Link
from burnish.errors import BurnishError
from burnish.runs.lookup import checkout_for, is_in_a_repository
from burnish.runs.results import finished_view
from burnish.runs.status import Inspector
from burnish.store.runs import REQUEST, RunStore
from burnish.worker.connection import RPC_TIMEOUT
from burnish.workflows.deliver.models import DeliverRequest
from burnish.workflows.markdown.request import MarkdownResult
from burnish.workflows.registry import DELIVER, EDIT, REVIEW
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.record import ReviewRequest, ReviewResult
from burnish.workflows.reviewed_edit.models import EditResult

Request = TypeVar("Request", bound=BaseModel)


class UnknownRequest(BaseModel, extra="allow"):
    """That of a workflow which only needs to be started again on the later tree."""


class PreviousRun:
    def __init__(self, store: RunStore) -> None:
        self.view = finished_view(store)
        self.store, self.record = store, store.record
        self.outcome = Outcome.model_validate_json(store.require("outcome.json"))

    @property
    def link(self) -> Link:
        ended = {name: getattr(self.outcome, name) for name in ("status", "summary", "tree", "commits")}
        left = {"assumptions": self.view.assumptions, "questions": self.view.about.questions}
        return Link(run=self.record.id, started=self.record.started, **ended | left)

    @property
    def base(self) -> TreeId:
        """What the chain's change is judged against."""
        review = ReviewResult.of(self.outcome)
        return review.base if review else self._stored.get("base", self.record.origin.tree)

    @property
    def findings(self) -> list[Entry]:
        """Of its last review loop or, if it ended before one, those that it had inherited."""
        if review := ReviewResult.of(self.outcome):
            return review.ledger_for_later(self.outcome.tree)
        if markdown := MarkdownResult.of(self.outcome):
            return markdown.verdicts.last
        if self.record.chain and self.record.workflow == DELIVER.name:
            return self.request(DeliverRequest).review.findings
        return self.request(ReviewRequest).findings if self.record.chain and self.record.workflow == REVIEW.name else []

    def place(self, folder: Path) -> Path:
        root = checkout_for(self.store, folder).root
        return folder if is_in_a_repository(folder) else root

    def path_here(self, path: Path) -> Path:
        """Whoever can write to a bucket can name any file."""
        here = self.record.path_here(path)
        if self.record.shipment and not here.resolve().is_relative_to(self.record.origin.root):
            raise BurnishError(
                f"{path} is outside the repository, and a run in a bucket is not continued from there; "
                "start a new run with that plan"
            )
        return here

    def request(self, model: type[Request]) -> Request:
        return model.model_validate(self._stored)

    @cached_property
    def _stored(self) -> dict[str, Any]:
        if stored := self.store.read(REQUEST):
            return dict(json.loads(stored))
        if self.record.workflow == EDIT.name and (edit := EditResult.of(self.outcome)):
            return edit.request.model_dump()
        return asyncio.run(self._from_the_history())

    async def _from_the_history(self) -> dict[str, Any]:
        """The first release kept a request nowhere else."""
        client = await Inspector().client()
        try:
            events = client.get_workflow_handle(self.store.id).fetch_history_events(rpc_timeout=RPC_TIMEOUT)
            start = (await anext(events)).workflow_execution_started_event_attributes
        except RPCError as error:
            raise BurnishError(
                f"Temporal no longer has what {self.store.id} was asked to do ({error}); "
                f"start a new run on its branch, {self.outcome.branch}"
            ) from error
        return dict((await client.data_converter.decode(start.input.payloads))[1])
