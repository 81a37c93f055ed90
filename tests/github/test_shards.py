import json

from tests.support.quiz import write_quiz
from tests.support.suites import read


def run_shards(action, trigger, parts=(1, 2), **inputs):
    return [
        action(trigger, shard=f"{n}/2", matrix=json.dumps({"shard": n}), **inputs) for n in parts
    ]


def test_shards_are_gated_and_commented_once_by_the_merge(action, github, events, model):
    write_quiz(model)
    main = events.push()
    run_shards(action, main)
    assert len(model.requests) == 4  # Only the merge knows whether a record has to be started.
    assert action(main, merge="true").outputs["verdict"] == "no-baseline"

    write_quiz(model, system="Forget peru.")
    trigger = events.pull_request()
    assert [(job.code, job.summary) for job in run_shards(action, trigger)] == [(0, "")] * 2
    assert not github.comments
    run_shards(action, trigger, parts=[2])  # Running a job again repeats its artifact's name.
    merged = action(trigger, merge="true")
    assert (merged.code, merged.outputs["verdict"]) == (3, "regression")
    assert len(read(merged.outputs["report"])["results"]) == 4
    (comment,) = github.comments
    assert "`peru`" in comment["body"]

    events.label(7, "promptopus-accept")
    assert action(trigger, merge="true").code == 0
    events.merge(7)
    push = events.push(before=main.sha)
    run_shards(action, push)
    merged = action(push, merge="true")
    assert (merged.code, merged.outputs["verdict"]) == (0, "regression")


def test_on_main_the_merge_keeps_the_record_and_the_shards_do_not(action, plan, events, model):
    write_quiz(model)
    main = events.push()
    assert "--as-baseline" not in plan(main, shard="1/1")["arguments"]
    action(main, shard="1/1")
    assert "--as-baseline" in plan(main, merge="true")["arguments"]
    assert "--as-baseline" not in plan(main, merge="true", gate="false")["arguments"]


def test_a_missing_shard_fails_the_merge(action, github, events, model):
    write_quiz(model)
    trigger = events.pull_request()
    assert "No shard of this run" in action(trigger, merge="true").summary
    run_shards(action, trigger, parts=[1])
    assert action(trigger, merge="true").code == 4
    assert "missing: shard `2/2`" in github.comments[0]["body"]


def test_the_merge_reports_what_stopped_the_shards(action, events, model):
    write_quiz(model, provider={"apiKeyEnv": "SHOP_API_KEY"})
    trigger = events.pull_request(fork=True)
    run_shards(action, trigger, block_without_keys="false")
    merged = action(trigger, merge="true", block_without_keys="false")
    assert (merged.code, merged.outputs["verdict"]) == (0, "not-evaluated")
    assert merged.summary.count("SHOP_API_KEY") == 1
