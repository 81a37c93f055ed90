"""Importing and calling the user's Python."""

import inspect
import sys
import threading
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

_loop_lock = threading.Lock()


@contextmanager
def importing_from(*folders: Path) -> Iterator[None]:
    """The folders stay on the path afterwards, for imports inside the user's functions."""
    for folder in reversed(folders):
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
    # Bytecode is matched by size and whole seconds, so a quick edit could run the old code.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def awaited(value: Any, on_own_loop: bool = False) -> Any:
    """The value, waited for if an `async def` returned it.

    A grader needs its own loop: while it waits for the judge, it would block the shared one.
    """
    if isinstance(value, str | bool) or not inspect.isawaitable(value):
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
