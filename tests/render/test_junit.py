from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from promptopus.render import junit
from promptopus.report.storage import read_report
from tests.support import shop
from tests.support.findings import accepted
from tests.support.paths import ORIGINAL, needs_original
from tests.support.suites import run, write_suite


def parsed(report):
    return ElementTree.fromstring(junit.render(report).encode())


def counts(element):
    return [int(element.get(name)) for name in ("tests", "failures", "errors", "skipped")]


def test_failures_and_errors_are_counted_apart():
    root = parsed(shop.regressed_report())
    assert {suite.get("name"): counts(suite) for suite in root} == {
        "test / bot": [10, 2, 0, 0],
        "test / rival": [10, 3, 2, 0],
        "test / gate": [1, 1, 0, 0],
    }
    assert counts(root) == [21, 6, 2, 0]
    assert root[0].get("time") == "1.000"


def test_a_test_holds_its_reason_and_its_answer():
    bot, rival, _ = parsed(shop.regressed_report())
    refund = bot.find("testcase[@name='refund [sample 1]']")
    assert refund.find("failure").get("message").startswith('contains("ok"): ')
    assert refund.findtext("system-out") == shop.REFUND_AFTER
    assert 'find_order({"id": 7})' in bot.findtext("testcase[@name='order [sample 2]']/system-out")
    invoice = rival.find("testcase[@name='invoice [sample 1]']")
    assert invoice.findtext("error") == "the index is down"
    assert invoice.get("time") is None


def test_an_undecided_check_is_an_error_and_an_unrun_case_is_skipped():
    bot, gate = parsed(shop.stopped_report())
    assert [[child.tag for child in test] for test in bot] == [
        ["system-out"],
        ["error", "system-out"],
        ["skipped"],
    ]
    assert "stopped early" in gate.findtext("testcase/error")


def test_a_gate_that_fails_while_every_case_passes_is_a_failure():
    root = parsed(run(gate={"maxP95Ms": 1}))
    assert counts(root) == [2, 1, 0, 0]
    message = root[1].find("testcase/failure").get("message")
    assert message.startswith("Gate failed; ") and "maxP95Ms" in message


def test_a_passed_gate_is_a_passed_test_and_no_gate_is_none():
    assert counts(parsed(run(gate={"minPassRate": 1}))) == [2, 0, 0, 0]
    assert counts(parsed(run())) == [1, 0, 0, 0]


@given(shop.awkward_text)
def test_it_is_well_formed_whatever_was_written(text):
    root = parsed(shop.saying(text))
    assert counts(root) == [21, 6, 2, 0]
    assert len(root.findall("testsuite/testcase")) == 21


@given(
    st.text(
        st.characters(categories=["L", "P", "S", "Z"]) | st.sampled_from("\r\n\t<&"), min_size=1
    )
)
def test_text_that_xml_can_hold_is_kept_exactly(text):
    root = parsed(shop.saying(text))
    assert root.get("name") == root.findtext("testsuite/testcase/system-out") == text


def test_text_that_xml_cannot_hold_is_spelled_out():
    assert parsed(shop.saying("a\x1b[0m\0")).get("name") == r"a\u001b[0m\u0000"


def test_run_exports_what_report_prints(cli, tmp_path):
    formats = ("junit", "csv", "html")
    exports = [f"--export={name}=out/{name}" for name in formats]
    assert cli("run", write_suite(), *exports).returncode == 0
    for name in formats:
        printed = cli("report", "results.json", "--format", name).stdout
        assert printed == (tmp_path / "out" / name).read_text("utf-8")
    test = ElementTree.parse("out/junit").find("testsuite/testcase")
    assert (test.get("name"), test.get("file")) == ("c0", "suite.yaml")


@needs_original
def test_the_originals_report():
    root = parsed(read_report(ORIGINAL / "readaloud-report.json"))
    assert (len(root), root.get("tests"), root.get("errors")) == (10, "60", "0")


def test_an_accepted_cases_failures_and_errors_are_skipped_with_the_reason():
    report = shop.regressed_report()
    report["gate"]["acceptedCases"] = [accepted("invoice"), accepted("gift")]
    bot, rival, _ = parsed(report)
    assert (counts(bot), counts(rival)) == ([10, 2, 0, 0], [10, 2, 0, 3])
    assert rival.find("testcase/skipped").get("message") == "Accepted: Known gap; the index is down"
