import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gate import FEWEST_CAUGHT, MOST_FALSE_BLOCKS, simulate
from promptopus.gate.statistics import Count, Pair, fisher_worse, suite_test

_SIDE = st.lists(st.booleans(), min_size=1, max_size=2)


@given(st.lists(st.tuples(_SIDE, _SIDE), min_size=1, max_size=4))
def test_the_suite_test_equals_counting_every_relabelling(cases):
    relabelled = [
        [sum(c) for c in itertools.combinations(before + after, len(after))]
        for before, after in cases
    ]
    totals = [sum(choice) for choice in itertools.product(*relabelled)]
    seen = sum(sum(after) for _, after in cases)
    expected = [
        sum(t <= seen for t in totals) / len(totals),
        sum(t >= seen for t in totals) / len(totals),
    ]
    pairs = [Pair(*(Count(sum(side), len(side)) for side in case)) for case in cases]
    assert suite_test(pairs) == pytest.approx(expected)


def test_fishers_test_on_the_tea_tasting_table():
    assert fisher_worse(Count(4, 4), Count(0, 4)) == pytest.approx(1 / 70)
    assert fisher_worse(Count(3, 4), Count(1, 4)) == pytest.approx(17 / 70)


@pytest.mark.parametrize("baseline", ["replayed", "spares"])
@pytest.mark.parametrize(("cases", "columns", "repeat"), [(20, 3, 1), (20, 1, 3), (100, 1, 1)])
def test_simulated_error_rates(cases, columns, repeat, baseline):
    assert simulate(cases, columns, repeat, "none", baseline, 400)[0] <= MOST_FALSE_BLOCKS
    assert simulate(cases, columns, repeat, "one broken", baseline, 400)[0] >= FEWEST_CAUGHT[repeat]
