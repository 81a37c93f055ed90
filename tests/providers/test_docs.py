"""docs/providers.md: its tables match the schema, and its examples run."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from promptopus import GenerateResult, create_provider_registry
from promptopus.providers import BUILT_IN
from promptopus.suite.schema import definition
from tests.providers.vendors import FORMATS, KEY, VENDORS, cell, in_turn
from tests.support.paths import ROOT
from tests.support.suites import run

PAGE = (ROOT / "docs/providers.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^#+ (.+)\n((?:(?!#).*\n)*)", PAGE, re.MULTILINE))
COMMON = definition("provider")["properties"]
KINDS = {k: definition(f"provider.{k}")["properties"] for k in create_provider_registry().names()}


def table(section):
    """The names in each cell of a row, by the row's first name."""
    rows = re.findall(r"^\|( `.*)\|$", SECTIONS[section], re.MULTILINE)
    names = [[re.findall("`(.+?)`", text) for text in row.split("|")] for row in rows]
    return {first: rest for (first,), *rest in names}


def code(section, language="yaml"):
    return re.search(f"```{language}\n(.*?)```", SECTIONS[section], re.DOTALL)[1]


def providers_in(section):
    return yaml.safe_load(code(section))["providers"]


def default_of(rule):
    return [str(rule["default"])] if "default" in rule else []


def test_every_kind_is_listed_with_its_own_keys():
    listed = {kind: set(own) for kind, (_, own) in table("Kinds").items()}
    assert listed == {kind: keys.keys() - COMMON for kind, keys in KINDS.items()}


def test_every_common_key_is_listed_with_its_default_and_its_kinds():
    listed = {
        key: (default, set(kinds)) for key, (_, default, kinds) in table("Common keys").items()
    }
    assert listed == {
        key: (default_of(rule), {kind for kind in KINDS if key not in KINDS[kind]})
        for key, rule in COMMON.items()
    }


def test_every_other_key_is_listed_with_its_default_and_its_values():
    rules = {
        key: rule for keys in KINDS.values() for key, rule in keys.items() if key not in COMMON
    }
    listed = table("Keys of some kinds")
    assert listed.keys() == rules.keys()
    for key, (meaning, default) in listed.items():
        assert (meaning, default) == (rules[key].get("enum", meaning), default_of(rules[key]))
    assert table("Prices").keys() == COMMON["pricing"]["properties"].keys()


def test_every_variable_is_listed():
    assert table("API keys and endpoints") == {
        kind.kind: [list(kind.key_variables), [kind.url_variable] if kind.url_variable else []]
        for kind in BUILT_IN
        if hasattr(kind, "key_variables")
    }


@pytest.mark.parametrize("recipe", ["Ollama", "vLLM", "OpenRouter", "Workers AI"])
def test_a_recipe_runs_and_has_a_price(serve, monkeypatch, recipe):
    (provider,), server = providers_in(recipe), serve()
    if key_variable := provider.get("apiKeyEnv"):
        monkeypatch.setenv(key_variable, KEY)
    path = urlsplit(provider["baseUrl"]).path
    output = cell(provider | {"baseUrl": server.url + path})["output"]

    (request,) = server.requests
    assert (output["text"], request.path) == ("Hello", f"{path}/chat/completions")
    assert request.headers["authorization"] == (key_variable and f"Bearer {KEY}")
    assert (
        {"model": provider["model"]} | provider.get("params", {})
    ).items() <= request.json.items()
    # A price that goes by the host is looked up for the real address, with nothing sent.
    by_host = create_provider_registry().create(provider).tariff
    assert output["costUsd"] == 0 or by_host.cost(GenerateResult(tokens_in=1, tokens_out=1)) > 0


def test_the_first_example_runs(serve, monkeypatch):
    for provider, name in zip(providers_in("Providers"), ("chat", "anthropic"), strict=True):
        monkeypatch.setenv(f"{provider['kind'].upper()}_API_KEY", KEY)
        server = serve(in_turn(VENDORS[name].reply()))
        assert cell(provider | {"baseUrl": server.url})["output"]["costUsd"] > 0


@pytest.mark.parametrize("name", FORMATS)
def test_the_tool_example_passes_with_every_vendor(serve, name):
    vendor = VENDORS[name]
    server = serve(in_turn(vendor.reply(calls=True), vendor.reply()))
    report = run([vendor.at(server)], **yaml.safe_load(code("Tools and structured output")))
    assert report["providers"][0]["passRate"] == 1
    assert re.search(rb"celsius\W+4", server.requests[1].body)


def test_the_function_example_runs():
    Path("app.py").write_text(code("A Python function", "python"))
    output = cell(*providers_in("A Python function"))["output"]
    assert (output["text"], len(output["context"])) == ("shop ships in 3 days.", 1)


def test_the_service_example_runs(serve, monkeypatch):
    server = serve(in_turn({"data": {"answer": "Hi", "sources": [{"text": "a"}]}}))
    monkeypatch.setenv("APP_URL", server.url)
    monkeypatch.setenv("APP_TOKEN", KEY)
    output = cell(*providers_in("A service"))["output"]
    assert (output["text"], output["context"]) == ("Hi", ["a"])
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_the_program_example_runs():
    Path("app.py").write_text("import json, sys; print(sys.argv[1], *json.load(sys.stdin))")
    assert cell(*providers_in("A program"))["output"]["text"] == "--question=Hello history"
