"""Runs jobs of a prepared suite, in one stage or several, on one cache and one ledger."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from promptopus.calls.cache import Cache
from promptopus.calls.caller import INTERRUPTED, Caller
from promptopus.calls.model import PLUGIN_CONCURRENCY, Target
from promptopus.calls.spend import Ledger
from promptopus.core.contracts import EvalSuite, TestCase
from promptopus.core.errors import ConfigError
from promptopus.report.types import ColumnRecord, RunResult
from promptopus.runner.events import RunEvent, Stage
from promptopus.runner.grade import not_run, run_job
from promptopus.runner.jobs import Job, number_twins
from promptopus.runner.pool import Crew, current_core
from promptopus.runner.prepare import Cast, RunOptions

MAX_IN_FLIGHT = 512
_MAX_THREADS, _MAX_CREW, _MIN_CREW = 1536, 640, 48
_LARGE_RUN = 1000
_POLL_S = 0.05


class Session:
    def __init__(
        self, suite: EvalSuite, options: RunOptions, caller: type[Caller] = Caller
    ) -> None:
        if (options.concurrency is not None and options.concurrency < 1) or options.retries < 0:
            raise ConfigError("concurrency must be at least 1, and retries at least 0")
        self.suite, self._options = suite, options
        self.ledger = Ledger(options.max_cost_usd)
        self.was_interrupted = False
        self._events = deque[RunEvent]()
        seats = options.concurrency or MAX_IN_FLIGHT
        self.caller = caller(self.ledger, options.retries, seats, options.stop, self._events.append)
        self.cast = Cast(suite, options, self.caller)
        self.columns: list[tuple[ColumnRecord, Target]] = [
            (target.column(variant), target)
            for target in self.cast.targets
            for variant in suite.variants
        ]
        kinds = {(column["variant"], target.is_application) for column, target in self.columns}
        self._twins = {kind: number_twins(suite.cases, *kind) for kind in kinds}

    def __enter__(self) -> Self:
        if self._options.cache_dir is not None and any(t.is_cached for t in self.cast.everyone()):
            self.caller.cache = Cache(Path(self._options.cache_dir), self._warn)
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        if self.caller.cache:
            self.caller.cache.close(tidy=not (kind or self.was_interrupted))

    def job(self, case: TestCase, column: ColumnRecord, target: Target, sample: int | None) -> Job:
        request = case.requests[column["variant"]]
        twin = self._twins[column["variant"], target.is_application].get(case.id, 0)
        return Job(case, column["name"], target, request, self.cast.graders[case.id], sample, twin)

    def jobs(self, cases: Iterable[TestCase]) -> list[Job]:
        samples = range(self.suite.repeat) if self.suite.repeat > 1 else [None]
        return [self.job(c, *column, s) for c in cases for column in self.columns for s in samples]

    def execute(self, jobs: Sequence[Job], stage: Stage = "run") -> list[RunResult]:
        """A result for every job, in order, also when interrupted."""
        results: dict[int, RunResult] = {}
        crashes: list[BaseException] = []
        finished = threading.Event()

        def work(index: int, crew: Crew[int]) -> bool:
            try:
                result = run_job(jobs[index], self.caller, crew)
                self._events.append(RunEvent("result", stage, result=result))
                results[index] = result
            except BaseException as error:
                crashes.append(error)
            if crashes or len(results) == len(jobs):
                finished.set()
            return jobs[index].target.lane.has_queue()

        queues: dict[Target, list[int]] = {}
        for index, job in enumerate(jobs):
            queues.setdefault(job.target, []).append(index)
        size = min(_MAX_CREW, max(_MIN_CREW, _MAX_THREADS // max(1, len(queues))))
        # The user's code is never held to one core: it may have threads and processes of its own.
        core = (
            current_core() if len(jobs) >= _LARGE_RUN and not self.cast.runs_user_code() else None
        )
        crews = [Crew(queue, work, size, core) for queue in queues.values()]
        if jobs:
            self._events.append(RunEvent("start", stage, total=len(jobs)))
            self._supervise(crews, finished)
        if crashes:
            raise crashes[0]
        self.was_interrupted |= self._options.stop.is_set()
        return [results.get(index) or not_run(job, INTERRUPTED) for index, job in enumerate(jobs)]

    def stopped_early(self) -> str | None:
        return INTERRUPTED if self.was_interrupted else self.ledger.cut_short

    def _supervise(self, crews: list[Crew[int]], finished: threading.Event) -> None:
        stop = self._options.stop
        try:
            self._deliver()
            for crew in crews:
                crew.recruit()
            while not (finished.wait(_POLL_S) or stop.is_set()):
                if not self._events:  # Something slow, such as a runaway pattern, holds a crew up.
                    for crew in crews:
                        crew.recruit(PLUGIN_CONCURRENCY)
                self._deliver()
            self._deliver()
        except BaseException:
            stop.set()
            raise
        finally:
            for crew in crews:
                crew.disband()

    def _deliver(self) -> None:
        for _ in range(len(self._events)):
            event = self._events.popleft()
            if self._options.on_event:
                self._options.on_event(event)

    def _warn(self, message: str) -> None:
        self._events.append(RunEvent("warning", message=message))
