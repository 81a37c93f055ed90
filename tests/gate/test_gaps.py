"""Changes under which a broken answer could look like no change at all."""

from pathlib import Path

import pytest

from promptopus import Provider, exit_code
from tests.support.server import chat
from tests.support.suites import compat, numbered, read, run, write_suite

GOOD = [{"type": "contains", "value": "good"}]
CONFIG = """\
from promptopus import define_config, grader
import app
config = define_config(graders={"%s": grader(lambda ctx, value=None: %s)})
"""


def app(answer, **options):
    return {"providers": [Provider("app", None, lambda prompt, opts: answer(prompt))], **options}


def listed(report):
    return [change["detail"] for change in report["gate"]["suiteChanges"] if change["weakens"]]


def test_replacing_a_built_in_grader_or_the_judge_is_listed(cli):
    judge = {"provider": "python", "model": "j", "function": "app:strict"}
    cli("run", write_suite(graders=GOOD, judge=judge), "-o", "base.json")
    Path("app.py").touch()
    Path("config.py").write_text(CONFIG % ("contains", "True"))
    cli(
        "run",
        write_suite(graders=GOOD, judge=judge | {"function": "app:lax"}),
        "--baseline",
        "base.json",
    )
    assert listed(read()) == [
        "The judge or the embedding model changed",
        'The code of the grader "contains" changed',
    ]


def test_a_redacted_answer_is_not_graded_again(monkeypatch):
    monkeypatch.setenv("GAPS_TOKEN", "good-secret-1")
    base = run(None, numbered(3), GOOD, options=app(lambda prompt: "good-secret-1"))
    report = run(
        None,
        numbered(3),
        [GOOD[0] | {"caseInsensitive": True}],
        options=app(lambda prompt: "bad", baseline=base),
    )
    assert exit_code(report) == 4


@pytest.mark.parametrize("change", ["header", "code"])
def test_what_chooses_the_answer_outside_the_request_is_not_drift(serve, change):
    def respond(request):
        is_new = request.headers["X-Version"] == "2" or Path("bot.txt").read_text() == "2"
        return chat("good" if int(request.prompt.split()[-1]) >= 7 + is_new else "bad")

    def ask(version, system, **options):
        Path("bot.txt").write_text(version if change == "code" else "1")
        fields = (
            {"headers": {"X-Version": version}}
            if change == "header"
            else {"dependsOn": ["bot.txt"]}
        )
        return run(
            [compat(server, **fields)],
            numbered(30),
            GOOD,
            {"systemPrompt": system},
            options=options,
        )

    server = serve(respond)
    report = ask("2", "Be brief.", baseline=ask("1", "Be brief", as_baseline=True))
    assert exit_code(report) == 3


def test_a_case_that_now_fails_with_the_old_request_too_is_not_called_flaky(serve):
    server = serve(lambda request: chat("good"))
    base = run([compat(server)], numbered(5), GOOD)
    server.respond = lambda request: chat("bad" if "0" in request.prompt else "good")
    gate = run(
        [compat(server)], numbered(5), GOOD, {"systemPrompt": "new"}, options={"baseline": base}
    )["gate"]
    assert [change["status"] for change in gate["cases"]] == ["drifted"]
    assert "not the cause" in gate["notes"][0]


def test_an_error_tolerance_does_not_excuse_a_case_that_always_crashes():
    def ask(answer, **options):
        return run(None, numbered(20), gate={"maxErrorRate": 0.1}, options=app(answer, **options))

    base, faults = ask(str), ["question 0"]
    assert exit_code(ask(lambda prompt: 1 / 0 if prompt in faults else prompt, baseline=base)) == 4
    assert (
        exit_code(
            ask(lambda prompt: faults.remove(prompt) if prompt in faults else prompt, baseline=base)
        )
        == 0
    )


def test_a_baseline_that_mostly_errored_is_no_baseline():
    base = run(
        None, numbered(20), options=app(lambda prompt: prompt if prompt == "question 0" else None)
    )
    report = run(
        None,
        numbered(20),
        options=app(lambda prompt: prompt * (prompt == "question 0"), baseline=base),
    )
    assert report["gate"]["verdict"] == "no-baseline"


@pytest.mark.parametrize(
    ("providers", "top"),
    [
        (
            [{"name": "mock", "kind": "mock", "text": ""}],
            {"variants": [{"name": "x"}, {"name": "y"}]},
        ),
        (
            [
                {"name": "new", "kind": "mock", "model": "other"},
                {"name": "renamed", "kind": "mock", "text": ""},
            ],
            {},
        ),
    ],
)
def test_adding_columns_keeps_the_comparison(providers, top):
    report = run(providers, numbered(10), options={"baseline": run(None, numbered(10))}, **top)
    assert report["gate"]["verdict"] == "regression"


def test_a_baseline_of_a_small_selection_is_no_baseline(cli):
    cli("run", write_suite(None, numbered(5)), "--case", "c0", "-o", "base.json")
    cli("run", "suite.yaml", "--baseline", "base.json")
    assert read()["gate"]["verdict"] == "no-baseline"
