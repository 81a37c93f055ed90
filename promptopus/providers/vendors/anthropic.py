"""Anthropic's Messages API."""

import os
from typing import Any

from promptopus.core.contracts import GenerateResult, ToolCall
from promptopus.core.messages import Message, Request
from promptopus.core.text import as_text
from promptopus.providers.vendors.base import (
    Body,
    VendorProvider,
    count,
    finish_of,
    list_at,
    parameters_of,
    present,
)

DEFAULT_MAX_TOKENS = 1024
_VERSION = "2026-10-21"
_VERSION_WITH_SAMPLING = "2023-06-01"  # The newer one removed temperature, top_p and top_k.


class AnthropicProvider(VendorProvider):
    kind = vendor = "anthropic"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    url_variable = "ANTHROPIC_BASE_URL"
    default_url = "https://api.anthropic.com"

    def path(self) -> str:
        return "/messages" if self.base_url.endswith("/v1") else "/v1/messages"

    def key_headers(self) -> dict[str, str]:
        key = self.read_key()
        is_token = key == os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        return {"authorization": f"Bearer {key}"} if is_token else {"x-api-key": key}

    def attempt_headers(self, url: str, body: Any, payload: bytes | None) -> dict[str, str]:
        samples = not body.keys().isdisjoint(("temperature", "top_p", "top_k"))
        return {"Anthropic-Version": _VERSION_WITH_SAMPLING if samples else _VERSION} | self.headers

    def write(self, request: Request) -> Body:
        body = present(
            model=self.model,
            max_tokens=request.max_tokens or DEFAULT_MAX_TOKENS,
            system=request.system_text,
            messages=[_message(message) for message in request.messages],
            temperature=request.temperature,
            tools=[
                present(
                    name=t["name"], description=t.get("description"), input_schema=parameters_of(t)
                )
                for t in request.tools
            ],
        )
        if request.response_schema is not None:
            body["output_config"] = {
                "format": {"type": "json_schema", "schema": request.response_schema}
            }
        return body

    def read(self, body: Any) -> GenerateResult:
        blocks, usage = list_at(body, "content"), body.get("usage") or {}
        return GenerateResult(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            finish=finish_of(
                body.get("stop_reason"),
                truncated=("max_tokens", "model_context_window_exceeded"),
                refused=("refusal",),
                failed=("schema_enforcement_failed", "pause_turn"),
            ),
            reasoning="\n".join(b["thinking"] for b in blocks if b["type"] == "thinking") or None,
            tool_calls=[
                ToolCall(b["name"], b["input"], b["id"]) for b in blocks if b["type"] == "tool_use"
            ],
            tokens_in=count(
                usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
            ),
            tokens_out=count(usage, "output_tokens"),
            tokens_cached=count(usage, "cache_read_input_tokens") or 0,
            tokens_cache_written=count(usage, "cache_creation_input_tokens") or 0,
            tokens_reasoning=count(usage.get("output_tokens_details"), "thinking_tokens") or 0,
            service_tier=usage.get("speed"),
            turn=blocks,
        )


def _message(message: Message) -> Body:
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": as_text(value)}
        for call, value in message.tool_results
    ]
    if results:
        return {"role": "user", "content": results}
    return {"role": message.role, "content": message.native or str(message.text)}
