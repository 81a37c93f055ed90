import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gate import SCENARIOS, Setting, simulate
from promptopus.gate.statistics import (
    Count,
    Pair,
    break_evidence,
    fisher_worse,
    score_test,
    suite_test,
)


def relabellings(cases):
    """Every way to deal each case's samples to the two sides."""

    def splits(before, after):
        pooled = before + after
        for chosen in itertools.combinations(range(len(pooled)), len(after)):
            yield [v for i, v in enumerate(pooled) if i not in chosen], [pooled[i] for i in chosen]

    return list(itertools.product(*(splits(*case) for case in cases)))


def cases_of(values):
    sides = st.tuples(
        st.lists(values, min_size=1, max_size=3), st.lists(values, min_size=1, max_size=2)
    )
    return st.lists(sides, min_size=1, max_size=2)


@given(cases_of(st.booleans()))
def test_each_p_value_is_the_share_of_relabellings_that_reach_it(cases):
    def p_value(sides):
        return suite_test(Pair(*(Count(sum(s), len(s)) for s in case)) for case in sides).worse

    others = list(map(p_value, relabellings(cases)))
    seen = p_value(cases)
    assert seen == pytest.approx(sum(p <= seen + 1e-12 for p in others) / len(others))


@given(cases_of(st.sampled_from([0, 0.25, 0.7, 1])))
def test_the_score_test_equals_counting_every_relabelling(cases):
    seen, *totals = (sum(sum(after) for _, after in one) for one in (cases, *relabellings(cases)))
    lower, higher = sum(t <= seen + 1e-9 for t in totals), sum(t >= seen - 1e-9 for t in totals)
    assert score_test(cases) == pytest.approx([lower / len(totals), higher / len(totals)])


@pytest.mark.parametrize("chance", [0.05, 0.3, 0.5, 0.9])
@pytest.mark.parametrize(("before", "after"), [(1, 48), (4, 6), (12, 12)])
def test_the_evidence_against_an_unchanged_case_has_a_mean_of_at_most_one(chance, before, after):
    def outcomes(size):
        for k in range(size + 1):
            yield Count(k, size), math.comb(size, k) * chance**k * (1 - chance) ** (size - k)

    both = itertools.product(outcomes(before), outcomes(after))
    assert sum(break_evidence(a, b) * p * q for (a, p), (b, q) in both) <= 1


def test_fishers_test_on_the_tea_tasting_table():
    assert fisher_worse(Count(4, 4), Count(0, 4)) == pytest.approx(1 / 70)
    assert fisher_worse(Count(3, 4), Count(1, 4)) == pytest.approx(17 / 70)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_short_simulation_errs_rarely(scenario):
    """`python -m benchmarks.gate` holds the targets, with trials enough to measure them."""
    trials = 10 if scenario in ("Ten slides of 3%", "Unchanged push") else 40
    blocked, _ = simulate(Setting(20, 3, asks_base=True), scenario, trials)
    is_harmless = scenario in ("No change", "Vendor 15% worse", "Unchanged push")
    assert blocked <= 0.1 if is_harmless else blocked >= 0.75
