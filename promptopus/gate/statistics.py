"""One-sided tests of "the head is worse", on counts of passing samples and on scores."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

# A guess at how the cases' chances of passing are spread, and at the share of passes that a
# regression loses. They set the suite test's power, never its validity.
_CHANCES = (0.995, 0.96, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.15, 0.05, 0.005)
_SHARES = (0.53, 0.09, 0.07, 0.07, 0.04, 0.03, 0.03, 0.02, 0.03, 0.03, 0.02, 0.04)
_LOST, LEAST_POINTS_LOST = 0.12, 0.1
_GUESS_AS_CASES, _FITTING_ROUNDS = 4, 8
_WEIGHT_STEP, _SCORE_STEP = 0.25, 0.05
_MOST_SCORED_CASES, _MOST_SCORES_A_SIDE = 400, 12
_NEGLIGIBLE, _TINY = 1e-14, 1e-300
_POWER = 0.8

Distribution = Mapping[int, float]


class Count(NamedTuple):
    """Samples with a known outcome, and how many of them passed."""

    passed: int = 0
    total: int = 0

    @property
    def failed(self) -> int:
        return self.total - self.passed

    @property
    def rate(self) -> float:
        return self.passed / self.total

    def inverted(self) -> "Count":
        return Count(self.failed, self.total)


class Pair(NamedTuple):
    before: Count
    after: Count

    @property
    def drop(self) -> float:
        return self.before.rate - self.after.rate


class Tails(NamedTuple):
    """The p-values of "worse" and of "better"."""

    worse: float
    better: float


def suite_test(pairs: Iterable[Pair]) -> Tails:
    """Exact: base and head are permuted within each case, and each outcome has its weight."""
    parts = []
    for before, after in _informative(pairs):
        weights, chances = _weighted(before.passed + after.passed, before.total, after.total)
        parts.append((chances, weights[after.passed]))
    return _tails(parts)


def score_test(cases: Sequence[tuple[Sequence[float], Sequence[float]]]) -> Tails:
    """Exact, on rounded scores. So many cases show any fall that matters, so more are skipped."""
    parts = []
    for sides in cases[:: math.ceil(len(cases) / _MOST_SCORED_CASES) or 1]:
        before, after = (
            [round(s / _SCORE_STEP) for s in one[:_MOST_SCORES_A_SIDE]] for one in sides
        )
        parts.append((_subset_sums(tuple(sorted(before + after)), len(after)), sum(after)))
    return _tails(parts)


def likelihood_ratio(pairs: Sequence[Pair]) -> float:
    """How much likelier these counts are after a regression than after no change.

    The spread of chances is fitted to the base's counts, or a noisy suite would always look worse.
    """
    shares = _fitted_shares(tuple(sorted(Counter(pair.before for pair in pairs).items())))
    mean = sum(share * chance for share, chance in zip(shares, _CHANCES, strict=True))
    lost = min(0.9, max(_LOST, LEAST_POINTS_LOST / mean))
    ratios = (n * _log_ratio(*pair, shares, lost) for pair, n in Counter(pairs).items())
    return math.exp(min(100, sum(ratios)))


def net_fall(drops: Sequence[float]) -> float:
    """How far the cases that fell outweigh those that rose, in standard deviations."""
    spread = math.hypot(*drops)
    return sum(drops) / spread if spread else 0.0


def break_evidence(before: Count, after: Count) -> float:
    """An e-value: for a case that did not change, it ever reaches x with chance under 1/x.

    So samples can be added until it is clear, whatever the case's chance of passing (Ville's
    inequality). It sets "nearly always, then nearly never" against the best single chance.
    """
    pooled = Count(before.passed + after.passed, before.total + after.total)
    unchanged = sum(n * math.log(n / pooled.total) for n in (pooled.passed, pooled.failed) if n)
    broke = _log_mostly_passing(before) + _log_mostly_passing(after.inverted())
    return math.exp(min(100, broke - unchanged))


def fisher_worse(before: Count, after: Count) -> float:
    chances = _shuffled(before.passed + after.passed, before.total, after.total)
    return sum(chance for passed, chance in chances.items() if passed <= after.passed)


def detectable_drop(pairs: Sequence[Pair], level: float, head_size: int = 0) -> float | None:
    """The share of cases that the suite test would notice losing, four times in five.

    A normal approximation at the noise that these pairs show, with at least `head_size` samples
    of the head. None if even all would not do.
    """
    if not pairs:
        return None
    noise = per_lost_case = 0.0
    for before, after in pairs:
        size, head = before.total + after.total, max(after.total, head_size)
        # Within each side, so that a real change is not taken for noise. One a side cannot tell.
        within = sum(side.passed * side.failed / side.total for side in (before, after))
        variance = within / (size - 2) if size > 2 else (before.passed != after.passed) / 2
        noise += variance * (1 / before.total + 1 / head)
        per_lost_case += 1 / (before.total + head - 1) / len(pairs)
    z_squared = (NormalDist().inv_cdf(1 - level) + NormalDist().inv_cdf(_POWER)) ** 2
    half = z_squared * per_lost_case / 2
    cases = half + math.sqrt(half**2 + z_squared * noise)
    return cases / len(pairs) if cases <= len(pairs) else None


def _informative(pairs: Iterable[Pair]) -> Iterable[Pair]:
    return (
        p for p in pairs if 0 < p.before.passed + p.after.passed < p.before.total + p.after.total
    )


def _tails(parts: Iterable[tuple[Distribution, int]]) -> Tails:
    """Of a sum of independent parts, each given with the value that it took."""
    chances, at = [1.0], 0
    for part, observed in parts:
        lowest = min(part)
        summed = [0.0] * (len(chances) + max(part) - lowest)
        for value, weight in part.items():
            span = slice(value - lowest, value - lowest + len(chances))
            summed[span] = [a + weight * b for a, b in zip(summed[span], chances, strict=True)]
        # Dropping the far tails keeps the work near n^1.5 instead of n^2.
        first = next(i for i, chance in enumerate(summed) if chance > _NEGLIGIBLE)
        while summed[-1] <= _NEGLIGIBLE:
            summed.pop()
        chances, at = summed[first:], at + observed - lowest - first
    return Tails(min(1.0, sum(chances[: max(0, at + 1)])), min(1.0, sum(chances[max(0, at) :])))


def _shuffled(passes: int, before: int, after: int) -> Distribution:
    """The chance of each number of passes on the head's side, if the labels mean nothing."""
    ways = math.comb(before + after, passes)
    return {
        k: math.comb(after, k) * math.comb(before, passes - k) / ways
        for k in range(max(0, passes - before), min(passes, after) + 1)
    }


