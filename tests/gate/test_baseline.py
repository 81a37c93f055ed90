import json
import random
from pathlib import Path

import pytest

from promptopus import (
    Provider,
    compare_reports,
    exit_code,
    read_report,
)
from tests.support.paths import ORIGINAL, needs_original
from tests.support.server import Reply, chat
from tests.support.suites import compat, numbered, read, run, write_suite

GOOD = [{"type": "contains", "value": "good"}]


def model(serve):
    """Fails the cases that the system prompt names, such as "break 3"."""

    def respond(request):
        named = (request.system or "").split()
        return chat("bad" if request.prompt.split()[-1] in named or "all" in named else "good")

    return serve(respond)


def ask(server, system, count=10, provider=None, graders=GOOD, top=None, **options):
    providers = [compat(server) | (provider or {})]
    return run(
        providers,
        numbered(count),
        graders,
        {"systemPrompt": system},
        options=options,
        **(top or {}),
    )


def statuses(report):
    return {change["caseId"]: change["status"] for change in report["gate"]["cases"]}


def app(answer):
    return {"providers": [Provider("app", None, lambda prompt, opts: answer(prompt))]}


def test_one_broken_case_blocks_and_a_second_try_costs_nothing(cli, serve):
    server = model(serve)

    def gated(system, *flags):
        return cli(
            "run",
            write_suite([compat(server)], numbered(10), GOOD, {"systemPrompt": system}),
            *flags,
        )

    gated("fine", "-o", "base.json")
    assert gated("fine", "--baseline", "base.json").returncode == 0
    assert len(server.requests) == 10
    done = gated("break 3", "--baseline", "base.json")
    first, calls = read()["gate"], len(server.requests)
    assert (done.returncode, first["verdict"], statuses(read())) == (
        3,
        "regression",
        {"c3": "broken"},
    )
    assert "FAIL c3 / model (broken" in done.stdout
    assert first["baselineAnswers"] == [
        {"caseId": "c3", "providerName": "model", "text": "good", "passed": True}
    ]
    asked_again = [r.prompt for r in server.requests[20:] if r.system == "fine"]
    assert asked_again.count("question 3") >= 6
    assert gated("break 3", "--baseline", "base.json").returncode == 3
    assert (read()["gate"]["cases"], len(server.requests)) == (first["cases"], calls)


def test_a_flip_that_does_not_repeat_is_flaky(serve):
    server = model(serve)
    base, steady = ask(server, "fine"), server.respond
    server.respond = lambda request: chat("bad") if len(server.requests) == 11 else steady(request)
    report = ask(server, "reworded", provider={"maxConcurrency": 1}, baseline=base)
    assert (report["gate"]["verdict"], statuses(report)) == ("no-regression", {"c0": "flaky"})
    assert "could have been missed" in report["gate"]["notes"][0]


def test_a_broad_drop_and_a_broad_gain(serve):
    server = model(serve)
    good, bad = ask(server, "fine", 40), ask(server, "all", 40)
    worse = ask(server, "all", 40, baseline=good)["gate"]
    assert (worse["verdict"], worse["columns"][0]["change"]) == ("regression", "worse")
    better = ask(server, "fine", 40, baseline=bad)
    assert (better["gate"]["verdict"], set(statuses(better).values())) == ("improved", {"fixed"})


def test_a_new_model_under_a_new_name_is_the_thing_under_test(serve):
    server = serve(
        lambda r: chat("bad" if (r.json["model"], r.prompt) == ("new", "question 1") else "good")
    )
    base = ask(server, "s", provider={"name": "old", "model": "old"})
    report = ask(server, "s", provider={"name": "new", "model": "new"}, baseline=base)
    assert statuses(report) == {"c1": "broken"}
    assert [request.json["model"] for request in server.requests[20:]].count("old") >= 6


def test_endpoint_and_keys_never_come_from_the_baseline(serve, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "not-for-this-run")
    server, elsewhere = model(serve), serve()
    base = ask(server, "fine")
    base["columns"][0]["request"] |= {
        "baseUrl": elsewhere.url,
        "apiKeyEnv": "OTHER_KEY",
        "model": "old",
    }
    assert statuses(ask(server, "break 3", baseline=base)) == {"c3": "broken"}
    assert elsewhere.requests == []
    assert not any("Authorization" in request.headers for request in server.requests)


