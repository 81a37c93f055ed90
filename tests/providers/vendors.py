"""Each vendor's replies, and short ways to run one case against them."""

from collections.abc import Callable
from typing import NamedTuple

from tests.support.server import chat
from tests.support.suites import run

KEY = "sk-dummy-0123456789"
TEXT = '{"total":4}'
THOUGHT = "A secret sum: two and two."
ARGUMENTS = {"city": "Zürich"}
_ARGUMENTS_TEXT = '{"city": "Zürich"}'

# Every reply reports 900 input tokens, 600 of them cached, and 50 output tokens, 30 of them
# reasoning, as far as its vendor can say so.


def chat_reply(calls=False, stop="stop"):
    usage = {
        "prompt_tokens": 900,
        "completion_tokens": 50,
        "total_tokens": 950,
        "prompt_tokens_details": {"cached_tokens": 600},
        "completion_tokens_details": {"reasoning_tokens": 30},
    }
    if calls:
        return chat(None, finish="tool_calls", usage=usage, tool_calls=[_function_call()])
    return chat(TEXT, finish=stop, usage=usage, reasoning_content=THOUGHT)


def _function_call():
    function = {"name": "weather", "arguments": _ARGUMENTS_TEXT}
    return {"id": "call-1", "type": "function", "function": function}


def responses_reply(calls=False, stop=None):
    def message(text, phase):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        fields = {"id": phase, "role": "assistant", "status": "completed", "phase": phase}
        return {"type": "message", "content": content, **fields}

    summary = [{"type": "summary_text", "text": THOUGHT}]
    thought = {"type": "reasoning", "id": "r", "summary": summary, "encrypted_content": "c2ln"}
    call = {"type": "function_call", "call_id": "call-1", **_function_call()["function"]}
    said = [message("Checking.", "commentary"), call] if calls else [message(TEXT, "final_answer")]
    return {
        "model": "m",
        "status": "incomplete" if stop else "completed",
        "error": None,
        "incomplete_details": stop and {"reason": stop},
        "output": [thought, *said],
        "usage": {
            "input_tokens": 900,
            "output_tokens": 50,
            "input_tokens_details": {"cached_tokens": 600},
            "output_tokens_details": {"reasoning_tokens": 30},
        },
    }


def anthropic_reply(calls=False, stop="end_turn"):
    call = {"type": "tool_use", "id": "call-1", "name": "weather", "input": ARGUMENTS}
    halves = [{"type": "text", "text": half} for half in (TEXT[:4], TEXT[4:])]
    thought = {"type": "thinking", "thinking": THOUGHT, "signature": "c2ln"}
    return {
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [thought, *([call] if calls else halves)],
        "stop_reason": "tool_use" if calls else stop,
        "usage": {
            "input_tokens": 200,
            "cache_read_input_tokens": 600,
            "cache_creation_input_tokens": 100,
            "output_tokens": 50,
            "output_tokens_details": {"thinking_tokens": 30},
        },
    }


def gemini_reply(calls=False, stop="STOP"):
    call = {"id": "call-1", "name": "weather", "args": ARGUMENTS}
    said = {"functionCall": call, "thoughtSignature": "c2ln"} if calls else {"text": TEXT}
    content = {"role": "model", "parts": [{"text": THOUGHT, "thought": True}, said]}
    return {
        "candidates": [{"content": content, "finishReason": stop}],
        "usageMetadata": {
            "promptTokenCount": 900,
            "cachedContentTokenCount": 600,
            "candidatesTokenCount": 20,
            "thoughtsTokenCount": 30,
        },
    }


def bedrock_reply(calls=False, stop="end_turn"):
    thought = {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": "c2ln"}}}
    call = {"toolUse": {"toolUseId": "call-1", "name": "weather", "input": ARGUMENTS}}
    content = [thought, call if calls else {"text": TEXT}]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "tool_use" if calls else stop,
        "usage": {
            "inputTokens": 200,
            "cacheReadInputTokens": 600,
            "cacheWriteInputTokens": 100,
            "outputTokens": 50,
        },
    }


def cohere_reply(calls=False, stop="COMPLETE"):
    content = [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": TEXT}]
    said = {"tool_plan": "Check.", "tool_calls": [_function_call()]}
    return {
        "id": "chat-1",
        "finish_reason": "TOOL_CALL" if calls else stop,
        "message": {"role": "assistant", **(said if calls else {"content": content})},
        "usage": {
            "billed_units": {"input_tokens": 900.0, "output_tokens": 50.0},
            "tokens": {"input_tokens": 1400.0, "output_tokens": 55.0},
        },
    }


class Vendor(NamedTuple):
    fields: dict
    reply: Callable

    def at(self, server, **fields):
        address = {"name": "model", "baseUrl": server.url, "apiKeyEnv": "VENDOR_KEY"}
        return address | self.fields | fields


_OPENAI = {"kind": "openai", "model": "gpt-5"}
_AZURE = {"kind": "azure-openai", "model": "prod-a"}
_DATED = _AZURE | {"apiVersion": "2024-10-21"}
_CLAUDE_ON_AWS = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
VENDORS = {
    "chat": Vendor(_OPENAI, chat_reply),
    "responses": Vendor(_OPENAI | {"api": "responses"}, responses_reply),
    "azure": Vendor(_AZURE, chat_reply),
    "azure-responses": Vendor(_AZURE | {"api": "responses"}, responses_reply),
    "azure-dated": Vendor(_DATED, chat_reply),
    "azure-dated-responses": Vendor(_DATED | {"api": "responses"}, responses_reply),
    "anthropic": Vendor({"kind": "anthropic", "model": "claude-sonnet-4-5"}, anthropic_reply),
    "gemini": Vendor({"kind": "gemini", "model": "gemini-2.5-flash"}, gemini_reply),
    "bedrock": Vendor({"kind": "bedrock", "model": _CLAUDE_ON_AWS}, bedrock_reply),
}
FORMATS = ["chat", "responses", "anthropic", "gemini", "bedrock"]


def in_turn(*replies):
    """Answers with each reply in turn, and then keeps giving the last."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def cell(provider, case=None, *, retries=0, options=None, **suite):
    """The one result of a suite with one provider and one case."""
    cases = [{"id": "case"} | (case or {"prompt": "Hello"})]
    report = run([provider], cases, options={"retries": retries} | (options or {}), **suite)
    (result,) = report["results"]
    return result


def without(fields, *keys):
    return {key: value for key, value in fields.items() if key not in keys}
