"""Waiting for a user's `async def` from one of our threads."""

import inspect
import threading
from collections.abc import Awaitable
from functools import cache
from typing import Any

_loop_lock = threading.Lock()


def awaited(value: Any, on_own_loop: bool = False) -> Any:
    """The value, waited for if an `async def` returned it.

    A grader needs its own loop: while it waits for the judge, it would block the shared one.
    """
    if isinstance(value, str | bool | tuple) or not inspect.isawaitable(value):
        return value
    import asyncio

    if on_own_loop:
        result, error = asyncio.run(_guarded(value))
    else:
        with _loop_lock:
            loop = _loop()
        result, error = asyncio.run_coroutine_threadsafe(_guarded(value), loop).result()
    if error:
        raise error
    return result


async def _guarded(value: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await value, None
    except BaseException as error:  # SystemExit would otherwise stop the loop for every call.
        return None, error


@cache
def _loop() -> Any:
    """One loop for all calls, since an application's async clients are bound to theirs."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
