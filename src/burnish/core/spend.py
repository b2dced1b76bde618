"""What a run has spent, and when it must stop."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, PositiveInt

from burnish.core.settings import Positive, Settings

TOKEN_GUARD = 5_000_000
"""The token limit that stands in for the budget where a model's price is unknown."""


class Limits(BaseModel, frozen=True, extra="forbid"):
    budget: Positive
    max_tokens: PositiveInt | None = None

    @classmethod
    def at_start(cls, settings: Settings) -> "Limits":
        return cls(budget=settings.budget, max_tokens=settings.max_tokens)


class Charge(BaseModel):
    """One model call. An unknown price is None, never zero."""

    role: str
    input_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int
    cost_usd: float | None = None
    provider: str | None = None
    model: str | None = None
    estimated: bool = False
    """The service gave no count, or the reply broke off before it did."""
    when: datetime | None = None
    wasted_by: str | None = None
    """If it brought no reply, the call that it was a try at."""

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_write_tokens + self.cache_read_tokens


class Total(BaseModel):
    """`input_tokens` counts the whole prompt, cached or not."""

    calls: int
    input_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int
    cost_usd: float | None
    estimated_calls: int = 0

    @classmethod
    def of(cls, charges: Sequence[Charge]) -> "Total":
        costs = [charge.cost_usd for charge in charges if charge.cost_usd is not None]
        return cls(
            calls=len(charges),
            input_tokens=sum(charge.prompt_tokens for charge in charges),
            cache_write_tokens=sum(charge.cache_write_tokens for charge in charges),
            cache_read_tokens=sum(charge.cache_read_tokens for charge in charges),
            output_tokens=sum(charge.output_tokens for charge in charges),
            cost_usd=round(sum(costs), 6) if len(costs) == len(charges) else None,
            estimated_calls=sum(charge.estimated for charge in charges),
        )

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> str:
        return "cost unknown" if self.cost_usd is None else dollars(self.cost_usd)


class RoleUsage(Total):
    provider: str | None = None
    model: str | None = None
    fallback_model: str | None = None
    """Set if it was called."""

    @classmethod
    def of(cls, charges: Sequence[Charge]) -> "RoleUsage":
        named = [charge for charge in charges if charge.model]
        model, fallback_model, *_ = [*dict.fromkeys(charge.model for charge in named), None, None]
        provider = named[0].provider if named else None
        return cls(**Total.of(charges).model_dump(), provider=provider, model=model, fallback_model=fallback_model)

    @property
    def played_by(self) -> str:
        models = ", then ".join(filter(None, [self.model, self.fallback_model]))
        return f"{models} at {self.provider}" if models else ""


class Usage(Total):
    by_role: dict[str, RoleUsage]


def usage_of(charges: Sequence[Charge]) -> Usage:
    roles = dict.fromkeys(charge.role for charge in charges)
    by_role = {role: RoleUsage.of([charge for charge in charges if charge.role == role]) for role in roles}
    return Usage(**Total.of(charges).model_dump(), by_role=by_role)


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


STORE_REFUSED = "StoreRefused"
"""The type of an activity's failure that pauses its run. Histories hold it."""


class Pause(BaseModel, frozen=True):
    """Why a run cannot go on until the user acts, and the flags that `resume` then needs."""

    reason: str
    resume_flags: str = ""


def limit_reached(charges: Sequence[Charge], limits: Limits) -> Pause | None:
    spent = sum(charge.cost_usd or 0 for charge in charges)
    if spent >= limits.budget:
        return Pause(
            reason=f"The budget of {dollars(limits.budget)} is used up ({dollars(spent)} spent). Raise it to go on.",
            resume_flags=f"--budget {max(round(spent * 2, 2), 0.01):g}",
        )
    total = Total.of(charges)
    max_tokens = limits.max_tokens or (TOKEN_GUARD if total.cost_usd is None else None)
    if max_tokens and total.tokens >= max_tokens:
        return Pause(
            reason=f"The limit of {max_tokens:,} tokens is used up ({total.tokens:,} spent). Raise it to go on.",
            resume_flags=f"--max-tokens {total.tokens * 2}",
        )
    return None


def day_of(moment: datetime) -> str:
    return str(moment.astimezone().date())


class DailyLimits(BaseModel):
    """The settings of these names, as they were at a run's start or its last resumption."""

    daily_budget: float | None
    mcp_daily_budget: float

    def reached(self, of_all: Sequence[Charge], of_agents: Sequence[Charge]) -> Pause | None:
        """By the day's charges."""
        for name, limit, whose, charges in (
            ("daily_budget", self.daily_budget, "All runs together", of_all),
            ("mcp_daily_budget", self.mcp_daily_budget, "Runs started through MCP", of_agents),
        ):
            if limit and (spent := sum(map(_counted, charges))) >= limit:
                used = f"{whose} have spent {dollars(spent)} today, and {name} is {dollars(limit)}"
                return Pause(reason=f"{used}. Raise that setting, or go on tomorrow.")
        return None


def _counted(charge: Charge) -> float:
    """An unknown price counts so that the token guard is worth the default budget."""
    guess = (charge.prompt_tokens + charge.output_tokens) * Settings.model_fields["budget"].default / TOKEN_GUARD
    return guess if charge.cost_usd is None else charge.cost_usd
