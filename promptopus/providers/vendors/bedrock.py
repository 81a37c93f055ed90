"""Amazon Bedrock's Converse API, with an API key or with AWS credentials."""

import os
from typing import Any
from urllib.parse import quote

from promptopus.core.contracts import GenerateResult, ToolCall
from promptopus.core.errors import ConfigError, Issue
from promptopus.core.messages import Message, Request
from promptopus.core.secrets import remember, require_env, require_key
from promptopus.core.text import as_text, to_json
from promptopus.providers.vendors.base import (
    Body,
    VendorProvider,
    count,
    finish_of,
    list_at,
    parameters_of,
    present,
)

_CREDENTIAL_SOURCES = (
    *("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
)


class BedrockProvider(VendorProvider):
    kind = "bedrock"
    vendor = "aws"
    key_variables = ("AWS_BEARER_TOKEN_BEDROCK",)
    _credentials: Any = None
    _remembered: Any = None

    def region(self) -> str:
        return str(self.spec.get("region") or require_env("AWS_REGION", "AWS_DEFAULT_REGION"))

    def find_url(self) -> str:
        if "baseUrl" in self.spec or "baseUrlEnv" in self.spec:
            return super().find_url()
        return f"https://bedrock-runtime.{self.region()}.amazonaws.com"

    def path(self) -> str:
        return f"/model/{quote(self.model, safe='')}/converse"

    def key_headers(self) -> dict[str, str]:
        if "apiKeyEnv" in self.spec or os.environ.get(self.key_variables[0], "").strip():
            return super().key_headers()
        if not any(map(os.environ.get, _CREDENTIAL_SOURCES)):
            require_key(*self.key_variables, *_CREDENTIAL_SOURCES[:2])  # Names what is missing.
            return {}
        self._region, self._credentials = self.region(), _find_credentials()
        return {}

    def attempt_headers(self, url: str, body: Any, payload: bytes | None) -> dict[str, str]:
        if self._credentials is None:
            return self.headers
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        credentials = self._credentials.get_frozen_credentials()
        if credentials != self._remembered:  # Temporary ones are renewed during a run.
            for secret in filter(None, credentials[:3]):
                remember(secret)
            self._remembered = credentials
        request = AWSRequest("POST", url, self.headers, payload)
        SigV4Auth(credentials, "bedrock", self._region).add_auth(request)
        return dict(request.headers)

    def write(self, request: Request) -> Body:
        tools = [
            present(
                name=t["name"],
                description=t.get("description"),
                inputSchema={"json": parameters_of(t)},
            )
            for t in request.tools
        ]
        body = present(
            messages=[message.native or _message(message) for message in request.messages],
            system=[{"text": request.system_text}] if request.system_text else None,
            inferenceConfig=present(maxTokens=request.max_tokens, temperature=request.temperature),
            toolConfig=present(tools=[{"toolSpec": tool} for tool in tools]),
        )
        if request.response_schema is not None:
            structure = {
                "jsonSchema": {"name": "response", "schema": to_json(request.response_schema)}
            }
            body["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": structure}}
        return body

    def read(self, body: Any) -> GenerateResult:
        message, usage = body["output"]["message"], body.get("usage")
        blocks = list_at(message, "content")
        thoughts = [
            b["reasoningContent"].get("reasoningText") for b in blocks if "reasoningContent" in b
        ]
        calls = [block["toolUse"] for block in blocks if "toolUse" in block]
        return GenerateResult(
            text="".join(block.get("text", "") for block in blocks),
            finish=finish_of(
                body.get("stopReason"),
                truncated=("max_tokens", "model_context_window_exceeded"),
                refused=("guardrail_intervened", "content_filtered"),
                failed=("malformed_model_output", "malformed_tool_use"),
            ),
            reasoning="\n".join(thought["text"] for thought in thoughts if thought) or None,
            tool_calls=[ToolCall(call["name"], call["input"], call["toolUseId"]) for call in calls],
            tokens_in=count(usage, "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"),
            tokens_out=count(usage, "outputTokens"),
            tokens_cached=count(usage, "cacheReadInputTokens") or 0,
            tokens_cache_written=count(usage, "cacheWriteInputTokens") or 0,
            turn=message,
        )


def _message(message: Message) -> Body:
    results = [
        {"toolResult": {"toolUseId": call.id, "content": [{"text": as_text(value)}]}}
        for call, value in message.tool_results
    ]
    role = "assistant" if message.role == "assistant" else "user"
    return {"role": role, "content": results or [{"text": str(message.text)}]}


def _find_credentials() -> Any:
    try:
        from botocore.session import Session
    except ImportError:
        message = "signing with AWS credentials needs botocore: pip install botocore"
        raise ConfigError(message) from None
    resolver = Session().get_component("credential_provider")
    resolver.remove("iam-role")  # Only a named source is used: this one probes the network.
    if (credentials := resolver.load_credentials()) is None:
        raise ConfigError([Issue("the AWS profile has no credentials", missing_key=True)])
    return credentials
