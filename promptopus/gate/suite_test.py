"""The suite test: has a measure fallen across a column's cases? It looks again while unsure.

Each look has a level fixed in advance. It stops early to pass, which never adds false blocks.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from promptopus.core.samples import Cell, Sample
from promptopus.gate.evidence import Evidence, Sides, Wants, count_of, repeats_exactly
from promptopus.gate.measures import Measure, ever_passed
from promptopus.gate.rules import limits_for
from promptopus.gate.statistics import Tails, likelihood_ratio, net_fall, score_test, suite_test

# By samples a case, each look's share of a test's level. The last decides close calls.
LOOKS = {1: 0.15, 2: 0.15, 4: 0.25, 8: 0.45}
FRESH_LOOKS = {2: 0.2, 4: 0.2, 8: 0.25, 16: 0.35}
SCORE_FALL_THAT_MATTERS = 0.05
_FEWEST_SAMPLES = 16
# The likelihood ratio under which a test passes. The dearer the next look, the higher.
_PASS_BELOW, _PASS_BELOW_AT_MOST, _PASS_BELOW_A_CALL = 0.1, 0.5, 1 / 300
_MOST_ERRORS = 0.2
_WORTH_NOTING = 0.05

State = Literal["open", "same", "suspected", "worse", "drifted", "errored"]


@dataclass
class Look:
    tails: Tails = field(default_factory=lambda: Tails(1, 1))
    before: float = 0
    after: float = 0
    """Means over the cases."""
    net_fall: float = 0
    ratio: float = 0
    """Of the likelihoods of a fall and of none."""
    any_fell: bool = False
    cells: int = 0
    size: int = 0
    """The head's samples of each."""


def look_at(measure: Measure, sides: Sides) -> Look:
    if measure.kind == "score":
        scores = list(measure.scores(sides).values())
        means = [(fmean(before), fmean(after)) for before, after in scores]
    else:
        pairs = list(measure.pairs(sides).values())
        means = [(before.rate, after.rate) for before, after in pairs]
    if not means:
        return Look()
    look = Look(cells=len(means))
    look.before, look.after = map(fmean, zip(*means, strict=True))
    look.any_fell = any(before > after for before, after in means)
    look.net_fall = net_fall([before - after for before, after in means])
    if measure.kind != "score":
        look.tails, look.ratio = suite_test(pairs), likelihood_ratio(pairs)
    elif abs(look.before - look.after) >= SCORE_FALL_THAT_MATTERS - 1e-9:
        look.tails = score_test(scores)
        look.ratio = math.inf if look.before > look.after else 0
    return look


class SuiteTest:
    """Against the record. If it fell and the base can be asked, against fresh samples of it too."""

    def __init__(
        self, measure: Measure, evidence: Evidence, level: float, least_net_fall: float
    ) -> None:
        self.measure, self.level = measure, level
        self.state: State = "open"
        self.look = Look()
        self.fall: Look | None = None
        """The look that found it below the record."""
        self._evidence, self._least_net_fall = evidence, least_net_fall
        self._cells = {cell: evidence.cells[cell] for cell in measure.keys}
        self._levels = self._plan(LOOKS, level)

    @property
    def size(self) -> int:
        """The samples of each case that the next look takes."""
        return min(self._levels)

    @property
    def is_asking_base(self) -> bool:
        return self.state == "open" and self.fall is not None

    def wants(self) -> Wants:
        wants: Wants = {}
        for cell, samples in self._cells.items():
            wants[cell, "head"] = self.size
            if self._evidence.can_ask_base(cell):
                wants[cell, "base"] = self.size - (0 if self.fall else len(samples.record))
        return wants

    def take_look(self, is_thorough: bool) -> None:
        """Unless `is_thorough`, it looks again only if a fall is likelier than none."""
        self.look = look = look_at(self.measure, self._sides)
        size = look.size = self.size
        level, is_fall = self._levels.pop(size), look.net_fall > self._least_net_fall
        if is_fall and look.tails.worse <= level:
            self.state = "worse"
        elif self._has_many_errors(size):
            self.state = "errored"
        elif not self._levels or self._is_clear(size, is_thorough):
            is_close = is_fall and look.tails.worse <= _WORTH_NOTING and look.ratio > 1
            self.state = "suspected" if is_close else "drifted" if self._base_fell_too() else "same"

    def ask_base(self, level: float) -> None:
        """After a fall against the record, which may be the vendor's doing and not the change's."""
        if self.fall is None and any(map(self._evidence.can_ask_base, self._cells)):
            self.state, self.fall = "open", self.look
            self._levels = self._plan(FRESH_LOOKS, level)

    def leaves_out_checks(self) -> bool:
        return any(
            len(ever_passed(keys, [*self._cells[cell].record, *self._cells[cell].head])) < len(keys)
            for cell, keys in self.measure.keys.items()
        )

    def _plan(self, looks: Mapping[int, float], level: float) -> dict[int, float]:
        """A look that is too small to settle anything gives its share to the next."""
        repeat = self._evidence.pairing.head.repeat
        if self._evidence.sampler is None:
            return {repeat: level}
        first = max(repeat, min(looks))
        useful = (n for n in looks if n > first and n * len(self._cells) >= _FEWEST_SAMPLES)
        levels = dict.fromkeys(sorted({first, *useful, max(first, *looks)}), 0.0)
        for size, share in looks.items():
            levels[next(n for n in levels if n >= size)] += level * share
        return levels

    def _sides(self, cell: Cell) -> tuple[Sequence[Sample], Sequence[Sample]]:
        samples, size = self._cells[cell], self.size
        if not self._evidence.can_ask_base(cell):
            return samples.record, samples.head[:size]
        if self.fall:
            # Errors of the base must not take a case that fell out of the test.
            fresh = samples.base[:size]
            return fresh if count_of(fresh).total else samples.record, samples.head[:size]
        lacking = max(0, size - len(samples.record))
        return [*samples.record, *samples.base[:lacking]], samples.head[:size]

    def _is_clear(self, size: int, is_thorough: bool) -> bool:
        cells = self._cells.values()
        bound = _PASS_BELOW
        if not self.fall:
            next_calls = (self.size - size) * len(cells)
            bound = min(_PASS_BELOW_AT_MOST, max(bound, next_calls * _PASS_BELOW_A_CALL))
        if self.look.ratio < (bound if is_thorough or self.fall else 1):
            return True
        # More samples of answers that repeat exactly would tell nothing more.
        if self.measure.kind == "score" or self.fall:
            return False
        if size > 1:
            return all(repeats_exactly(samples.head[:size]) for samples in cells)
        return not self.look.any_fell and all(samples.is_steady() for samples in cells)

    def _has_many_errors(self, size: int) -> bool:
        repeat = self._evidence.pairing.head.repeat
        fresh = [sample for own in self._cells.values() for sample in own.head[repeat:size]]
        errors = sum(sample.outcome not in ("pass", "fail") for sample in fresh)
        return errors > max(1, (_MOST_ERRORS + self._max_error_rate()) * len(fresh))

    def _max_error_rate(self) -> float:
        pairing = self._evidence.pairing
        columns = (pairing.head_columns[name] for _, name in self._cells)
        return next((limits_for(pairing.head.rules or {}, c)["maxErrorRate"] for c in columns), 0)

    def _base_fell_too(self) -> bool:
        if self.fall is None:
            return False
        return self.fall.before - self.look.before >= (self.fall.before - self.fall.after) / 2
