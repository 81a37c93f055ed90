"""Google's Gemini API."""

from typing import Any
from urllib.parse import quote

from promptopus.core.contracts import GenerateResult, ToolCall
from promptopus.core.messages import Message, Request
from promptopus.providers.vendors.base import (
    Body,
    VendorProvider,
    count,
    finish_of,
    parameters_of,
    present,
)

_TRUNCATED = ("MAX_TOKENS", "CONTINUATION")
_REFUSED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE")


class GeminiProvider(VendorProvider):
    kind = "gemini"
    vendor = "google"
    key_variables = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    url_variable = "GOOGLE_GEMINI_BASE_URL"
    default_url = "https://generativelanguage.googleapis.com"

    def prepare(self) -> None:
        self.model = self.model.removeprefix("models/")
        super().prepare()

    def path(self) -> str:
        # Google's SDK defaults to v1, which lacks aliases such as gemini-flash-latest.
        version = "" if self.base_url.endswith(("/v1", "/v1beta")) else "/v1beta"
        return f"{version}/models/{quote(self.model, safe='')}:generateContent"

    def key_headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.read_key()}

    def write(self, request: Request) -> Body:
        declarations = [
            present(
                name=t["name"],
                description=t.get("description"),
                parametersJsonSchema=parameters_of(t),
            )
            for t in request.tools
        ]
        return present(
            contents=[message.native or _content(message) for message in request.messages],
            systemInstruction={"parts": [{"text": request.system_text}]}
            if request.system_text
            else None,
            tools=[{"functionDeclarations": declarations}] if declarations else None,
            generationConfig=present(
                temperature=request.temperature,
                maxOutputTokens=request.max_tokens,
                responseMimeType=None if request.response_schema is None else "application/json",
                responseJsonSchema=request.response_schema,
            ),
        )

    def read(self, body: Any) -> GenerateResult:
        blocked = (body.get("promptFeedback") or {}).get("blockReason")
        candidate: Any = {"finishReason": "SAFETY"} if blocked else body["candidates"][0]
        parts = (candidate.get("content") or {}).get("parts") or []
        reason = candidate.get("finishReason") or ("STOP" if parts else "no answer")
        unexpected = () if reason in ("STOP", *_TRUNCATED, *_REFUSED) else (reason,)
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        usage = body.get("usageMetadata") or {}
        tokens_in = count(usage, "promptTokenCount", "toolUsePromptTokenCount")
        thoughts = count(usage, "thoughtsTokenCount") or 0
        return GenerateResult(
            text="".join(part.get("text", "") for part in parts if not part.get("thought")),
            finish=finish_of(reason, truncated=_TRUNCATED, refused=_REFUSED, failed=unexpected),
            reasoning="\n".join(p.get("text", "") for p in parts if p.get("thought")) or None,
            tool_calls=[ToolCall(c["name"], c.get("args") or {}, c.get("id")) for c in calls],
            tokens_in=tokens_in,
            # Gemini leaves out a count of zero.
            tokens_out=None
            if tokens_in is None
            else (count(usage, "candidatesTokenCount") or 0) + thoughts,
            tokens_cached=count(usage, "cachedContentTokenCount") or 0,
            tokens_reasoning=thoughts,
            service_tier=usage.get("serviceTier"),
            turn=candidate.get("content"),
        )


def _content(message: Message) -> Body:
    results: list[Body] = [
        {"functionResponse": {**present(id=call.id), "name": call.name, "response": _object(value)}}
        for call, value in message.tool_results
    ]
    role = "model" if message.role == "assistant" else "user"
    return {"role": role, "parts": results or [{"text": str(message.text)}]}


def _object(result: Any) -> Any:
    return result if isinstance(result, dict) else {"output": result}
