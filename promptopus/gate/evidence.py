"""The samples of both sides that the gate has, and drawing more of them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Literal

from promptopus.core.messages import Request
from promptopus.core.samples import Cell, Column, Sample, Sampler, Stage, by_cell
from promptopus.core.secrets import redact, was_redacted
from promptopus.core.text import canonical, digest
from promptopus.gate.edited_checks import Edit, with_old_forms
from promptopus.gate.latency import with_fresh_latency
from promptopus.gate.pairing import Pairing, is_same
from promptopus.gate.statistics import Count

Side = Literal["head", "base", "base-settings"]
"""`base` is the baseline's request. `base-settings` is this run's question, asked its way."""
Wants = dict[tuple[Cell, Side], int]
"""How many samples each should have in all."""
Sides = Callable[[Cell], tuple[Sequence[Sample], Sequence[Sample]]]
"""The samples of the base and of the head that a test may use."""

# Sample numbers are part of the cache key. These ranges keep the kinds of sample apart.
_FIRST_FRESH, _NUMBERS_A_RANGE = 1000, 1000


def count_of(samples: Iterable[Sample], keys: Collection[str] | None = None) -> Count:
    """Of the whole samples, or of those checks of each. An error is left out."""
    passed = total = 0
    for sample in samples:
        scores, is_pass = sample.scores, True
        for key in scores if keys is None else keys:
            if (score := scores.get(key)) is None or score.error:
                break
            is_pass = is_pass and score.passed
        else:
            if scores:
                passed, total = passed + is_pass, total + 1
    return Count(passed, total)


def repeats_exactly(samples: Sequence[Sample]) -> bool:
    return len(samples) > 1 and len(set(map(answer_of, samples))) == 1 and not samples[0].failure


def answer_of(sample: Sample) -> object:
    if (answer := sample.answer) is None:
        return None
    calls = [(call.name, call.arguments) for call in answer.tool_calls]
    return (answer.text, canonical(calls)) if calls else answer.text


@dataclass
class CellSamples:
    head: list[Sample]
    """The run's own first."""
    record: list[Sample] = field(default_factory=list)
    base: list[Sample] = field(default_factory=list)
    """Fresh ones."""
    base_settings: list[Sample] = field(default_factory=list)

    def of(self, side: Side) -> list[Sample]:
        return {"head": self.head, "base": self.base, "base-settings": self.base_settings}[side]

    def is_steady(self) -> bool:
        """Whether its answer has repeated exactly, and its record never changed outcome."""
        seen = [*self.record, self.head[0]]
        outcomes = {tuple(s.passed for s in one.scores.values()) for one in self.record}
        return len(outcomes) == 1 and len(set(map(answer_of, seen))) < len(seen)


