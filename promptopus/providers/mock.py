"""A provider that needs no key and always answers the same."""

import math

from promptopus.core.contracts import GenerateOptions, GenerateResult
from promptopus.providers.base import BuiltInProvider


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text) / 4)


class MockProvider(BuiltInProvider):
    kind = "mock"

    def generate(self, prompt: str, opts: GenerateOptions) -> GenerateResult:
        text = self.spec.get("text", prompt)
        return GenerateResult(
            text=text,
            tokens_in=estimate_tokens(f"{opts.system_prompt or ''}\n{prompt}"),
            tokens_out=estimate_tokens(text),
            latency_ms=4 + len(text) % 17,
            cost_usd=0,
        )
