import copy
import functools
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from promptopus import render_report
from promptopus.core.text import well_formed
from promptopus.render import inert
from promptopus.render.markdown import Context, render, render_absence
from tests.support.markdown import Page
from tests.support.suites import run

LIMIT = 65_000
AWKWARD = [
    *("@octocat", "@acme/team", "#12", "GH-12", "acme/shop#3", "deadbeef1", "defaced", ":tada:"),
    *("![x](http://example.com/x.png)", "[x](y)", "www.example.com", "a@example.com", "[^1]"),
    *("<img src=x>", "</details>", "</summary>", "</code></pre>", "<!--", "-->", "&#64;x", "<"),
    *("|", "\\|", "\\", "`", "``", "```", "~~~", "`" * 81, "`" * 300, "`a`", "$x$", "**", "_"),
    *("\n", "\r", "\n\n", "\n# ", "\n> ", "\n---\n", "    ", " ", "\t", "1.", "2)", "- [ ]", "="),
    *("\x00", "\x1b[31m", "\u202e", "\u2028", "\ud800", "😀", "(", ")", '"', ":", "word", "www"),
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=8).map("".join)


@functools.cache
def every_part():
    """A report that fills each section, with the word USER wherever a user's text goes."""

    def suite(answer, cases, **options):
        graders = [{"type": "contains", "value": "USER good"}]
        providers = [{"name": f"USER{n}", "kind": "mock", "text": answer} for n in range(2)]
        cases = [{"id": f"USER {n}", "prompt": "USER", "tags": ["USER"]} for n in cases]
        return run(providers, cases, graders, name="USER", options=options)

    report = suite("USER bad", range(1, 7), baseline=suite("USER good", range(6)))
    report["meta"] |= {"commit": "USER", "suiteFile": "USER", "partial": "USER"}
    report["gate"]["baseline"] = {"commit": "USER", "generatedAt": "USER"}
    report["gate"]["reasons"] += ["USER"]
    report["gate"]["notes"] += ["USER", "See USER."]
    for change, status in zip(
        report["gate"]["cases"], ("fixed", "flaky", "unconfirmed"), strict=False
    ):
        change["status"] = status
    report["results"][-3]["output"]["toolCalls"] = [{"name": "USER", "arguments": ["USER"]}]
    report["meta"]["selection"] = {"providers": ["USER"], "tags": ["USER"], "cases": ["USER"]}
    _fill_the_gate(report["gate"])
    return report


def _fill_the_gate(gate):
    check = {"check": "USER", "cases": 5, "passRateBefore": 1, "passRateAfter": 0, "worse": True}
    gate["columns"][0]["change"] = "worse"
    gate["columns"][0]["checks"] = [check | {"scoreBefore": 1, "scoreAfter": 0.5}]
    gate["cases"][3] |= {"status": "drifted", "check": "USER"}
    gate["cases"][4] |= {"status": "newly-failing"}
    for answer in gate["baselineAnswers"]:
        answer["context"] = ["USER"]
    gate["suiteChanges"] += [{"detail": 'See "USER".', "weakens": False, "changesExpected": True}]
    score = {"caseId": "USER 6", "providerName": "USER0", "check": "USER", "before": 1, "after": 0}
    gate |= {
        "scoreChanges": [score],
        "advice": ["USER"],
        "blockingCases": ["USER 1"],
        "acceptedCases": [{"caseId": "USER 6", "reason": "USER", "isNew": True, "passes": False}],
        "acceptance": {"reason": "USER", "findings": ["USER"]},
    }
    gate["rules"] += [
        {"rule": "minPassRate", "providerName": "USER0", "outcome": "failed", "detail": "USER"}
    ]


def filled(value, text):
    if isinstance(value, dict):
        return {filled(key, text): filled(item, text) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, text) for item in value]
    return value.replace("USER", text) if isinstance(value, str) else value


def layout(page):
    return [tag for tag in page.tags if tag != "code"]


@settings(max_examples=300)
@given(texts)
def test_no_text_in_any_field_is_live_or_changes_the_layout(text):
    def page(text):
        markdown = render(
            filled(every_part(), text), Context(f"x{text}", [f"x{text}"], [], [f"x{text}"])
        )
        markdown.encode()
        return Page(markdown)

    text = text if text.strip() and inert.printable(text).strip() else f"x{text}"
    awkward = page(text)
    awkward.assert_inert()
    if len(inert.span(text, 100)) < 100:  # Longer texts rightly push items out.
        assert layout(awkward) == layout(page("plain"))


@settings(max_examples=1000)
@given(texts, texts)
def test_a_sentence_stays_one_inert_list_item(text, name):
    page = Page("- " + inert.prose(f'{text} "{name}" {name} end'))
    page.assert_inert()
    assert layout(page) == ["ul", "li"]


def test_a_sentence_stays_readable():
    sentence = 'Column "my bot" lost 2 cases ("refund", @x), p < 0.001. Try `run --baseline`.'
    assert inert.prose(sentence) == (
        "Column `my bot` lost 2 cases (`refund`, `@x`), p &lt; 0.001. Try `run --baseline`."
    )


@given(st.lists(texts | st.sampled_from(["true", "12", "a: b", "##[x]", "x" * 1100]), max_size=2))
def test_the_lines_to_paste_are_yaml_for_any_id(ids):
    ids = ["refund", *{well_formed(one) for one in ids}]
    report = every_part() | {"gate": every_part()["gate"] | {"blockingCases": ids}}
    (in_comment,) = [code for code in Page(render(report)).code if code.startswith("gate:")]
    in_log = re.search(r"^gate:\n(  .*\n)+", render_report(report, "table"), re.MULTILINE)[0]
    assert in_comment == in_log and "##[" not in in_log
    assert list(yaml.safe_load(in_log)["gate"]["accept"]) == ids


def test_500_awkward_failures_fit_and_hold_nothing_live():
    def suite(text, **options):
        cases = [
            {"id": f"{n} {AWKWARD[n % 30]}", "prompt": f"{text} {' '.join(AWKWARD[n % 40 :]) * 9}"}
            for n in range(500)
        ]
        return run(None, cases, [{"type": "contains", "value": "fine"}], options=options)

    markdown = render(suite("CANARY", baseline=suite("fine")))
    page = Page(markdown)
    page.assert_inert()
    assert len(markdown) <= LIMIT
    assert markdown.startswith("### ❌ Regression") and "more._" in markdown
    assert "CANARY" in "".join(page.code) and "CANARY" not in page.prose


@pytest.mark.parametrize("long", ["`@ " * 400, "`@ " * 20])
def test_the_limit_holds_when_every_section_overflows(long):
    small = every_part()
    report = copy.deepcopy(filled(small, long))
    for n in range(150):
        part = filled(small, f"{n}{long}")
        for key in ("providers", "cases", "results"):
            report[key] += part[key]
        for key, items in part["gate"].items():
            if isinstance(items, list):
                report["gate"][key] += items
        report["gate"]["acceptance"]["findings"] += [long]
    context = Context(long, [long] * 99, [("Job log", "https://example.com")], [long] * 99)
    assert 30_000 < len(render(report, context)) <= LIMIT
    assert len(render_absence("Not evaluated", long, [long] * 999, context)) <= LIMIT
