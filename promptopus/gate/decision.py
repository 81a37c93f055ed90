"""Runs every column's tests in step, so that each round of fresh samples is drawn at once."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from promptopus.core.samples import Cell
from promptopus.gate.case_test import SIZES, CaseTest
from promptopus.gate.evidence import CellSamples, Evidence, Wants, count_of, repeats_exactly
from promptopus.gate.measures import Measure, measures_of
from promptopus.gate.suite_test import SuiteTest

# The 5% chance of blocking an unchanged suite, by what is tested. Columns share it evenly.
_LEVELS = {"cases": 0.022, "check": 0.008, "score": 0.004}
CASE_LEVEL = 0.016
_DRIFT_LEVEL = 0.035
# A change can break some cases and fix as many. Only the case test should object to that.
_LEAST_NET_FALL, _LEAST_NET_FALL_ALONE = 1.0, 2.0
_MASKING_RISE = 1.5
_LUCKY_FIXES, _LUCKY_SHARE = 5, 0.25


class ColumnDecision:
    def __init__(
        self, cells: Collection[Cell], evidence: Evidence, share: float, cases_block: bool
    ) -> None:
        """`share` is this column's part of the chance of a false block."""
        self.cases_block, self._share = cases_block, share
        fair = (cell for cell in cells if cell not in evidence.pairing.unspared)
        tested = {cell: evidence.cells[cell] for cell in fair if not evidence.is_exempt(cell)}
        whole, *parts = measures_of(tested)
        measures = [whole, *(m for m in parts if m.kind == "score" or m.keys != whole.keys)]
        least = _LEAST_NET_FALL if cases_block else _LEAST_NET_FALL_ALONE
        self.tests = [
            SuiteTest(measure, evidence, share * _level(measure, measures), least)
            for measure in measures
        ]
        watched = {cell: evidence.cells[cell] for cell in cells if cell not in evidence.replayed}
        self.cases = CaseTest(watched, evidence, share * CASE_LEVEL)
        self._fixes = _confirming_fixes(watched) if evidence.sampler else {}

    @property
    def fallen(self) -> list[SuiteTest]:
        return [test for test in self.tests if test.state == "worse"]

    @property
    def suspected(self) -> list[SuiteTest]:
        return [test for test in self.tests if test.state == "suspected"]

    def advance(self) -> Wants:
        """Look at the samples that were drawn, and say which are wanted next."""
        whole = self.tests[0]
        for test in (test for test in self.tests if test.state == "open"):
            is_masked = whole.look.net_fall < -_MASKING_RISE
            test.take_look(test is whole or whole.state == "open" or is_masked)
        for test in (fallen := [test for test in self.fallen if test.fall is None]):
            test.ask_base(self._share * _DRIFT_LEVEL / len(fallen))
        if self.fallen:  # The verdict is settled.
            for test in (test for test in self.tests if test.state == "open"):
                test.state = "same"
        wants = _merged([self._fixes, *(t.wants() for t in self.tests if t.state == "open")])
        self._fixes = {}
        if any(test.is_asking_base for test in self.tests):
            return wants
        return _merged([wants, self.cases.update(bool(self.fallen) or not self.cases_block)])


def decide(columns: Sequence[ColumnDecision], evidence: Evidence) -> None:
    while wants := _merged(column.advance() for column in columns):
        evidence.draw(wants)


def _confirming_fixes(cells: Mapping[Cell, CellSamples]) -> Wants:
    """A hard case passes now and then, and is not fixed by that. Many at once are no luck."""
    fixed = [
        cell
        for cell, samples in cells.items()
        if not (count_of(samples.head).failed or count_of(samples.record).passed)
        and not repeats_exactly(samples.record)
    ]
    is_luck = len(fixed) <= max(_LUCKY_FIXES, len(cells) * _LUCKY_SHARE)
    return {(cell, "head"): SIZES[0] for cell in fixed if is_luck}


def _level(measure: Measure, measures: Sequence[Measure]) -> float:
    """Whole cases get the share of a kind that the suite does not have."""
    kinds = [one.kind for one in measures]
    if measure.kind == "cases":
        return sum(level for kind, level in _LEVELS.items() if kind == "cases" or kind not in kinds)
    return _LEVELS[measure.kind] / kinds.count(measure.kind)


def _merged(all_wants: Iterable[Wants]) -> Wants:
    merged: Wants = {}
    for wants in all_wants:
        for place, size in wants.items():
            merged[place] = max(size, merged.get(place, 0))
    return merged
