"""JUnit XML: a test suite for each column, a test for each sample, and one for the gate."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from promptopus.core.text import shorten, to_json
from promptopus.render.wording import failure_lines
from promptopus.report.outcome import Exit, exit_code, outcome
from promptopus.report.shared import text_in
from promptopus.report.types import AcceptedCase, CaseRecord, Report, RunResult
from promptopus.report.verdict import accepted_cases, verdict_of

# XML 1.0 has no way to write these, not even as character references.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"fail": "failure", "error": "error", "not-run": "skipped"}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_GATE_TAGS = {Exit.GATE_FAILED: "failure", Exit.NOT_EVALUATED: "error"}
_MESSAGE_LENGTH = 300
# libxml2 refuses a text of over 10 MB, and a character takes up to 4 bytes.
_TEXT_LENGTH = 1_000_000


def render(report: Report) -> str:
    root = Element("testsuites", name=_legal(report["suiteName"]))
    cases = {case["id"]: case for case in report["cases"]}
    suites = {
        summary["providerName"]: _add_suite(root, report, summary["providerName"])
        for summary in report["providers"]
    }
    accepted = accepted_cases(report)
    for result in report["results"]:
        suite, case = suites[result["providerName"]], cases[result["caseId"]]
        _add_result(suite, report, case, result, accepted.get(case["id"]))
    if "gate" in report or exit_code(report):
        _add_gate(_add_suite(root, report, "gate"), report)
    elif summary := verdict_of(report)["summary"]:
        for suite in suites.values():
            _add(suite, "system-out", "\n".join(summary))
    for element in (root, *root):
        _count_tests(element)
    indent(root)
    # A parser would read a bare carriage return as a line feed.
    body = tostring(root, encoding="unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _add_suite(root: Element, report: Report, name: str) -> Element:
    # The schema's timestamp has no fraction and no zone.
    timestamp = report["generatedAt"][: len("2000-01-01T00:00:00")]
    return _add(root, "testsuite", name=f"{report['suiteName']} / {name}", timestamp=timestamp)


def _add_result(
    suite: Element,
    report: Report,
    case: CaseRecord,
    result: RunResult,
    accepted: AcceptedCase | None,
) -> None:
    name = case["id"] + (f" [sample {result['sample'] + 1}]" if "sample" in result else "")
    test = _add(suite, "testcase", name=name, classname=suite.attrib["name"])
    if "output" in result:
        test.set("time", f"{result['output']['latencyMs'] / 1000:.3f}")
    if "file" in case:
        test.set("file", _legal(case["file"]))
    if "line" in case:
        test.set("line", str(case["line"]))
    if tag := _TAGS.get(outcome(result)):
        lines = failure_lines(result) or ["no check was made"]
        if accepted and tag != "skipped":
            tag, lines = "skipped", [f"Accepted: {accepted['reason']}", *lines]
        _add_problem(test, tag, lines)
    if answer := "\n".join(_answer_lines(report, result)):
        _add(test, "system-out", answer)


def _answer_lines(report: Report, result: RunResult) -> Iterator[str]:
    if "output" in result:
        if text := text_in(report, result["output"]["text"]):
            yield text
        for call in result["output"].get("toolCalls", ()):
            yield f"{call['name']}({to_json(call['arguments'])})"


def _add_gate(suite: Element, report: Report) -> None:
    """A gate can fail, on cost for one, while every case passes."""
    test = _add(suite, "testcase", name="verdict", classname=suite.attrib["name"])
    verdict = verdict_of(report)
    lines = [verdict["headline"], *verdict["summary"], *verdict["reasons"]]
    if acceptance := report["gate"].get("acceptance") if "gate" in report else None:
        lines += [f"Accepted: {acceptance['reason']}", *acceptance["findings"]]
    if tag := _GATE_TAGS.get(exit_code(report)):
        _add_problem(test, tag, lines)
    notes = report["gate"]["notes"] if "gate" in report else []
    _add(test, "system-out", "\n".join([*lines, *notes]))


def _add_problem(test: Element, tag: str, lines: Iterable[str]) -> None:
    text = "\n".join(lines)
    _add(test, tag, text, message=shorten(text.replace("\n", "; "), _MESSAGE_LENGTH))


def _count_tests(element: Element) -> None:
    tests = list(element.iter("testcase"))
    element.set("tests", str(len(tests)))
    for attribute, tag in _COUNTS.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    element.set("time", f"{sum(float(test.get('time', 0)) for test in tests):.3f}")


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = SubElement(parent, tag, {key: _legal(value) for key, value in attributes.items()})
    element.text = _legal(text) or None
    return element


def _legal(text: str) -> str:
    return _NOT_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", shorten(text, _TEXT_LENGTH))
