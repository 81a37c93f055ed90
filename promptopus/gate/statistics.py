"""Exact one-sided tests on counts of passing samples."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

_NEGLIGIBLE = 1e-18
_POWER = 0.8


class Count(NamedTuple):
    """Samples with a known outcome, and how many of them passed."""

    passed: int = 0
    total: int = 0

    @property
    def rate(self) -> float:
        return self.passed / self.total

    def plus(self, other: "Count") -> "Count":
        return Count(self.passed + other.passed, self.total + other.total)


class Pair(NamedTuple):
    before: Count
    after: Count


@cache
def _shuffled(passes: int, before: int, after: int) -> tuple[float, ...]:
    """The chance of each number of passes on the head's side, if the labels mean nothing."""
    ways = math.comb(before + after, passes)
    return tuple(
        math.comb(after, k) * math.comb(before, passes - k) / ways
        for k in range(min(passes, after) + 1)
    )


def fisher_worse(before: Count, after: Count) -> float:
    chances = _shuffled(before.passed + after.passed, before.total, after.total)
    return sum(chances[: after.passed + 1])


def suite_test(pairs: Iterable[Pair]) -> tuple[float, float]:
    """The p-values of "worse" and of "better", permuting base and head within each case."""
    chances, start, observed = [1.0], 0, 0
    for before, after in _informative(pairs):
        observed += after.passed
        case = _shuffled(before.passed + after.passed, before.total, after.total)
        summed = [0.0] * (len(chances) + len(case) - 1)
        for shift, weight in enumerate(case):
            if weight:
                end = shift + len(chances)
                summed[shift:end] = [
                    a + weight * b for a, b in zip(summed[shift:end], chances, strict=True)
                ]
        # Dropping the far tails keeps the work near n^1.5 instead of n^2.
        first = next(i for i, chance in enumerate(summed) if chance > _NEGLIGIBLE)
        while summed[-1] <= _NEGLIGIBLE:
            summed.pop()
        chances, start = summed[first:], start + first
    at = observed - start
    return min(1.0, sum(chances[: max(0, at + 1)])), min(1.0, sum(chances[max(0, at) :]))


def detectable_drop(pairs: Sequence[Pair], level: float) -> float | None:
    """The share of cases that the suite test would notice losing, four times in five.

    A normal approximation at the noise that these pairs show. None if even all would not do.
    """
    if not pairs:
        return None
    noise = 0.0
    for before, after in _informative(pairs):
        size = before.total + after.total
        rate = (before.passed + after.passed) / size
        noise += rate * (1 - rate) * size / (size - 1) * (1 / before.total + 1 / after.total)
    per_lost_case = sum(1 / (before.total + after.total - 1) for before, after in pairs) / len(
        pairs
    )
    z_squared = (NormalDist().inv_cdf(1 - level) + NormalDist().inv_cdf(_POWER)) ** 2
    half = z_squared * per_lost_case / 2
    cases = half + math.sqrt(half**2 + z_squared * noise)
    return cases / len(pairs) if cases <= len(pairs) else None


def _informative(pairs: Iterable[Pair]) -> Iterable[Pair]:
    return (
        p for p in pairs if 0 < p.before.passed + p.after.passed < p.before.total + p.after.total
    )