def test_a_fall_under_an_unchanged_request_blocks_unless_the_model_is_known_to_be_fixed(
    serve, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    server = model(serve)
    providers = [{"name": "gateway", "kind": "openai", "model": "m", "baseUrl": server.url}]
    providers[0]["pricing"] = {"inPerMTok": 0, "outPerMTok": 0}
    base = run(providers, numbered(10), GOOD, options={"as_baseline": True})
    server.respond = lambda request: chat("bad" if request.prompt == "question 2" else "good")
    assert statuses(run(providers, numbered(10), GOOD, options={"baseline": base})) == {
        "c2": "broken"
    }


def test_errors_while_confirming_are_never_green(serve):
    server = model(serve)
    base, steady = ask(server, "fine"), server.respond
    server.respond = lambda request: (
        Reply({}, 400) if len(server.requests) > 20 else steady(request)
    )
    report = ask(server, "break 3", baseline=base)
    assert (report["gate"]["verdict"], exit_code(report)) == ("could-not-evaluate", 4)


def test_a_spend_cap_that_stops_confirmation_is_never_green(serve):
    server, priced = model(serve), {"pricing": {"inPerMTok": 1e5, "outPerMTok": 0}}
    report = ask(server, "break 3", provider=priced, baseline=ask(server, "fine"), max_cost_usd=11)
    assert (report["gate"]["verdict"], exit_code(report)) == ("could-not-evaluate", 4)


@pytest.mark.parametrize(
    ("is_noisy", "as_baseline", "code", "said"),
    [
        (False, False, 3, "stored samples"),
        (True, True, 3, "stored samples"),
        (True, False, 4, "--as-baseline"),
    ],
)
def test_an_application_that_cannot_be_asked_again(is_noisy, as_baseline, code, said):
    def version(first_good):
        def answer(prompt):
            word = "good" if int(prompt.split()[-1]) >= first_good else "bad"
            return f"{word} {random.random() * is_noisy}"

        return app(answer)

    base = run(None, numbered(20), GOOD, options=version(9) | {"as_baseline": as_baseline})
    gate = (report := run(None, numbered(20), GOOD, options=version(10) | {"baseline": base}))[
        "gate"
    ]
    assert (exit_code(report), gate["blockingCases"]) == (code, ["c9"])
    assert said in " ".join(gate["notes"] + gate["advice"])


def test_a_base_model_that_is_gone_leaves_the_record_to_decide(serve):
    server = model(serve)
    base, steady = ask(server, "fine", provider={"model": "old"}, as_baseline=True), server.respond
    server.respond = lambda r: Reply({}, 404) if r.json["model"] == "old" else steady(r)
    assert statuses(ask(server, "break 3", baseline=base)) == {"c3": "broken"}
    assert exit_code(ask(server, "all", baseline=base)) == 3
    assert exit_code(ask(server, "fine", baseline=base)) == 0


def test_a_stricter_grader_is_no_regression(serve):
    server, stricter = model(serve), [*GOOD, {"type": "max-length", "chars": 1}]
    base = ask(server, "fine")
    gate = ask(server, "fine", graders=stricter, baseline=base)["gate"]
    assert (gate["verdict"], gate["columns"][0]["before"]["passRate"]) == ("no-regression", 0.5)
    offline = compare_reports(base, ask(server, "fine", graders=stricter))["gate"]
    assert (offline["verdict"], offline["cases"][0]["status"]) == ("no-regression", "newly-failing")


def test_a_weakened_suite_is_listed():
    cases = numbered(3)
    cases[0]["critical"] = True
    base = run(
        None,
        cases,
        [{"type": "max-length", "chars": 50}, {"type": "non-empty"}],
        gate={"minPassRate": 0.9},
    )
    cases = [*numbered(2), {"id": "new", "prompt": "p"}]
    report = run(
        None,
        cases,
        [{"type": "max-length", "chars": 99}],
        gate={"minPassRate": 0.5},
        options={"baseline": base},
    )
    assert {change["detail"]: change["weakens"] for change in report["gate"]["suiteChanges"]} == {
        'The rule minPassRate of "mock" was loosened from 0.9 to 0.5': True,
        'Removed: 1 case ("c2")': True,
        'No longer critical: 1 case ("c0")': True,
        'Grader max-length: chars loosened from 50 to 99: 2 cases ("c0", "c1")': True,
        'Grader non-empty was removed: 2 cases ("c0", "c1")': True,
        'Added: 1 case ("new")': False,
    }
    assert base["meta"]["suiteHash"] != report["meta"]["suiteHash"]


def test_a_baseline_with_nothing_in_common_is_no_baseline():
    gate = run(cases=[{"id": "other", "prompt": "p"}], options={"baseline": run()})["gate"]
    assert gate["verdict"] == "no-baseline"


def test_compare_says_what_is_unconfirmed(cli, serve):
    server = model(serve)
    for name, system in (("base", "fine"), ("one", "break 3"), ("all", "all")):
        Path(f"{name}.json").write_text(json.dumps(ask(server, system)))
    done = cli("compare", "base.json", "one.json")
    assert (done.returncode, '1 case got worse, unconfirmed: "c3"' in done.stdout) == (0, True)
    assert "No regression found" not in done.stdout
    assert cli("compare", "base.json", "all.json", "-o", "verdict.json").returncode == 3
    assert (read("verdict.json")["gate"]["verdict"], len(server.requests)) == ("regression", 30)


@needs_original
def test_the_originals_report_can_be_a_baseline():
    base = read_report(ORIGINAL / "readaloud-report.json")
    cases = [{"id": case["id"], "prompt": case["prompt"]} for case in base["cases"]]
    report = run(
        [{"name": "qwq-32b", "kind": "mock", "text": ""}], cases, options={"baseline": base}
    )
    assert report["gate"]["verdict"] == "regression"
    assert compare_reports(base, base)["gate"]["verdict"] == "no-regression"
