"""The one path of every model call: cache, spend cap, limiter, retry, provider."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from promptopus.calls.cache import Cache
from promptopus.calls.limiter import OnWait
from promptopus.calls.model import Target
from promptopus.calls.retry import Attempts, RetryRules
from promptopus.calls.spend import Ledger
from promptopus.core.contracts import GenerateOptions, GenerateResult
from promptopus.core.errors import NotRun, ProviderError
from promptopus.runner.events import RunEvent

INTERRUPTED = "it was interrupted"


class Call(NamedTuple):
    target: Target
    prompt: str
    opts: GenerateOptions
    sample: object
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
        emit: Callable[[RunEvent], None],
    ) -> None:
        self.cache: Cache | None = None
        self.ledger = ledger
        self._stop = stop
        self._rules = RetryRules(retries, threading.Semaphore(concurrency), self.check, stop, emit)
        self._pending: dict[bytes, threading.Lock] = {}

    def call(self, call: Call) -> tuple[GenerateResult, bool]:
        """The answer, and whether it came from the cache."""
        key = call.target.cache_key(call.prompt, call.opts, call.sample) if self.cache else None
        if key is None or self.cache is None:
            return self._pay(call, None), False
        # Equal requests share one answer, as they would on the next run.
        with _Turn(self._pending, key, call):
            answer = self.cache.get(key)
            if answer is None or (call.usable and not call.usable(answer)):
                return self._pay(call, key), False
        answer.cost_usd = call.target.cost(answer)
        self.ledger.replayed(answer.cost_usd)
        return answer, True

    def _pay(self, call: Call, key: bytes | None) -> GenerateResult:
        self.check(call.target)
        if call.target.is_instant:
            return self._settle(call, key, call.target.generate(call.prompt, call.opts))
        call.target.warm_up()
        with Attempts(self._rules, call.target, call.on_wait) as attempts:
            try:
                answer = attempts.run(call.prompt, call.opts)
            except ProviderError:
                if attempts.failures:
                    self.ledger.paid(0)  # Vendors do not bill errors, but it was a call.
                raise
            # Settled before the slot is free, so that the next call sees what this one cost.
            return self._settle(call, key, answer)

    def _settle(self, call: Call, key: bytes | None, answer: GenerateResult) -> GenerateResult:
        answer.cost_usd = call.target.list_cost(answer)
        if key and self.cache and (call.usable is None or call.usable(answer)):
            self.cache.put(key, answer)
        answer.cost_usd = call.target.cost(answer)
        self.ledger.paid(answer.cost_usd)
        return answer

    def check(self, target: Target) -> None:
        if self._stop.is_set():
            raise NotRun(INTERRUPTED)
        self.ledger.check()
        target.health.check()


class _Turn:
    """The first thread with a key goes ahead; the others wait until it is done."""

    def __init__(self, pending: dict[bytes, threading.Lock], key: bytes, call: Call) -> None:
        self._pending, self._key, self._call = pending, key, call
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()
        if (first := self._pending.setdefault(self._key, self._lock)) is not self._lock:
            self._call.on_wait(self._call.target.lane)
            with first:
                pass

    def __exit__(self, *exception: object) -> None:
        if self._pending.get(self._key) is self._lock:
            del self._pending[self._key]
        self._lock.release()
