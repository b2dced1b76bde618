"""Everything that can be set. A run freezes its settings when it starts."""

import json
import re
from hashlib import sha256
from posixpath import normpath
from typing import Annotated, Literal, NamedTuple, TypeVar, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    field_validator,
)

DEFAULT_PROVIDER = "anthropic"

KindName = Literal["anthropic", "bedrock", "vertex", "foundry", "openai", "openai-chat"]


class Kind(NamedTuple):
    service: str
    url_variable: str
    key_variables: tuple[str, ...]
    vendor_url: str | None = None
    """A cloud has none: its address depends on the customer."""
    is_claude: bool = True
    identity_variables: tuple[str, ...] = ()
    """A cloud's own credentials, which are for much else besides."""


_OPENAI = Kind("OpenAI", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), "https://api.openai.com/v1", is_claude=False)
KINDS: dict[str, Kind] = {
    "anthropic": Kind(
        "Anthropic", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "https://api.anthropic.com"
    ),
    "bedrock": Kind(
        "Amazon Bedrock",
        "ANTHROPIC_BEDROCK_BASE_URL",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        identity_variables=("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    ),
    "vertex": Kind(
        "Google Vertex AI", "ANTHROPIC_VERTEX_BASE_URL", (), identity_variables=("GOOGLE_APPLICATION_CREDENTIALS",)
    ),
    "foundry": Kind("Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL", ("ANTHROPIC_FOUNDRY_API_KEY",)),
    "openai": _OPENAI,
    "openai-chat": _OPENAI,
}


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False


def _address(url: str) -> str:
    if not is_http_url(url):
        raise ValueError("it should be an http or https URL")
    if urlsplit(url).username is not None or urlsplit(url).query:
        raise ValueError("a run stores it, so it may hold no login or query; name the key's variable in api_key_env")
    return url


Word = Annotated[str, StringConstraints(pattern=r"^[\w.:-]+$", max_length=100)]


class Provider(BaseModel, frozen=True, extra="forbid"):
    kind: KindName
    base_url: Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_address)] | None = None
    api_key_env: str | None = None
    context_window: PositiveInt | None = None
    region: Word | None = None
    project: Word | None = None
    workspace_id: Word | None = None

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and len(name) <= 64):
            raise ValueError("it should be the name of a variable, such as MY_KEY, and not the key")
        return name


DEFAULT_MODEL = "claude-sonnet-5-5"

T = TypeVar("T")
UserOnly = Annotated[T, "user only"]
"""A setting that widens trust, could switch off the budget, or chooses what is reviewed. A repository cannot set it."""

Effort = Literal["low", "medium", "high", "xhigh", "max"]
Severity = Literal["blocker", "major", "minor", "nit"]
LensName = Literal["correctness", "security", "tests", "conventions", "claims"]
Preset = Literal["quick", "standard", "thorough"]

PRESETS: dict[Preset, dict[str, int]] = {
    "quick": {"reviewers": 1, "dry_rounds": 1, "max_rounds": 3},
    "standard": {"reviewers": 5, "dry_rounds": 2, "max_rounds": 6},
    "thorough": {"reviewers": 10, "dry_rounds": 3, "max_rounds": 10},
}


def _as_list(value: object) -> object:
    """Flags and variables give a list as JSON or as names between commas."""
    if not isinstance(value, str):
        return value
    return (
        json.loads(value)
        if re.match(r'\[\s*["\]]', value)
        else [item.strip() for item in value.split(",") if item.strip()]
    )


def _lens(name: str) -> str:
    if name not in get_args(LensName) and not name.endswith(".md"):
        raise ValueError(f'"{name}" is neither a Markdown file nor one of {", ".join(get_args(LensName))}')
    return name


def _inside_the_repository(folder: str) -> str:
    folder = normpath(folder)
    if folder.split("/")[0] in ("", "..") or not folder.isprintable():
        raise ValueError("give a folder of the repository, as a path from its root")
    return "" if folder == "." else folder


def _absolute(path: str) -> str:
    if not (path.startswith(("/", "~/")) or path == "~") or "\0" in path:
        raise ValueError(f'"{path}" should start with / or ~/')
    return normpath(path)


