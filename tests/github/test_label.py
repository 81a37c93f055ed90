"""The label that lets a regression through: on a pull request, in the queue and after the merge."""

import shlex
from pathlib import Path

import pytest

from promptopus.github.names import evaluation_name
from tests.support.github import OUTAGE, zipped
from tests.support.markdown import Page
from tests.support.paths import ROOT
from tests.support.quiz import write_quiz
from tests.support.suites import read, write_suite

LABEL = "promptopus-accept"
ADVICE = f"add the label `{LABEL}`"
REPORT = ROOT / "tests/fixtures/v2.report.json"


def reason(number):
    return f'The label "{LABEL}" is on pull request #{number}'


@pytest.fixture
def stored(github):
    """Gives a run a report without running a suite, for tests of the plan alone."""

    def store(trigger):
        files = zipped({"report.json": REPORT.read_bytes()})
        github.add_artifact(trigger.run_id, evaluation_name("suite.yaml", ""), files)
        return trigger

    return store


@pytest.fixture
def accepted(plan):
    """The reason that a run would be given, if any."""

    def find(trigger, **inputs):
        words = plan(trigger, **inputs)["arguments"]
        assert "--baseline" in words
        return words[words.index("--accept") + 1] if "--accept" in words else None

    return find


def merged(events, number, *labels, method="squash"):
    """Returns where main was before."""
    before = events.tip
    events.open(number, labels)
    events.merge(number, method)
    return before


def test_a_labelled_regression_lands_once(action, github, events, model):
    write_quiz(model)
    action(events.push())
    write_quiz(model, "Forget peru.")
    trigger = events.pull_request()
    blocked = action(trigger)
    assert blocked.code == 3 and ADVICE in github.comments[0]["body"]

    events.label(7, LABEL)
    job = action(trigger, {"GITHUB_RUN_ATTEMPT": "2"})
    assert (job.code, job.outputs["verdict"]) == (0, "regression")
    assert read(job.outputs["report"])["gate"]["acceptance"]["reason"] == reason(7)
    assert shlex.join(["--accept", reason(7)]) in job.summary and ADVICE not in job.summary
    assert not any(command.startswith("::error") for command in job.commands)

    before = events.tip
    events.merge(7)
    job = action(events.push(before=before))
    assert (job.code, job.outputs["verdict"]) == (0, "regression")

    write_quiz(model, "Forget peru and japan.")
    job = action(events.push())
    assert job.code == 3 and ADVICE not in job.summary
    cases = read(job.outputs["report"])["gate"]["cases"]
    assert [case["caseId"] for case in cases if case["status"] == "broken"] == ["japan"]


def test_a_broken_rule_blocks_with_the_label_and_gets_no_advice_to_add_it(action, events, model):
    write_quiz(model, gate={"minPassRate": 1})
    action(events.push())
    write_quiz(model, "Forget peru.", gate={"minPassRate": 1})
    for labels in ([], [LABEL]):
        job = action(events.pull_request(labels=labels))
        assert job.code == 3 and ADVICE not in job.summary


def test_a_fall_that_cannot_be_confirmed_gets_the_advice_and_fails_main_once(action, events):
    def write(*prompts):
        app = {"name": "app", "kind": "python", "function": "app:answer"}
        cases = [{"id": prompt, "prompt": prompt} for prompt in prompts]
        write_suite([app], cases, [{"type": "contains", "value": "good"}])

    Path("app.py").write_text("def answer(prompt):\n    return prompt\n")
    write("good", "also-good")
    action(events.push())
    write("good", "bad")
    job = action(events.pull_request())
    assert job.code == 4 and ADVICE in job.summary
    assert [action(events.push()).code for _ in range(2)] == [3, 0]


def test_a_label_stays_text(action, events, model):
    label = "--x @team `#1` ![a](b) ##[error] $(id)'"
    write_quiz(model)
    action(events.push())
    write_quiz(model, "Forget peru.")
    for labels, code in (([], 3), ([label], 0)):
        job = action(events.pull_request(labels=labels), accept_label=label)
        assert job.code == code and "##[" not in job.log
        assert "@team" in job.summary
        Page(job.summary.split("\n---\n")[0]).assert_inert()  # The footer has our own links.
    assert label in shlex.split(job.summary.split("promptopus run")[-1].split("\n")[0])[-1]


