"""The page applies the Python side's definitions itself. These hold it to the same results."""

import itertools
import random

import pytest

from promptopus.render import metrics, wording
from tests.support.suites import run

pytestmark = pytest.mark.browser


@pytest.fixture
def in_page(show):
    """Apply a function of the page to each of many values."""
    page = show(run())
    return lambda function, values: page.evaluate(f"(all) => all.map({function})", values)


def test_figures_are_written_alike(in_page):
    rng = random.Random(1)
    values = [None, 0, 0.5, 1.005, 2.5, 0.125, 0.9949, 0.99949, 999.5, 1e21, -0.004, -1234.5]
    values += [scale.start for scales in metrics.UNITS.values() for scale in scales]
    values += [10 ** rng.uniform(-14, 9) for _ in range(500)] + [n / 400 for n in range(401)]
    pairs = list(itertools.product(values, metrics.UNITS))
    assert in_page("([value, unit]) => formatValue(value, unit)", list(map(list, pairs))) == [
        metrics.format_value(value, unit) for value, unit in pairs
    ]


def _random_summary(rng):
    def figure():
        return rng.choice([None, 0, 0.125, 0.375, 0.5, 0.501, 1, rng.random()])

    summary = {"casePassRateInterval": {"low": figure() or 0, "high": figure() or 1}}
    summary["scoredByFamily"] = {"judge": {"scored": rng.randint(1, 2), "total": 2}}
    for metric in metrics.METRICS.values():
        *parents, leaf = metric.path
        (summary.setdefault(parents[0], {}) if parents else summary)[leaf] = figure()
    return {key: value for key, value in summary.items() if rng.random() < 0.8}


def test_rows_marks_and_intervals_are_alike(in_page):
    rng = random.Random(2)
    tables = [[_random_summary(rng) for _ in range(rng.randint(0, 4))] for _ in range(150)]
    rows = """(table) => shownMetrics(table).map((metric) => [
        metric.label, rank(metric, table),
        table.map((summary) => [metricText(metric, summary), metricDetail(metric, summary)])])"""
    assert in_page(rows, tables) == [
        [
            [m.label, metrics.rank(m, table), [[m.text(s), metrics.detail(m, s)] for s in table]]
            for m in metrics.shown_metrics(table)
        ]
        for table in tables
    ]


def test_spend_is_alike(in_page):
    keys, usd = ("calls", "cachedCalls", "spentUsd", "savedUsd"), [None, 0, 0.0123]
    spends = itertools.product([1, 1200], [0, 3400], usd, usd)
    reports = [{"meta": {"spend": dict(zip(keys, spend, strict=True))}} for spend in spends]
    reports.append({"meta": {}})
    assert in_page("spendLine", reports) == list(map(wording.spend_line, reports))
