"""The page as a file, with no browser."""

import base64
import json
import re
import zlib
from html.parser import HTMLParser

from hypothesis import given

from promptopus.core.text import well_formed
from promptopus.render import dashboard
from promptopus.render.dashboard.definitions import definitions
from promptopus.render.dashboard.history import run_of
from promptopus.report.storage import read_report
from tests.support import shop
from tests.support.paths import ORIGINAL, needs_original
from tests.support.suites import run


class Document(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.texts = [], {}
        self.feed(dashboard.render(report).encode().decode())
        content = zlib.decompress(base64.b64decode(self.texts["content-data"], validate=True))
        self.report = json.loads(content)["report"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.tags:
            self.texts.setdefault(self.tags[-1][1].get("id"), data)


@given(shop.awkward_text)
def test_no_text_changes_the_markup(text):
    page = Document(shop.saying(text))
    assert page.tags == Document(shop.saying("plain")).tags
    assert page.report["suiteName"] == well_formed(text)


def test_the_policy_allows_only_the_pages_own_code():
    tags = Document(shop.regressed_report()).tags
    (policy,) = [attributes["content"] for _, attributes in tags if "http-equiv" in attributes]
    assert policy.startswith("default-src 'none'; ")
    assert not re.search(r"unsafe|self|https?:|\*", policy)
    addresses = [a[name] for _, a in tags for name in ("src", "href") if name in a]
    assert all(address.startswith("data:") for address in addresses)


def test_spare_samples_stay_out_of_the_page():
    report = shop.baseline_report()
    report["spares"] = report["results"]
    assert Document(report).report.keys() == report.keys() - {"spares"}


def test_no_two_scripts_declare_one_name():
    """They share a scope, where a second function would silently replace the first."""
    page = dashboard.render(shop.regressed_report())
    names = re.findall(r"^(?:async function|function|const|let) (\w+)", page, re.MULTILINE)
    assert len(names) == len(set(names)) > 50


def test_the_report_schema_uses_only_keywords_that_the_file_picker_checks():
    def keywords(schema):
        parts = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
        parts += [schema[key] for key in ("items", "additionalProperties") if key in schema]
        return set(schema).union(*map(keywords, parts))

    used = set().union(*map(keywords, definitions()["schema"]["$defs"].values()))
    assert used - {"title", "description"} == {
        *("$ref", "anyOf", "enum", "type", "required"),
        *("properties", "additionalProperties", "items"),
    }


def fingerprints(*reports):
    return [run_of(report, "r.json")["fingerprint"] for report in reports]


def test_the_suite_changes_with_its_cases_graders_and_models_but_not_its_gate():
    same = fingerprints(run(), run(gate={"minPassRate": 1}))
    others = fingerprints(
        run(cases=[{"id": "c0", "prompt": "another"}]),
        run(graders=[{"type": "is-valid-json"}]),
        run([{"name": "mock", "kind": "mock", "temperature": 1}]),
    )
    assert same[0] == same[1]
    assert len({*same, *others}) == 4


@needs_original
def test_a_suite_change_shows_in_the_originals_reports_too():
    reports = [read_report(ORIGINAL / "readaloud-report.json") for _ in range(4)]
    reports[1]["results"][0]["output"]["text"] = "Another answer"
    reports[2]["cases"][0]["prompt"] = "Another question"
    reports[3]["results"][0]["graderResults"][0]["graderId"] = "another"
    first, same, *others = fingerprints(*reports)
    assert first == same not in others
