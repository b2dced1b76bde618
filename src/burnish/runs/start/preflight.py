"""What is checked and told about a run's commands and models before anything is spent."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from burnish.content.file_kinds import path_filter, seems_built
from burnish.content.text import listing
from burnish.core.commands import OLD_COPY_REMEDY
from burnish.core.record import Origin
from burnish.core.settings import DEFAULT_MODEL, Settings
from burnish.core.spend import TOKEN_GUARD, dollars
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.clone import FOLDER, SUBMODULE, Clone, Tree
from burnish.git.snapshot import is_dependency_folder, outside_the_tree
from burnish.providers.choice import Endpoint, ModelChoice, distinct
from burnish.providers.pricing import has_price
from burnish.sandbox.bubblewrap import require_mountable
from burnish.sandbox.execution import Isolation, isolation_for
from burnish.sandbox.in_place import require_usable
from burnish.sandbox.own_packages import copies_in_checkout
from burnish.store.home import SOCAT, find_program
from burnish.worker.connection import Temporal
from burnish.worker.embedded import EmbeddedServer
from burnish.workflows.markdown.request import MarkdownRequest
from burnish.workflows.registry import EDIT, REVIEW, choices_for

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def with_workdir(flags: Mapping[str, Any], folder: Path, root: Path) -> Mapping[str, Any]:
    """A text is the setting, which starts at the root. A Path was typed, and may also start where the user stands."""
    if not isinstance(given := flags.get("workdir"), Path):
        return flags
    starts = [folder] if given.parts[:1] in ((), ("..",)) else [folder, root]
    places = list(dict.fromkeys((start / given).resolve() for start in starts))
    place, *others = list(filter(Path.is_dir, places)) or places[-1:]
    if others:
        raise BurnishError(f"--workdir {given} could be {place} or {others[0]}; give the whole path")
    if not place.is_relative_to(root):
        raise BurnishError(f"--workdir {given} is outside the repository; name a folder in {root}")
    return {**flags, "workdir": str(place.relative_to(root))}


def command_facts(origin: Origin, settings: Settings, folder: Path) -> list[tuple[str, str]]:
    """Refuses what cannot work. A repository can set most of the rest, so the user must see it."""
    facts = [*_place(origin, settings, folder)]
    if settings.task_queue and settings.is_sandboxed:
        _require_no_own_port(settings)
        facts.append(("Isolation", f'sandbox = "{settings.sandbox}", on the pool; the report says what was in force'))
    else:
        isolation = usable_isolation(settings, [origin.root / path for path in origin.dependencies])
        if not isolation.bwrap:
            require_usable(origin)
        facts.append(("Isolation", isolation.description))
    if settings.setup:
        facts.append(("Setup", f"{settings.setup} (with network)"))
    if settings.build:
        facts.append(("Build", f"{settings.build} (on each tree, before verify)"))
    if copies := list(filter(path_filter(settings.copied), origin.copied)):
        facts.append(("Copies", f"{listing(copies, 20)} (commands, and so the model, can read them)"))
    if built := list(filter(seems_built, copies)):
        fault = "looks built, so verify could pass on it whatever an edit does to its source"
        facts.append(("Warning", f"`copy` names {listing(built)}, which {fault}; make it with `build` instead"))
    if fixed := [copy.path for copy in copies_in_checkout(origin) if copy.source is None]:
        fault = "is an installed copy of this repository's code that cannot follow an edit, so verify will not use it"
        facts.append(("Warning", f"{listing(fixed)} {fault} once its package has changed; {OLD_COPY_REMEDY}"))
    return facts


def usable_isolation(settings: Settings, dependencies: Sequence[Path]) -> Isolation:
    """The isolation, once it has been tried with the real folders."""
    _require_no_own_port(settings)
    isolation = isolation_for(settings)
    if isolation.bwrap:
        require_mountable(isolation.bwrap, dependencies, keep=bool(settings.setup or settings.build))
        if settings.ports and not settings.network:
            find_program(*SOCAT)
    return isolation


def dependency_folders(folder: Path) -> list[Path]:
    checkout = Checkout.containing(folder)
    return list(filter(is_dependency_folder, (checkout.root / path for path in outside_the_tree(checkout.git))))


def _place(origin: Origin, settings: Settings, folder: Path) -> Iterator[tuple[str, str]]:
    if workdir := settings.workdir:
        entry = Tree(Clone(origin.git_dir), origin.tree).entry(workdir)
        if not entry or entry.mode not in (FOLDER, SUBMODULE):
            raise BurnishError(
                f"the workdir {workdir} is not a folder with files that git sees; mend --workdir or `workdir`"
            )
        yield "Workdir", f"commands run in {workdir}"
    elif (here := folder.resolve()) != origin.root and here.is_relative_to(origin.root):
        below = here.relative_to(origin.root)
        yield "Warning", f"commands run at the repository's root, not in {below}; to run them there, pass --workdir ."


def _require_no_own_port(settings: Settings) -> None:
    """Through these, code that a model wrote could steer runs, or call the model outside the budget."""
    if not settings.ports:
        return
    own = dict.fromkeys(EmbeddedServer().listening(), "Burnish's Temporal server")
    addresses = [
        ("Burnish's Temporal server", f"//{Temporal().address}"),
        ("Temporal's Web UI", settings.ui_url),
        *(("a model's endpoint", Endpoint.of(choice).url) for choice in choices_for(settings).values()),
    ]
    for what, address in addresses:
        with suppress(ValueError):
            if (parts := urlsplit(address or "")).hostname in _LOOPBACK and parts.port:
                own[parts.port] = what
    if port := next((port for port in settings.ports if port in own), None):
        raise BurnishError(f"port {port} belongs to {own[port]}, which commands may not reach; take it out of `ports`")


def roles_in(request: BaseModel) -> list[str] | None:
    """A Markdown workflow has its actors and its stages' roles. For any other workflow, its name tells."""
    if not isinstance(request, MarkdownRequest):
        return None
    of_stages = (*(EDIT.roles if request.edits else ()), *(REVIEW.roles if request.reviews else ()))
    return [*request.graph.actors, *(role.name for role in of_stages)]


