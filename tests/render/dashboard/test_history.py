import pytest
from playwright.sync_api import expect

from promptopus.render.dashboard.history import run_of
from promptopus.report.storage import write_report
from tests.support import shop
from tests.support.suites import numbered, run
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser


def on_day(day, cases=1, text="ok", usd=0.01):
    report = shop.scripted({"bot": lambda _: shop.answer(text, usd=usd)}, numbered(cases))
    return report | {"generatedAt": f"2026-03-{day:02}T10:00:00.000Z"}


def test_a_folder_is_charted_in_order_of_time_with_its_suite_change(visit):
    reports = {"d": on_day(1), "c": on_day(2, usd=None), "b": on_day(3, 2), "a": on_day(4, 2, "no")}
    for name, report in reports.items():
        write_report(report, f"runs/{name}.json")
    with viewing("runs") as viewer:
        page = visit(viewer.url)
        expect(page.locator("[data-metric=casePassRate] .figure")).to_have_text("0%")
        page.get_by_role("link", name="History").click()
        rate, cost, latency = (page.locator(".chart").nth(index) for index in range(3))
        expect(rate.locator(".dot")).to_contain_text(["100%", "100%", "100%", "· 0%"])
        expect(rate.locator(".suite-change")).to_have_text(["The suite changed before runs/b.json"])
        expect(latency.locator(".dot")).to_have_count(4)
        expect(page.get_by_role("row", name="runs/b.json")).to_contain_text("Suite changed")
        # The unknown cost is a gap: no point, and the line starts again after it.
        expect(cost.locator(".dot")).to_contain_text(["runs/d.json", "runs/b.json", "runs/a.json"])
        expect(cost.locator(".dot")).to_have_count(3)
        assert cost.locator(".trend").get_attribute("d").count("M") == 2


def test_suites_are_charted_apart(show):
    reports = [on_day(1), on_day(2) | {"suiteName": "other"}, on_day(3)]
    page = show(reports[-1], "history", [run_of(report, "r.json") for report in reports])
    expect(page.locator(".listing tbody tr")).to_have_count(2)
    page.get_by_label("Suite", exact=True).select_option("other")
    expect(page.locator(".listing tbody tr")).to_have_count(1)


def test_one_report_has_no_history(show):
    page = show(run(), "history")
    expect(page.locator(".tabs a")).to_have_text(["Overview", "Cases"])
    expect(page.locator(".matrix")).to_be_visible()