class Evidence:
    def __init__(
        self,
        pairing: Pairing,
        records: Mapping[Cell, list[Sample]],
        sampler: Sampler | None,
        asks_base: bool,
        edits: Mapping[Cell, Sequence[Edit]] | None = None,
    ) -> None:
        self.pairing, self.sampler, self.asks_base = pairing, sampler, asks_base
        self._edits = edits or {}
        # Shards may have drawn spares. In a stored report, they may be of earlier commits.
        own = [*pairing.head.samples, *(pairing.head.spares if sampler else ())]
        heads = by_cell(with_old_forms(own, self._edits, sampler))
        self.cells = {cell: CellSamples(heads[cell], records.get(cell, [])) for cell in heads}
        self._retired: set[str] = set()
        self._can_ask = cache(self._can_ask_column)
        self._is_asked_alike = cache(self._compare_requests)
        self._is_redacted = cache(lambda cell: was_redacted(_asked(self._base_request(cell))))
        self.replayed = self._replayed()
        """The cells whose answers are the baseline's own, from the cache."""

    def against_record(self, size: int | None = None) -> Sides:
        """Each cell's record, and the first `size` samples of the head, or all of them."""
        return lambda cell: (self.cells[cell].record, self.cells[cell].head[:size])

    def baseline_results(self, cell: Cell) -> list[Sample]:
        """The samples of the baseline's own run, under this run's checks."""
        return self.cells[cell].record[: len(self.pairing.results[cell])]

    def is_exempt(self, cell: Cell) -> bool:
        """Whether no difference in it can be this change's doing."""
        if cell in self.replayed:
            return True
        is_fixed = (
            self.pairing.head_columns[cell[1]].is_fixed_model or self.cells[cell].head[0].cached
        )
        return (
            self.asks_base
            and is_fixed
            and cell in self.pairing.results
            and self._is_unchanged(cell)
        )

    def can_ask_base(self, cell: Cell, even_unchanged: bool = False) -> bool:
        # Asking an unchanged request again would only compare today's model with itself.
        return (
            cell in self.pairing.results
            and self._can_ask(cell[1])
            and cell[1] not in self._retired
            and (even_unchanged or not self._is_unchanged(cell))
            and not self._is_redacted(cell)
        )

    def can_ask_with_base_settings(self, cell: Cell) -> bool:
        if not self._can_ask(cell[1]) or cell[1] in self._retired:
            return False
        sample, now = self.unanswered(cell, "base-settings"), self.pairing.after[cell][0]
        return not was_redacted(sample.request.setup()) and not is_same(
            [sample.column.settings, sample.request.setup()],
            [now.column.settings, now.request.setup()],
        )

    def draw(self, wants: Wants, stage: Stage = "confirm") -> None:
        places, wanted = [], []
        for (cell, side), goal in wants.items():
            samples = self.cells[cell].of(side)
            if self.sampler and len(samples) < goal:
                sample, first = self.unanswered(cell, side), self._first_number(cell, side)
                wanted += [replace(sample, number=first + n) for n in range(len(samples), goal)]
                places += [samples] * (goal - len(samples))
        if not (wanted and self.sampler):
            return
        drawn = with_fresh_latency(self.sampler.draw(wanted, stage), self.sampler)
        drawn = with_old_forms(drawn, self._edits, self.sampler)
        for samples, sample in zip(places, drawn, strict=True):
            samples.append(sample)
        for name in {cell[1] for cell, side in wants if side == "base"}:
            asked = [s for cell, own in self.cells.items() if cell[1] == name for s in own.base]
            if asked and all(sample.failure for sample in asked):  # The old model may be gone.
                self._retired.add(name)

    def unanswered(self, cell: Cell, side: Side) -> Sample:
        """The base has the baseline's settings, with today's endpoint, keys and graders."""
        case, column = self.pairing.head_cases[cell[0]], self.pairing.head_columns[cell[1]]
        request = case.requests.get(column.variant, case.request)
        if side == "head":
            return Sample(case, column, request)
        stored = self._base_request(cell if cell in self.pairing.results else self._alike(cell))
        if side == "base-settings":
            stored = replace(
                request,
                system_prompt=stored.system_prompt,
                temperature=stored.temperature,
                max_tokens=stored.max_tokens,
            )
        return Sample(case, self._base_column(cell[1]), stored)

    def _alike(self, cell: Cell) -> Cell:
        """A paired cell with the same system prompt, from which to take the baseline's."""
        return self._by_system.get((cell[1], self.cells[cell].head[0].request.system_prompt), cell)

    @cached_property
    def _by_system(self) -> dict[tuple[str, object], Cell]:
        return {
            (c[1], self.cells[c].head[0].request.system_prompt): c for c in self.pairing.results
        }

    def _base_request(self, cell: Cell) -> Request:
        return self.pairing.results.get(cell, self.pairing.after[cell])[0].request

    def _base_column(self, name: str) -> Column:
        then = self.pairing.base_columns[name]
        return replace(self.pairing.head_columns[name], model=then.model, settings=then.settings)

    def _first_number(self, cell: Cell, side: Side) -> int:
        """Each change gets its own samples of the base: older ones would not show drift."""
        if side == "head":
            return _FIRST_FRESH
        now = self.unanswered(cell, "head")
        change = digest(redact([now.column.settings, _asked(now.request)]), 8)
        return (int(change, 16) + 3) * _NUMBERS_A_RANGE

    def _can_ask_column(self, name: str) -> bool:
        return (
            self.sampler is not None
            and self.asks_base
            and self._shares_endpoint(name)
            and not was_redacted(self.pairing.base_columns[name].settings)
            and self.sampler.can_ask(self._base_column(name))
        )

    def _shares_endpoint(self, name: str) -> bool:
        now, then = self.pairing.head_columns[name], self.pairing.base_columns.get(name)
        if then is None or now.settings is None or then.settings is None:
            return False
        return (now.kind, now.endpoint) == (then.kind, then.endpoint)

    def _is_unchanged(self, cell: Cell) -> bool:
        """Whether this run sent the very request that the baseline did, to the same model."""
        now, then = self.pairing.head_columns[cell[1]], self.pairing.base_columns[cell[1]]
        return (
            self._shares_endpoint(cell[1])
            and is_same(then.settings, now.settings)
            and self._is_asked_alike(cell)
        )

    def _compare_requests(self, cell: Cell) -> bool:
        now = self.unanswered(cell, "head").request
        return is_same(_asked(self._base_request(cell)), _asked(now))

    def _replayed(self) -> set[Cell]:
        """One answer can be the same by chance, so a column's cached answers must all be."""
        results, after = self.pairing.results, self.pairing.after
        cached = [
            cell
            for cell in results
            if all(sample.cached for sample in after[cell]) and self._is_asked_alike(cell)
        ]
        differing = {
            cell[1]
            for cell in cached
            for old, new in zip(results[cell], after[cell], strict=False)
            if not (old.failure or is_same(answer_of(old), answer_of(new)))
        }
        return {
            cell
            for cell in cached
            if cell[1] not in differing
            and all(map(_is_scored_alike, self.cells[cell].record, after[cell]))
        }


def _is_scored_alike(old: Sample, new: Sample) -> bool:
    """The same text can come with another context, latency or cost."""
    shared = old.scores.keys() & new.scores.keys()
    return all(old.scores[key].value == new.scores[key].value for key in shared)


def _asked(request: Request) -> list[object]:
    return [request.setup(), [turn.as_turn() for turn in request.messages]]
