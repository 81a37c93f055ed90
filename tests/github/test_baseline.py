import itertools
import shutil
import struct
from pathlib import Path

import pytest

from tests.support.github import NOT_FOUND, OUTAGE, zipped
from tests.support.quiz import write_quiz
from tests.support.server import Reply, chat
from tests.support.suites import read


@pytest.fixture
def main(action, events, model):
    """A good run on main. The checkout then holds a change that breaks one case."""
    write_quiz(model)
    job = action(events.push())
    shutil.copy(job.outputs["report"], "good.json")
    write_quiz(model, system="Forget peru.")
    return job


@pytest.fixture
def lenient(cli, main):
    """A report in which the broken case already fails."""
    cli("run", "suite.yaml", "-o", "lenient.json")
    return Path("lenient.json").read_bytes()


def plant(github, main, report, **run):
    run_id = github.add_run(**run)["id"]
    github.add_artifact(run_id, main.artifact["name"], zipped({"report.json": report}))


def test_no_forged_baseline_is_used(action, github, events, main, lenient):
    for forgery in (
        {"event": "pull_request", "fork": True},
        {"event": "pull_request"},
        {"event": "pull_request_target"},
        {"event": "workflow_run"},
        {"fork": True},
        {"branch": "topic"},
        {"workflow": "other.yml"},
    ):
        plant(github, main, lenient, sha=events.tip, **forgery)
    assert action(events.pull_request()).outputs["verdict"] == "regression"

    # Nor does trust rest on GitHub's filters.
    everything = {"workflow_runs": github.runs[::-1]}
    github.intercept = lambda request: "/workflows/" in request.path and Reply(everything)
    assert action(events.pull_request()).outputs["verdict"] == "regression"


def test_forks_cannot_crowd_out_the_baseline(action, github, events, main):
    for _ in range(150):
        github.add_run("pull_request", sha=events.tip, fork=True)
    assert action(events.pull_request()).outputs["verdict"] == "regression"


def test_the_merged_parent_beats_a_newer_run_and_a_lagging_payload(
    action, github, events, main, lenient
):
    plant(github, main, lenient, sha="b" * 40)
    trigger = events.pull_request()
    trigger.payload["pull_request"]["base"]["sha"] = "b" * 40
    assert action(trigger).outputs["verdict"] == "regression"


def test_without_a_run_for_the_base_commit_the_latest_is_used_and_named(action, events, main):
    earlier = events.tip
    events.push()
    job = action(events.pull_request())
    assert job.code == 3
    assert f"baseline at `{earlier[:7]}`" in job.summary and "has no usable report" in job.summary


def test_a_run_that_could_not_be_evaluated_is_passed_over(action, events, model, main):
    write_quiz(model, provider={"temprature": 1})
    assert action(events.push()).code == 1
    write_quiz(model, system="Forget peru.")
    assert action(events.pull_request()).outputs["verdict"] == "regression"


def test_a_base_that_failed_its_gate_is_still_a_baseline(action, events, main):
    assert action(events.push()).code == 3
    assert action(events.pull_request()).outputs["verdict"] == "no-regression"
    assert action(events.push()).code == 0


def test_each_run_on_main_adds_to_the_record(action, events, serve):
    answers = itertools.count()
    model = serve(lambda request: chat(f"Paris, {next(answers)}"))
    write_quiz(model, countries=["france"])
    records = []
    for _ in range(2):
        report = read(action(events.push(), cache="false").outputs["report"])
        records.append(
            {sample["output"]["text"] for sample in report["results"] + report["spares"]}
        )
    assert len(records[0]) == 4 and records[0] < records[1]


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ("expired", "has expired"),
        ("just expired", "has expired"),
        ("missing", "has stored no report"),
    ],
)
def test_finding_no_baseline_passes_and_says_so(action, github, events, main, state, said):
    if state == "missing":
        github.artifacts.clear()
    elif state == "expired":
        main.artifact["expired"] = True
    else:
        github.intercept = lambda request: request.path.endswith("/zip") and Reply({}, 410)
    job = action(events.pull_request())
    assert (job.code, job.outputs["verdict"]) == (0, "no-baseline")
    assert said in job.summary and "No regression" not in job.summary


def declaring_two_gib(data):
    at = data.rindex(b"PK\x01\x02") + 24
    return data[:at] + struct.pack("<I", 2**31) + data[at + 4 :]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"size_in_bytes": 2**31}, "larger than the limit"),
        ({"data": declaring_two_gib(zipped({"report.json": "{}"}))}, "larger than the limit"),
        ({"data": b"not a zip"}, "cannot be unpacked"),
        ({"data": zipped({"report.json": "[]"})}, "not a report"),
    ],
)
def test_a_bad_baseline_blocks_until_main_replaces_it(action, events, model, main, change, said):
    main.artifact.update(change)
    job = action(events.pull_request())
    assert (job.code, job.outputs["verdict"]) == (4, "could-not-evaluate")
    assert said in job.summary
    write_quiz(model)
    assert action(events.push()).code == 0
    assert action(events.pull_request()).outputs["verdict"] == "no-regression"