def model_facts(settings: Settings, workflow: str, roles: list[str] | None = None) -> Iterator[tuple[str, str]]:
    by_role = choices_for(settings, workflow, roles)
    choices = distinct(by_role.values())
    if unpriced := list(dict.fromkeys(choice.model for choice in choices if not _has_price(choice))):
        guard = settings.max_tokens or TOKEN_GUARD
        yield "Warning", f"the price of {listing(unpriced)} is unknown, so the limit is {guard:,} tokens (--max-tokens)"
    limits = [f"budget {dollars(settings.budget)}"]
    if settings.max_tokens:
        limits.append(f"at most {settings.max_tokens:,} tokens")
    yield "Model", f"{', '.join(dict.fromkeys(choice.model for choice in choices)) or 'none'}; {', '.join(limits)}"
    yield from provider_facts(by_role, on_a_pool=bool(settings.task_queue))


def provider_facts(by_role: Mapping[str, ModelChoice], *, on_a_pool: bool) -> Iterator[tuple[str, str]]:
    providers = {choice.provider_name: choice for choice in by_role.values()}
    for name, choice in providers.items():
        on_the_pool = on_a_pool and not choice.provider.base_url
        place = "the address that the pool's workers have for it" if on_the_pool else Endpoint.of(choice).place
        roles = [role for role, its in by_role.items() if its.provider_name == name]
        yield "Provider", f"{name}: code goes to {place}" + (f" ({', '.join(roles)})" if len(providers) > 1 else "")


def _has_price(choice: ModelChoice) -> bool:
    """The catalogue is slow to load, and most runs need not wait for it."""
    return (choice.model == DEFAULT_MODEL and choice.provider.kind == "anthropic") or has_price(choice)
