import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import promptopus
from promptopus import ConfigError, GenerateResult, Provider, expand_report
from promptopus.report import room, schema, storage
from tests.support.memory import MIB, peak_mib
from tests.support.server import chat
from tests.support.suites import compat, numbered, run, suite_data, write_suite

POLICY = "Returns are free for 30 days. " * 7000
QUOTING = {"prompt": "{{source}}\nQ: {{q}}"}


def sharing(count, source=POLICY):
    return [{"id": f"c{n}", "vars": {"q": f"q{n}"}, "source": source} for n in range(count)]


def stored(report):
    promptopus.write_report(report, "r.json")
    assert promptopus.read_report("r.json") == report
    return Path("r.json").read_text("utf-8")


def test_a_source_shared_by_1000_cases_runs_gates_and_exports_in_little_memory(serve):
    suite = write_suite(
        [compat(serve(lambda request: chat("ok")))], defaults=QUOTING, dataset="d.yaml"
    )
    rows = [f"- {{id: c{n}, q: q{n}, source: *s}}\n" for n in range(1000)]
    Path("d.yaml").write_text("".join(rows).replace("*s", f"&s '{POLICY}'", 1))
    assert peak_mib("run", suite, "--as-baseline", "-o", "base.json") < 200
    assert peak_mib("run", suite, "--baseline", "base.json") < 200
    assert peak_mib("report", "results.json", "--format", "html", "-o", "page.html") < 200


def test_a_prompt_file_shared_by_1000_rows_is_stored_once(cli):
    Path("prompt.txt").write_text(f"{POLICY}Q: {{{{q}}}} Thanks.")
    Path("rows.csv").write_text("q\n" + "".join(f"q{n}\n" for n in range(1000)))
    cli("run", write_suite(defaults={"promptFile": "prompt.txt"}, dataset="rows.csv"))
    assert Path("results.json").stat().st_size < 2 * MIB


def test_every_place_that_repeats_long_text_holds_it_once():
    def retrieve(prompt, opts):
        return GenerateResult(prompt, context=[POLICY[:-1] + " "])

    tools = [{"name": f"tool{n}", "description": "Finds an order. " * 9} for n in range(99)]
    report = run(
        cases=[case | {"reference": POLICY} for case in sharing(12)],
        graders=[
            {"type": "contains", "value": "{{source}}"},
            {"type": "contains", "value": "{{q}}"},
        ],
        defaults=QUOTING | {"systemPrompt": "For {{q}}: {{source}}", "tools": tools},
        variants=[{"name": "plain"}, {"name": "careful", "prompt": "{{prompt}} Be careful."}],
        options={"providers": [Provider("p", None, retrieve)], "as_baseline": True},
    )
    text = stored(report)
    assert (text.count(POLICY), text.count("tool98"), report["meta"]["formatVersion"]) == (1, 1, 2)
    jsonschema.validate(report, json.loads(schema.SCHEMA_FILE.read_bytes()))
    whole = expand_report(report)
    assert whole["cases"][3]["requests"]["careful"]["prompt"] == f"{POLICY}\nQ: q3 Be careful."
    assert (
        whole["results"][0]["output"]["text"] == whole["cases"][0]["prompt"] == f"{POLICY}\nQ: q0"
    )
    for format in ("table", "markdown", "junit", "csv"):
        assert promptopus.render_report(report, format) == promptopus.render_report(whole, format)


def test_retrieved_chunks_and_a_document_inside_a_variable_are_stored_once():
    chunks = [f"Chunk {n}. {POLICY[:2000]}" for n in range(50)]
    app = Provider("p", None, lambda prompt, opts: GenerateResult("ok", context=chunks[::-1]))
    cases = [{"id": f"c{n}", "vars": {"order": {"n": n, "terms": POLICY}}} for n in range(30)]
    report = run(None, cases, None, {"prompt": "{{order}}"}, options={"providers": [app]})
    text, whole = stored(report), expand_report(report)
    assert (text.count("Chunk 7. "), len(text) < MIB) == (1, True)
    assert whole["results"][3]["output"]["context"] == chunks[::-1]
    assert json.loads(whole["cases"][3]["prompt"]) == cases[3]["vars"]["order"]


