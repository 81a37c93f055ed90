"""From a suite's keys and the environment to a request."""

from pathlib import Path

import pytest

from promptopus import ConfigError, GenerateOptions, OpenAIProvider
from tests.providers.vendors import FORMATS, KEY, VENDORS, cell, in_turn, without
from tests.support.suites import compat, run

BEARER = ("authorization", f"Bearer {KEY}")


@pytest.fixture
def sent(serve):
    def request(name, defaults=None, **fields):
        server = serve(in_turn(VENDORS[name].reply()))
        assert cell(VENDORS[name].at(server, **fields), defaults=defaults)["status"] == "ok"
        return server.requests[0]

    return request


@pytest.mark.parametrize(
    ("name", "key_variable", "url_variable", "header"),
    [
        ("chat", "OPENAI_API_KEY", "OPENAI_BASE_URL", BEARER),
        ("azure", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", BEARER),
        ("azure-dated", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", ("api-key", KEY)),
        ("azure-dated", "AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_ENDPOINT", BEARER),
        ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", ("x-api-key", KEY)),
        ("anthropic", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", BEARER),
        ("gemini", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", ("x-goog-api-key", KEY)),
        ("gemini", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", ("x-goog-api-key", KEY)),
        ("bedrock", "AWS_BEARER_TOKEN_BEDROCK", None, BEARER),
    ],
)
def test_a_vendors_own_variables(serve, monkeypatch, name, key_variable, url_variable, header):
    server = serve(in_turn(VENDORS[name].reply()))
    monkeypatch.setenv(key_variable, f"{KEY}\n")
    monkeypatch.setenv(url_variable or "MY_URL", server.url)
    own = {} if url_variable else {"baseUrlEnv": "MY_URL"}
    assert cell({"name": "m", **VENDORS[name].fields, **own})["status"] == "ok"
    assert server.requests[0].headers[header[0]] == header[1]


def test_missing_keys_are_reported_together_before_any_call(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    server = serve()
    providers = [without(VENDORS[n].at(server, name=n), "apiKeyEnv") for n in FORMATS]
    with pytest.raises(ConfigError) as caught:
        run([compat(server), *providers])
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AWS_ACCESS_KEY_ID"):
        assert variable in str(caught.value)
    assert all(issue.missing_key for issue in caught.value.issues)
    assert server.requests == []


@pytest.mark.parametrize(("profile", "said"), [("empty", "no credentials"), ("lost", "lost")])
def test_an_aws_profile_without_credentials_is_a_mistake(serve, monkeypatch, profile, said):
    Path("aws-config").write_text("[profile empty]\n")
    monkeypatch.setenv("AWS_PROFILE", profile)
    with pytest.raises(ConfigError, match=said):
        cell(without(VENDORS["bedrock"].at(serve(), region="eu-west-1"), "apiKeyEnv"))


def test_a_compatible_server_gets_no_key_unless_one_is_named(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = serve()
    cell(compat(server))
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("name", "suffix", "path"),
    [
        ("chat", "/v1/", "/v1/chat/completions"),
        ("chat", "/v1?team=a", "/v1/chat/completions?team=a"),
        ("anthropic", "/v1", "/v1/messages"),
        ("gemini", "/v1", "/v1/models/gemini-2.5-flash:generateContent"),
        ("azure", "/openai/v1/", "/openai/v1/chat/completions"),
        ("azure", "/openai", "/openai/v1/chat/completions"),
    ],
)
def test_base_urls_as_people_write_them(serve, name, suffix, path):
    server = serve(in_turn(VENDORS[name].reply()))
    cell(VENDORS[name].at(server, baseUrl=server.url + suffix))
    assert server.requests[0].path == path


@pytest.mark.parametrize(
    "url",
    ["127.0.0.1:1", "http://", "http://[", "http://127.0.0.1:x", "http://a:hunter2@127.0.0.1"],
)
def test_a_wrong_endpoint_is_a_mistake_that_does_not_quote_it(monkeypatch, url):
    monkeypatch.setenv("MY_URL", url)
    with pytest.raises(ConfigError, match="the endpoint") as caught:
        cell({"name": "m", "kind": "openai-compat", "model": "m", "baseUrlEnv": "MY_URL"})
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("fields", "cap"),
    [
        ({}, {"max_completion_tokens": 50}),
        ({"maxTokens": 7}, {"max_completion_tokens": 7}),
        ({"params": {"max_tokens": 9}}, {"max_tokens": 9}),
        ({"kind": "openai-compat"}, {"max_tokens": 50}),
        (
            {"kind": "openai-compat", "params": {"max_completion_tokens": 9}},
            {"max_completion_tokens": 9},
        ),
    ],
)
def test_the_token_cap_is_sent_once_and_never_guessed_from_the_name(sent, fields, cap):
    assert without(sent("azure", {"maxTokens": 50}, **fields).json, "model", "messages") == cap


def test_params_merge_into_the_request(sent):
    params = {"generationConfig": {"topP": 0.5}, "safetySettings": []}
    body = sent("gemini", {"temperature": 1}, params=params, temperature=0).json
    assert body["generationConfig"] == {"temperature": 0, "topP": 0.5}
    assert body["safetySettings"] == []


@pytest.mark.parametrize(
    ("fields", "version"),
    [
        ({}, "2026-10-21"),
        ({"temperature": 0}, "2023-06-01"),
        ({"params": {"top_k": 5}}, "2023-06-01"),
        ({"temperature": 0, "headers": {"anthropic-version": "2030-01-01"}}, "2030-01-01"),
    ],
)
def test_anthropic_gets_a_version_that_takes_the_request(sent, fields, version):
    assert sent("anthropic", **fields).headers.get_all("anthropic-version") == [version]


def test_headers_read_the_environment_and_replace_ours(sent):
    own = {"AUTHORIZATION": "Token ${VENDOR_KEY}", "X-Team": "search"}
    headers = sent("chat", headers=own).headers
    assert (headers.get_all("authorization"), headers["x-team"]) == ([f"Token {KEY}"], "search")


@pytest.mark.parametrize(
    ("value", "said"), [("${NOT_SET}", "NOT_SET is not set"), ("a\r\nb: c", "a line break")]
)
def test_a_wrong_header_is_a_mistake(serve, value, said):
    with pytest.raises(ConfigError, match=said):
        cell(compat(serve(), headers={"X-Team": value}))


@pytest.mark.parametrize(("header", "calls"), [("Authorization", 1), ("X-Tenant", 2)])
def test_a_renewed_token_keeps_the_cache_and_another_tenant_does_not(
    serve, monkeypatch, header, calls
):
    server = serve()
    for value in ("first-0123456789", "second-0123456789"):
        monkeypatch.setenv("CHANGING", value)
        cell(compat(server, headers={header: "${CHANGING}"}), options={"cache_dir": "cache"})
    assert len(server.requests) == calls


def test_a_built_in_made_in_code_takes_its_fields_by_name(serve):
    server = serve()
    provider = OpenAIProvider(name="a", model="m", base_url=server.url, api_key="given-in-code-1")
    assert provider.generate("Hi", GenerateOptions()).text == "Hi"
    assert server.requests[0].headers["authorization"] == "Bearer given-in-code-1"
    assert "given-in-code" not in str(run(options={"providers": [provider]}))


@pytest.mark.parametrize(("fields", "text"), [({}, "Hello"), ({"text": ""}, "")])
def test_the_mock(fields, text):
    mock = {"name": "m", "kind": "mock"} | fields
    assert cell(mock, defaults={"systemPrompt": "Be brief."})["output"] == {
        "text": text,
        "tokensIn": 4,
        "tokensOut": 2 if text else 0,
        "latencyMs": 4 + len(text),
        "costUsd": 0,
    }
