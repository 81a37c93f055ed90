"""The limiter of one endpoint and model. Each has its own, so none stalls another."""

import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from promptopus.calls.window import Window
from promptopus.core.contracts import Allowance

_LONGEST_HEADER_PAUSE_S = 2.0
_WAITERS_WANTED = 2  # With none, threads would be started and ended all the time.


@dataclass(slots=True)
class Flight:
    number: int
    load: int
    started: float


class Lane:
    def __init__(self, window: Window, adapts: bool) -> None:
        self.window = window
        self.successes = 0
        self.last_success = -float("inf")
        self.last_refusal = -float("inf")
        self._adapts = adapts
        self._changed = threading.Condition(threading.Lock())
        self._held = self._waiting = 0
        self._numbers = itertools.count()
        self._flights: dict[int, Flight] = {}
        self._interval_s = self._next_start = 0.0
        self._squeezed_to, self._squeezed_until = 0, 0.0

    def restrict(self, most: int | None, per_minute: float | None) -> None:
        """Providers that share the lane are all held to the strictest of their settings."""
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
            while (delay := self._delay(time.monotonic())) != 0:
                self._changed.wait(delay)
            self._waiting -= 1
            self._held += 1
            if self._interval_s:
                self._next_start = time.monotonic() + self._interval_s
            if self._held < self.window.limit:
                self._changed.notify()

    def release(self) -> None:
        with self._changed:
            self._held -= 1
            self._changed.notify()

    def depart(self) -> Flight:
        with self._changed:
            flight = Flight(next(self._numbers), len(self._flights) + 1, time.monotonic())
            self._flights[flight.number] = flight
            return flight

    def answered(self, flight: Flight, latency_s: float, allowance: Allowance | None) -> None:
        with self._changed:
            now = time.monotonic()
            oldest = next(iter(self._flights.values()))
            del self._flights[flight.number]
            self.successes += 1
            self.last_success = now
            if self._adapts:
                # Calls that left together may arrive in either order, so that shows nothing.
                overtook = flight.started - oldest.started > latency_s / 20
                self.window.answered(flight.load, latency_s, overtook)
            if flight.started > self.last_refusal > 0 and self._squeezed_to < self.window.limit:
                self._squeezed_to += 1  # It is being let in again.
            if allowance and allowance.requests < self.window.limit:
                self._squeeze(allowance.requests, min(allowance.reset_s, _LONGEST_HEADER_PAUSE_S))

    def refused(self, flight: Flight, wait_s: float) -> None:
        """Until the wait is over, fewer calls fly than when this one was refused."""
        with self._changed:
            del self._flights[flight.number]
            self.last_refusal = time.monotonic()
            is_first = self.last_refusal >= self._squeezed_until
            if self._adapts:
                self.window.refused(flight.load, is_first)
            self._squeeze(
                flight.load - 1 if is_first else min(flight.load - 1, self._squeezed_to), wait_s
            )

    def failed(self, flight: Flight) -> None:
        with self._changed:
            del self._flights[flight.number]

    def is_busy(self) -> bool:
        return bool(self._flights)

    def _squeeze(self, room: int, seconds: float) -> None:
        self._squeezed_to = room
        self._squeezed_until = max(self._squeezed_until, time.monotonic() + seconds)

    def _delay(self, now: float) -> float | None:
        """0 to go now, None to wait for a release."""
        if self._held >= min(self.window.limit, self.window.most):
            return None
        if now < self._squeezed_until and self._held >= self._squeezed_to:
            return self._squeezed_until - now
        return max(0.0, self._next_start - now)


OnWait = Callable[[Lane], None]
"""Called by a thread that is about to block, so that another can use the lane's spare slots."""
