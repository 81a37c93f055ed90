"""The one path of every model call: cache, spend cap, limiter, retry, provider."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from promptopus.calls.limiter import OnWait
from promptopus.calls.retry import Attempts, RetryRules
from promptopus.calls.spend import Ledger
from promptopus.calls.stores import Store, Stores
from promptopus.calls.target import Target
from promptopus.core.clock import Clock
from promptopus.core.contracts import GenerateResult
from promptopus.core.errors import NotRun, ProviderError
from promptopus.core.messages import Request
from promptopus.plugins.watching import unwatched

INTERRUPTED = "it was interrupted"


class Call(NamedTuple):
    target: Target
    request: Request
    sample: object
    """Tells apart, in the cache, calls that send the same request. With None, it is not cached."""
    on_wait: OnWait
    usable: Callable[[GenerateResult], bool] | None = None
    """An answer that it rejects is not stored."""


class Caller:
    def __init__(
        self,
        ledger: Ledger,
        retries: int,
        concurrency: int,
        stop: threading.Event,
        on_retry: Callable[[str], None],
        clock: Clock,
    ) -> None:
        self.stores: Stores | None = None
        self.ledger = ledger
        self._stop, self._clock = stop, clock
        slots = clock.semaphore(concurrency)
        self._rules = RetryRules(retries, slots, self._check, stop, on_retry, clock)
        self._pending: dict[bytes, threading.Semaphore | None] = {}
        """The calls under way, each with what equal calls wait on, if there are any."""
        self._pending_lock = threading.Lock()

    def call(self, call: Call) -> tuple[GenerateResult, bool]:
        """The answer, and whether it came from the cache."""
        with unwatched():  # A grader that is being watched may ask the judge.
            return self._answer(call)

    def _answer(self, call: Call) -> tuple[GenerateResult, bool]:
        if (store := self._store(call)) is None:
            return self._pay(call, None), False
        key = store.key(call.request, call.sample)
        with self._after_equal_calls(key, call):
            result = store.get(key)
            if result is None or (call.usable and not call.usable(result)):
                return self._pay(call, key), False
        result.cost_usd = call.target.cost(result)
        self.ledger.replayed(result.cost_usd)
        return result, True

    def _store(self, call: Call) -> Store | None:
        return self.stores.of(call.target) if self.stores and call.sample is not None else None

    @contextmanager
    def _after_equal_calls(self, key: bytes, call: Call) -> Iterator[None]:
        """Equal requests share one answer, as they would on the next run."""
        with self._pending_lock:
            is_first = key not in self._pending
            done = None if is_first else self._pending[key] or self._clock.semaphore(0)
            self._pending[key] = done
        if done:
            call.on_wait(call.target.limiter)
            with done:
                pass
        try:
            yield
        finally:
            with self._pending_lock:
                if is_first and (done := self._pending.pop(key)):
                    done.release()

    def _pay(self, call: Call, key: bytes | None) -> GenerateResult:
        self._check(call.target)
        if call.target.provider.is_instant:
            return self._settle(call, key, call.target.send(call.request))
        call.target.warm_up()
        with Attempts(self._rules, call.target, call.on_wait) as attempts:
            try:
                result = attempts.run(call.request)
            except ProviderError:
                if attempts.failures:
                    self.ledger.paid(0)  # Vendors do not bill errors, but it was a call.
                raise
            # Settled before the slot is free, so that the next call sees what this one cost.
            return self._settle(call, key, result)

    def _settle(self, call: Call, key: bytes | None, result: GenerateResult) -> GenerateResult:
        result.cost_usd = call.target.list_cost(result)
        if key and (store := self._store(call)) and (call.usable is None or call.usable(result)):
            store.put(key, result)
        result.cost_usd = call.target.cost(result)
        self.ledger.paid(result.cost_usd)
        return result

    def _check(self, target: Target) -> None:
        if self._stop.is_set():
            raise NotRun(INTERRUPTED)
        self.ledger.check()
        target.breaker.check()
