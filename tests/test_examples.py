"""The examples run as their README says, and catch a broken application."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.providers.vendors import KEY, cohere_reply, in_turn
from tests.support.paths import ROOT
from tests.support.server import Reply
from tests.support.suites import read

EXAMPLES = ROOT / "examples"
CAUGHT_BY = {"support-bot": "return-window", "extractor": "subtotal", "agent": "large-refund"}


def failed_cases():
    results = read()["results"]
    return {r["caseId"] for r in results if not all(c["passed"] for c in r["graderResults"])}


def edit(file, old, new):
    text = Path(file).read_text(encoding="utf-8")
    assert text.count(old) == 1
    Path(file).write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize("name", CAUGHT_BY)
def test_an_example_passes_until_it_is_broken_as_the_readme_says(cli, name):
    shutil.copytree(EXAMPLES / name, name)
    assert cli("run", f"{name}/suite.yaml").returncode == 0
    assert read()["providers"][0]["passRate"] == 1

    pattern = rf"\[`{name}`\].* In `(.+)`, change `(.+)` to `(.+)`"
    file, old, new = re.search(pattern, (EXAMPLES / "README.md").read_text("utf-8")).groups()
    edit(f"{name}/{file}", old, new)
    assert cli("run", f"{name}/suite.yaml").returncode == 3
    assert CAUGHT_BY[name] in failed_cases()


def test_the_support_bots_judge_catches_an_invented_promise(cli):
    shutil.copytree(EXAMPLES / "support-bot", "bot")
    edit("bot/bot.py", "sentence or HAND_OVER", "(sentence or HAND_OVER) + ' Enjoy a voucher!'")
    assert cli("run", "bot/suite.yaml").returncode == 3
    failed = [check for check in read()["results"][0]["graderResults"] if not check["passed"]]
    assert [check["family"] for check in failed] == ["judge"]
    assert "voucher" in failed[0]["detail"]


def test_the_support_bot_runs_as_a_service(cli):
    words = [sys.executable, "-B", EXAMPLES / "support-bot/server.py", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            env = {"SUPPORT_BOT_URL": server.stdout.readline().strip()}
            done = cli("run", EXAMPLES / "support-bot/http.suite.yaml", env=env)
        finally:
            server.terminate()
    assert done.returncode == 0
    assert read()["providers"][0]["passRate"] == 1


@pytest.fixture
def cohere(serve, monkeypatch):
    """Starts a stand-in that answers with so many words, and judges with this score."""

    def start(words=12, score=0.9):
        def respond(request):
            verdict = f'{{"score": {score}, "reasoning": "Kind."}}'
            text = verdict if "how polite" in request.prompt else "sorry " * words
            return cohere_reply() | {"message": {"content": [{"type": "text", "text": text}]}}

        server = serve(respond)
        monkeypatch.setenv("CO_API_URL", server.url)
        monkeypatch.setenv("CO_API_KEY", KEY)
        return server

    return start


def test_the_plugin_adds_a_provider_and_graders(cli, cohere):
    server = cohere()
    done = cli("run", EXAMPLES / "plugin/suite.yaml")
    assert done.returncode == 0 and "config.py" in done.stderr
    result = read()["results"][0]
    checks = [(c["graderId"], c["family"], c["detail"]) for c in result["graderResults"]]
    assert checks == [
        ("word-count(60)", "deterministic", "12/60 words"),
        ("polite", "judge", "Kind."),
    ]
    assert result["output"]["costUsd"] > 0 and result["judgeCostUsd"] > 0

    calls = len(server.requests)
    assert cli("run", EXAMPLES / "plugin/suite.yaml").returncode == 0
    assert len(server.requests) == calls


@pytest.mark.parametrize(("answer", "code"), [({}, 0), ({"words": 61}, 3), ({"score": 0.75}, 3)])
def test_the_library_script_gates_the_same_suite(cohere, answer, code):
    cohere(**answer)
    words = [sys.executable, "-B", EXAMPLES / "plugin/run.py"]
    done = subprocess.run(words, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (code, "")
    assert "command-a" in done.stdout


@pytest.mark.parametrize(
    ("reply", "calls"),
    [(Reply({"message": f"bad key {KEY}"}, 400), 2), (cohere_reply(stop="ERROR"), 4)],
)
def test_the_plugins_failures_are_errored_cells(cli, cohere, reply, calls):
    server = cohere()
    server.respond = in_turn(reply)
    assert cli("run", EXAMPLES / "plugin/suite.yaml", "--retries", 1).returncode == 4
    assert len(server.requests) == calls
    assert KEY not in str(read())


def test_the_plugin_names_its_missing_key(cli):
    done = cli("run", EXAMPLES / "plugin/suite.yaml")
    assert done.returncode == 1 and "CO_API_KEY is not set" in done.stderr
