import copy

import pytest

from promptopus import render_report
from promptopus.render.dashboard.history import run_of
from promptopus.report.summary import with_case_rates
from tests.support import shop


def test_an_older_report_gets_the_figures_that_a_new_one_stores():
    new, old = shop.regressed_report(), shop.without_case_rates(shop.regressed_report())
    untouched = copy.deepcopy(old)
    assert with_case_rates(old)["providers"] == new["providers"]
    assert run_of(old, "old.json")["providers"] == new["providers"]
    assert old == untouched


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_cases_passed_leads_in_old_and_new_reports(format):
    for report in (shop.regressed_report(), shop.without_case_rates(shop.regressed_report())):
        text = render_report(report, format)
        assert text.index("Cases passed") < text.index("Checks passed")
        assert text.index("80%") < text.index("38–96%") < text.index("90%")
        (billing,) = [line for line in text.split("\n") if "billing" in line]
        assert "25%" in billing
