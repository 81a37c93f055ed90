import asyncio
import os
from pathlib import Path
from textwrap import dedent

import pytest

import promptopus
from promptopus import (
    ConfigError,
    GenerateResult,
    Grader,
    GraderResult,
    Provider,
    ProviderError,
    create_grader_registry,
    create_provider_registry,
    grader,
    provider,
)
from tests.support.server import chat
from tests.support.suites import NON_EMPTY, judge_at, numbered, read, run, write_suite

CONFIG = """\
from promptopus import define_config, grader
config = define_config(graders={"mine": grader(lambda ctx: (True, "%s"))})
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(dedent(text))


def graded(factory, spec=None, **top):
    options = {"create_grader": create_grader_registry().register("mine", factory).create}
    report = run(graders=[{"type": "mine"} | (spec or {}), NON_EMPTY], options=options, **top)
    mine, other = report["results"][0]["graderResults"]
    assert other["passed"]
    return mine


def generated(factory, spec=None, cases=None):
    options = {"create_provider": create_provider_registry().register("mine", factory).create}
    return run([{"name": "p", "kind": "mine"} | (spec or {})], cases, options=options)["results"]


def test_the_order_of_discovery(cli):
    suite = write_suite(graders=[{"type": "mine"}], path="evals/s.yaml")
    files = ["evals/promptopus.config.py", "evals/config.py", "promptopus.config.py", "config.py"]
    for file in (*files, "other.py"):
        write(file, CONFIG % file)
    assert "plugins: other.py" in cli("run", suite, "--config", "other.py").stderr
    assert cli("run", suite, "--no-config").returncode == 1
    for file in files:
        assert f"plugins: {file}\n" in cli("run", suite).stderr
        assert read()["results"][0]["graderResults"][0]["detail"] == file
        Path(file).unlink()


def test_an_unrelated_config_is_never_run(cli):
    write("config.py", "# promptopus\ndef define_config(): open('ran', 'w')\ndefine_config()\n")
    done = cli("run", write_suite())
    assert (done.returncode, "plugins:" in done.stderr, Path("ran").exists()) == (0, False, False)


def test_a_plugin_imports_neighbours_uses_dataclasses_and_replaces_a_built_in(cli):
    write("evals/words.py", "GREETING = 'hello'")
    write(
        "evals/config.py",
        """\
        from __future__ import annotations
        from dataclasses import dataclass
        import promptopus as pp
        from words import GREETING

        print("loading")

        @dataclass
        class Bot:
            name: str
            model: str
            def generate(self, prompt, opts):
                print("generating")
                return GREETING

        config = pp.define_config(
            providers={"openai": lambda spec: Bot(spec.name, spec.region)},
            graders={"contains": pp.grader(lambda ctx, word: word in ctx.output.text)},
        )
        """,
    )
    providers, graders = (
        [{"name": "p", "kind": "openai", "region": "eu"}],
        [{"type": "contains", "word": "hello"}],
    )
    done = cli("run", write_suite(providers, graders=graders, path="evals/s.yaml"))
    assert (read()["providers"][0]["model"], read()["providers"][0]["passRate"]) == ("eu", 1)
    assert done.stdout.startswith("test (1 case")
    assert "loading" in done.stderr and "generating" in done.stderr


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("config = define_config(graders={'mine': missing})", "config.py:2: NameError"),
        (
            "config = define_config(\n  graders=[1]\n)",
            "config.py:2: TypeError: graders must be a dictionary",
        ),
        ("config = define_config(]", "config.py:2: SyntaxError"),
        ("raise SystemExit(0)\ndefine_config()", "config.py:2: SystemExit"),
        ("define_config()", "must set `config = define_config(...)`"),
        (
            "def f(spec):\n  spec.limit\nconfig = define_config(graders={'mine': f})",
            '"limit" is not set in the suite; available: type (config.py:3)',
        ),
        ("config = define_config(graders={'mine': lambda spec: 5})", "must return a Grader"),
    ],
)
def test_a_plugins_mistake_names_its_place(cli, body, message):
    write("config.py", f"from promptopus import define_config\n{body}\n")
    done = cli("run", write_suite(graders=[{"type": "mine"}]))
    assert done.returncode == 1
    assert message in done.stderr


def test_a_spec_reads_three_ways():
    seen = []
    generated(
        lambda spec: seen.append(spec) or Provider("p", "m", lambda p, o: p),
        {"apiKeyEnv": "K", "values": [1]},
    )
    (spec,) = seen
    assert spec.api_key_env == spec["apiKeyEnv"] == spec.get("apiKeyEnv", 0) == "K"
    assert (spec.values, spec.base_url, spec.get("region", "eu"), hasattr(spec, "region")) == (
        [1],
        None,
        "eu",
        False,
    )


def test_omitted_latency_is_measured_and_omitted_cost_is_looked_up():
    (result,) = generated(
        provider(lambda prompt: GenerateResult("a", 1000, 1000)), {"model": "gpt-4o-mini"}
    )
    assert result["output"]["costUsd"] == promptopus.compute_cost_usd("gpt-4o-mini", 1000, 1000) > 0
    assert result["output"]["latencyMs"] >= 0
    assert promptopus.compute_cost_usd("our-own-model", 1, 1) is None


def test_a_retryable_error_is_retried_and_any_other_errors_its_cell_alone():
    attempts = []

    def bot(prompt):
        attempts.append(prompt)
        if prompt == "question 0" and attempts.count(prompt) < 3:
            raise ProviderError("busy", retryable=True, retry_after_ms=1)
        if prompt == "question 1":
            raise SystemExit(2)
        return "fine"

    results = generated(provider(bot), cases=numbered(3))
    assert [result["status"] for result in results] == ["ok", "error", "ok"]
    assert "SystemExit: 2 (" in results[1]["error"]["message"]
    assert "test_plugins.py:" in results[1]["error"]["message"]
    assert len(attempts) == 5


@pytest.mark.parametrize(
    "value",
    [
        None,
        42,
        object(),
        GenerateResult("a", tokens_in=-1),
        GenerateResult("a", cost_usd=float("nan")),
    ],
)
def test_a_provider_that_returns_nonsense_errors_its_cell(value):
    assert generated(provider(lambda prompt: value))[0]["status"] == "error"


@pytest.mark.parametrize(
    "value",
    [None, "no", [], 3, float("nan"), GraderResult("g", "other", 1, True), {"passed": "false"}],
)
def test_a_grader_that_returns_nonsense_is_an_error(value):
    check = graded(grader(lambda ctx: value))
    assert (check["passed"], check["error"]) == (False, True)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (True, (True, 1, "")),
        ((False, "why"), (False, 0, "why")),
        (0.7, (True, 0.7, "")),
        ({"passed": True, "score": 0.2}, (True, 0.2, "")),
    ],
)
def test_small_return_values(value, expected):
    check = graded(grader(lambda ctx: value))
    assert (check["passed"], check["score"], check["detail"]) == expected


def test_the_short_form_binds_and_checks_its_options():
    limit = grader(
        lambda ctx, max_lines, strict=False: len(ctx.output.text.splitlines()) <= max_lines
    )
    check = graded(limit, {"maxLines": 1, "not": True})
    assert (check["graderId"], check["passed"]) == ("not mine(1)", False)
    with pytest.raises(ConfigError, match=r'(?s)"maxLines" is required.*did you mean "maxLines"'):
        graded(limit, {"maxLine": 1})


def test_a_grader_gets_the_judge(serve):
    def polite(spec, deps):
        def grade(ctx):
            verdict = deps.judge.evaluate(f"Is this polite?\n{ctx.output.text}")
            return GraderResult(
                "polite", "judge", verdict.score, verdict.score >= spec.min, verdict.reasoning
            )

        return Grader(id="polite", family="judge", grade=grade)

    judge = judge_at(serve(lambda request: chat('{"score": 0.8, "reasoning": "kind"}')))
    for factory, spec in (
        (polite, {"min": 0.5}),
        (grader(lambda ctx, judge: judge.evaluate("?")), {}),
    ):
        check = graded(factory, spec, judge=judge)
        assert (check["family"], check["score"], check["passed"], check["detail"]) == (
            "judge",
            0.8,
            True,
            "kind",
        )
    assert graded(grader(lambda ctx, deps: deps.judge is None))["passed"]


def test_plugins_that_hang_cost_only_their_own_cell_or_check(cli):
    write(
        "config.py",
        """\
        import time
        from concurrent.futures import ThreadPoolExecutor
        from promptopus import define_config, grader, provider

        def hang():
            ThreadPoolExecutor().submit(time.sleep, 600).result()

        config = define_config(
            providers={"bot": provider(lambda prompt: hang() if "0" in prompt else prompt)},
            graders={"stuck": grader(lambda ctx: hang()), "fine": grader(lambda ctx: True)},
        )
        """,
    )
    graders = [{"type": "fine"}, {"type": "stuck", "timeoutMs": 500}, {"type": "fine"}]
    assert (
        cli(
            "run",
            write_suite([{"name": "p", "kind": "bot", "timeoutMs": 500}], numbered(2), graders),
        ).returncode
        == 4
    )
    hung, answered = read()["results"]
    assert hung["error"]["kind"] == "timeout"
    assert [(c["passed"], c.get("error")) for c in answered["graderResults"]] == [
        (True, None),
        (False, True),
        (True, None),
    ]


def test_the_library_prints_nothing_and_writes_what_the_cli_does(cli, capsys):
    suite = promptopus.load_suite(write_suite(cases=numbered(2)))
    write("config.py", "from promptopus import define_config\nraise SystemExit\ndefine_config()")
    events, providers = [], create_provider_registry()
    report = promptopus.run_suite(
        suite,
        providers=[providers.create(spec) for spec in suite.providers],
        create_grader=create_grader_registry().create,
        on_event=events.append,
    )
    assert capsys.readouterr() == ("", "")
    assert sorted(path.name for path in Path().iterdir()) == ["config.py", "suite.yaml"]
    assert [event.type for event in events] == ["start", "result", "result"]
    cli("run", "suite.yaml", "--no-config")
    assert read() | {"generatedAt": 0, "meta": 0} == report | {"generatedAt": 0, "meta": 0}


def test_async_graders_that_ask_the_judge_do_not_block_async_providers(serve):
    async def bot(prompt):
        await asyncio.sleep(0.01)
        return prompt

    async def kind(ctx, judge):
        return judge.evaluate(ctx.output.text)

    options = {"create_grader": create_grader_registry().register("kind", grader(kind)).create}
    options |= {"create_provider": create_provider_registry().register("bot", provider(bot)).create}
    judge = judge_at(serve(lambda request: chat('{"score": 1}')))
    providers = [{"name": "p", "kind": "bot", "timeoutMs": 10_000}]
    report = run(
        providers,
        numbered(20),
        [{"type": "kind"}],
        judge=judge,
        options=options | {"concurrency": 2},
    )
    assert report["providers"][0]["passRate"] == 1


def test_plugins_cannot_change_the_case():
    cases = [{"id": "a", "prompt": "p", "vars": {"tenant": "x"}}]
    options = {"providers": [Provider("p", None, lambda prompt, opts: opts.vars.pop("tenant"))]}
    options["create_grader"] = grader(
        lambda ctx: ctx.test_case.vars.pop("tenant") == ctx.output.text
    )
    report = run(None, cases, [{"type": "mine"}], {"repeat": 3}, options=options)
    assert (report["providers"][0]["passRate"], report["cases"][0]["vars"]) == (1, {"tenant": "x"})


def test_a_key_that_a_plugin_reads_itself_is_redacted_before_it_is_shortened(monkeypatch):
    monkeypatch.setenv("SHOP_PROD", "shop-" + "0123456789" * 9)
    bot = provider(lambda prompt: ("bad key " + os.environ["SHOP_PROD"], 401))
    (result,) = generated(bot, {"apiKeyEnv": "SHOP_PROD"})
    assert result["error"]["message"].endswith("('bad key [redacted]', 401)")


def test_a_tool_call_nested_too_deeply_errors_its_cell():
    call = {"name": "f", "arguments": "[" * 600 + "]" * 600}
    assert generated(provider(lambda prompt: {"tool_calls": [call]}))[0]["status"] == "error"


def test_the_plugin_file_does_not_shadow_the_applications_own_config(cli):
    write("config.py", "DAYS = '30'")
    write("app.py", "import config\nanswer = lambda prompt: config.DAYS")
    write("evals/config.py", CONFIG % "")
    cli(
        "run",
        write_suite(
            [{"name": "a", "kind": "python", "function": "app:answer"}], path="evals/s.yaml"
        ),
    )
    assert read()["results"][0]["output"]["text"] == "30"


def test_variables_that_look_like_secrets_are_redacted_and_settings_are_not(cli):
    secrets = {
        "SHOP_KEY_PROD": "sk-fake0123456789",
        "GH_PAT": "ghp_fake012345678",
        "DB": "pg://u:fake-pw-123@h/d",
    }
    env = secrets | {"SORT_KEY": "created_at", "TOKEN_FILE": "/run/secrets/token1"}
    cli(
        "run", write_suite([{"name": "a", "kind": "mock", "text": " ".join(env.values())}]), env=env
    )
    expected = "[redacted] [redacted] pg://u:[redacted]@h/d created_at /run/secrets/token1"
    assert read()["results"][0]["output"]["text"] == expected
