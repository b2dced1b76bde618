"""A closed run, as one that goes on from it needs to know it: its work as it is now, and its settings."""

import asyncio
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel
from temporalio.service import RPCError

from burnish.content.ids import TreeId, trees_in
from burnish.content.text import listing, one_line
from burnish.core.progress import Commit, Outcome
from burnish.core.record import Link, Origin, RunRecord
from burnish.core.settings import PRESETS, USER_ONLY, Settings
from burnish.errors import BurnishError
from burnish.git.changes import commit_with
from burnish.git.clone import Clone
from burnish.git.delivery import tip_of
from burnish.git.merging import Chain, applied_on, has_all, has_none, merge_favouring, note_applied, was_applied
from burnish.git.packs import fetch_checkpoints
from burnish.git.rule_files import RuleFiles
from burnish.git.snapshot import take_snapshot
from burnish.runs.lookup import checkout_for, is_in_a_repository
from burnish.runs.results import finished_view, restore_branch
from burnish.runs.start.target import find_target, fork_point
from burnish.runs.status import Inspector
from burnish.settings import REPOSITORY_FILE, by_dotted_key, configuration, load_settings
from burnish.store.runs import REQUEST, RunStore
from burnish.tickets import is_url
from burnish.worker.connection import RPC_TIMEOUT
from burnish.workflows.deliver.models import DeliverRequest
from burnish.workflows.markdown.request import MarkdownResult
from burnish.workflows.registry import DELIVER, EDIT, REVIEW, choices_for
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.record import ReviewRequest, ReviewResult
from burnish.workflows.reviewed_edit.models import EditResult

Request = TypeVar("Request", bound=BaseModel)


class UnknownRequest(BaseModel, extra="allow"):
    """That of a workflow which only needs to be started again on the later tree."""


class PresentState(NamedTuple):
    record: RunRecord
    """With the origin and the chain that a run which goes on from it has."""
    base: TreeId
    """What the chain's change is judged against."""
    has_moved: bool
    is_in_the_checkout: bool


