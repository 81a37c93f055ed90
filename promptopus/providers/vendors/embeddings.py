"""OpenAI's embeddings API. The vector is the answer's text, so it is cached like any other."""

import math
from typing import Any

from promptopus.core.contracts import GenerateResult
from promptopus.core.messages import Request
from promptopus.core.spec import Spec
from promptopus.core.text import to_json
from promptopus.plugins.registry import call_factory
from promptopus.providers.vendors.azure import AzureProvider
from promptopus.providers.vendors.base import Body, VendorProvider, count
from promptopus.providers.vendors.openai import CompatibleProvider, OpenAIProvider


class _Embeddings(VendorProvider):
    def path(self) -> str:
        return self.address_of("/embeddings") if isinstance(self, AzureProvider) else "/embeddings"

    def write(self, request: Request) -> Body:
        return {"model": self.model, "input": str(request.prompt)}

    def read(self, body: Any) -> GenerateResult:
        vector = [float(value) for value in body["data"][0]["embedding"]]
        if not (vector and all(map(math.isfinite, vector))):
            raise ValueError("not a vector")
        tokens = count(body.get("usage"), "prompt_tokens")
        return GenerateResult(to_json(vector), tokens_in=tokens, tokens_out=0)


def create_embedder(spec: Spec) -> VendorProvider:
    base = next(
        c for c in (OpenAIProvider, CompatibleProvider, AzureProvider) if c.kind == spec.kind
    )
    embedder: VendorProvider = call_factory(
        type("Embeddings", (_Embeddings, base), {"__module__": __name__}), spec
    )
    return embedder
