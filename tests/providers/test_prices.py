"""Expected costs come from genai-prices' own reading of each reply, so that no rate is pinned."""

import pytest
from genai_prices import Usage, calc_price, extract_usage

from promptopus import GenerateResult, compute_cost_usd, create_provider_registry
from tests.providers.vendors import VENDORS, cell, chat_reply, in_turn
from tests.support.server import chat
from tests.support.suites import compat

LLAMA = "@cf/meta/llama-3.1-8b-instruct"
READERS = {
    "chat": ("openai", "chat"),
    "responses": ("openai", "responses"),
    "anthropic": ("anthropic", "default"),
    "gemini": ("google", "default"),
    "bedrock": ("aws", "default"),
}


def listed(model, vendor, usage=None, context=None):
    usage = usage or Usage(input_tokens=10, output_tokens=5)
    price = calc_price(usage, model, provider_id=vendor, price_context=context).total_price
    assert price > 0
    return pytest.approx(float(price))


def usage_in(reply, name):
    vendor, flavor = READERS[name]
    return extract_usage(reply | {"model": None}, provider_id=vendor, api_flavor=flavor).usage


@pytest.mark.parametrize("name", READERS)
def test_cached_and_reasoning_tokens_are_priced_once(serve, name):
    vendor = VENDORS[name]
    output = cell(vendor.at(serve(in_turn(vendor.reply()))))["output"]
    model, usage = vendor.fields["model"], usage_in(vendor.reply(), name)
    assert output["costUsd"] == listed(model, READERS[name][0], usage)
    assert output["costUsd"] < compute_cost_usd(model, 900, 50, vendor=READERS[name][0])
    assert output["tokensCached"] == 600
    assert output.get("tokensReasoning") == (None if name == "bedrock" else 30)


@pytest.mark.parametrize(
    ("name", "model", "holder", "key", "context"),
    [
        ("chat", "gpt-5", None, "service_tier", {"service_tier": "flex"}),
        ("responses", "gpt-5", None, "service_tier", {"service_tier": "priority"}),
        ("anthropic", "claude-opus-5", "usage", "speed", {"speed": "fast"}),
        ("gemini", "gemini-4-argon", "usageMetadata", "serviceTier", {"service_tier": "flex"}),
    ],
)
def test_the_tier_that_served_the_call_sets_its_price(serve, name, model, holder, key, context):
    reply, vendor = VENDORS[name].reply(), READERS[name][0]
    usage = usage_in(reply, name)
    (reply.get(holder, reply)[key],) = context.values()
    cost = cell(VENDORS[name].at(serve(in_turn(reply)), model=model))["output"]["costUsd"]
    assert cost == listed(model, vendor, usage, context)
    assert cost != listed(model, vendor, usage)


@pytest.mark.parametrize(
    ("fields", "model", "vendor"),
    [
        ({"model": f"workers-ai/{LLAMA}"}, LLAMA, "cloudflare"),
        ({"model": LLAMA}, LLAMA, "cloudflare"),
        (VENDORS["azure"].fields | {"baseModel": "gpt-4o-mini"}, "gpt-4o-mini", "azure"),
    ],
)
def test_a_prefix_or_a_base_model_finds_the_price(serve, fields, model, vendor):
    server = serve()
    output = cell(compat(server, apiKeyEnv="VENDOR_KEY", **fields))["output"]
    assert output["costUsd"] == listed(model, vendor)
    assert server.requests[0].json["model"] == fields["model"]


@pytest.mark.parametrize(
    ("url", "model", "vendor"),
    [
        ("https://openrouter.ai/api/v1", "openai/gpt-4o-mini", "openrouter"),
        ("https://api.groq.com/openai/v1", "llama-3.3-70b-versatile", "groq"),
        ("https://models.example.com/v1", "gpt-4o-mini", None),
    ],
)
def test_the_host_names_the_vendor(url, model, vendor):
    """The provider is only built; nothing is sent."""
    spec = {"name": "m", "kind": "openai-compat", "model": model, "baseUrl": url}
    tariff = create_provider_registry().create(spec).tariff
    cost = tariff.cost(GenerateResult(tokens_in=10, tokens_out=5))
    assert cost == (vendor and listed(model, vendor))


@pytest.mark.parametrize(
    "fields",
    [{"model": "gpt-4o-mini"}, {"kind": "openai", "model": "unlisted"}, VENDORS["azure"].fields],
)
def test_an_unknown_price_is_null_and_fails_a_budget(serve, fields):
    budget = {"type": "cost-budget", "maxUsd": 1}
    result = cell(compat(serve(), apiKeyEnv="VENDOR_KEY", **fields), graders=[budget])
    (check,) = result["graderResults"]
    assert result["output"]["costUsd"] is None
    assert check["error"] and "pricing" in check["detail"]


def test_usage_that_contradicts_itself_has_no_price(serve):
    reply = chat_reply()
    reply["usage"]["prompt_tokens"] = 1
    assert cell(VENDORS["chat"].at(serve(in_turn(reply))))["output"]["costUsd"] is None


DEEPSEEK = {"prompt_tokens": 900, "completion_tokens": 50, "prompt_cache_hit_tokens": 600}
RATES = {"inPerMTok": 2, "outPerMTok": 10}


@pytest.mark.parametrize(
    ("reply", "pricing", "cost"),
    [
        (chat_reply(), RATES, (900 * 2 + 50 * 10) / 1e6),
        (chat_reply(), RATES | {"cachedInPerMTok": 1}, (300 * 2 + 600 + 50 * 10) / 1e6),
        (chat("Hi", usage=DEEPSEEK), RATES | {"cachedInPerMTok": 0}, (300 * 2 + 50 * 10) / 1e6),
        (chat("Hi") | {"usage": None}, RATES, None),
        (chat("Hi") | {"usage": None}, {"inPerMTok": 0, "outPerMTok": 0}, 0),
    ],
)
def test_pricing_replaces_the_table(serve, reply, pricing, cost):
    output = cell(VENDORS["chat"].at(serve(in_turn(reply)), pricing=pricing))["output"]
    assert output["costUsd"] == pytest.approx(cost)


def test_compute_cost_usd():
    assert compute_cost_usd("gpt-4o-mini", 10.0, 5.0) == listed("gpt-4o-mini", "openai")
    assert compute_cost_usd("gpt-4o-mini", None, 5) is None
    assert compute_cost_usd("gpt-4o-mini", 10, 5, vendor="nobody") is None
    for unknown in ("unlisted", "deepseek-r1:8b", "", None):
        assert compute_cost_usd(unknown, 10, 5) is None
