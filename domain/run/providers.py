"""The kinds of model service, and a provider: one of them, with its address and the name of its key."""

from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, PositiveInt, StringConstraints, field_validator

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
