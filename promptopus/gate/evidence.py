"""Fresh and stored samples for the gate, from a live session."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from promptopus.calls.model import Target
from promptopus.core.contracts import Request
from promptopus.core.errors import ConfigError
from promptopus.core.secrets import REDACTED
from promptopus.gate.decision import Draw
from promptopus.gate.pairing import Pairing, count_of
from promptopus.gate.rules import is_gated
from promptopus.gate.statistics import Count
from promptopus.report.build import REQUEST_KEYS, request_fields
from promptopus.report.outcome import Cell, by_cell
from promptopus.report.types import CaseRecord, ColumnRecord, Report, RunResult
from promptopus.runner.jobs import Job, read_output
from promptopus.runner.sampler import Session

DEFAULT_SPARES = 12
# Sample numbers are part of the cache key; these ranges keep each kind of sample independent.
_FIRST_FRESH, _FIRST_SPARE = 1000, 2000


def draw_spares(session: Session, report: Report) -> list[RunResult]:
    """Extra samples of the passing cases that a later run could not ask for again."""
    rules = session.suite.gate or {}
    cases, cells = {case.id: case for case in session.suite.cases}, by_cell(report["results"])
    jobs = [
        session.job(cases[case["id"]], column, target, _FIRST_SPARE + number)
        for column, target in session.columns
        if is_gated(rules, column["name"], column["provider"])
        and ("spareSamples" in rules or "request" not in column)
        for case in report["cases"]
        if count_of(cells[case["id"], column["name"]]).passed
        for number in range(int(rules.get("spareSamples", DEFAULT_SPARES)))
    ]
    return session.execute(jobs, "spares")


class LiveEvidence:
    def __init__(self, session: Session, pairing: Pairing) -> None:
        self._session, self._pairing = session, pairing
        self._cases = {case.id: case for case in session.suite.cases}
        self._columns = {column["name"]: (column, target) for column, target in session.columns}
        self._base_columns = {column["name"]: column for column in pairing.base.get("columns", ())}
        self._base_targets: dict[str, Target | None] = {}
        self._spares = pairing.of_baseline(pairing.base.get("spares", ()))

    def regrade(self, stored: Mapping[Cell, list[RunResult]]) -> dict[Cell, list[RunResult]]:
        """The baseline's answers under today's graders, where those changed."""
        regraded = {cell: list(samples) for cell, samples in stored.items()}
        places, jobs = [], []
        for cell, samples in stored.items():
            if self._pairing.graded_alike(cell[0]):
                continue
            for index, result in enumerate(samples):
                if REDACTED in str(result.get("output")):  # No longer what the model said.
                    regraded[cell][index] = {**result, "graderResults": []}
                elif result["status"] == "ok":
                    job = self._job(cell, result.get("sample"))
                    job.request = self._base_request(cell) or job.request
                    job.answer = read_output(result["output"])
                    if job.answer.cost_usd is None and self._base_model(cell) == job.target.model:
                        job.answer.cost_usd = job.target.cost(job.answer)
                    places.append((cell, index))
                    jobs.append(job)
        for (cell, index), result in zip(
            places, self._session.execute(jobs, "regrade"), strict=True
        ):
            regraded[cell][index] = result
        return regraded

    def is_unchanged(self, cell: Cell) -> bool:
        """Whether this run sent the very request that the baseline did, to the same model."""
        if not self._shares_endpoint(cell[1]):
            return False
        column, pairing = self._columns[cell[1]][0], self._pairing
        base_column = self._base_columns[pairing.base_name[cell[1]]]
        now = _stored_request(pairing.head, pairing.head_cases[cell[0]], column)
        return base_column["request"] == column["request"] and now == self._base_request(cell)

    def can_replay(self, cell: Cell) -> bool:
        # Replaying an unchanged request would only compare today's model with itself.
        return (
            self._shares_endpoint(cell[1])
            and self._base_request(cell) is not None
            and REDACTED not in repr([self._base_request(cell), self._base_column(cell[1])])
            and not self.is_unchanged(cell)
            and self._base_target(cell[1]) is not None
        )

    def spares(self, cells: Sequence[Cell]) -> list[Count]:
        regraded = self.regrade({cell: self._spares.get(cell, []) for cell in cells})
        return [count_of(regraded[cell]) for cell in cells]

    def draw(self, draws: Sequence[Draw]) -> list[Count]:
        jobs = []
        for cell, side, samples in draws:
            job = self._job(cell, None)
            if side == "base":
                target, request = self._base_target(cell[1]), self._base_request(cell)
                assert target and request
                job.target, job.request = target, request
            jobs += [replace(job, sample=_FIRST_FRESH + number) for number in samples]
        results = iter(self._session.execute(jobs, "confirm"))
        return [count_of(islice(results, len(draw.samples))) for draw in draws]

    def _job(self, cell: Cell, sample: int | None) -> Job:
        return self._session.job(self._cases[cell[0]], *self._columns[cell[1]], sample)

    def _base_column(self, name: str) -> ColumnRecord | None:
        return self._base_columns.get(self._pairing.base_name[name])

    def _base_model(self, cell: Cell) -> str | None:
        column = self._base_column(cell[1])
        return column["model"] if column else None

    def _shares_endpoint(self, name: str) -> bool:
        now, then = self._columns[name][0], self._base_column(name)
        return (
            then is not None
            and "request" in now
            and "request" in then
            and (now.get("kind"), now.get("endpoint")) == (then.get("kind"), then.get("endpoint"))
        )

    def _base_request(self, cell: Cell) -> Request | None:
        column, pairing = self._base_column(cell[1]), self._pairing
        return (
            _stored_request(pairing.base, pairing.base_cases[cell[0]], column) if column else None
        )

    def _base_target(self, name: str) -> Target | None:
        """The baseline's model and parameters, at today's endpoint and with today's keys."""
        if name not in self._base_targets:
            target = self._columns[name][1]
            stored = self._base_columns[self._pairing.base_name[name]]["request"]
            asked = {key: stored[key] for key in REQUEST_KEYS if key in stored}
            self._base_targets[name] = (
                target if asked == request_fields(target.spec) else self._rebuilt(target, asked)
            )
        return self._base_targets[name]

    def _rebuilt(self, target: Target, asked: dict[str, Any]) -> Target | None:
        kept = {
            key: value for key, value in target.spec.to_dict().items() if key not in REQUEST_KEYS
        }
        try:
            return self._session.cast.extra_target(target.spec.with_fields(kept | asked))
        except ConfigError:
            return None


def _stored_request(report: Report, case: CaseRecord, column: ColumnRecord) -> Request | None:
    if not (stored := case.get("requests", {}).get(column["variant"])):
        return None
    history: Any = stored.get("history", ())
    return Request(stored.get("prompt", case["prompt"]), history, report["setups"][stored["setup"]])