class PreviousRun:
    def __init__(self, store: RunStore, folder: Path) -> None:
        self.view, self.checkout = finished_view(store), checkout_for(store, folder)
        self.folder = folder if is_in_a_repository(folder) else self.checkout.root
        self.outcome = Outcome.model_validate_json(store.require("outcome.json"))
        self.store, self.record = store, store.record.for_ending(self.outcome.ending)

    @property
    def base(self) -> TreeId:
        review = None if MarkdownResult.of(self.outcome) else ReviewResult.of(self.outcome)
        return review.base if review else self._stored.get("base") or self.record.first_tree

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

    def path_here(self, path: Path) -> Path:
        if not self.record.may_read(here := self.record.path_here(path)):
            raise BurnishError(
                f"{path} is outside the repository, and a run in a bucket is not continued from there; "
                "start a new run with that plan"
            )
        return here

    def as_it_is_now(self, pull: tuple[str, str] | None = None) -> PresentState:
        """Its work with all that has been built on it, here or at a pull request's URL and head. Or a refusal."""
        checkout, clone, record = self.checkout, self.checkout.clone, self.record
        ended = {name: getattr(self.outcome, name) for name in ("status", "summary", "tree", "commits")}
        left = {"assumptions": self.view.assumptions, "questions": self.view.about.questions}
        links = [one.model_copy(update={"assumptions": []}) for one in record.chain]  # The last has all that hold.
        links.append(last := Link(run=record.id, started=record.started, **ended | left))
        fetch_checkpoints(self.store, trees_in(last))
        branches, here = checkout.branches(), take_snapshot(checkout, record.settings.copied)
        if (tip := branches.get(record.branch)) and tip != tip_of(record, last.commits):
            last.users_tip = tip
        tree = clone.tree_of(last.users_tip) if last.users_tip else last.tree
        trees = [*record.earlier_trees, last.tree, tree, tree]

        now = PresentState(
            record.model_copy(update={"chain": links}), self.base, has_moved=False, is_in_the_checkout=False
        )
        origin, chain = self._where_it_lies(here, branches, trees, pull) or (record.origin, None)
        if chain and (origin.head != record.origin.head or origin.tree not in trees[trees.index(record.origin.tree) :]):
            tree, conflicts = chain.merged_into(origin.tree)
            if conflicts:
                restore_branch(self.store)
                place, merge = origin.branch or "HEAD", f'run "git merge {record.branch}" and resolve the conflict'
                steps = f'"gh pr checkout {place}", {merge}, push' if is_url(place) else f"commit yours there, {merge}"
                raise BurnishError(
                    f"{record.id} conflicts with the work on {place} in {listing(conflicts)}; {steps}, and go on again"
                )
            before = merge_favouring(clone, chain.last_taken, origin.tree, winner=record.first_tree)
            links = [_moved_onto(chain, clone, link) for link in links]
            # A pull request's head is code that the user has not taken.
            setup_tree = record.origin.tree_for_setup if pull else record.origin.setup_tree
            origin = origin.model_copy(update={"setup_tree": setup_tree})
            moved = {"origin": origin, "chain": links, "before_the_chain": before if before != origin.tree else None}
            base = self._base_of(origin) if self._reviews_a_branch else before
            now = PresentState(record.model_copy(update=moved), base, True, is_in_the_checkout=tree == here.tree)
            if moved["before_the_chain"] and origin.tree == here.tree:
                note_applied(checkout, origin.tree)
        if (last := links[-1]).tree != tree:
            last.tree, last.commits = tree, [*last.commits, Commit(tree=tree, message="Add commits made by hand")]
        return now

    @property
    def _reviews_a_branch(self) -> bool:
        return self.base != self.record.first_tree

    def _where_it_lies(
        self, here: Origin, branches: dict[str, str], trees: list[TreeId], pull: tuple[str, str] | None
    ) -> tuple[Origin, Chain] | None:
        """Where it has been applied. A run that judges a branch, or has changed nothing, follows that branch."""
        checkout, clone, first = self.checkout, self.checkout.clone, trees[0]

        def chain_on(place: Origin) -> Chain:
            def is_applied(tree: TreeId) -> bool:
                if has_all(clone, place.tree, first, tree):
                    return True
                if place is here:
                    return was_applied(checkout, tree)
                is_noted = applied_on(checkout, tree, [place.branch or ""])
                return bool(is_noted or commit_with(clone, tree, str(place.head)))

            return Chain(clone, trees, place.tree, is_applied)

        if pull:
            return (place := self._at(*pull)), chain_on(place)
        names = [name for tree in reversed(trees[1:-1]) for name in applied_on(checkout, tree, branches)]
        names += filter(None, [self.record.origin.branch])
        if trees[-1] != first and (tip := checkout.commit(tip_of(self.record, self.outcome.commits))):
            names += (name for name in checkout.branches(f"--contains={tip}") if not name.startswith("burnish/"))
        others = (name for name in dict.fromkeys(names) if name != here.branch)
        for place in (here, *(self._at(name, branches[name]) for name in others if name in branches)):
            chain = chain_on(place)
            if chain.last_taken != first and not (self._reviews_a_branch and self._lacks_the_change(place.tree)):
                return place, chain
        followed = self._its_branch(here) if self._reviews_a_branch or trees[-1] == first else None
        return (followed, chain_on(followed)) if followed else None

    def _its_branch(self, here: Origin) -> Origin | None:
        """None if there is nothing new to be seen."""
        checkout, origin, name = self.checkout, self.record.origin, self.record.origin.branch or ""
        has_grown_here = bool(origin.head and checkout.has_in_history(origin.head))
        was_clean = checkout.clone.tree_of(origin.head) == origin.tree
        tip = checkout.commit(name) if name and not is_url(name) else None
        if tip:
            is_here = has_grown_here and tip == origin.head and not was_clean  # Uncommitted work goes along.
        elif is_url(name):
            if not checkout.has_in_history(tip := find_target(checkout.root, name, self.record.settings.base).head):
                return self._at(name, tip)
            is_here = True
        elif tip := checkout.commit(f"origin/{name}"):
            is_here = has_grown_here and checkout.has_in_history(tip)
        else:  # It has another name now, or none, and may have been rewritten.
            is_here = has_grown_here or (self._reviews_a_branch and not self._lacks_the_change(here.tree))
        if is_here or name == here.branch:
            place = here
        elif tip and tip != origin.head:
            place = self._at(name, tip)
        else:
            return None
        is_ahead = was_clean and checkout.has_in_history(str(origin.head), of=str(place.head))
        return place if is_ahead or not self.store.is_someone_elses else None  # A teammate's may be another branch.

    def _at(self, name: str, commit: str) -> Origin:
        self.checkout.require_contents(commit)
        place = {"branch": name, "head": commit, "tree": self.checkout.clone.tree_of(commit), "left_out": []}
        return self.record.origin.model_copy(update=place)

    def _lacks_the_change(self, tree: TreeId) -> bool:
        return has_none(self.checkout.clone, tree, self.base, self.record.origin.tree)

    def _base_of(self, place: Origin) -> TreeId:
        """It moves on with a rebase or a merge, but never past any of the change."""
        checkout, head = self.checkout, self.record.origin.head
        with suppress(BurnishError):
            _, fork = fork_point(checkout, ("HEAD", str(place.head)), self.record.settings.base)
            then, base = checkout.git_into_clone.maybe("merge-base", fork, str(head)), checkout.clone.tree_of(fork)
            if checkout.clone.tree_of(then) == self.base and self._lacks_the_change(base):
                return base
        return self.base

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


