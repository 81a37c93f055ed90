"""Giving up on a provider once, rather than once for every cell."""

from promptopus.core.clock import Clock
from promptopus.core.errors import ProviderError

# Failed attempts in a row that show the fault is not one request's own.
_STREAK_TO_GIVE_UP = {
    "quota": 1,
    "auth": 3,
    "network": 6,
    "timeout": 6,
    "server": 24,
    "rate_limit": 24,
}
_OUTAGE_S = 5


class Breaker:
    """Counts may be off by one between threads, which changes nothing that matters."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._streak = 0
        self._last_success = -float("inf")
        self._fatal: ProviderError | None = None

    def check(self) -> None:
        if fatal := self._fatal:
            message = f"{fatal} (not sent: earlier calls kept failing this way)"
            raise ProviderError(message, kind=fatal.kind)

    def succeeded(self) -> None:
        self._streak, self._last_success = 0, self._clock.now()

    def attempt_failed(self, error: ProviderError) -> None:
        self._streak += error.kind in _STREAK_TO_GIVE_UP

    def call_failed(self, error: ProviderError) -> None:
        needed = _STREAK_TO_GIVE_UP.get(error.kind)
        if needed and self._streak >= needed and (self.looks_down() or not error.retryable):
            self._fatal = self._fatal or error

    def looks_down(self) -> bool:
        return self._streak > 0 and self._clock.now() - self._last_success > _OUTAGE_S
