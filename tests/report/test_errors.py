"""With no gate, one error is enough for exit 4."""

import pytest

from promptopus import ProviderError, exit_code, render_report
from promptopus.report.shards import merge_reports
from tests.support import shop
from tests.support.suites import numbered


def failing_on(causes, **top):
    def bot(prompt):
        if cause := causes.get(prompt[-1]):
            raise ProviderError(cause)
        return "ok"

    return shop.scripted({"bot": bot}, numbered(10), **top)


@pytest.mark.parametrize("format", ["table", "markdown", "junit"])
def test_the_reason_has_the_count_the_commonest_cause_and_the_way_out(format):
    report = failing_on({"0": "a slow day", "1": "the index is down", "2": "the index is down"})
    assert exit_code(report) == 4
    assert report["verdict"]["reasons"] == [
        "3 of 10 samples had an error or did not run. The commonest cause, in 2 of them: "
        '"the index is down". `gate.maxErrorRate` sets a tolerance.'
    ]
    assert "3 of 10 samples had an error" in render_report(report, format)


def test_a_check_that_could_not_decide_counts():
    graders = [{"type": "cost-budget", "maxUsd": 1}]
    report = shop.scripted(
        {"bot": lambda _: shop.answer("ok", usd=None)}, numbered(2), graders=graders
    )
    assert exit_code(report) == 4
    assert "pricing" in report["verdict"]["reasons"][0]


def test_a_tolerance_lets_errors_through():
    assert exit_code(failing_on({"0": "down"}, gate={"maxErrorRate": 0.1})) == 0


def test_a_shard_leaves_its_errors_to_the_merge():
    shard = failing_on({"0": "down"})
    shard["meta"]["shard"] = {"index": 1, "count": 1}
    assert (exit_code(shard), exit_code(merge_reports([shard]))) == (0, 4)