@cache
def _weighted(passes: int, before: int, after: int) -> tuple[Mapping[int, int], Distribution]:
    """The weight of each number of passes on the head's side, and the chance of each weight."""
    chances, weights = _shuffled(passes, before, after), dict[int, int]()
    ratios = {
        k: _log_ratio(Count(passes - k, before), Count(k, after), _SHARES, _LOST) for k in chances
    }
    for k in chances:
        weight = round((ratios[min(chances)] - ratios[k]) / _WEIGHT_STEP)
        weights[k] = max(weight, weights.get(k - 1, -1) + 1)  # Every pass counts for something.
    return weights, {weights[k]: chance for k, chance in chances.items()}


def _log_ratio(before: Count, after: Count, shares: Sequence[float], lost: float) -> float:
    base, base_scale = _likelihoods(before, 1)

    def log_likelihood(kept: float) -> float:
        head, scale = _likelihoods(after, kept)
        joint = sum(map(math.prod, zip(shares, base, head, strict=True)))
        return base_scale + scale + math.log(max(joint, _TINY))

    return log_likelihood(1 - lost) - log_likelihood(1)


@lru_cache(4096)
def _likelihoods(count: Count, kept: float) -> tuple[list[float], float]:
    """At each of the chances, as shares of the largest; and the log of that one."""
    logs = [
        count.passed * math.log(chance * kept) + count.failed * math.log(1 - chance * kept)
        for chance in _CHANCES
    ]
    largest = max(logs)
    return [math.exp(value - largest) for value in logs], largest


@lru_cache(256)
def _fitted_shares(counts: tuple[tuple[Count, int], ...]) -> Sequence[float]:
    """By expectation-maximisation, with the guess counting as a few more cases."""
    shares: Sequence[float] = _SHARES
    for _ in range(_FITTING_ROUNDS):
        cases = [_GUESS_AS_CASES * share for share in _SHARES]
        for count, number in counts:
            joint = [a * b for a, b in zip(shares, _likelihoods(count, 1)[0], strict=True)]
            scale = number / sum(joint)
            cases = [a + scale * b for a, b in zip(cases, joint, strict=True)]
        shares = [one / sum(cases) for one in cases]
    return shares


def _log_mostly_passing(count: Count) -> float:
    """Of these outcomes, with a chance of passing that is drawn from Beta(2, 0.1)."""

    def log_beta(a: float, b: float) -> float:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)

    return log_beta(2 + count.passed, 0.1 + count.failed) - log_beta(2, 0.1)


@lru_cache(4096)
def _subset_sums(values: tuple[int, ...], size: int) -> Distribution:
    """The chance of each sum of `size` of the values."""
    ways = [Counter({0: 1}), *(Counter[int]() for _ in range(size))]
    for value in values:
        for taken in range(size, 0, -1):
            ways[taken].update({total + value: n for total, n in ways[taken - 1].items()})
    count = math.comb(len(values), size)
    return {total: n / count for total, n in ways[size].items()}
