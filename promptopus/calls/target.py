"""A provider, with what a run keeps about it: its limiter, its breaker, its sources and price."""

import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from promptopus.calls.breaker import Breaker
from promptopus.calls.deadline import Deadline, Expired
from promptopus.calls.endpoint import Endpoint
from promptopus.calls.limiter import Limiter
from promptopus.calls.sources import declared_files, module_files
from promptopus.calls.window import DEFAULT_MOST, HOSTED_START, LOCAL_START, Window
from promptopus.core.clock import Clock
from promptopus.core.contracts import GenerateResult, ProviderLike
from promptopus.core.errors import NotRun, ProviderError, describe
from promptopus.core.messages import Request
from promptopus.core.samples import Column
from promptopus.core.spec import REQUEST_KEYS, Spec
from promptopus.core.text import address_digest, canonical, column_name
from promptopus.plugins.watching import watching
from promptopus.providers.adapter import adapted
from promptopus.providers.base import timeout_seconds
from promptopus.providers.hosts import is_vendors
from promptopus.providers.prices import cost_at
from promptopus.providers.results import to_generate_result

PLUGIN_CONCURRENCY = 4


class Target:
    def __init__(
        self,
        given: ProviderLike,
        spec: Spec,
        endpoints: dict[str, Endpoint],
        cap: int | None,
        clock: Clock,
        is_under_test: bool,
    ) -> None:
        """`endpoints` holds those of the run's other targets; `cap` is its limit on all calls."""
        self.given, self.spec, self._clock = given, spec, clock
        self.provider = adapted(given, spec)
        self.name: str = spec["name"]
        self.folder = spec.resolve_path().resolve()
        self.settings = {key: spec[key] for key in REQUEST_KEYS if key in spec}
        self.breaker = Breaker(clock)
        self._pricing = spec.get("pricing")
        self._wants_prices = self._pricing is None and not self.provider.is_application
        self.patterns = [*spec.get("dependsOn", ()), *self.provider.depends_on]
        self.declared: list[Path] = []
        self.modules: list[Path] = []
        self.is_cached = False
        self._is_fixed = spec.get("cache", is_vendors(self.provider.endpoint or ""))
        self.is_own_server = is_under_test and self.provider.may_be_own and not self._is_fixed
        """Code of the user's may stand behind it, so a later run cannot rely on its answers."""
        self._overrides = {
            field: spec[field] for field in ("temperature", "max_tokens") if field in spec
        }
        self.endpoint: Endpoint | None = None
        if address := self.provider.endpoint:
            self.endpoint = endpoints.setdefault(address, Endpoint(is_vendors(address), clock))
        self.limiter = self._find_limiter(cap)

    def configured(self, request: Request) -> Request:
        """A provider's own settings beat the suite's defaults."""
        if self._overrides:
            request = replace(request, **self._overrides)
        if isinstance(request.max_tokens, float):  # YAML reads 1e3 as one.
            request = replace(request, max_tokens=int(request.max_tokens))
        return request

    def enable_cache(self) -> None:
        provider = self.provider
        self.declared = declared_files(self.spec, self.patterns)
        modules = module_files() if self.declared and provider.runs_in_process else []
        self.modules = modules or []
        is_known = bool(self.declared) or not (provider.is_application or provider.is_instant)
        self.is_cached = is_known and modules is not None and self.spec.get("cache", True)

    @property
    def needs_observing(self) -> bool:
        return self.is_cached and self.provider.runs_in_process

    def watched(self) -> AbstractContextManager[None]:
        return watching(self.folder) if self.provider.runs_in_process else nullcontext()

    def send(self, request: Request) -> GenerateResult:
        """One attempt. Whatever goes wrong is a ProviderError."""
        try:
            if not self.provider.runs_in_process:
                return self._timed(request)
            return Deadline(timeout_seconds(self.spec)).run(lambda: self._timed(request))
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
        self.provider.warm_up()
        if self._wants_prices:
            self._wants_prices = False
            self.provider.tariff.load_in_background()

    def list_cost(self, result: GenerateResult) -> float | None:
        """The cost that a cache entry keeps: `pricing` may change before it is replayed."""
        if result.cost_usd is None and self._pricing is None:
            return self.provider.tariff.cost(result)
        return result.cost_usd

    def cost(self, result: GenerateResult) -> float | None:
        priced = None if self._pricing is None else cost_at(self._pricing, result)
        return self.list_cost(result) if priced is None else priced

    def is_priced(self) -> bool:
        one_token = GenerateResult(tokens_in=1, tokens_out=1)
        return self.provider.is_instant or self.cost(one_token) is not None

    def column(self, variant: str) -> Column:
        provider, spec = self.provider, self.spec
        name = column_name(self.name, variant)
        column = Column(name, self.name, variant, provider.model, spec["kind"])
        # A plugin that returns a built-in may have set fields that the suite does not show, and
        # `dependsOn` says that code of the user's stands behind the endpoint.
        if provider.is_application or "dependsOn" in spec or provider.kind != spec["kind"]:
            return column
        if self.is_own_server or not spec.get("cache", True):
            return column
        # Some vendors name the model in the path, and another model is no other endpoint.
        segment = rf'(?<=[^/]/){re.escape(quote(provider.model, safe=""))}(?=[/:?"])'
        endpoint = address_digest(re.sub(segment, "", canonical(provider.route()).decode()))
        return replace(
            column, endpoint=endpoint, settings=self.settings, is_fixed_model=self._is_fixed
        )

    def _timed(self, request: Request) -> GenerateResult:
        started = self._clock.now()
        with self.watched():
            value = self.provider.send(request)
        elapsed_ms = (self._clock.now() - started) * 1000
        result = to_generate_result(value)
        result.latency_ms = round(elapsed_ms if result.latency_ms is None else result.latency_ms, 2)
        return result

    def _find_limiter(self, cap: int | None) -> Limiter:
        most = self.spec.get("maxConcurrency") or self.provider.max_concurrency
        most = most and int(most)
        if self.endpoint is None:
            fixed = most or PLUGIN_CONCURRENCY
            limiter = Limiter(Window(fixed, fixed), False, self._clock)
        else:
            start = HOSTED_START if self.endpoint.is_hosted else LOCAL_START
            window = Window(start, min(filter(None, (most, cap)), default=DEFAULT_MOST))
            limiter = Limiter(window, True, self._clock)
            limiter = self.endpoint.limiters.setdefault(self.provider.model, limiter)
        limiter.restrict(most, self.spec.get("requestsPerMinute"))
        return limiter
