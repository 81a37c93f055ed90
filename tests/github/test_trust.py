"""Forks, tokens and plugins: what each may do, and what it may see."""

from pathlib import Path

import pytest

from tests.support.github import OUTAGE, TOKEN
from tests.support.quiz import write_quiz
from tests.support.suites import write_suite

KEYED = {"apiKeyEnv": "SHOP_API_KEY"}


@pytest.mark.parametrize(("blocks", "code"), [("true", 4), ("false", 0)])
def test_a_fork_without_keys_is_not_evaluated(action, github, events, model, blocks, code):
    write_quiz(model, provider=KEYED)
    github.permissions["pull-requests"] = "read"
    job = action(events.pull_request(fork=True), {"SHOP_API_KEY": ""}, block_without_keys=blocks)
    assert (job.code, job.outputs["verdict"]) == (code, "not-evaluated")
    assert "Not evaluated" in job.summary and "SHOP_API_KEY" in job.summary


def test_only_forks_and_dependabot_may_go_without_keys(action, events, model):
    write_quiz(model, provider=KEYED)
    assert action(events.pull_request(), block_without_keys="false").code == 1
    dependabot = {"GITHUB_ACTOR": "dependabot[bot]"}
    assert action(events.pull_request(), dependabot, block_without_keys="false").code == 0
    write_quiz(model, provider=KEYED | {"temprature": 1})
    assert action(events.pull_request(fork=True), block_without_keys="false").code == 1


@pytest.mark.parametrize("fault", ["read-only", "outage"])
def test_a_comment_that_cannot_be_written_warns_and_keeps_the_verdict(
    action, github, events, model, fault
):
    if fault == "outage":
        github.intercept = lambda request: "/comments" in request.path and OUTAGE
    github.permissions["pull-requests"] = "read"
    for system, code in (("Be brief.", 0), ("Forget peru.", 3)):
        write_quiz(model, system, gate={"minPassRate": 1})
        job = action(events.pull_request())
        assert job.code == code and job.summary
        assert job.commands[-1].startswith("::warning title=Promptopus::The comment could not")


def test_pull_request_target_is_refused(action, events, model):
    write_quiz(model)
    job = action(events.pull_request(name="pull_request_target"))
    assert job.code == 4 and "cannot evaluate a pull request" in job.summary
    assert not model.requests


def test_nothing_that_a_plugin_prints_is_a_command_or_a_key(action, github, events):
    write_suite([{"name": "app", "kind": "python", "function": "app:answer"}])
    Path("app.py").write_text(
        "import atexit, os, subprocess\n"
        "LOUD = '::error::a\\n  ::add-mask::b\\rx\\r::stop-commands::c\\nsay ##[error]d\\n'\n"
        "atexit.register(print, LOUD)\n"
        "def answer(prompt):\n"
        "    os.write(1, LOUD.encode()), subprocess.run(['echo', LOUD])\n"
        "    print('key', os.environ['SHOP_API_KEY'], 'x' * 70000, LOUD)\n"
        "    print('sees', [n for n in ('INPUT_TOKEN', 'GITHUB_OUTPUT') if n in os.environ])\n"
        "    raise ValueError(LOUD + os.environ['SHOP_API_KEY'])\n"
    )
    job = action(events.pull_request(), {"SHOP_API_KEY": "sk-very-secret-1"})
    assert "| ::error::a" in job.log and "| sees []" in job.log and "key [redacted]" in job.log
    assert [line.split("::")[1] for line in job.commands] == [
        "error title=Could not evaluate",
        "notice title=Promptopus",
    ]
    assert "##[" not in job.log
    for text in (job.log, job.summary, github.comments[0]["body"]):
        assert "sk-very-secret-1" not in text and TOKEN not in text