@pytest.mark.parametrize(
    ("count", "source"), [(2, POLICY), (300, POLICY[:9000])], ids=["few", "short"]
)
def test_ordinary_reports_keep_their_plain_fields(count, source):
    report = run(
        [{"name": "m", "kind": "mock", "text": "ok"}], sharing(count, source), None, QUOTING
    )
    assert (report["meta"]["formatVersion"], report["cases"][1]["source"]) == (1, source)
    assert report["cases"][1]["prompt"] == f"{source}\nQ: q1"


@settings(max_examples=20)
@given(
    st.recursive(
        st.sampled_from([0, "$shared", POLICY]),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("$shared"), inner),
        max_leaves=3,
    )
)
def test_a_variable_comes_back_as_it_was_written(value):
    cases = sharing(7)
    cases[0]["vars"]["odd"] = value
    report = json.loads(json.dumps(run(cases=cases, defaults={"prompt": "{{q}}"})))
    assert expand_report(report)["cases"][0]["vars"]["odd"] == value


def test_the_gate_asks_the_baselines_whole_prompt_again(serve):
    server = serve(
        lambda r: chat("ok" if r.prompt.startswith(POLICY) or "q1" not in r.prompt else "")
    )
    fixed = [compat(server, cache=True)]
    base = json.loads(stored(run(fixed, sharing(8), defaults=QUOTING)))
    changed = {"prompt": "Q: {{q}}\n{{source}}"}
    report = run(fixed, sharing(8), defaults=changed, options={"baseline": base})
    assert (report["gate"]["verdict"], report["gate"]["suiteChanges"]) == ("regression", [])
    asked_again = report["gate"]["cases"][0]["freshBefore"]
    assert asked_again["passed"] == asked_again["total"] > 0
    assert "Q: q1" in promptopus.render_report(report, "markdown")


def test_shards_merge_into_the_report_of_one_run():
    def part(**options):
        return json.loads(stored(run(cases=sharing(14), defaults=QUOTING, options=options)))

    merged = promptopus.merge_reports([part(shard={"index": n, "count": 2}) for n in (1, 2)])
    varying = {"generatedAt": 0, "meta": 0}
    assert merged | varying == part() | varying


def test_a_key_is_redacted_inside_shared_text_and_across_its_edge(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-shared-0123456789")
    cases = sharing(8, f"sk-shared-0123456789 {POLICY} sk-shar")
    cases[0]["vars"]["q"] = "ed-0123456789"
    report = run(cases=cases, defaults={"prompt": "{{source}}{{q}}"})
    assert "sk-shared-0123456789" not in json.dumps(expand_report(report))
    assert stored(report).count(POLICY) <= 3


@pytest.mark.parametrize("pieces", [[7], [0] * 1000])
def test_a_reference_that_leads_nowhere_or_to_too_much_is_damage(pieces):
    report = run(cases=sharing(7), defaults=QUOTING)
    report["cases"][0]["prompt"] = {"$shared": pieces}
    with pytest.raises(ConfigError, match="damaged report"):
        stored(report)


def test_answers_that_fill_the_report_stop_the_run(monkeypatch, serve):
    for module in (room, storage):
        monkeypatch.setattr(module, "MAX_REPORT_BYTES", MIB)
    server = serve(lambda request: chat(request.prompt + '"é' * 10_000))
    report = run([compat(server, maxConcurrency=1)], numbered(100))
    assert "the report reached its limit" in report["meta"]["partial"]
    assert (promptopus.exit_code(report), len(server.requests) < 40) == (4, True)
    assert len(stored(report).encode()) > 0.8 * MIB


def test_a_report_past_the_limit_does_not_replace_the_last_one(monkeypatch):
    before = stored(run())
    monkeypatch.setattr(storage, "MAX_REPORT_BYTES", 1000)
    with pytest.raises(ConfigError, match="would pass the limit"):
        stored(run(cases=numbered(9)))
    assert Path("r.json").read_text("utf-8") == before


def test_references_are_refused_apart_from_their_report():
    suite = promptopus.resolve_suite(suite_data(cases=sharing(7), defaults=QUOTING))
    report = promptopus.run_suite(suite)
    with pytest.raises(ConfigError, match="use expand_report"):
        promptopus.build_report(suite, report["results"])
    del report["shared"]
    with pytest.raises(ConfigError, match="damaged report"):
        stored(report)
