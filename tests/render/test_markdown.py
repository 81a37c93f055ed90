import json
from pathlib import Path

from promptopus import GenerateResult, Provider, ProviderError, ToolCall
from promptopus.render.markdown import render
from tests.support.markdown import Page
from tests.support.paths import ORIGINAL, needs_original
from tests.support.suites import numbered, run

SAYS_YES = [{"type": "contains", "value": "yes"}]


def report_of(answer=lambda prompt: "yes", columns=1, cases=None, options=None, **fields):
    def generate(prompt, opts):
        reply = answer(prompt)
        return GenerateResult(text=reply, latency_ms=100) if isinstance(reply, str) else reply

    names = [f"bot{n}" for n in range(columns)]
    providers = [Provider(name=name, model="m", generate=generate) for name in names]
    specs = [{"name": name, "kind": "mock"} for name in names]
    options = {"providers": providers} | (options or {})
    return run(specs, cases or numbered(4), SAYS_YES, options=options, **fields)


def wrong_on(*prompts):
    return lambda prompt: "no" if prompt in prompts else "yes"


def against(baseline, *args, **fields):
    return report_of(*args, options={"baseline": baseline}, **fields)


def unfolded(markdown):
    return markdown.partition("<details>")[0]


def test_a_regression_shows_its_evidence_unfolded_and_the_rest_folded():
    baseline = report_of(wrong_on("question 0", "question 3"), options={"as_baseline": True})
    report = against(baseline, wrong_on("question 1", "question 3"))
    report["gate"]["baseline"] = {"commit": "abcdef123", "generatedAt": "2026-01-01T00:00:00Z"}
    report["generatedAt"] = "2026-01-03T05:00:00Z"
    markdown = render(report)
    assert markdown.startswith("### ❌ Regression")
    assert "Input   question 1\nBefore  yes\nAfter   no\nCheck   contains(" in unfolded(markdown)
    assert "baseline at `abcdef1` (2 days old)" in markdown
    assert "<summary>Fixed: 1 case</summary>\n\n- **`c0`**" in markdown
    assert "<summary>Failing already: 1 case" in markdown


def test_changes_stand_beside_the_figures():
    def answering(text, ms, usd):
        return lambda prompt: GenerateResult(text=text, latency_ms=ms, cost_usd=usd)

    report = against(report_of(answering("yes", 200, 0.01)), answering("no", 100, 0.015))
    (row,) = [line for line in unfolded(render(report)).split("\n") if line.startswith("| `bot0`")]
    assert "0% (▼ 100 pts)" in row and "$0.0600 (▲ 50%) | 100 ms (▼ 50%)" in row


def test_only_a_comparison_that_found_nothing_gets_a_tick():
    assert render(report_of()).startswith("### ⚪ Completed, with no gate")
    assert render(report_of(gate={})).startswith("### ⚪ No baseline")
    passed = render(against(report_of()))
    assert passed.startswith("### ✅ No regression found")
    noisy = render(against(report_of(), lambda prompt: f"yes {prompt}"))
    assert noisy.startswith("### ✅") and "could have been missed" in noisy


def test_errors_are_not_shown_as_failures():
    def answer(prompt):
        if prompt == "question 2":
            raise ProviderError("the shop is closed")
        return "yes"

    markdown = render(against(report_of(), answer))
    assert markdown.startswith("### ⚠️ Could not evaluate")
    assert "#### Errors: 1 case" in markdown and "Error   the shop is closed" in markdown
    assert "Failing" not in markdown


def test_a_partial_run_says_so_and_counts_what_was_not_run():
    report = run(
        [{"name": "m", "kind": "mock", "pricing": {"inPerMTok": 1, "outPerMTok": 1}}],
        numbered(3),
        options={"max_cost_usd": 0},
    )
    markdown = render(report)
    assert markdown.startswith("### ⚠️ Could not evaluate") and "stopped early" in markdown
    assert "Not run" in unfolded(markdown) and "Errors:" not in markdown


def test_a_failed_rule_unfolds_the_cases_behind_it():
    markdown = render(report_of(wrong_on("question 1"), gate={"minPassRate": 1}))
    assert markdown.startswith("### ❌ Gate failed")
    assert "#### Failing: 1 case" in unfolded(markdown)
    cases = [{"id": "a", "prompt": "x", "critical": True}, {"id": "b", "prompt": "x"}]
    markdown = render(report_of(wrong_on("x"), cases=cases))
    assert "#### Critical and failing: 1 case\n\n**`a`**" in markdown
    assert "`b`" not in unfolded(markdown)


def test_weakening_comes_before_the_figures():
    markdown = render(against(report_of(), cases=numbered(3)))
    assert markdown.startswith("### ⚠️ No regression found, but the suite was weakened")
    assert markdown.index("> - Removed: 1 case (`c3`)") < markdown.index("| Provider")


def test_ten_columns_are_ten_rows_and_a_case_is_shown_once():
    markdown = render(against(report_of(columns=10), wrong_on("question 1"), columns=10))
    assert unfolded(markdown).count("\n| `bot") == 10
    assert markdown.count("Input   question 1") == 1
    assert "── and 8 more columns" in markdown


def test_tags_tool_calls_and_repeats():
    replies = iter(["yes", "no", "yes"])
    call = GenerateResult(text="", tool_calls=[ToolCall("refund", {"order": 7})])
    cases = [{"id": name, "prompt": name, "tags": [name]} for name in ("mixed", "tool")]
    report = report_of(
        lambda prompt: call if prompt == "tool" else next(replies), 1, cases, defaults={"repeat": 3}
    )
    markdown = render(report)
    assert "2 cases × 3 samples" in markdown
    assert "<summary>Flaky: 1 case</summary>\n\n- **`mixed`** · passed 2/3" in markdown
    assert 'Answer  → refund({"order": 7})' in markdown
    assert "| `mixed` | 67% |\n| `tool` | 0% |" in markdown


def test_the_report_command_prints_it_with_the_command_to_reproduce(cli):
    report = report_of()
    report["meta"]["suiteFile"] = "my evals/suite.yaml"
    Path("results.json").write_text(json.dumps(report))
    printed = cli("report", "results.json", "--format", "markdown").stdout
    assert "promptopus run 'my evals/suite.yaml'" in printed


@needs_original
def test_the_originals_report_renders(cli):
    printed = cli("report", ORIGINAL / "readaloud-report.json", "--format", "markdown").stdout
    Page(printed).assert_inert()
    assert "| 99% |" in printed and "| 39% |" in printed
