"""A thread pool that grows on demand: one for each provider, so none waits behind another."""

import contextlib
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")


class Crew(Generic[T]):
    """Starts with one thread, which is all that cached or mock answers need.

    Its threads are daemons, so an interrupted run does not wait for calls in flight.
    """

    def __init__(
        self,
        jobs: Iterable[T],
        work: "Callable[[T, Crew[T]], bool]",
        most: int,
        core: int | None = None,
    ) -> None:
        """`work` returns whether its thread is one too many: waking idle threads is dear."""
        self._jobs = deque(jobs)
        self._work = work
        self._most = most
        self._core = core
        self._size = 0
        self._lock = threading.Lock()

    def recruit(self, up_to: int | None = None) -> None:
        with self._lock:
            if not self._jobs or self._size >= min(self._most, up_to or self._most):
                return
            self._size += 1
            is_first = self._size == 1
        # At the system's limit on threads, those that exist carry on.
        with contextlib.suppress(*() if is_first else (RuntimeError,)):
            threading.Thread(target=self._run, daemon=True).start()

    def disband(self) -> None:
        self._jobs.clear()

    def _run(self) -> None:
        if self._core is not None and sys.platform == "linux":
            with contextlib.suppress(OSError):
                os.sched_setaffinity(0, {self._core})  # This thread only.
        while True:
            try:
                job = self._jobs.popleft()
            except IndexError:
                return
            if self._work(job, self) and self._retire():
                return

    def _retire(self) -> bool:
        with self._lock:
            may_leave = self._size > 1
            self._size -= may_leave
            return may_leave


def current_core() -> int | None:
    """On Linux, the core that this thread is on.

    Threads that share the GIL run one at a time anyway, and passing it between cores at every
    read and write costs a quarter of a large run's time.
    """
    try:
        return int(Path("/proc/thread-self/stat").read_text().rpartition(")")[2].split()[36])
    except (OSError, ValueError, IndexError):
        return None
