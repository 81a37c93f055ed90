"""The limiter of one endpoint and model. Each has its own, so none stalls another."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from promptopus.calls.window import Window
from promptopus.core.clock import Clock
from promptopus.core.contracts import Allowance

_LONGEST_HEADER_PAUSE_S = 2.0
_WAITERS_WANTED = 2  # With none, threads would be started and ended all the time.


@dataclass(slots=True)
class Attempt:
    number: int
    load: int
    started: float


class Limiter:
    def __init__(self, window: Window, adapts: bool, clock: Clock) -> None:
        self._clock = clock
        self.window = window
        self.successes = 0
        self.last_success = -float("inf")
        self.last_refusal = -float("inf")
        self._adapts = adapts
        self._changed = clock.condition()
        self._held = self._waiting = 0
        self._numbers = itertools.count()
        self._in_flight: dict[int, Attempt] = {}
        self._interval_s = self._next_start = 0.0
        self._reduced_to, self._reduced_until = 0, 0.0

    def restrict(self, most: int | None, per_minute: float | None) -> None:
        """Providers that share it are all held to the strictest of their settings."""
        self.window.most = min(self.window.most, most or self.window.most)
        self._interval_s = max(self._interval_s, 60 / per_minute if per_minute else 0)

    def raise_limit(self, limit: int) -> None:
        """Never past what a 429 or queueing has shown."""
        with self._changed:
            self.window.raise_to(limit)
            if self._held < self.window.limit:
                self._changed.notify()

    def has_spare(self) -> bool:
        """Whether another thread could be sending."""
        return not self._waiting and self._held < min(self.window.limit, self.window.most)

    def has_queue(self) -> bool:
        return self._waiting > _WAITERS_WANTED

    def acquire(self) -> None:
        with self._changed:
            self._waiting += 1
            while (delay := self._delay(self._clock.now())) != 0:
                self._changed.wait(delay)
            self._waiting -= 1
            self._held += 1
            if self._interval_s:
                self._next_start = self._clock.now() + self._interval_s
            if self._held < self.window.limit:
                self._changed.notify()

    def release(self) -> None:
        with self._changed:
            self._held -= 1
            self._changed.notify()

    def begin(self) -> Attempt:
        with self._changed:
            attempt = Attempt(next(self._numbers), len(self._in_flight) + 1, self._clock.now())
            self._in_flight[attempt.number] = attempt
            return attempt

    def answered(self, attempt: Attempt, latency_s: float, allowance: Allowance | None) -> None:
        with self._changed:
            now = self._clock.now()
            oldest = next(iter(self._in_flight.values()))
            del self._in_flight[attempt.number]
            self.successes += 1
            self.last_success = now
            if self._adapts:
                # Calls that left together may arrive in either order, so that shows nothing.
                overtook = attempt.started - oldest.started > latency_s / 20
                self.window.answered(attempt.load, latency_s, overtook)
            if attempt.started > self.last_refusal > 0 and self._reduced_to < self.window.limit:
                self._reduced_to += 1  # It is being let in again.
            if allowance and allowance.requests < self.window.limit:
                self._reduce(allowance.requests, min(allowance.reset_s, _LONGEST_HEADER_PAUSE_S))

    def refused(self, attempt: Attempt, wait_s: float) -> None:
        """Until the wait is over, fewer calls are sent than when this one was refused."""
        with self._changed:
            del self._in_flight[attempt.number]
            self.last_refusal = self._clock.now()
            is_first = self.last_refusal >= self._reduced_until
            if self._adapts:
                self.window.refused(attempt.load, is_first)
            self._reduce(
                attempt.load - 1 if is_first else min(attempt.load - 1, self._reduced_to), wait_s
            )

    def failed(self, attempt: Attempt) -> None:
        with self._changed:
            del self._in_flight[attempt.number]

    def is_busy(self) -> bool:
        return bool(self._in_flight)

    def _reduce(self, room: int, seconds: float) -> None:
        self._reduced_to = room
        self._reduced_until = max(self._reduced_until, self._clock.now() + seconds)

    def _delay(self, now: float) -> float | None:
        """0 to go now, None to wait for a release."""
        if self._held >= min(self.window.limit, self.window.most):
            return None
        if now < self._reduced_until and self._held >= self._reduced_to:
            return self._reduced_until - now
        return max(0.0, self._next_start - now)


OnWait = Callable[[Limiter], None]
"""Called by a thread that is about to block, so that another can use the limiter's spare slots."""
