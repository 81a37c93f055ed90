import pytest

from promptopus import exit_code, render_report
from tests.support import shop
from tests.support.findings import accepted, change, found
from tests.support.suites import compat, numbered, run

ACCEPTANCE = {"reason": "A new tone", "findings": []}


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


@pytest.mark.parametrize(
    ("gate", "headline"),
    [
        ({"verdict": "regression", "acceptance": ACCEPTANCE}, "Regression accepted"),
        ({"acceptance": ACCEPTANCE}, "Gate failure accepted"),
        ({"cases": [change("points", "broken")]}, "Passed, but 1 case broke"),
        ({"column": {"drifted": True}}, "No regression found, but the base fell too"),
        ({"cases": [change("points", "drifted")]}, "No regression found, but the base fell too"),
        (
            {"verdict": "improved", "cases": [change("points", "newly-failing")]},
            "Improved, but 1 case is newly failing",
        ),
        (
            {
                "cases": [change("points", "unconfirmed"), change("long", "broken")],
                "acceptedCases": [accepted("long", isNew=True), accepted("old")],
            },
            "No regression confirmed, but 1 case got worse and 1 case is newly accepted",
        ),
    ],
)
def test_a_pass_with_something_to_look_at_is_never_a_plain_pass(gate, headline):
    report = found(**gate)
    assert (report["verdict"]["headline"], report["verdict"]["tone"]) == (headline, "warning")
    assert exit_code(report) == 0


def test_accepted_comes_before_every_other_status_of_a_case_that_fails():
    report = found(
        cases=[change("points", "broken"), change("fine", "fixed"), change("long", "broken")],
        acceptedCases=[accepted("points"), accepted("old"), accepted("fine", passes=True)],
    )
    assert list(statuses(report).values()) == ["accepted", "accepted", "broken", "pass", "fixed"]
    assert report["verdict"]["summary"] == ["1 fixed, 1 broke, 2 accepted."]


@pytest.mark.parametrize("gate", [{}, {"gate": {}}])
def test_a_run_that_was_wholly_replayed_says_so(serve, gate):
    providers, options = [compat(serve(), cache=True)], {"cache_dir": "cache"}
    run(providers, numbered(1), options=options)
    partly, wholly = (run(providers, numbered(2), options=options, **gate) for _ in range(2))
    assert partly["verdict"]["summary"] == []
    for format in ("table", "markdown", "junit"):
        assert "Every answer was replayed from the cache." in render_report(wholly, format)
