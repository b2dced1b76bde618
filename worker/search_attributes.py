"""What the Web UI's list can show and filter runs by."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client
from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes
from temporalio.service import RPCError, RPCStatusCode

from domain.content.text import storable
from domain.run import Status
from domain.web_ui import REPOSITORY_ATTRIBUTE, STATUS_ATTRIBUTE

_NAMES = (STATUS_ATTRIBUTE, REPOSITORY_ATTRIBUTE)
_LONGEST_KEYWORD = 255


async def start_listed(start: Callable[..., Awaitable[object]], repository: Path) -> None:
    """With the attributes if the server knows them, and otherwise without."""
    values = {STATUS_ATTRIBUTE: Status.RUNNING.value, REPOSITORY_ATTRIBUTE: storable(str(repository))}
    pairs = [
        SearchAttributePair(SearchAttributeKey.for_keyword(name), value[-_LONGEST_KEYWORD:])
        for name, value in values.items()
    ]
    try:
        await start(search_attributes=TypedSearchAttributes(pairs))
    except RPCError as error:
        if error.status is not RPCStatusCode.INVALID_ARGUMENT:
            raise
        await start()


async def missing(client: Client) -> list[str]:
    known = await client.operator_service.list_search_attributes(
        ListSearchAttributesRequest(namespace=client.namespace)
    )
    return [name for name in _NAMES if name not in known.custom_attributes]


async def register(client: Client) -> None:
    if wanted := dict.fromkeys(await missing(client), IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD):
        await client.operator_service.add_search_attributes(
            AddSearchAttributesRequest(namespace=client.namespace, search_attributes=wanted)
        )


def registering_command(namespace: str) -> str:
    pairs = " ".join(f"--name {name} --type Keyword" for name in _NAMES)
    return f"temporal operator search-attribute create --namespace {namespace} {pairs}"
