"""`openai-compat` at a host that is no vendor's, and the `cache` key."""

import sqlite3
import subprocess
import threading
from pathlib import Path

import pytest

from promptopus import ConfigError, Provider, resolve_suite, run_suite, select
from promptopus.runner.options import RunOptions
from promptopus.runner.prepare import prepare
from tests.support.paths import COMMAND
from tests.support.server import chat, echo
from tests.support.suites import compat, judge_at, numbered, read, run, suite_data, write_suite

CACHED = {"cache_dir": "cache"}


def own(server, **fields):
    return {key: value for key, value in compat(server).items() if key != "cache"} | fields


def git(*arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *who, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("fields", "calls", "is_askable"),
    [
        ({}, 2, False),
        ({"cache": True}, 1, True),
        ({"dependsOn": ["server.py"]}, 1, False),
        ({"dependsOn": ["server.py"], "cache": False}, 2, False),
        ({"kind": "openai", "apiKeyEnv": "MY_KEY"}, 1, True),
        ({"kind": "openai", "apiKeyEnv": "MY_KEY", "cache": False}, 2, False),
    ],
)
def test_what_a_later_run_replays_and_may_ask(serve, monkeypatch, fields, calls, is_askable):
    monkeypatch.setenv("MY_KEY", "k")
    Path("server.py").touch()
    server = serve()
    _, report = (run([own(server, **fields)], options=CACHED) for _ in "12")
    assert (len(server.requests), "request" in report["columns"][0]) == (calls, is_askable)


@pytest.mark.parametrize(("fields", "calls"), [({}, 1), ({"cache": False}, 2)])
def test_a_judge_there_is_cached_unless_told(serve, fields, calls):
    server = serve(lambda request: chat('{"score": 1}'))
    for _ in range(2):
        run(graders=[{"type": "judge-quality"}], judge=judge_at(server, **fields), options=CACHED)
    assert len(server.requests) == calls


@pytest.mark.parametrize(
    ("url", "is_fixed"),
    [
        ("https://api.together.xyz/v1", True),
        ("https://API.x.ai:443/v1", True),
        ("https://shop.openai.azure.com/openai/v1", True),
        ("https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1", True),
        ("https://abc.execute-api.eu-west-1.amazonaws.com/v1", False),
        ("https://shop.westeurope.cloudapp.azure.com/v1", False),
        ("https://bot.shop.workers.dev/v1", False),
        ("https://api.openai.com.example.com/v1", False),
        ("https://example.com/api.openai.com/v1", False),
    ],
)
def test_a_vendor_is_known_by_its_whole_host_name(url, is_fixed):
    """The suite is only prepared; nothing is sent."""
    provider = {"name": "m", "kind": "openai-compat", "model": "m", "baseUrl": url}
    (column,) = prepare(resolve_suite(suite_data([provider])), RunOptions()).columns
    assert (column.is_fixed_model, column.settings is not None) == (is_fixed, is_fixed)


def test_an_application_is_no_fixed_model(serve):
    with pytest.raises(ConfigError, match="dependsOn"):
        run([{"name": "app", "kind": "http", "url": serve().url, "cache": True}])
    plugin = {"create_provider": lambda spec: Provider("app", None, lambda prompt, opts: prompt)}
    with pytest.raises(ConfigError, match="dependsOn"):
        run([{"name": "app", "kind": "mine", "cache": True}], options=plugin)


def test_a_killed_run_resumes_once_and_a_dry_run_leaves_it(cli, serve):
    stalled, killed = threading.Event(), threading.Event()

    def respond(request):
        if len(server.requests) == 4:
            stalled.set()
            killed.wait(30)
        return echo(request)

    server = serve(respond)
    suite = write_suite([own(server, maxConcurrency=1)], numbered(5))
    with subprocess.Popen([COMMAND, "run", suite], stderr=subprocess.DEVNULL) as process:
        assert stalled.wait(30)
        process.kill()
    killed.set()
    cli("run", suite, "--dry-run")
    for replayed in (3, 0):
        cli("run", suite)
        assert read()["meta"]["spend"]["cachedCalls"] == replayed


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("change", ["nothing", "edit", "new file", "commit", ".env", "time"])
def test_a_run_resumes_only_in_the_same_checkout_and_soon(serve, monkeypatch, change, has_git):
    def commit():
        if has_git:
            git("commit", "--allow-empty", "-m", "Change")
        else:
            monkeypatch.setenv("GITHUB_SHA", "2")

    Path("server.py").write_text("1")
    Path(".gitignore").write_text(".env")
    if has_git:
        git("init")
        git("add", ".")
        commit()
    provider = own(serve(), maxConcurrency=1, pricing={"inPerMTok": 1e5, "outPerMTok": 0})
    run([provider], numbered(3), options=CACHED | {"max_cost_usd": 2})
    if change == "commit":
        commit()
    elif change == "time":
        with sqlite3.connect("cache/answers-v1.sqlite") as db:
            db.execute("UPDATE answers SET stored = stored - 3601")
        db.close()
    else:
        Path({"nothing": "server.log", "edit": "server.py"}.get(change, change)).write_text("2")
    spend = run([provider], numbered(3), options=CACHED)["meta"]["spend"]
    assert spend["cachedCalls"] == (2 if change == "nothing" else 0)


def test_a_selected_case_keeps_its_own_answer_among_those_with_its_prompt(serve):
    server = serve(lambda request: chat(str(len(server.requests))))
    cases = [{"id": name, "prompt": "same"} for name in "abc"]
    suite = resolve_suite(suite_data([compat(server, maxConcurrency=1)], cases))
    whole, one = (run_suite(s, **CACHED) for s in (suite, select(suite, cases=["c"])))
    assert (one["results"][0]["output"], len(server.requests)) == (whole["results"][2]["output"], 3)


@pytest.mark.parametrize("kind", ["openai", "gemini", "bedrock"])
def test_another_model_is_the_same_endpoint_however_short_its_name(kind, monkeypatch):
    """The suite is only prepared; nothing is sent."""
    monkeypatch.setenv("MY_KEY", "k")
    fields = {"kind": kind, "baseUrl": "http://m:8000", "apiKeyEnv": "MY_KEY"}
    providers = [{"name": model, "model": model} | fields for model in ("m", "e", "large-2")]
    columns = prepare(resolve_suite(suite_data(providers)), RunOptions()).columns
    assert len({column.endpoint for column in columns}) == 1
