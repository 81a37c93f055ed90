"""Screen, then confirm on fresh samples. Works on counts alone, so it can be simulated.

Every sample size is fixed before any fresh sample is seen. Sampling stops early only to clear a
suspect, which can lower the chance of a false block but never raise it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from promptopus.core.samples import Cell
from promptopus.gate.statistics import Count, Pair, fisher_worse, suite_test

FALSE_BLOCK_RATE = 0.05
SUSPICIOUS_DROP = 0.5
_FIRST_LOOK, _PASSES_TO_CLEAR = 4, 2
_FEWEST_FRESH = 8
_MOST_ALONE, _ALONE_IF_HOPELESS = 100, 48
_STRAY_PASSES = 1 / 16
_NAMED_WHEN_BLOCKED = 25

Status = Literal["broken", "unconfirmed", "flaky"]
Basis = Literal["replay", "spares", "head-alone", "stored"]


class Draw(NamedTuple):
    cell: Cell
    side: Literal["base", "head"]
    samples: range


class Evidence(Protocol):
    def can_replay(self, cell: Cell) -> bool: ...

    def spares(self, cells: Sequence[Cell]) -> list[Count]: ...

    def draw(self, draws: Sequence[Draw]) -> list[Count]:
        """Samples that errored are left out of the counts."""


@dataclass
class Suspect:
    cell: Cell
    level: float
    fresh_needed: int
    alone_needed: int
    status: Status = "unconfirmed"
    basis: Basis = "stored"
    before: Count = field(default_factory=Count)
    after: Count = field(default_factory=Count)
    asked: int = 0
    had_errors: bool = False


@dataclass
class ColumnDecision:
    p_worse: float
    change: Literal["worse", "same", "better"]
    level: float
    suspects: list[Suspect] = field(default_factory=list)

    @property
    def regressed(self) -> bool:
        return self.change == "worse" or any(s.status == "broken" for s in self.suspects)


def decide(
    columns: Mapping[str, Mapping[str, Pair]], evidence: Evidence | None
) -> dict[str, ColumnDecision]:
    """`columns` holds each column's pairs by case id. Without evidence, nothing is sampled."""
    # Half of the error budget goes to the suite test, half to the case tests.
    level = FALSE_BLOCK_RATE / 2 / max(1, len(columns))
    decisions = {name: _screen(name, pairs, level) for name, pairs in columns.items()}
    if evidence:
        # Once the suite test has blocked, confirming only serves to name cases.
        _confirm(
            [
                suspect
                for decision in decisions.values()
                for suspect in decision.suspects[
                    : _NAMED_WHEN_BLOCKED if decision.change == "worse" else None
                ]
            ],
            evidence,
        )
    else:
        for name, pairs in columns.items():
            for suspect in decisions[name].suspects:
                # These samples also chose the suspect, so every case counts as a test.
                if fisher_worse(*pairs[suspect.cell[0]]) <= level / len(pairs):
                    suspect.status = "broken"
    return decisions


def _screen(column: str, pairs: Mapping[str, Pair], level: float) -> ColumnDecision:
    p_worse, p_better = suite_test(pairs.values())
    change: Literal["worse", "same", "better"]
    change = "worse" if p_worse <= level else "better" if p_better <= level else "same"
    drops = {case: before.rate - after.rate for case, (before, after) in pairs.items()}
    cases = sorted((c for c in drops if drops[c] > SUSPICIOUS_DROP - 1e-9), key=lambda c: -drops[c])
    case_level = level / max(1, len(cases))
    # Enough samples that one stray result on each side still leaves the test significant.
    fresh = _FEWEST_FRESH
    while fisher_worse(Count(fresh - 1, fresh), Count(1, fresh)) > case_level:
        fresh += 1
    # With nothing more of the base, a hard case may have passed there by luck. One that passes
    # with chance p does that and then fails n times with chance under (1 - p) / (e n); the
    # base's failures estimate the sum of (1 - p).
    failures = sum(1 - before.rate for before, _ in pairs.values())
    alone = math.ceil((failures + 1) / (math.e * level))
    suspects = [Suspect((case, column), case_level, fresh, alone) for case in cases]
    return ColumnDecision(p_worse, change, level, suspects)


def _confirm(suspects: list[Suspect], evidence: Evidence) -> None:
    _draw_head(evidence, [(suspect, _FIRST_LOOK) for suspect in suspects])
    for suspect in suspects:
        if suspect.after.passed >= _PASSES_TO_CLEAR:
            suspect.status = "flaky"
    suspects = [suspect for suspect in suspects if suspect.status != "flaky"]
    replayed = [suspect for suspect in suspects if evidence.can_replay(suspect.cell)]
    draws = [Draw(suspect.cell, "base", range(suspect.fresh_needed)) for suspect in replayed]
    for suspect, count in zip(replayed, evidence.draw(draws), strict=True):
        if count.total:  # None at all: the baseline's model may be gone.
            suspect.basis, suspect.before = "replay", count
    others = [suspect for suspect in suspects if suspect.basis != "replay"]
    for suspect, count in zip(others, evidence.spares([s.cell for s in others]), strict=True):
        at_best = fisher_worse(Count(count.total, count.total), Count(0, suspect.fresh_needed))
        if at_best <= suspect.level:
            suspect.basis, suspect.before = "spares", count
        else:
            suspect.basis = "head-alone"
    compared = [suspect for suspect in suspects if suspect.basis != "head-alone"]
    _draw_head(evidence, [(suspect, suspect.fresh_needed) for suspect in compared])
    for suspect in compared:
        _test_against_base(suspect)
    _test_alone([suspect for suspect in suspects if suspect.basis == "head-alone"], evidence)


def _test_against_base(suspect: Suspect) -> None:
    before, after = suspect.before, suspect.after
    lost = max(0, suspect.fresh_needed - before.total) if suspect.basis == "replay" else 0
    at_worst = fisher_worse(before.plus(Count(lost, lost)), Count(after.passed, suspect.asked))
    if fisher_worse(before, after) <= suspect.level:
        suspect.status = "broken"
    elif at_worst > suspect.level:
        both_fail = suspect.basis == "replay" and not (before.passed or after.passed)
        suspect.status = "unconfirmed" if both_fail else "flaky"
    else:
        suspect.had_errors = True


def _test_alone(suspects: list[Suspect], evidence: Evidence) -> None:
    def goal(suspect: Suspect) -> int:
        return suspect.alone_needed if suspect.alone_needed <= _MOST_ALONE else _ALONE_IF_HOPELESS

    def is_cleared(suspect: Suspect) -> bool:
        return suspect.after.passed > goal(suspect) * _STRAY_PASSES

    while open := [s for s in suspects if not is_cleared(s) and s.after.total == s.asked < goal(s)]:
        _draw_head(evidence, [(suspect, min(goal(suspect), 2 * suspect.asked)) for suspect in open])
    for suspect in suspects:
        if is_cleared(suspect):
            suspect.status = "flaky"
        elif not suspect.after.passed and suspect.after.total >= suspect.alone_needed:
            suspect.status = "broken"
        else:
            suspect.had_errors = suspect.after.total < suspect.asked


def _draw_head(evidence: Evidence, goals: Sequence[tuple[Suspect, int]]) -> None:
    draws = [Draw(suspect.cell, "head", range(suspect.asked, goal)) for suspect, goal in goals]
    for (suspect, goal), count in zip(goals, evidence.draw(draws), strict=True):
        suspect.after, suspect.asked = suspect.after.plus(count), goal
