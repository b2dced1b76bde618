"""What a model costs and how much it can hold."""

from contextlib import suppress
from functools import cache

from genai_prices import Usage, calc_price

from domain.run.settings import Settings
from domain.run.spend import Charge

_CACHE_WRITE_FACTOR, _CACHE_READ_FACTOR = 1.25, 0.1
_ASSUMED_WINDOW = 200_000


def cost_of(charge: Charge, model: str, settings: Settings) -> float | None:
    if price := settings.prices.get(model):
        write = price.input * _CACHE_WRITE_FACTOR if price.cache_write is None else price.cache_write
        read = price.input * _CACHE_READ_FACTOR if price.cache_read is None else price.cache_read
        prompt = charge.input_tokens * price.input + charge.cache_write_tokens * write + charge.cache_read_tokens * read
        return (prompt + charge.output_tokens * price.output) / 1e6
    usage = Usage(
        input_tokens=charge.prompt_tokens,
        cache_write_tokens=charge.cache_write_tokens,
        cache_read_tokens=charge.cache_read_tokens,
        output_tokens=charge.output_tokens,
    )
    with suppress(LookupError):
        return float(calc_price(usage, model, provider_id="anthropic").total_price)
    return None


def has_price(model: str, settings: Settings) -> bool:
    return model in settings.prices or _known_window(model) is not None


def context_window(model: str, settings: Settings) -> int:
    return settings.context_window or _known_window(model) or _ASSUMED_WINDOW


@cache
def _known_window(model: str) -> int | None:
    with suppress(LookupError):
        return calc_price(Usage(), model, provider_id="anthropic").model.context_window or _ASSUMED_WINDOW
    return None
