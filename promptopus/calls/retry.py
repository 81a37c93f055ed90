"""One call's attempts. Waiting for a slot or for a retry is never part of its latency."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple, Self

import tenacity

from promptopus.calls.limiter import Attempt, OnWait
from promptopus.calls.target import Target
from promptopus.core.clock import Clock
from promptopus.core.contracts import GenerateResult
from promptopus.core.errors import ProviderError
from promptopus.core.messages import Request
from promptopus.core.secrets import redact

LONGEST_WAIT_S = 120
_FIRST_BACKOFF_S, _LONGEST_BACKOFF_S = 0.5, 8
_RATE_WINDOW_S = 65
_REFUSALS_ALONE = 5
_PASSED_OVER_TO_SUSPECT, _PASSED_OVER_TO_BLAME = 2, 20


class RetryRules(NamedTuple):
    retries: int
    slots: threading.Semaphore
    """The cap on all calls in flight."""
    check: Callable[[Target], None]
    """Raises if no new attempt may start."""
    stop: threading.Event
    on_retry: Callable[[str], None]
    clock: Clock


class Attempts:
    def __init__(self, rules: RetryRules, target: Target, on_wait: OnWait) -> None:
        self._rules, self._target, self._on_wait = rules, target, on_wait
        self._limiter, self._breaker = target.limiter, target.breaker
        self._has_slot = False
        self.failures = self._retries_used = self._passed_over = self._refused_alone = 0
        self._wait_s = 0.0
        self._last_refusal: tuple[int, float] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ProviderError):
            self._breaker.call_failed(error)
        self._release()

    def run(self, request: Request) -> GenerateResult:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_retryable),
            stop=lambda state: self._retries_used > self._rules.retries,
            wait=lambda state: self._wait_s,
            before_sleep=self._announce,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._attempt, request)

    def _attempt(self, request: Request) -> GenerateResult:
        if not self._has_slot:
            self._limiter.acquire()
            self._has_slot = True
            self._on_wait(self._limiter)
        endpoint = self._target.endpoint
        turn = endpoint.turn() if endpoint and endpoint.is_watched() else nullcontext()
        with self._rules.slots, turn:
            self._rules.check(self._target)
            attempt = self._limiter.begin()
            try:
                answer = self._target.send(request)
            except ProviderError as error:
                raise self._record(error, attempt) from None
        self._limiter.answered(attempt, (answer.latency_ms or 0) / 1000, answer.allowance)
        if endpoint:
            endpoint.share_with_judge()
        self._breaker.succeeded()
        return answer

    def _record(self, error: ProviderError, attempt: Attempt) -> ProviderError:
        backoff = min(_LONGEST_BACKOFF_S, _FIRST_BACKOFF_S * 2 ** min(self.failures, 10))
        self.failures += 1
        hint = error.retry_after_ms
        is_hinted = isinstance(hint, int | float) and hint >= 0
        self._wait_s = (
            (hint or 0) / 1000 if is_hinted else backoff * self._rules.clock.uniform(0.75, 1)
        )
        self._wait_s = max(self._wait_s, 0.005 * self.failures)  # A hint of 0 must not spin.
        if error.retryable and self._wait_s > LONGEST_WAIT_S:
            error = ProviderError(
                f"{error} (it asks for a wait of {self._wait_s:.0f} s)", kind="quota"
            )
        if error.retryable and (error.kind == "rate_limit" or error.status == 429):
            is_free = self._note_refusal(attempt)
        else:
            self._limiter.failed(attempt)
            is_free = False
        if not is_free:
            self._retries_used += 1
            self._breaker.attempt_failed(error)
        return error

    def _note_refusal(self, attempt: Attempt) -> bool:
        """Whether this 429 is only the price of our own pace, and so costs no retry."""
        limiter, previous = self._limiter, self._last_refusal
        others_refused = previous is not None and limiter.last_refusal > previous[1]
        others_passed = limiter.successes > (previous[0] if previous else 0)
        self._passed_over += others_passed and previous is not None
        # A call that keeps being refused while others pass may be at fault itself.
        is_suspect = self._passed_over >= _PASSED_OVER_TO_SUSPECT
        if is_suspect:
            limiter.failed(attempt)
        else:
            limiter.refused(attempt, self._wait_s)
        self._last_refusal = (limiter.successes, limiter.last_refusal)
        if others_passed:
            return self._passed_over < _PASSED_OVER_TO_BLAME
        if previous is None:
            return limiter.is_busy()
        # A limit per minute refuses every call for a while, also the last one of a run.
        self._refused_alone += not others_refused
        is_general = others_refused or not (is_suspect or self._refused_alone > _REFUSALS_ALONE)
        return is_general and self._rules.clock.now() - limiter.last_success < _RATE_WINDOW_S

    def _announce(self, state: tenacity.RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        message = f"{self._target.name}: {error}; trying again in {self._wait_s:.1f} s"
        self._rules.on_retry(redact(message))

    def _sleep(self, seconds: float) -> None:
        # While nothing succeeds the slot is kept, so that a dead endpoint is tried by a few
        # cells and not by all.
        if self._last_refusal or not self._breaker.looks_down():
            self._release()
            self._on_wait(self._limiter)
        self._rules.clock.sleep(seconds, self._rules.stop)

    def _release(self) -> None:
        if self._has_slot:
            self._has_slot = False
            self._limiter.release()


def _is_retryable(error: BaseException) -> bool:
    return isinstance(error, ProviderError) and error.retryable
