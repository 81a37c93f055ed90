"""The page as a file, with no browser."""

import json
import re
from html.parser import HTMLParser

from hypothesis import given

from promptopus.render import dashboard
from promptopus.render.dashboard.definitions import definitions
from promptopus.render.dashboard.history import run_of
from promptopus.text import well_formed
from tests.support import shop


class Document(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.texts = [], {}
        self.feed(dashboard.render(report).encode().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.tags:
            self.texts.setdefault(self.tags[-1][1].get("id"), data)


@given(shop.awkward_text)
def test_no_text_changes_the_markup(text):
    page = Document(shop.saying(text))
    assert page.tags == Document(shop.saying("plain")).tags
    assert "<" not in page.texts["report-data"]
    assert json.loads(page.texts["report-data"])["suiteName"] == well_formed(text)


def test_the_policy_allows_only_the_pages_own_code():
    tags = Document(shop.regressed_report()).tags
    (policy,) = [attributes["content"] for _, attributes in tags if "http-equiv" in attributes]
    assert policy.startswith("default-src 'none'; ")
    assert not re.search(r"unsafe|self|https?:|\*", policy)
    addresses = [a[name] for _, a in tags for name in ("src", "href") if name in a]
    assert all(address.startswith("data:") for address in addresses)


def test_spare_samples_stay_out_of_the_page():
    report = shop.baseline_report()
    assert report["spares"]
    assert json.loads(Document(report).texts["report-data"]).keys() == report.keys() - {"spares"}


def test_no_two_scripts_declare_one_name():
    """They share a scope, where a second function would silently replace the first."""
    page = dashboard.render(shop.regressed_report())
    names = re.findall(r"^(?:function|const|let) (\w+)", page, re.MULTILINE)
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


def test_a_report_with_no_suite_hash_is_fingerprinted_by_its_content():
    reports = [shop.baseline_report(), shop.regressed_report(), shop.regressed_report()]
    reports[2]["cases"][0]["prompt"] = "Another question"
    for report in reports:
        del report["meta"]["suiteHash"]
    first, same, other = (run_of(report, "r.json")["fingerprint"] for report in reports)
    assert first == same != other
