"""What the models behind one address have in common.

A local server often answers one call at a time, whatever the model. No single limiter can see
that: to each, the others' calls look like its own model being slow.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from promptopus.calls.limiter import Limiter
from promptopus.calls.window import LOCAL_START
from promptopus.core.clock import Clock

_ANSWERS_TO_DECIDE = 4
_BUNCHED = 0.25
_QUICK_S = 0.02
_OVERTAKES_TO_OPEN = 2
_CALLS_WHEN_SERIAL = 2  # Not one: a wrong verdict must be able to show itself.


class Endpoint:
    def __init__(self, is_hosted: bool, clock: Clock) -> None:
        self._clock = clock
        self.is_hosted = is_hosted
        self.limiters: dict[str, Limiter] = {}
        self.judge_limiter: Limiter | None = None
        self._is_parallel = is_hosted
        self._changed = clock.condition()
        self._sent_at: list[float] = []
        self._answers = self._overtakes = 0
        self._last_answer = self._first_latency = 0.0

    def is_watched(self) -> bool:
        return not self._is_parallel and len(self.limiters) > 1

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(self._has_room)
            self._sent_at.append(sent_at := self._clock.now())
        try:
            yield
            with self._changed:
                self._observe(sent_at, self._clock.now())
        finally:
            with self._changed:
                self._sent_at.remove(sent_at)
                self._changed.notify_all()

    def share_with_judge(self) -> None:
        """The judge has to keep up with all the models, and its latency is not reported."""
        if (judge := self.judge_limiter) and self._is_parallel:
            limits = (one.window.limit for one in self.limiters.values() if one is not judge)
            judge.raise_limit(sum(limit for limit in limits if limit > LOCAL_START))

    def _has_room(self) -> bool:
        is_serial = not self._is_parallel and self._answers >= _ANSWERS_TO_DECIDE
        return not is_serial or len(self._sent_at) < _CALLS_WHEN_SERIAL

    def _observe(self, sent_at: float, now: float) -> None:
        latency = now - sent_at
        self._answers += 1
        self._first_latency = self._first_latency or latency
        self._overtakes += sent_at - self._sent_at[0] > latency / 20
        # One slot spaces its first answers a whole call apart; several finish close together.
        bunched = now - self._last_answer < self._first_latency * _BUNCHED
        is_early = self._answers <= _ANSWERS_TO_DECIDE
        too_quick_to_matter = latency < _QUICK_S
        if (is_early and (bunched or too_quick_to_matter)) or self._overtakes >= _OVERTAKES_TO_OPEN:
            self._is_parallel = True
        self._last_answer = now
