"""What an HTTP 200 may hold besides a plain answer."""

import pytest

from tests.providers.vendors import (
    FORMATS,
    TEXT,
    THOUGHT,
    VENDORS,
    cell,
    gemini_reply,
    in_turn,
    responses_reply,
    without,
)
from tests.support.server import Reply, chat
from tests.support.suites import compat

ENDINGS = {
    "chat": ("length", "content_filter", "error insufficient_system_resource aborted"),
    "responses": ("max_output_tokens reasoning_deadline_exceeded", "content_filter", ""),
    "anthropic": (
        "max_tokens model_context_window_exceeded",
        "refusal",
        "schema_enforcement_failed pause_turn",
    ),
    "gemini": (
        "MAX_TOKENS CONTINUATION",
        "SAFETY RECITATION BLOCKLIST PROHIBITED_CONTENT SPII LANGUAGE",
        "MALFORMED_FUNCTION_CALL OTHER SOMETHING_NEW",
    ),
    "bedrock": (
        "max_tokens model_context_window_exceeded",
        "guardrail_intervened content_filtered",
        "malformed_model_output malformed_tool_use",
    ),
}


def endings(column):
    return [(name, stop) for name, row in ENDINGS.items() for stop in row[column].split()]


@pytest.fixture
def answered(serve):
    return lambda name, reply, **suite: cell(VENDORS[name].at(serve(in_turn(reply))), **suite)


@pytest.mark.parametrize(
    ("name", "stop", "finish"),
    [(*e, "truncated") for e in endings(0)] + [(*e, "refused") for e in endings(1)],
)
def test_a_truncated_or_refused_answer_is_marked(answered, name, stop, finish):
    result = answered(name, VENDORS[name].reply(stop=stop), graders=[{"type": "complete"}])
    assert (result["output"]["finish"], result["output"]["text"]) == (finish, TEXT)
    assert not result["graderResults"][0]["passed"]


@pytest.mark.parametrize(("name", "stop"), endings(2))
def test_an_unfinished_answer_is_an_error(answered, name, stop):
    error = answered(name, VENDORS[name].reply(stop=stop))["error"]
    assert error == {"kind": "unfinished", "message": f"the model stopped with {stop}"}


REFUSAL = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}


@pytest.mark.parametrize(
    ("name", "reply", "text", "finish"),
    [
        ("chat", chat(None, refusal="No."), "No.", "refused"),
        ("chat", chat("", refusal="No."), "No.", "refused"),
        ("chat", chat(None, finish="length"), "", "truncated"),
        ("chat", chat("<think>Let me", finish="length"), "", "truncated"),
        ("chat", chat("Hi", finish="something_new"), "Hi", None),
        ("chat", chat([{"type": "thinking"}, {"type": "text", "text": "Hi"}]), "Hi", None),
        ("chat", chat("half \ud83d"), "half \ufffd", None),
        ("responses", {"status": "completed", "output": [REFUSAL]}, "No.", "refused"),
        ("anthropic", {"content": [], "stop_reason": "refusal"}, "", "refused"),
        ("gemini", {"promptFeedback": {"blockReason": "OTHER"}}, "", "refused"),
        ("gemini", {"candidates": [{"finishReason": "MAX_TOKENS"}]}, "", "truncated"),
        ("gemini", gemini_reply(stop=None), TEXT, None),
    ],
)
def test_unusual_answers_are_read(answered, name, reply, text, finish):
    output = answered(name, reply)["output"]
    assert (output["text"], output.get("finish")) == (text, finish)


@pytest.mark.parametrize(
    ("name", "reply"),
    [(name, VENDORS[name].reply()) for name in FORMATS]
    + [
        ("chat", chat(TEXT, reasoning=THOUGHT)),
        ("chat", chat(f"\n<think>\n{THOUGHT}\n</think>\n\n{TEXT}")),
    ],
)
def test_reasoning_is_kept_apart_and_never_graded(answered, name, reply):
    graders = [{"type": "is-valid-json"}, {"type": "contains", "value": "secret", "not": True}]
    result = answered(name, reply, graders=graders)
    assert (result["output"]["text"], result["output"]["reasoning"]) == (TEXT, THOUGHT)
    assert [check["passed"] for check in result["graderResults"]] == [True, True]


def test_commentary_is_not_the_answer(answered):
    assert answered("responses", responses_reply(calls=True))["output"]["text"] == ""


@pytest.mark.parametrize(
    ("name", "reply", "kind"),
    [
        ("chat", {"error": {"code": 502, "message": "It broke"}}, "server"),
        ("chat", {"error": {"code": "401", "message": "It broke"}}, "auth"),
        ("chat", {"error": "It broke"}, "server"),
        ("chat", {"success": False, "errors": [{"code": 3036, "message": "It broke"}]}, "quota"),
        ("chat", {"choices": [{"error": {"code": 402, "message": "It broke"}}]}, "quota"),
        ("responses", {"error": {"code": "invalid_prompt", "message": "It broke"}}, "bad_request"),
        ("anthropic", {"error": {"type": "rate_limit_error", "message": "It broke"}}, "rate_limit"),
        ("gemini", {"error": {"code": 503, "message": "It broke"}}, "server"),
    ],
)
def test_an_error_inside_a_200_is_an_errored_cell(answered, name, reply, kind):
    result = answered(name, reply)
    assert result["error"] == {"kind": kind, "message": "HTTP 200 with an error: It broke"}
    assert result["graderResults"] == []


@pytest.mark.parametrize(
    ("name", "reply"),
    [(name, reply) for name in FORMATS for reply in (b"<html>Sign in</html>", b"", [], {})]
    + [
        ("chat", b'{"choices": [{"message": {"content": "cut'),
        ("chat", b"[" * 100_000),
        ("chat", {"choices": []}),
        ("chat", {"choices": [{"message": None}]}),
        ("chat", chat(7)),
        ("chat", chat(None, tool_calls=[{"id": "1"}])),
        ("responses", {"output": [{"type": "message", "content": None}]}),
        ("anthropic", {"content": "text"}),
        ("anthropic", {"content": ""}),
        ("gemini", {"candidates": []}),
        ("bedrock", {"output": {"message": {"content": ["text"]}}}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_reply_of_the_wrong_shape_is_an_errored_cell(answered, name, reply):
    error = answered(name, Reply(reply))["error"]
    assert error["kind"] == "bad_response"
    assert error["message"].startswith("the reply ") and len(error["message"]) < 500


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": "9", "input_tokens": -1}])
def test_missing_usage_is_unknown_and_not_zero(answered, name, usage):
    reply = without(VENDORS[name].reply(), "usage", "usageMetadata")
    output = answered(name, reply | {"usage": usage, "usageMetadata": usage})["output"]
    assert (output["tokensIn"], output["tokensOut"], output["costUsd"]) == (None, None, None)


@pytest.mark.parametrize("vector", [[], [float("nan")], "AAAA", None])
def test_an_embedding_that_is_no_vector_is_a_grader_error(serve, vector):
    server = serve(in_turn({"data": [{"embedding": vector}]}))
    result = cell(
        compat(serve()),
        graders=[{"type": "similarity", "method": "embedding", "value": "up"}],
        embeddings={"provider": "openai-compat", "model": "e", "baseUrl": server.url},
    )
    (check,) = result["graderResults"]
    assert check["error"] and "unexpected shape" in check["detail"]
