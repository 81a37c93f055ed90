"""What holds in every view: text stays text, themes, a phone's width, and the file picker."""

import json

import pytest
from playwright.sync_api import expect

from promptopus.core.errors import ConfigError
from promptopus.render.dashboard.history import run_of
from promptopus.report.storage import parse_report
from tests.support import shop
from tests.support.paths import ORIGINAL, needs_original
from tests.support.suites import run

pytestmark = pytest.mark.browser

MARKUP = "</script><!--<b id=planted>bold</b><img src=x.png><script>console.log(1)</script>&amp;#?"


def every_view(show, report, **options):
    page = show(report, runs=[run_of(report, "r.json")] * 2, **options)
    for tab in page.locator(".tabs a").all():
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
        yield page
        if page.locator(".grid").count():
            page.locator(".grid .name").first.click()
            expect(page.locator(".inputs")).to_be_visible()
            yield page


def pick(page, text):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open report").click()
    file = {"name": "picked.json", "mimeType": "application/json", "buffer": text.encode()}
    chooser.value.set_files(file)


@pytest.mark.parametrize("text", [MARKUP, "constructor", "__proto__"])
def test_whatever_was_written_is_shown_as_text(show, text):
    for page in every_view(show, shop.saying(text)):
        expect(page.locator("h1")).to_contain_text(text)
        expect(page.locator("#planted, img, main script")).to_have_count(0)
        assert not any(odd in page.inner_text("main") for odd in ("undefined", "NaN", "[object"))


def test_the_policy_would_stop_markup_even_from_the_pages_own_script(browser, show):
    url = show(run()).url
    with browser.new_context() as context:  # The refusal is a console message.
        page = context.new_page()
        page.goto(url)
        attempt = "() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } }"
        assert page.evaluate(attempt) == "TypeError"


@pytest.mark.parametrize("text", ["short", "unbroken" * 40])
def test_no_view_is_wider_than_a_phone(show, text):
    for page in every_view(show, shop.saying(text), viewport={"width": 360, "height": 700}):
        assert page.evaluate("document.documentElement.scrollWidth") == 360, page.url


def test_a_report_with_nothing_in_it_opens(show):
    report = run() | {"cases": [], "results": [], "providers": []}
    assert [page.inner_text("h1") for page in every_view(show, report)] == ["test"] * 3


def test_the_theme_follows_the_system_until_it_is_switched(show):
    page = show(run(), color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 17, 23)")
    page.get_by_role("button", name="Theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 249)")


def test_a_picked_report_looks_as_it_does_in_its_own_page(show):
    report = shop.regressed_report()
    page = show(run(), "case?id=c0")
    pick(page, json.dumps(report))
    own = show(report)
    for part in (".title", ".verdict", ".matrix", ".tabs"):
        expect(page.locator(part)).to_have_text(own.text_content(part))


def test_a_picked_older_report_shows_the_same_cases_passed(show):
    page, own = show(run(), "case?id=c0"), show(shop.regressed_report())
    pick(page, json.dumps(shop.without_case_rates(shop.regressed_report())))
    for part in ("[data-metric=casePassRate] .figure", ".breakdown .rate"):
        expect(page.locator(part)).to_have_text(own.locator(part).all_text_contents())


@needs_original
def test_the_originals_report_can_be_picked(show):
    page = show(run())
    pick(page, (ORIGINAL / "readaloud-report.json").read_text("utf-8"))
    expect(page.locator(".matrix thead a")).to_have_count(10)


def test_a_wrong_file_gets_a_message_and_the_report_stays(show):
    good = run()
    result = good["results"][0]
    wrong = {
        "not a report: invalid JSON": "name: suite",
        "not a report: $ must be of type object": "null",
        "not a report: $ has no cases": "{}",
        "$.results[0].status must be one of": good | {"results": [result | {"status": "fine"}]},
        "$.cases[0].prompt must be of type string": good | {"cases": [{"id": "c0", "prompt": {}}]},
        "report format 99 needs a newer Promptopus": good | {"meta": {"formatVersion": 99}},
        "names the unknown cell c0 / mock": good | {"cases": []},
        "neither its output nor its error": good | {"results": [result | {"status": "error"}]},
    }
    page = show(good)
    for message, content in wrong.items():
        text = content if isinstance(content, str) else json.dumps(content)
        with pytest.raises(ConfigError):
            parse_report(text, "picked.json")
        pick(page, text)
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.locator(".matrix")).to_be_visible()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_picked_report_with_no_stored_verdict_shows_its_cells_and_is_never_green(show):
    def picked(report):
        page = show(run())
        pick(page, json.dumps({k: v for k, v in report.items() if k not in ("cells", "verdict")}))
        return page

    for report in (shop.regressed_report(), shop.stopped_report()):
        page, own = picked(report), show(report, "cases")
        page.get_by_role("link", name="Cases", exact=True).click()
        expect(page.locator(".grid")).to_have_text(own.text_content(".grid"))
    expect(picked(shop.regressed_report()).locator(".verdict.fail h2")).to_have_text("Regression")
    passed = picked(run(options={"baseline": run()}))
    expect(passed.locator(".verdict.not-run h2")).to_have_text("No regression found")


def test_shared_text_is_shown_whole_in_its_own_page_and_when_picked(show):
    policy = "Returns are free. " * 12_000
    cases = [{"id": f"c{n}", "prompt": f"{{{{source}}}}Q{n}", "source": policy} for n in range(9)]
    report = run(cases=cases)
    picked = show(run())
    pick(picked, json.dumps(report))
    picked.get_by_role("link", name="Cases", exact=True).click()
    picked.locator("[data-case=c4]").click()
    for page in (show(report, "case?id=c4"), picked):
        expect(page.locator(".answers")).to_be_visible()
        assert page.text_content("main").count(f"{policy}Q4") == 2


def test_a_named_check_is_charted_and_filtered_by_its_name(show):
    graders = [{"type": "contains", "value": value, "name": f"says-{value}"} for value in "qz"]
    page = show(run(graders=graders), "cases?grader=says-z")
    expect(page.locator(".grid td")).to_contain_text('Failsays-z · contains("z")')
    expect(show(run(graders=graders)).locator("main")).to_contain_text("says-q")