def test_only_the_label_as_it_is_now_counts(accepted, github, events, stored):
    stored(events.push())
    trigger = events.pull_request(labels=[LABEL])
    events.label(7, "bug", f"{LABEL}-not")
    assert accepted(trigger) is None
    events.label(7, "bug", LABEL.upper())
    assert accepted(trigger) == reason(7)
    assert accepted(trigger, args="--accept Mine") == "Mine"
    github.server.requests.clear()
    assert accepted(trigger, accept_label="") is None
    assert not any("/pulls" in request.path for request in github.server.requests)


def test_a_pull_request_does_not_inherit_a_merged_label(accepted, events, stored):
    stored(events.push())
    merged(events, 5, LABEL)
    assert accepted(events.pull_request()) is None
    assert accepted(events.push("topic")) is None


@pytest.mark.parametrize("method", ["squash", "rebase", "merge"])
def test_the_push_that_merges_it_is_accepted_and_the_next_is_not(accepted, events, stored, method):
    stored(events.push())
    push = events.push(before=merged(events, 5, LABEL, method=method))
    assert accepted(stored(push)) == reason(5)
    assert accepted(events.push()) is None


def test_every_merge_since_the_baseline_counts(accepted, events, stored):
    stored(events.push())
    events.push(before=merged(events, 3, LABEL))  # Cancelled, so it stores nothing.
    before = merged(events, 4, LABEL, method="rebase")
    merged(events, 5, "bug")
    assert accepted(events.push(before=before)).endswith("on pull requests #3, #4")
    assert accepted(stored(events.push(name="schedule"))).endswith("#3, #4")
    assert accepted(events.push(name="schedule")) is None


def test_no_other_pull_requests_label_counts(accepted, github, events, stored):
    stored(events.push(before=merged(events, 1, LABEL)))
    events.open(2, [LABEL])
    events.open(3, [LABEL])
    events.close(3)
    merged(events, 4, LABEL)
    github.pulls[4]["base"]["ref"] = "develop"
    push = events.push(before=merged(events, 5))
    merged(events, 6, LABEL)
    events.label(1, LABEL, "released")
    assert accepted(push) is None


def test_a_busy_repository_takes_few_requests(accepted, github, events, stored):
    for number in range(1000, 1500):
        merged(events, number)
    stored(events.push())
    before = merged(events, 5, LABEL)
    for number in range(2000, 2120):
        merged(events, number)
    assert accepted(events.push(before=before)) == reason(5)
    asked = [request for request in github.server.requests if "/actions/" not in request.path]
    assert len(asked) == 5  # The baseline's commit, and two pages each of pulls and commits.


def test_with_a_baseline_file_only_the_merging_push_is_accepted(accepted, events):
    push = events.push(before=merged(events, 5, LABEL))
    assert accepted(push, baseline=str(REPORT)) == reason(5)
    assert accepted(events.push(), baseline=str(REPORT)) is None


def test_the_queue_accepts_the_labelled_change_and_those_on_top_of_it(accepted, events, stored):
    stored(events.push())
    events.open(5, [LABEL])
    ahead = events.merge_group(4)
    labelled = events.merge_group(5, behind=ahead)
    behind = events.merge_group(7, behind=events.merge_group(6, behind=labelled))
    assert [accepted(group) for group in (ahead, labelled, behind)] == [None, reason(5), reason(5)]

    before = events.tip
    events.merge(4, "queue")
    events.merge(5, "queue")
    assert accepted(behind) == reason(5)
    stored(events.push(before=before))
    assert accepted(behind) is None


@pytest.mark.parametrize(
    ("start", "fault", "said"),
    [
        ("pull_request", "permission", "`pull-requests: read`"),
        ("merge_group", "/pulls/", "Run the job again"),
        ("push", "permission", "`pull-requests: read`"),
        ("push", "/compare/", "Run the job again"),
    ],
)
def test_nothing_is_accepted_when_github_cannot_be_asked(
    plan, github, events, stored, start, fault, said
):
    stored(events.push())
    merged(events, 5, LABEL)
    trigger = getattr(events, start)()
    if 7 in github.pulls:
        events.label(7, LABEL)
    if fault == "permission":
        del github.permissions["pull-requests"]
    github.intercept = lambda request: fault in request.path and OUTAGE
    planned = plan(trigger)
    assert "--baseline" in planned["arguments"] and "--accept" not in planned["arguments"]
    assert "accepts nothing" in planned["notes"][-1] and said in planned["notes"][-1]
    assert not planned["advice_on_accepting"]