def _enough(size: ByteSize) -> ByteSize:
    if size < 10**6:
        raise ValueError('it should be 1MB or more, with its unit, as in "8GB"')
    return size


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
Paths = Annotated[tuple[Annotated[Text, AfterValidator(_absolute)], ...], BeforeValidator(_as_list)]
Size = Annotated[ByteSize, AfterValidator(_enough)]
Port = Annotated[int, Field(ge=1, le=65_535)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Price(BaseModel, frozen=True, extra="forbid"):
    """US dollars per million tokens."""

    input: Rate
    output: Rate
    cache_write: Rate | None = None
    cache_read: Rate | None = None


class RoleSettings(BaseModel, frozen=True, extra="forbid"):
    provider: Word | None = None
    model: Text | None = None
    fallback_model: Text | None = None
    effort: Effort | None = None
    max_turns: PositiveInt | None = None


_PLAYED_LIKE = {"test_reviewer": ("spec_reviewer", "skeptic"), "note_checker": ("skeptic",), "baseline": ("reviewer",)}
"""A side role with no settings has a main one's, so that code goes to no provider that the user has not thought of."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True)

    provider: UserOnly[Word] = DEFAULT_PROVIDER
    providers: UserOnly[dict[Word, Provider]] = {}
    model: Text = DEFAULT_MODEL
    fallback_model: Text | None = None
    effort: Effort | None = None
    roles: dict[str, RoleSettings] = {}
    max_turns: PositiveInt | None = None
    max_output_tokens: PositiveInt | None = None
    context_window: PositiveInt | None = None

    budget: Positive = 10.0
    daily_budget: UserOnly[Positive | None] = None
    mcp_daily_budget: UserOnly[Positive] = 50.0
    max_tokens: PositiveInt | None = None
    prices: UserOnly[dict[str, Price]] = {}
    max_concurrent_calls: PositiveInt = 8
    max_retry_wait: Positive = 120.0
    stream_timeout: Positive = 600.0

    verify: Text | None = None
    setup: Text | None = None
    build: Text | None = None
    workdir: Annotated[str, AfterValidator(_inside_the_repository)] = ""
    test_reports: Names = ()
    green_start: bool = False
    command_timeout: Positive = 900.0
    copied: Names = Field((), alias="copy")
    protected: Names = ()
    generated: Names = ()
    diff_part_bytes: Annotated[int, Field(ge=2_000)] = 160_000

    max_fixes: PositiveInt = 5
    fix_verify: NonNegativeInt = 0

    base: UserOnly[Text | None] = None
    preset: Preset = "standard"
    dry_rounds: PositiveInt = PRESETS["standard"]["dry_rounds"]
    max_rounds: PositiveInt = PRESETS["standard"]["max_rounds"]
    reviewers: PositiveInt = PRESETS["standard"]["reviewers"]
    lenses: Annotated[tuple[Annotated[Text, AfterValidator(_lens)], ...], BeforeValidator(_as_list)] = ()
    engine: Text | None = None
    min_severity: Severity = "minor"

    sandbox: UserOnly[Literal["auto", "required", "landlock", "off"]] = "auto"
    """Runs have stored "required", which is what "auto" now means."""
    network: UserOnly[bool] = False
    ports: UserOnly[Annotated[tuple[Port, ...], BeforeValidator(_as_list), Field(max_length=32)]] = ()
    pass_env: UserOnly[Names] = ()
    visible: UserOnly[Paths] = ()
    hidden: UserOnly[Paths] = ()
    install: UserOnly[Literal["ask", "always", "never"]] = "ask"
    command_memory: UserOnly[Size] = ByteSize(8 * 10**9)
    command_disk: UserOnly[Size] = ByteSize(20 * 10**9)
    command_processes: UserOnly[Annotated[int, Field(ge=10)]] = 2000
    notify: UserOnly[Text | None] = None
    task_queue: UserOnly[Annotated[Text | None, BeforeValidator(lambda name: name or None)]] = None
    store: UserOnly[Annotated[Text | None, Field(exclude=True)]] = None
    """Not frozen with the rest: a run is in its store."""
    heartbeat: UserOnly[Annotated[float, Field(ge=1, le=600)] | None] = None
    ui_url: UserOnly[Text | None] = None

    @property
    def is_sandboxed(self) -> bool:
        return self.sandbox != "off"

    @property
    def is_offline(self) -> bool:
        return self.is_sandboxed and not self.network

    @property
    def commands(self) -> str:
        """All that a check may run."""
        return "\n".join(filter(None, [self.setup, self.build, self.verify]))

    @property
    def circumstances(self) -> str:
        """A digest of what a verify command's result rests on, besides that command and the tree."""
        names = {"setup", "build", "workdir", "command_timeout", "copied", "sandbox", "network", "ports"}
        return sha256(self.model_dump_json(include=names).encode()).hexdigest()[:16]

    def own_table(self, role: str) -> RoleSettings:
        like = next((self.roles[name] for name in _PLAYED_LIKE.get(role, ()) if name in self.roles), RoleSettings())
        return self.roles.get(role, like.model_copy(update={"max_turns": None}))

    def for_role(self, role: str) -> RoleSettings:
        own = self.own_table(role)
        provider = own.provider or self.provider
        return RoleSettings(
            provider=provider,
            model=own.model or self.model,
            fallback_model=own.fallback_model or (self.fallback_model if provider == self.provider else None),
            effort=own.effort or self.effort,
            max_turns=own.max_turns or self.max_turns,
        )


USER_ONLY = frozenset(name for name, field in Settings.model_fields.items() if "user only" in field.metadata)
