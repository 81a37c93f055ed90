import json
import random
from pathlib import Path

import jsonschema
import pytest

import promptopus
from promptopus import GenerateResult, Provider
from promptopus.graders import BUILT_IN
from promptopus.report import schema
from tests.support.paths import ORIGINAL, needs_original
from tests.support.server import Reply, echo
from tests.support.suites import compat, numbered, read, run, write_suite


@pytest.fixture
def original():
    return promptopus.load_suite(ORIGINAL / "readaloud-benchmark.yaml"), promptopus.read_report(
        ORIGINAL / "readaloud-report.json"
    )


@needs_original
def test_the_originals_outputs_get_their_recorded_grades(original):
    suite, recorded = original
    outputs = {(r["providerName"], r["caseId"]): r["output"] for r in recorded["results"]}
    ids = {case.prompt: case.id for case in suite.cases}

    def replay(name):
        return Provider(name, name, lambda prompt, opts: outputs[name, ids[prompt]])

    for case in suite.cases:
        case.graders = [
            s for s in case.graders if s.type in BUILT_IN and not s.type.startswith("judge")
        ]
    report = promptopus.run_suite(suite, providers=[replay(spec.name) for spec in suite.providers])
    assert len(report["results"]) == 60
    for ours, theirs in zip(report["results"], recorded["results"], strict=True):
        expected = {
            check["graderId"]: (check["passed"], check["score"])
            for check in theirs["graderResults"]
        }
        assert len(ours["graderResults"]) == 5
        assert all(
            (c["passed"], c["score"]) == expected[c["graderId"]] for c in ours["graderResults"]
        )


@needs_original
def test_build_report_gives_the_originals_summaries(original):
    suite, recorded = original
    report = promptopus.build_report(suite, random.Random(1).sample(recorded["results"], 60))
    assert report["results"] == recorded["results"]
    for ours, theirs in zip(report["providers"], recorded["providers"], strict=True):
        assert {key: ours[key] for key in theirs} == {
            key: pytest.approx(value) for key, value in theirs.items()
        }
    assert [
        {key: ours[key] for key in theirs}
        for ours, theirs in zip(report["cases"], recorded["cases"], strict=True)
    ] == recorded["cases"]
    jsonschema.validate(recorded, json.loads(schema.generate()))


def test_the_mocks_figures():
    (result,) = run(cases=[{"id": "a", "prompt": "x" * 20}], defaults={"systemPrompt": "four"})[
        "results"
    ]
    assert result["output"] == {
        "text": "x" * 20,
        "tokensIn": 7,
        "tokensOut": 5,
        "latencyMs": 7,
        "costUsd": 0,
    }


def test_nine_errors_and_one_pass_read_ten_percent(cli, serve):
    server = serve(
        lambda request: echo(request) if request.prompt == "question 0" else Reply({}, 400)
    )
    suite = write_suite([compat(server)], numbered(10))
    assert cli("run", suite).returncode == 4
    assert (read()["providers"][0]["passRate"], read()["providers"][0]["errorCount"]) == (0.1, 9)
    assert cli("run", suite, "--case", "c[1-9]").returncode == 4


def test_one_unknown_cost_makes_the_total_unknown():
    provider = Provider(
        "p", None, lambda prompt, opts: GenerateResult("a", cost_usd=1 if "0" in prompt else None)
    )
    (summary,) = run(cases=numbered(2), options={"providers": [provider]})["providers"]
    assert (summary["cost"], summary["tokens"]["totalIn"]) == (
        {"totalUsd": None, "meanUsd": None},
        None,
    )


def test_the_published_schema_is_current_and_accepts_a_gated_report(cli):
    published = cli("schema", "report").stdout

    def fields(text):  # Versions of msgspec differ in the details.
        parts = json.loads(text)["$defs"].items()
        return {name: (set(part["properties"]), set(part["required"])) for name, part in parts}

    assert fields(published) == fields(schema.generate())
    jsonschema.validate(run(options={"baseline": run()}), json.loads(published))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "invalid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"name": "package"}', "not a report: Object missing required field `suiteName`"),
        ('{"meta": {"formatVersion": 99}}', "needs a newer Promptopus"),
    ],
    ids=range(4),
)
def test_a_wrong_file_gets_a_message(cli, content, message):
    Path("r.json").write_text(content)
    done = cli("report", "r.json")
    assert (done.returncode, message in done.stderr) == (1, True)
