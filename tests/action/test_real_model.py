"""The gate and the Action against a small real model, sampled at a temperature above 0."""

from pathlib import Path

from tests.support.suites import read, write_suite
from tests.support.switches import MODEL, MODEL_URL, needs_act, needs_model
from tests.support.workflows import job

FACTS = {
    "dog": ("The dog is called Biscuit.", "What is the dog called?", "Biscuit"),
    "city": ("The shop is in Lisbon.", "Which city is the shop in?", "Lisbon"),
    "van": ("The van is purple.", "What color is the van?", "purple"),
    "owner": ("The owner is called Marta.", "What is the owner called?", "Marta"),
}
PLUGIN = """
from promptopus import define_config, grader

@grader
def mentions(ctx, word):
    return word in ctx.output.text

config = define_config(graders={"mentions": mentions})
"""


def write_project(without=(), **fields):
    provider = {"name": "smol", "kind": "openai-compat", "model": MODEL, "baseUrl": MODEL_URL}
    # `transformers serve` ignores the temperature unless it is told to sample.
    provider["params"] = {"generation_config": '{"do_sample": true}'}
    cases = [
        {"id": name, "prompt": question, "graders": [{"type": "mentions", "word": word}]}
        for name, (_, question, word) in FACTS.items()
    ]
    cases += [{"id": "open", "prompt": "Tell me a story.", "graders": [{"type": "non-empty"}]}]
    facts = " ".join(fact for name, (fact, _, _) in FACTS.items() if name not in without)
    defaults = {"systemPrompt": f"Answer in a few words, from these facts. {facts}"}
    defaults |= {"temperature": 0.3, "maxTokens": 14, "repeat": 3}
    write_suite([provider], cases, defaults=defaults, **fields)
    Path("config.py").write_text(PLUGIN)


@needs_model
def test_noise_passes_and_a_damaged_system_prompt_is_blocked(cli):
    def run(*args):
        return cli("run", "suite.yaml", "--no-cache", *args, timeout=900)

    write_project()
    assert run("--as-baseline", "-o", "base.json").returncode == 0
    afresh = run("--baseline", "base.json")
    assert afresh.returncode == 0, afresh.stdout
    results = read("base.json")["results"] + read()["results"]
    assert len({r["output"]["text"] for r in results}) > len(FACTS) + 1, "it did not sample"

    write_project(without=("dog", "city"))
    damaged = run("--baseline", "base.json")
    assert damaged.returncode == 3, damaged.stdout
    broken = {c["caseId"] for c in read()["gate"]["cases"] if c["status"] == "broken"}
    assert broken == {"dog", "city"}, damaged.stdout


@needs_model
@needs_act
def test_one_uses_line_builds_the_image_runs_a_plugin_and_comments(act, github, events):
    jobs = {"evals": job({"args": "--repeat 1"})}
    write_project()
    done = act(events.pull_request(), jobs)
    assert done.returncode == 0 and "plugins: config.py" in done.stdout, done.stdout

    write_project(without=FACTS, gate={"minPassRate": 0.9})
    done = act(events.pull_request(), jobs)
    assert done.returncode != 0
    (comment,) = github.comments
    assert "Gate failed" in comment["body"] and "What is the dog called?" in comment["body"]
    assert [b"report.json" in artifact["data"] for artifact in github.artifacts] == [True, True]
