"""The comment and the terminal show what caused the verdict."""

import shlex

import pytest

from promptopus import render_report
from tests.support.findings import (
    REGRESSION,
    accepted,
    baseline_answer,
    change,
    fallen_score,
    found,
)
from tests.support.markdown import Page
from tests.support.suites import read, write_suite


def unfolded(report):
    return render_report(report, "markdown").partition("<details>")[0]


def broad_drop():
    results = {result["caseId"]: result for result in found()["results"]}
    example = results["old"] | {"caseId": "lucky"}
    example["output"]["text"] = "a fresh miss"
    length = results["long"]["graderResults"][1]["key"]
    cases = [
        change("long", "unconfirmed", check=length),
        change("lucky", "unconfirmed", after=(4, 8), example=example),
        change("points", "unconfirmed", after=(5, 8)),
    ]
    return found({"change": "worse"}, **REGRESSION, cases=cases)


@pytest.mark.parametrize("show", [unfolded, lambda report: render_report(report, "table")])
def test_a_broad_drop_shows_the_cases_that_got_worse_and_not_those_that_failed_already(show):
    text = show(broad_drop())
    assert "3 got worse." in text
    assert text.index("long") < text.index("lucky") < text.index("points")
    assert "max-length(60) passed 12/12 before, 0/8 now" in text.replace("`", "")
    assert text.index("max-length(60): ") < text.index('contains("ok"): ')
    assert "old" not in text.replace("old)", "")


def test_a_case_whose_own_sample_passed_shows_a_fresh_one_that_failed():
    text = unfolded(broad_drop())
    assert "#### Got worse: 3 cases" in text and "Answer  a fresh miss" in text


@pytest.mark.parametrize(("rule", "is_shown"), [("minPassRate", True), ("maxCostUsd", False)])
def test_cases_that_failed_already_are_the_cause_only_of_a_rule_that_counts_them(rule, is_shown):
    rules = [{"rule": rule, "providerName": "bot", "outcome": "failed", "detail": ""}]
    report = found(**REGRESSION, rules=rules, cases=[change("points", "broken")])
    assert ("**`old`**" in unfolded(report)) == is_shown
    assert ("FAIL old" in render_report(report, "table")) == is_shown


def test_a_fallen_score_shows_both_answers():
    text = unfolded(fallen_score())
    assert '| `contains("ok")` **fell** | 5 | 100% | 0.95 → 0.72 |' in text
    assert "scored 0.90 before, 0.60 now" in text and "Before  ok, gladly\nAfter   ok then" in text
    assert "scored 0.90 before, 0.60 now" in render_report(fallen_score(), "table")


def test_the_retrieved_context_shows_what_was_lost_and_gained():
    before = [baseline_answer("points", "ok", context=["Returns: 30 days", "Terms"])]
    report = found(**REGRESSION, cases=[change("points", "broken")], baselineAnswers=before)
    assert "The retrieved context changed in 1 case." in report["verdict"]["summary"]
    assert "Lost    Returns: 30 days\nGained  Rex\n" in unfolded(report)
    assert "the context lost: Returns: 30 days" in render_report(report, "table")


def test_new_failures_and_changed_expectations_are_unfolded_and_are_no_weakening():
    edit = {"detail": 'Case "long" expects another answer.', "weakens": False}
    cases = [change("points", "newly-failing", before=(0, 0), after=(0, 1))]
    text = unfolded(found(cases=cases, suiteChanges=[edit | {"changesExpected": True}]))
    assert "#### Newly failing: 1 case\n\n**`points`** · passed 0/1\n" in text
    assert "> - Case `long` expects another answer." in text and "weaken" not in text


@pytest.mark.parametrize("show", [unfolded, lambda report: render_report(report, "table")])
def test_advice_and_all_that_is_accepted_are_in_plain_sight(show):
    report = found(
        advice=["Look at the prompt."],
        acceptedCases=[accepted("old"), accepted("fine", "Vendor bug", passes=True)],
        acceptance={"reason": "A new tone", "findings": ["Two cases broke."]},
    )
    text = show(report)
    for words in ("Look at the prompt.", "Known gap", "A new tone", "Two cases broke."):
        assert words in text
    (again,) = [line for line in text.split("\n") if "passes again" in line]
    assert "fine" in again and "Vendor bug" in again


def test_a_name_that_is_an_ordinary_word_does_not_restyle_the_prose():
    note = 'Case "points" fell by 3 points, and "contains("a b")" with it; the bot is fine.'
    assert (
        '- Case `points` fell by 3 points, and `contains("a b")` with it; the bot is fine.'
        in unfolded(found(notes=[note]))
    )


def test_the_command_to_reproduce_keeps_the_selection(cli):
    cases = [{"id": name, "prompt": "p", "tags": [name[0]]} for name in ("a 1", "a2", "b 1")]
    suite = write_suite([{"name": name, "kind": "mock"} for name in "xy"], cases)
    cli("run", suite, "-p", "y", "--tag", "a", "--case", "* 1")
    first = read()
    cli(*shlex.split(Page(render_report(first, "markdown")).code[-1])[1:], "-o", "again.json")
    assert read("again.json")["cells"] == first["cells"] and len(first["cells"]) == 1
