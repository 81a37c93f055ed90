"""A provider that needs no key and always answers the same."""

import math

from promptopus.core.contracts import GenerateResult
from promptopus.core.messages import Request
from promptopus.providers.base import BaseProvider


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text) / 4)


class MockProvider(BaseProvider):
    kind = "mock"
    is_instant = True

    def send(self, request: Request) -> GenerateResult:
        prompt = str(request.prompt)
        text = self.spec.get("text", prompt)
        return GenerateResult(
            text=text,
            tokens_in=estimate_tokens(f"{request.system_text or ''}\n{prompt}"),
            tokens_out=estimate_tokens(text),
            latency_ms=4 + len(text) % 17,
            cost_usd=0,
        )
