"""What a model costs and how much it can hold, at its provider."""

import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from genai_prices import Usage, calc_price

from burnish.errors import BurnishError
from burnish.providers.backend import Tokens
from burnish.providers.choice import Endpoint, ModelChoice, bedrock_id

_CACHE_WRITE_FACTOR, _CACHE_READ_FACTOR = 1.25, 0.1
_ASSUMED_WINDOW = 200_000
_KEPT_FOR_OUTPUT = 128_000
"""Of the window of gpt-5 and its successors. Input cannot use it."""
_SELLERS = {"anthropic": "anthropic", "bedrock": "aws", "vertex": "google", "foundry": "azure"}


class Listing(NamedTuple):
    seller: str
    model: str
    window: int | None


def cost_of(choice: ModelChoice, tokens: Tokens) -> float | None:
    if price := choice.price:
        write = price.input * _CACHE_WRITE_FACTOR if price.cache_write is None else price.cache_write
        read = price.input * _CACHE_READ_FACTOR if price.cache_read is None else price.cache_read
        prompt = tokens.input * price.input + tokens.cache_write * write + tokens.cache_read * read
        return (prompt + tokens.output * price.output) / 1e6
    if listing := listing_of(choice):
        usage = Usage(
            input_tokens=tokens.prompt,
            cache_write_tokens=tokens.cache_write,
            cache_read_tokens=tokens.cache_read,
            output_tokens=tokens.output,
        )
        return float(calc_price(usage, listing.model, provider_id=listing.seller).total_price)
    return None


def has_price(choice: ModelChoice) -> bool:
    return bool(choice.price or listing_of(choice))


def context_window(choice: ModelChoice) -> int:
    listing, endpoint = listing_of(choice), Endpoint.of(choice)
    window = choice.context_window or (listing.window if listing else None)
    if window is None and endpoint.may_cut_prompts:
        raise BurnishError(
            f"the context window of {choice.model} at {endpoint.place} is unknown, and such a server may cut a prompt "
            "without saying so; set context_window to what the server really allows"
        )
    return window or _ASSUMED_WINDOW


def listing_of(choice: ModelChoice) -> Listing | None:
    endpoint, kind = Endpoint.of(choice), choice.provider.kind
    model = bedrock_id(choice.model, endpoint.region or "us") if kind == "bedrock" else choice.model
    return _listing(model, _SELLERS.get(kind, "openai"), endpoint.url)


@cache
def _listing(model: str, vendor: str, url: str | None) -> Listing | None:
    """A URL may be a seller's own, as OpenRouter's is. Any other is taken for a gateway to the kind's vendor."""
    for seller in ({"provider_api_url": url} if url else None, {"provider_id": vendor}):
        with suppress(LookupError):
            if seller and (found := calc_price(Usage(), model, **seller)):  # type: ignore[call-overload]
                window = found.model.context_window
                if window and window > 2 * _KEPT_FOR_OUTPUT and re.search(r"gpt-[5-9]", found.model.id):
                    window -= _KEPT_FOR_OUTPUT
                if "provider_id" in seller and "gpt-oss" in found.model.id:  # Anyone can serve it, with any window.
                    window = None
                return Listing(found.provider.id, model, window)
    return None
