"""A thread pool that grows on demand: one for each provider, so none waits behind another."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Crew(Generic[T]):
    """Starts with one thread, which is all that cached or mock answers need.

    Its threads are daemons, so an interrupted run does not wait for calls in flight.
    """

    def __init__(self, jobs: Iterable[T], work: "Callable[[T, Crew[T]], None]", most: int) -> None:
        self._jobs = deque(jobs)
        self._work = work
        self._most = most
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
        while True:
            try:
                job = self._jobs.popleft()
            except IndexError:
                return
            self._work(job, self)
