"""Each vendor's SDK and our provider, against one stand-in."""

import hashlib
import hmac
import json
import re
from pathlib import Path
from urllib.parse import quote

import pytest

from promptopus import create_provider_registry, load_plugins
from tests.providers import sdks
from tests.providers.vendors import (
    ARGUMENTS,
    KEY,
    TEXT,
    VENDORS,
    Vendor,
    cell,
    cohere_reply,
    in_turn,
    without,
)
from tests.support.paths import ROOT

COHERE = Vendor({"kind": "cohere", "model": "command-a-03-2025"}, cohere_reply)
AWS_ID, AWS_SECRET, AWS_TOKEN = "AKIADUMMY0123456", "dummy/secret+0123456789", "dummy-session-token"
both_sizes = pytest.mark.parametrize("full", [False, True], ids=["prompt-only", "full"])


@pytest.fixture(autouse=True)
def _dummy_aws_credentials(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", AWS_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", AWS_SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", AWS_TOKEN)


def exchanged(serve, vendor, full, provider=None, options=None):
    """Pairs of our request and the SDK's, having checked that both read the same answer."""
    replies = [vendor.reply(calls=True), vendor.reply()] if full else [vendor.reply()]
    ours, theirs = serve(in_turn(*replies)), serve(in_turn(*replies))
    sdk = getattr(sdks, vendor.reply.__name__.removesuffix("_reply"))
    text, tokens_in, tokens_out = sdk(theirs.url, vendor.fields, full)
    setup = {
        "systemPrompt": sdks.SYSTEM,
        "temperature": 0,
        "maxTokens": 99,
        "tools": [sdks.FUNCTION | {"result": sdks.RESULT}],
        "responseSchema": sdks.SCHEMA,
    }
    case = {"messages": sdks.turns(full)}
    result = cell((provider or vendor.at)(ours), case, defaults=full and setup, options=options)

    output = result["output"]
    assert output["text"] == text == TEXT
    assert output["tokensIn"] == tokens_in * len(replies) == 900 * len(replies)
    assert output["tokensOut"] == tokens_out * len(replies) == 50 * len(replies)
    assert output.get("toolCalls", []) == [{"name": "weather", "arguments": ARGUMENTS}] * full
    assert len(ours.requests) == len(replies)
    pairs = list(zip(ours.requests, theirs.requests, strict=True))
    for mine, official in pairs:
        assert (mine.method, mine.path) == (official.method, official.path)
        assert mine.json == essentials(official.json)
        assert mine.headers["content-type"] == official.headers["content-type"]
    return pairs


def essentials(body):
    """Without what an SDK adds that changes nothing."""
    body.get("systemInstruction", {}).pop("role", None)
    for tool in body.get("tools", ()):
        for function in tool.get("functionDeclarations", ()):
            # Protocol buffers accept both spellings, and Google's SDK mixes them.
            if "parameters_json_schema" in function:
                function["parametersJsonSchema"] = function.pop("parameters_json_schema")
    return {k: v for k, v in body.items() if (k, v) not in (("stream", False), (k, {}))}


@both_sizes
@pytest.mark.parametrize("name", VENDORS)
def test_a_vendor_agrees_with_its_sdk(serve, serve_tls, monkeypatch, name, full):
    if name == "bedrock":
        monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
        serve = serve_tls  # botocore sends a key only over HTTPS.
    for mine, official in exchanged(serve, VENDORS[name], full):
        if name == "anthropic":  # The API takes either header; gateways know the older one.
            assert official.headers["authorization"] == f"Bearer {mine.headers['x-api-key']}"
            assert mine.headers["anthropic-version"] == official.headers["anthropic-version"]
        else:
            (header,) = [h for h, value in mine.headers.items() if KEY in value]
            assert mine.headers[header] == official.headers[header]


@both_sizes
@pytest.mark.filterwarnings("ignore::DeprecationWarning:cohere")
def test_the_cohere_example_agrees_with_its_sdk(serve, full):
    plugins = load_plugins(ROOT / "examples/plugin/config.py")
    options = {"create_provider": create_provider_registry().register_all(plugins.providers).create}
    for mine, official in exchanged(serve, COHERE, full, options=options):
        assert mine.headers["authorization"] == official.headers["authorization"]


def signed(server):
    return without(VENDORS["bedrock"].at(server, region="eu-west-1"), "apiKeyEnv")


def assert_signed(request):
    """Signature Version 4, worked out from the bytes that arrived."""
    pattern = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
    who, scope, names, signature = re.fullmatch(pattern, request.headers["authorization"]).groups()
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    body = hashlib.sha256(request.body).hexdigest()
    canonical = "\n".join(("POST", quote(request.path), "", headers, names, body))
    hashed = hashlib.sha256(canonical.encode()).hexdigest()
    key = f"AWS4{AWS_SECRET}".encode()
    text = f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{hashed}"
    for part in (*scope.split("/"), text):
        key = hmac.digest(key, part.encode(), "sha256")
    assert (who, signature) == (AWS_ID, key.hex())
    assert scope.endswith("/eu-west-1/bedrock/aws4_request")


@both_sizes
@pytest.mark.parametrize("model", ["amazon.nova-lite-v1:0", "arn:aws:bedrock:eu-west-1:1:p/x"])
def test_bedrock_signs_as_botocore_does(serve, model, full):
    vendor = VENDORS["bedrock"]._replace(fields={"kind": "bedrock", "model": model})
    for pair in exchanged(serve, vendor, full, lambda server: signed(server) | {"model": model}):
        for request in pair:
            assert_signed(request)
            assert request.headers["x-amz-security-token"] == AWS_TOKEN


def test_bedrock_signs_with_a_profile_and_never_shows_its_secret(serve, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_PROFILE", "ci")
    Path("aws-credentials").write_text(
        f"[ci]\naws_access_key_id={AWS_ID}\naws_secret_access_key={AWS_SECRET}\n"
        "aws_session_token=only-in-the-profile\n"
    )
    server = serve(lambda request: {"error": request.headers["x-amz-security-token"]})
    assert cell(signed(server))["error"]["message"].endswith(": [redacted]")
    assert_signed(server.requests[0])


@pytest.mark.parametrize("name", ["chat", "azure", "azure-dated"])
def test_embeddings_agree_with_the_sdk(serve, name):
    vectors = {"north": [3.0, 4.0], "up": [4.0, 3.0]}

    def embed(request):
        data = [{"index": 0, "embedding": vectors[request.json["input"]]}]
        return {"data": data, "usage": {"prompt_tokens": 7, "total_tokens": 7}}

    ours, theirs = serve(embed), serve(embed)
    fields = VENDORS[name].at(ours, model="text-embedding-3-small")
    create = sdks.openai_client(theirs.url, fields).embeddings.create
    replies = [create(model=fields["model"], input=text) for text in vectors]
    result = cell(
        {"name": "mock", "kind": "mock", "text": "north"},
        graders=[{"type": "similarity", "method": "embedding", "value": "up"}],
        embeddings=without(fields, "kind", "name") | {"provider": fields["kind"]},
    )

    (a, b), (c, d) = (reply.data[0].embedding for reply in replies)
    assert result["graderResults"][0]["score"] == pytest.approx((a * c + b * d) / 25)
    assert result["judgeTokens"] == sum(reply.usage.prompt_tokens for reply in replies)
    assert result["judgeCostUsd"] > 0

    def sent(request):
        # The SDK asks for base64 to save bytes; not every compatible server offers it.
        body = json.dumps(without(request.json, "encoding_format"), sort_keys=True)
        return request.path, body, request.headers["authorization"], request.headers["api-key"]

    assert sorted(map(sent, ours.requests)) == sorted(map(sent, theirs.requests))
