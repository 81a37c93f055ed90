"""The samples that the gate asks a `Sampler` for: fresh ones, and stored ones graded again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from promptopus.core.messages import Request
from promptopus.core.samples import Cell, Column, Sample, Sampler
from promptopus.core.secrets import was_redacted
from promptopus.gate.decision import Draw
from promptopus.gate.pairing import Pairing, count_of, is_same
from promptopus.gate.statistics import Count

# Sample numbers are part of the cache key; this range keeps fresh samples apart from the run's.
_FIRST_FRESH = 1000


class LiveEvidence:
    def __init__(self, sampler: Sampler, pairing: Pairing) -> None:
        self._sampler, self._pairing = sampler, pairing
        self._spares = pairing.of_baseline(pairing.base.spares)

    def regrade(self, stored: Mapping[Cell, list[Sample]]) -> dict[Cell, list[Sample]]:
        """The baseline's answers under today's graders, where those changed."""
        regraded = {cell: list(samples) for cell, samples in stored.items()}
        places, answered = [], []
        for cell in (cell for cell in stored if not self._pairing.graded_alike(cell[0])):
            for index, sample in enumerate(stored[cell]):
                if was_redacted(sample.replies):  # No longer what the model said.
                    regraded[cell][index] = replace(sample, scores={})
                elif not sample.failure:
                    places.append((cell, index))
                    answered.append(self._in_todays_suite(cell, sample))
        for (cell, index), sample in zip(places, self._sampler.regrade(answered), strict=True):
            regraded[cell][index] = sample
        return regraded

    def is_unchanged(self, cell: Cell) -> bool:
        """Whether this run sent the very request that the baseline did, to the same model."""
        then, now = self._pairing.base_columns[cell[1]], self._head(cell)
        return self._shares_endpoint(cell[1]) and is_same(
            _asked(then, self._base_request(cell)), _asked(now.column, now.request)
        )

    def can_replay(self, cell: Cell) -> bool:
        base = self._base(cell)
        # Replaying an unchanged request would only compare today's model with itself.
        return (
            self._shares_endpoint(cell[1])
            and not was_redacted(_asked(base.column, base.request))
            and not self.is_unchanged(cell)
            and self._sampler.can_ask(base.column)
        )

    def spares(self, cells: Sequence[Cell]) -> list[Count]:
        regraded = self.regrade({cell: self._spares.get(cell, []) for cell in cells})
        return [count_of(regraded[cell]) for cell in cells]

    def draw(self, draws: Sequence[Draw]) -> list[Count]:
        wanted = []
        for cell, side, numbers in draws:
            sample = self._base(cell) if side == "base" else self._head(cell)
            wanted += [replace(sample, number=_FIRST_FRESH + number) for number in numbers]
        drawn = iter(self._sampler.draw(wanted, "confirm"))
        return [count_of(islice(drawn, len(draw.samples))) for draw in draws]

    def _head(self, cell: Cell) -> Sample:
        case, column = self._pairing.head_cases[cell[0]], self._pairing.head_columns[cell[1]]
        return Sample(case, column, case.requests[column.variant])

    def _base(self, cell: Cell) -> Sample:
        """The baseline's request and settings, with today's endpoint, keys and graders."""
        head, then = self._head(cell), self._pairing.base_columns[cell[1]]
        column = replace(head.column, model=then.model, settings=then.settings)
        return Sample(head.case, column, self._base_request(cell))

    def _base_request(self, cell: Cell) -> Request:
        return self._pairing.before[cell][0].request

    def _in_todays_suite(self, cell: Cell, stored: Sample) -> Sample:
        head = self._head(cell)
        # The judge sees what the old answer was asked, unless that was redacted.
        request = head.request if was_redacted(stored.request.messages) else stored.request
        column = replace(head.column, model=stored.column.model)
        return Sample(head.case, column, request, stored.number, stored.replies, cached=True)

    def _shares_endpoint(self, name: str) -> bool:
        now, then = self._pairing.head_columns[name], self._pairing.base_columns[name]
        has_settings = now.settings is not None and then.settings is not None
        return has_settings and (now.kind, now.endpoint) == (then.kind, then.endpoint)


def _asked(column: Column, request: Request) -> list[object]:
    return [column.settings, request.setup(), [turn.as_turn() for turn in request.messages]]
