"""What all runs have spent."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from burnish.content.text import storable
from burnish.core.spend import Charge, Total, day_of
from burnish.errors import BurnishError
from burnish.runs.lookup import runs_in

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


class Sum(Total):
    """`cost_usd` is that of the calls whose price is known."""

    unpriced_calls: int

    @classmethod
    def of(cls, charges: Sequence[Charge]) -> "Sum":
        priced = [charge for charge in charges if charge.cost_usd is not None]
        totals = Total.of(charges).model_dump() | {"cost_usd": Total.of(priced).cost_usd}
        return cls(**totals, unpriced_calls=len(charges) - len(priced))


class Spend(Sum):
    since: datetime | None
    by_day: dict[str, Sum] = {}
    by_repository: dict[str, Sum] = {}
    by_workflow: dict[str, Sum] = {}
    by_model: dict[str, Sum] = {}


def spend_since(since: str | None) -> Spend:
    start, charges = _moment(since) if since is not None else None, []
    groups = defaultdict[str, dict[str, list[Charge]]](lambda: defaultdict(list))
    for store in runs_in(None, everyones=True):
        record = store.record
        root = record.shipment.root if record.shipment and store.is_someone_elses else record.origin.git_dir
        repository = storable(str(root.parent if root.name == ".git" else root))
        for charge in store.spending().charges:
            when = charge.when or record.started
            if not start or when >= start:
                charges.append(charge)
                model = charge.model or str(record.settings.for_role(charge.role).model)
                keys = {"day": day_of(when), "repository": repository, "workflow": record.workflow, "model": model}
                for by, key in keys.items():
                    groups[f"by_{by}"][key].append(charge)
    sums = {by: {key: Sum.of(some) for key, some in sorted(group.items())} for by, group in groups.items()}
    return Spend(**dict(Sum.of(charges)), since=start, **sums)


def _moment(text: str) -> datetime:
    try:
        if span := re.fullmatch(r"(\d+)([mhdw])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[span[2]]: int(span[1])})
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError) as error:
        raise BurnishError(f'--since "{text}" is not valid; write 24h, 7d, 4w or a date such as 2026-01-31') from error
