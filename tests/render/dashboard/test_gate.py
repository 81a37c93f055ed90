import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.support import shop
from tests.support.findings import accepted, change, fallen_score
from tests.support.suites import run

pytestmark = pytest.mark.browser


@pytest.fixture
def diff(show):
    page = show(run())
    code = "([before, after]) => diffWords(before, after).map(({ kind, text }) => [kind, text])"
    return lambda before, after: page.evaluate(code, [before, after])


@pytest.mark.parametrize("route", ["gate", "case?id=refund"])
def test_a_changed_answer_has_a_word_diff(show, route):
    changed = show(shop.regressed_report(), route).locator("article").first
    expect(changed.locator("del")).to_have_text(["30 days, ok"])
    expect(changed.locator("ins")).to_have_text(["two weeks"])
    expect(changed.locator(".flag")).to_have_text("Regressed")
    expect(changed).to_contain_text("Passed 2/2 on the baseline, 0/2 now. On fresh samples:")


def test_the_gate_view_sets_each_column_against_the_baseline(show):
    page = show(shop.regressed_report())
    page.get_by_role("link", name="Details").click()
    bot, rival = (page.locator(".listing tbody tr").nth(index) for index in range(2))
    expect(bot).to_contain_text("100% → 90%")
    expect(bot).to_contain_text("5 compared1 regressed")
    expect(rival).to_contain_text("not gated")
    expect(rival).to_contain_text("n/a → n/a")


def test_failed_rules_come_first(show):
    page = show(run(gate={"minPassRate": 1, "maxP95Ms": 1}), "gate")
    expect(page.locator(".findings .badge")).to_have_text(["Fail", "Pass", "Pass"])


def test_a_weakened_suite_is_called_out(show):
    graders = [{"type": "non-empty"}, {"type": "contains", "value": "question"}]
    page = show(run(options={"baseline": run(graders=graders)}), "gate")
    expect(page.locator(".verdict")).to_contain_text("The suite was weakened")
    expect(page.locator(".findings .badge").last).to_have_text("Weakened")


def test_a_diff_gives_back_both_texts(diff):
    texts = st.lists(st.sampled_from(["a", "bc", " ", "\n", ".", "東", "🐙"]), max_size=25).map(
        "".join
    )

    @given(texts, texts)
    def check(before, after):
        parts = diff(before, after)
        assert "".join(text for kind, text in parts if kind != "added") == before
        assert "".join(text for kind, text in parts if kind != "removed") == after
        assert before != after or all(kind == "same" for kind, _ in parts)

    check()


def test_text_without_spaces_is_compared_by_character(diff):
    assert diff("東京です", "東北です") == [
        ["same", "東"],
        ["removed", "京"],
        ["added", "北"],
        ["same", "です"],
    ]


def test_long_answers_keep_a_small_diff_unless_rewritten(diff):
    middle, other = (" ".join(f"{letter}{n}" for n in range(20_000)) for letter in "ab")
    assert [kind for kind, _ in diff(f"one {middle} two", f"three {middle} four")] == [
        *("removed", "added", "same", "removed", "added")
    ]
    assert diff(middle, other) == [["removed", middle], ["added", other]]


def test_the_gate_view_shows_new_statuses_accepted_cases_checks_and_scores(show):
    report = fallen_score()
    report["gate"] |= {
        "cases": [change("long", "drifted"), change("points", "newly-failing", before=(0, 0))],
        "acceptedCases": [accepted("old"), accepted("fine", "Vendor bug", passes=True)],
    }
    page = show(report, "gate")
    expect(page.locator(".verdict")).to_contain_text("1 newly failing, 1 fell on the base too")
    expect(page.locator("article .flag")).to_have_text(["Newly failing", "Fell on the base too"])
    expect(page.locator(".findings li")).to_contain_text(
        ["mean score 0.95 → 0.72", "0.90 → 0.60", "Acceptedold: Known gap", "Passes againfine"]
    )