@pytest.mark.parametrize(
    ("where", "reply", "said"),
    [
        ("/workflows/", OUTAGE, "Run the job again"),
        ("/artifacts?", OUTAGE, "Run the job again"),
        ("/zip", OUTAGE, "Run the job again"),
        ("/workflows/", Reply(b"<html>"), "not JSON"),
        ("/actions/", NOT_FOUND, "`actions: read`"),
        ("/actions/", Reply({}, 403, {"Retry-After": 3600}), "Run the job again"),
    ],
)
def test_being_unable_to_look_is_not_a_pass(
    action, github, events, model, main, where, reply, said
):
    github.intercept = lambda request: where in request.path and reply
    asked = len(model.requests)
    job = action(events.pull_request())
    assert (job.code, job.outputs["verdict"]) == (4, "could-not-evaluate")
    assert said in github.comments[0]["body"]
    assert len(model.requests) == asked


def test_a_missing_permission_is_named_and_none_needs_no_permission(action, github, events, main):
    del github.permissions["actions"]
    job = action(events.pull_request())
    assert job.code == 4 and "`actions: read`" in job.summary
    assert action(events.pull_request(), baseline="none").outputs["verdict"] == "no-baseline"


def test_a_passing_fault_is_retried(action, github, events, main):
    faults = [OUTAGE, Reply({"message": "secondary rate limit"}, 403, {"Retry-After": 0})]
    github.intercept = lambda request: "/zip" in request.path and faults and faults.pop()
    assert action(events.pull_request()).outputs["verdict"] == "regression"


def test_another_branch_and_workflow_can_hold_the_baseline(action, github, events, main, lenient):
    elsewhere = {"baseline_branch": "stable", "baseline_workflow": "nightly.yml"}
    assert action(events.pull_request(), **elsewhere).outputs["verdict"] == "no-baseline"
    plant(github, main, lenient, branch="stable", workflow="nightly.yml")
    assert action(events.pull_request(), **elsewhere).outputs["verdict"] == "no-regression"


def test_a_file_that_the_workflow_made_is_used_as_it_is(action, events, main):
    assert action(events.pull_request(), baseline="good.json").code == 3
    assert action(events.pull_request(), baseline="absent.json").code == 1


def test_a_pull_request_cannot_edit_or_add_its_baseline(action, github, events, lenient):
    trigger = events.pull_request()
    github.files[trigger.sha, "lenient.json"] = lenient
    added = action(trigger, baseline="lenient.json")
    assert added.outputs["verdict"] == "no-baseline" and "This change adds" in added.summary

    github.files[events.tip, "lenient.json"] = Path("good.json").read_bytes()
    edited = action(trigger, baseline="lenient.json")
    assert edited.code == 3 and "This change edits `lenient.json`" in edited.summary


def test_enterprise_server_has_no_artifacts(action, events, main):
    job = action(events.pull_request(), {"GITHUB_SERVER_URL": "https://git.example.com"})
    assert (job.outputs["artifact"], job.outputs["verdict"]) == ("", "no-baseline")
    assert "Set the `baseline` input" in job.summary


def test_nor_can_a_push_to_another_branch(action, github, events, lenient):
    github.files[events.tip, "lenient.json"] = Path("good.json").read_bytes()
    assert action(events.push("evals/123"), baseline="lenient.json").code == 3


def test_a_run_of_a_selection_does_not_displace_the_whole_baseline(action, events, main):
    action(events.push(name="workflow_dispatch"), args="--case france")
    assert action(events.pull_request()).outputs["verdict"] == "regression"


def test_a_run_with_errors_does_not_displace_a_clean_baseline(action, events, model, main):
    steady = model.respond
    model.respond = lambda request: Reply({}, 400) if request.prompt == "peru" else steady(request)
    assert action(events.push()).code == 4
    model.respond = steady
    assert action(events.pull_request()).outputs["verdict"] == "regression"


def test_a_whole_run_with_errors_beats_a_newer_selection(action, plan, events, model):
    write_quiz(model)
    steady = model.respond
    model.respond = lambda request: Reply({}, 400) if request.prompt == "peru" else steady(request)
    whole = events.push()
    assert action(whole).code == 4
    assert action(events.push(name="workflow_dispatch"), args="--case france").code == 0
    assert f"download {whole.run_id} " in plan(events.push())["reproduction"][0]


def test_the_latest_artifact_is_found_by_its_time(action, github, events, main, lenient):
    main.artifact["created_at"] = "2027-01-01T09:00:00Z"
    earlier = github.add_artifact(
        main.artifact["run"], main.artifact["name"], zipped({"report.json": lenient})
    )
    earlier["created_at"] = "2027-01-01T08:00:00Z"
    assert action(events.pull_request()).outputs["verdict"] == "regression"


def test_the_command_to_reproduce_a_run_of_the_base_branch_is_as_a_baseline(plan, events, model):
    write_quiz(model)
    assert "--as-baseline" in plan(events.push())["reproduction"][-1]
    assert "--as-baseline" not in plan(events.pull_request())["reproduction"][-1]
