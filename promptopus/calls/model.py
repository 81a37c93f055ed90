"""A provider as the runner sees it, whether it is a built-in or the user's own object."""

import copy
import hashlib
import os
import re
import time
from typing import Any
from urllib.parse import quote

from promptopus.calls.breaker import Health
from promptopus.calls.deadline import Deadline, Expired
from promptopus.calls.endpoint import Endpoint
from promptopus.calls.limiter import Lane
from promptopus.calls.sources import hash_sources
from promptopus.calls.window import DEFAULT_MOST, HOSTED_START, LOCAL_START, Window
from promptopus.core.contracts import GenerateOptions, GenerateResult, ProviderLike
from promptopus.core.errors import NotRun, ProviderError, describe
from promptopus.core.secrets import redact
from promptopus.core.spec import Spec
from promptopus.core.text import canonical, column_name
from promptopus.plugins.modules import awaited
from promptopus.providers.answers import to_answer
from promptopus.providers.base import BuiltInProvider, generic_identity, timeout_seconds
from promptopus.providers.http.remote import lasting_headers
from promptopus.providers.mock import MockProvider
from promptopus.providers.prices import cost_at, tariff_by_name
from promptopus.report.build import place_digest, request_fields
from promptopus.report.types import ColumnRecord

PLUGIN_CONCURRENCY = 4
_HOSTED = re.compile(
    r"https://[^/]*(openai\.com|anthropic\.com|googleapis\.com|amazonaws\.com|azure\.com"
    r"|openrouter\.ai|cloudflare\.com|groq\.com|deepseek\.com)(/|$)"
)


class Target:
    def __init__(
        self, provider: ProviderLike, spec: Spec, endpoints: dict[str, Endpoint], cap: int | None
    ) -> None:
        self.provider, self.spec = provider, spec
        self.name: str = spec["name"]
        self.model = str(getattr(provider, "model", None) or spec.get("model") or spec["kind"])
        # A subclass of a built-in is the user's code like any other.
        ours = type(provider).__module__.startswith("promptopus.providers.")
        self._built_in = provider if ours and isinstance(provider, BuiltInProvider) else None
        self.is_instant = isinstance(self._built_in, MockProvider)
        self.is_application = self._built_in is None or self._built_in.is_application
        self.continues_tools = bool(getattr(provider, "continues_tools", False))
        self.tariff = self._built_in.tariff if self._built_in else tariff_by_name(self.model)
        self.health = Health()
        self._in_process = self._built_in is None or self._built_in.needs_deadline
        self._address = self._built_in.endpoint if self._built_in else None
        self._pricing = spec.get("pricing")
        self._wants_prices = self._pricing is None and not self.is_application
        self._sources: str | None = None
        self.endpoint: Endpoint | None = None
        if self._address:
            is_hosted = bool(_HOSTED.match(self._address))
            self.endpoint = endpoints.setdefault(self._address, Endpoint(is_hosted))
        self.lane = self._find_lane(cap)

    def enable_cache(self) -> None:
        declared = [
            *self.spec.get("dependsOn", ()),
            *_listed(getattr(self.provider, "depends_on", None)),
        ]
        if declared:
            self._sources = hash_sources(self.spec, declared, self._in_process)
        elif not (self.is_application or self.is_instant):
            self._sources = ""

    @property
    def is_cached(self) -> bool:
        return self._sources is not None

    def cache_key(self, prompt: str, opts: GenerateOptions, sample: object) -> bytes | None:
        if self._sources is None:
            return None
        if self._built_in:
            request = self._built_in.identity(prompt, opts)
        else:
            # A plugin may act on its name, and reads its variables itself.
            route = [os.environ.get(self.spec.get("baseUrlEnv", "")), lasting_headers(self.spec)]
            request = [self.name, self.model, route, generic_identity(self.spec, prompt, opts)]
        return hashlib.sha256(canonical([request, self._sources, sample])).digest()

    def check(self, prompt: str, opts: GenerateOptions) -> None:
        if self._built_in:
            self._built_in.check(prompt, opts)

    def generate(self, prompt: str, opts: GenerateOptions) -> GenerateResult:
        """One attempt. Whatever goes wrong is a ProviderError."""

        if self._built_in is None:
            opts = copy.deepcopy(opts)  # A plugin that edits them must not change the next sample.

        def attempt() -> GenerateResult:
            started = time.perf_counter()
            value = awaited(self.provider.generate(prompt, opts))
            elapsed_ms = (time.perf_counter() - started) * 1000
            answer = to_answer(value)
            answer.latency_ms = round(
                elapsed_ms if answer.latency_ms is None else answer.latency_ms, 2
            )
            return answer

        try:
            return (
                Deadline(timeout_seconds(self.spec)).run(attempt) if self._in_process else attempt()
            )
        except (ProviderError, NotRun):
            raise
        except Expired:
            # Not retried: the first attempt is still running.
            message = f"no answer within {timeout_seconds(self.spec) * 1000:.0f} ms (timeoutMs)"
            raise ProviderError(message, kind="timeout") from None
        except BaseException as error:
            raise ProviderError(describe(error), kind="exception") from None

    def warm_up(self) -> None:
        """Prices load once, while the first call is in flight."""
        if self._built_in:
            self._built_in.warm_up()
        if self._wants_prices:
            self._wants_prices = False
            self.tariff.load_in_background()

    def list_cost(self, answer: GenerateResult) -> float | None:
        """The cost that a cache entry keeps: `pricing` may change before it is replayed."""
        if answer.cost_usd is None and self._pricing is None:
            return self.tariff.cost(answer)
        return answer.cost_usd

    def cost(self, answer: GenerateResult) -> float | None:
        priced = None if self._pricing is None else cost_at(self._pricing, answer)
        return self.list_cost(answer) if priced is None else priced

    def is_priced(self) -> bool:
        return self.is_instant or self.cost(GenerateResult(tokens_in=1, tokens_out=1)) is not None

    def column(self, variant: str) -> ColumnRecord:
        record: ColumnRecord = {
            "name": column_name(self.name, variant),
            "provider": self.name,
            "variant": variant,
            "model": redact(self.model),
            "kind": self.spec["kind"],
        }
        # A plugin that returns a built-in may have set fields that the suite does not show, and
        # `dependsOn` says that code of the user's stands behind the endpoint.
        is_plain = not self.is_application and "dependsOn" not in self.spec
        if self._built_in and is_plain and self._built_in.kind == self.spec["kind"]:
            route = (
                canonical(self._built_in.route()).decode().replace(quote(self.model, safe=""), "")
            )
            record["endpoint"] = place_digest(route)
            record["request"] = redact(request_fields(self.spec))
        return record

    def _find_lane(self, cap: int | None) -> Lane:
        most = self.spec.get("maxConcurrency") or getattr(self.provider, "max_concurrency", None)
        most = most and int(most)
        if self.endpoint is None:
            fixed = most or PLUGIN_CONCURRENCY
            lane = Lane(Window(fixed, fixed), adapts=False)
        else:
            start = HOSTED_START if self.endpoint.is_hosted else LOCAL_START
            window = Window(start, min(filter(None, (most, cap)), default=DEFAULT_MOST))
            lane = self.endpoint.lanes.setdefault(self.model, Lane(window, adapts=True))
        lane.restrict(most, self.spec.get("requestsPerMinute"))
        return lane


def _listed(paths: Any) -> list[Any]:
    return list(paths) if isinstance(paths, list | tuple | set) else [paths] if paths else []
