"""Giving an activity the checkpoints that its input names, and storing those of its result before it completes."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from activities.injected import ACTIVITYS_STORE, ADAPTERS, current_store
from adapters.git.checkpoints import distrust_clone, fetch_checkpoints, keep_checkpoints
from adapters.git.clone import Clone
from adapters.git.command import GitError
from adapters.storage.runs import RunStore
from domain.run.trees import trees_in

In = TypeVar("In")
Out = TypeVar("Out")


class CacheLost(Exception):
    """Another attempt fills it again."""


async def in_step_with_the_store(start: Callable[[In], Awaitable[Out]], argument: In) -> Out:
    if not ((adapters := ADAPTERS.get(None)) and adapters.store.is_remote):
        return await start(argument)
    store, given = await asyncio.to_thread(current_store), trees_in(argument)
    store.write_behind()
    ACTIVITYS_STORE.set(store)
    try:
        await asyncio.to_thread(fetch_checkpoints, store, given)
        filled = _filling_of(store)
        try:
            result = await start(argument)
        finally:
            # Files that vanish under a command make it fail, which must not be taken for a verdict.
            if _filling_of(store) != filled:
                raise CacheLost("this worker's cache was deleted meanwhile")
        if made := [tree for tree in trees_in(result) if tree not in given]:
            await asyncio.to_thread(keep_checkpoints, store, made, after=given)
        await asyncio.to_thread(store.catch_up)
    except GitError as error:
        distrust_clone(store)
        raise CacheLost(str(error)) from error
    return result


def _filling_of(store: RunStore) -> int | None:
    with suppress(FileNotFoundError):
        return (Clone(store.record.origin.git_dir).folder / "HEAD").stat().st_mtime_ns
    return None
