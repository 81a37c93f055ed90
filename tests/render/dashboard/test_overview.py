import itertools

import pytest
from playwright.sync_api import expect

from promptopus.report.storage import read_report
from tests.support import shop
from tests.support.paths import ORIGINAL, needs_original
from tests.support.suites import numbered, run

pytestmark = pytest.mark.browser


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def test_the_matrix_marks_best_and_worst_with_more_than_colour(show):
    page = show(shop.regressed_report())
    rates = page.locator("[data-metric=casePassRate] td")
    expect(rates).to_have_text(["80%▲38–96%", "50%▼17–83%"])
    expect(page.locator("[data-metric=passRate]")).to_have_text("Checks passed90%▲65%▼")
    expect(rates.get_by_role("img", name="best")).to_have_count(1)
    expect(page.locator("[data-metric=errors] td")).to_have_text(["0▲", "2▼"])
    expect(page.locator(".verdict")).to_contain_text("Regression1 broke.")


def test_an_unknown_cost_is_neither_zero_nor_plotted(show):
    page = show(shop.regressed_report())
    expect(page.locator("[data-metric=cost] td")).to_have_text(["$0.0100", "n/a"])
    cost = card(page, "Quality against cost")
    expect(cost.locator(".point")).to_have_text(["bot · 80% · $0.0010"])
    expect(cost).to_contain_text("Not plotted, as the figure is unknown: rival.")


def test_the_best_trade_offs_are_those_that_nothing_beats(show):
    offers = {"cheap": ("no", 0.001), "good": ("ok", 0.01), "dear": ("ok", 0.1)}
    answers = {
        name: lambda _, text=text, usd=usd: shop.answer(text, usd=usd)
        for name, (text, usd) in offers.items()
    }
    page = show(shop.scripted(answers, numbered(1)))
    best = card(page, "Quality against cost").locator(".point.best")
    expect(best).to_contain_text(["cheap", "good"])
    expect(best).to_have_count(2)


def test_ten_columns_on_one_spot_get_labels_that_do_not_overlap(show):
    page = show(run([{"name": f"model-{n}", "kind": "mock"} for n in range(10)]))
    labels = card(page, "Quality against cost").locator(".label")
    expect(labels).to_have_count(10)
    boxes = labels.evaluate_all("(all) => all.map((one) => one.getBoundingClientRect().toJSON())")
    for one, other in itertools.combinations(boxes, 2):
        assert any(
            first[axis] + first[size] <= second[axis]
            for first, second in ((one, other), (other, one))
            for axis, size in (("x", "width"), ("y", "height"))
        )


def test_pass_rates_by_grader_and_tag_lead_to_their_cases(show):
    page = show(shop.regressed_report())
    graders = card(page, "Checks passed by grader")
    expect(graders.locator("tbody tr")).to_have_text(
        ['contains("ok")80%88%', "max-length(60)100%75%"]
    )
    expect(graders).to_contain_text("Leaves out 2 samples with no answer")
    billing = card(page, "Cases passed by tag").get_by_role("row", name="billing")
    expect(billing).to_have_text("billing100%25%")
    billing.get_by_role("link", name="25%").click()
    expect(page.locator(".grid .name")).to_have_text(["invoice", "gift"])
    expect(page.locator(".grid thead th")).to_have_text(["Case", "rival"])


def test_a_grader_with_a_value_for_each_case_is_one_row(show):
    cases = [case | {"vars": {"n": n}} for n, case in enumerate(numbered(5))]
    page = show(run(cases=cases, graders=[{"type": "contains", "value": "{{n}}"}]))
    expect(page.locator(".breakdown tbody tr")).to_have_text(["contains(…)100%"])


def test_one_column_is_not_ranked_against_itself(show):
    page = show(run())
    expect(page.locator("[data-metric=passRate] .figure")).to_have_text("100%")
    expect(page.locator(".rank, .chart")).to_have_count(0)


@pytest.mark.parametrize(
    ("make", "tone"),
    [
        (run, "not-run"),
        (lambda: run(gate={"minPassRate": 1}), "pass"),
        (lambda: run(gate={"maxP95Ms": 1}), "fail"),
        (shop.stopped_report, "error"),
    ],
)
def test_only_a_gate_that_passed_is_green(show, make, tone):
    expect(show(make()).locator(".verdict")).to_have_class(f"verdict {tone}")


@needs_original
def test_the_originals_report(show):
    page = show(read_report(ORIGINAL / "readaloud-report.json"))
    names = page.locator(".matrix thead a").all_inner_texts()
    rates = page.locator("[data-metric=passRate] .figure").all_inner_texts()
    shown = dict(zip(names, rates, strict=True))
    assert (shown["llama-3.1-8b"], shown["qwq-32b"]) == ("99%", "39%")
    page.get_by_role("link", name="Cases").click()
    page.locator(".grid .name").first.click()
    expect(page.locator(".answer")).to_have_count(10)
    expect(page.locator(".checks li")).to_have_count(120)
