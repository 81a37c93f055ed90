import pytest

from promptopus import render_report
from tests.support import shop
from tests.support.suites import run


def statuses(report):
    return {(cell["caseId"], cell["providerName"]): cell["status"] for cell in report["cells"]}


def test_the_report_stores_each_cells_status_and_the_headline():
    report = shop.regressed_report()
    assert {cell: status for cell, status in statuses(report).items() if status != "pass"} == {
        ("refund", "bot"): "broken",
        ("invoice", "rival"): "error",
        ("gift", "rival"): "flaky",
        ("essay", "rival"): "fail",
    }
    assert report["verdict"] == {
        "headline": "Regression",
        "tone": "fail",
        "summary": ["1 broke."],
        "reasons": report["gate"]["reasons"],
    }
    assert list(statuses(shop.stopped_report()).values()) == ["pass", "error", "not-run"]


def test_an_error_among_failures_is_an_error_in_every_format():
    answers = iter(["no", None, "ok"])
    cases = [{"id": "a", "prompt": "p"}]
    report = shop.scripted(
        {"bot": lambda prompt: next(answers)}, cases, {"concurrency": 1}, defaults={"repeat": 3}
    )
    assert statuses(report) == {("a", "bot"): "error"}
    assert "ERROR a / bot (1/3 passed)" in render_report(report, "table")
    assert "#### Errors: 1 case" in render_report(report, "markdown")


@pytest.mark.parametrize("format", ["table", "markdown", "junit"])
def test_every_format_has_the_one_headline(format):
    graders = [{"type": "non-empty"}, {"type": "contains", "value": "question"}]
    report = run(options={"baseline": run(graders=graders)})
    assert report["verdict"]["headline"] == "No regression found, but the suite was weakened"
    assert report["verdict"]["headline"] in render_report(report, format)
