import pytest

from promptopus.render import dashboard
from tests.support.chromium import CHROMIUM, NO_CHROMIUM, chromium


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip(NO_CHROMIUM)
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Open an address. The test fails on any console message, or a request for anything else."""
    pages, complaints = [], []

    def open_page(url, **options):
        page = browser.new_page(locale="en-US", timezone_id="UTC", **options)
        pages.append(page)
        own = url.partition("#")[0]
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda sent: sent.url == own or complaints.append(sent.url))
        page.goto(url)
        page.wait_for_selector(".tabs")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture
def show(visit, tmp_path):
    """Open a report's page from a file."""

    def open_report(report, route="", runs=(), **options):
        file = tmp_path / "report.html"
        file.write_text(dashboard.render(report, runs), encoding="utf-8")
        return visit(f"{file.as_uri()}#/{route}", **options)

    return open_report
