import copy
import functools

from hypothesis import given, settings
from hypothesis import strategies as st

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
    return report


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
    if len(text) < 100:  # Longer texts rightly push items out.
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


def test_the_limit_holds_when_every_section_overflows():
    small, long = every_part(), "`@ " * 400
    report = copy.deepcopy(filled(small, long))
    for n in range(150):
        part = filled(small, f"{n}{long}")
        for key in ("providers", "cases", "results"):
            report[key] += part[key]
        for key in ("reasons", "notes", "columns", "cases", "suiteChanges"):
            report["gate"][key] += part["gate"][key]
    context = Context(long, [long] * 99, [("Job log", "https://example.com")], [long] * 99)
    assert 30_000 < len(render(report, context)) <= LIMIT
    assert len(render_absence("Not evaluated", long, [long] * 999, context)) <= LIMIT
