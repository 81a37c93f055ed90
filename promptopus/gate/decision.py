"""Runs every column's tests in step, so that each round of fresh samples is drawn at once."""

from collections.abc import Collection, Iterable, Sequence

from promptopus.core.samples import Cell
from promptopus.gate.case_test import CaseTest
from promptopus.gate.evidence import Evidence, Wants
from promptopus.gate.measures import Measure, measures_of
from promptopus.gate.suite_test import SuiteTest

# The 5% chance of blocking an unchanged suite, by what is tested. Columns share it evenly.
_LEVELS = {"cases": 0.022, "check": 0.008, "score": 0.004}
CASE_LEVEL = 0.016
_DRIFT_LEVEL = 0.035
# A change can break some cases and fix as many. Only the case test should object to that.
_LEAST_NET_FALL, _LEAST_NET_FALL_ALONE = 1.0, 2.0
_MASKING_RISE = 1.5


class ColumnDecision:
    def __init__(
        self, cells: Collection[Cell], evidence: Evidence, share: float, cases_block: bool
    ) -> None:
        """`share` is this column's part of the chance of a false block."""
        self.cases_block, self._share = cases_block, share
        tested = {cell: evidence.cells[cell] for cell in cells if not evidence.is_exempt(cell)}
        whole, *parts = measures_of(tested)
        measures = [whole, *(m for m in parts if m.kind == "score" or m.keys != whole.keys)]
        least = _LEAST_NET_FALL if cases_block else _LEAST_NET_FALL_ALONE
        self.tests = [
            SuiteTest(measure, evidence, share * _level(measure, measures), least)
            for measure in measures
        ]
        watched = {cell: evidence.cells[cell] for cell in cells if cell not in evidence.replayed}
        self.cases = CaseTest(watched, evidence, share * CASE_LEVEL)

    @property
    def fallen(self) -> list[SuiteTest]:
        return [test for test in self.tests if test.state == "worse"]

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
        wants = _merged(test.wants() for test in self.tests if test.state == "open")
        if any(test.is_asking_base for test in self.tests):
            return wants
        return _merged([wants, self.cases.update(bool(self.fallen) or not self.cases_block)])


def decide(columns: Sequence[ColumnDecision], evidence: Evidence) -> None:
    while wants := _merged(column.advance() for column in columns):
        evidence.draw(wants)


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