def _moved_onto(chain: Chain, clone: Clone, link: Link) -> Link:
    """What was applied adds nothing to the user's tree."""

    def moved(tree: TreeId) -> TreeId:
        is_taken = link.tree in chain.taken
        return chain.now if is_taken else merge_favouring(clone, chain.last_taken, tree, winner=chain.now)

    commits = [commit.model_copy(update={"tree": moved(commit.tree)}) for commit in link.commits]
    return link.model_copy(update={"tree": moved(link.tree), "commits": commits, "users_tip": None})


_OF_ONE_PROVIDER = {"model", "fallback_model", "context_window", "max_output_tokens"}
_COMMANDS = {"verify", "setup", "build", "workdir"}


class Inheritance:
    """A setting stays as it was, unless a flag gives it, or a variable or a file has another value for it than then."""

    def __init__(self, earlier: RunRecord, flags: Mapping[str, Any], files: RuleFiles) -> None:
        self._earlier, self._flags, self._files = earlier, flags, files
        self._before = by_dotted_key(earlier.settings.model_dump(mode="json"))
        self._changed = self._changed_since()

    def of_commands(self) -> Settings:
        return self._without(Settings.model_fields.keys() - _COMMANDS)

    def for_verifying(self) -> Settings:
        """No model is called. What only the user may set stays as it was, unless others could have written it."""
        return self._without(USER_ONLY if self._earlier.could_be_forged else ())

    def of_everything(self) -> Settings:
        """The provider is the user's to choose, but code never goes to another one because a flag was forgotten."""
        earlier, now = self._earlier, self._without(USER_ONLY)
        for role, before in choices_for(earlier.settings, earlier.workflow, earlier.roles).items():
            if (provider := now.for_role(role).provider) == before.provider_name:
                continue
            if not self._flags.get("provider"):
                raise BurnishError(
                    f"the {role.replace('_', ' ')} of {earlier.id} used the provider {before.provider_name}, "
                    f"and your settings name {provider}; say which with --provider"
                )
            return self._without(USER_ONLY | _OF_ONE_PROVIDER)
        return now

    def facts(self, settings: Settings) -> Iterator[tuple[str, str]]:
        now = by_dotted_key(settings.model_dump(mode="json"))
        for key, source in self._changed.items():
            if now.get(key) != self._before.get(key) and self._flags.get(key) is None:
                value = one_line(json.dumps(now.get(key), ensure_ascii=False))
                yield "Changed", f"{key} = {value}, by {source}, since {self._earlier.id}"

    def _changed_since(self) -> dict[str, str]:
        """Each key, with its source. One that is gone is no change: this may be another shell or another branch."""
        then, now = self._earlier.configuration, configuration(self._files)
        sources = {key: source for source in reversed(now) for key in now[source]}
        if self._files.consult(REPOSITORY_FILE):  # Then it is the base's, which is not the user's latest word.
            sources = {key: source for key, source in sources.items() if source != REPOSITORY_FILE}
        if then is None:  # The first release kept none, but a default was nobody's choice.
            defaults = by_dotted_key(Settings().model_dump(mode="json"))
            return {key: source for key, source in sources.items() if self._before.get(key) == defaults.get(key)}
        return {key: source for key, source in sources.items() if now[source][key] != then.get(source, {}).get(key)}

    def _without(self, names: Collection[str]) -> Settings:
        left_out: dict[str, Any] = {"roles": {"__all__": set(names)}} | dict.fromkeys(names, True)
        kept = self._earlier.settings.model_dump(exclude=left_out, exclude_none=True)
        has_new_preset = self._flags.get("preset") or "preset" in self._changed
        of_presets = PRESETS["standard"] if has_new_preset else {}
        for key in [*self._changed, *of_presets]:
            *above, name = key.split(".")
            table = kept
            for step in above:
                table = table.get(step, {})
            table.pop(name, None)
        return load_settings({**self._flags, "inherited": kept}, self._files)
