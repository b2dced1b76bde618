"""Putting new limits where each model call looks for them."""

from activities.durable import durable_in_thread
from activities.injected import current_store
from domain.run.spend import Limits


@durable_in_thread("save_limits")
def save_limits(limits: Limits) -> None:
    current_store().save_limits(limits)
