"""A suite's providers, graders and judge, built. Every mistake stops here, with nothing sent."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from promptopus.calls.caller import Caller
from promptopus.calls.endpoint import Endpoint
from promptopus.calls.model import Target
from promptopus.calls.sources import hash_defining_file
from promptopus.core.contracts import EvalSuite, GraderDeps, ProviderLike
from promptopus.core.errors import ConfigError, Issue, Mistakes
from promptopus.core.secrets import remember, remember_environment
from promptopus.core.spec import Spec
from promptopus.graders import create_grader_registry
from promptopus.graders.checked import CheckedGrader, checked
from promptopus.plugins.registry import call_factory
from promptopus.providers import create_provider_registry
from promptopus.providers.base import BuiltInProvider
from promptopus.providers.vendors.embeddings import create_embedder
from promptopus.runner.events import RunEvent
from promptopus.runner.jobs import Job
from promptopus.runner.judge import Assistant


@dataclass
class RunOptions:
    providers: Sequence[ProviderLike] | None = None
    create_provider: Callable[[Spec], ProviderLike] | None = None
    create_grader: Callable[..., Any] | None = None
    concurrency: int | None = None
    retries: int = 2
    on_event: Callable[[RunEvent], None] | None = None
    cache_dir: str | Path | None = None
    max_cost_usd: float | None = None
    stop: threading.Event = field(default_factory=threading.Event)


class Cast:
    def __init__(self, suite: EvalSuite, options: RunOptions, caller: Caller) -> None:
        self._suite, self._options = suite, options
        self._create_provider = options.create_provider or create_provider_registry().create
        self._endpoints: dict[str, Endpoint] = {}
        self._mistakes = Mistakes()
        self.judge = Assistant(caller, "judge")
        self._embedder = Assistant(caller, "embedding model")
        remember_environment()
        for spec in filter(None, (*suite.providers, suite.judge)):
            remember(os.environ.get(spec.get("apiKeyEnv", ""), "").strip())
        self.targets = self._build_targets()
        self.graders = self._build_graders()
        self._build_assistants()
        judge = self.judge.target
        if judge and judge.endpoint and all(t.lane is not judge.lane for t in self.targets):
            judge.endpoint.judge_lane = judge.lane
        remember_environment()  # A plugin may have loaded more.
        for target in self.everyone():
            self._mistakes.attempt(self._finish, target)
        for target in self.targets:
            self._check_requests(target)
        self._mistakes.raise_any()

    def everyone(self) -> list[Target]:
        return [*self.targets, *filter(None, (self.judge.target, self._embedder.target))]

    def runs_user_code(self) -> bool:
        has_plugins = not all(grader.built_in for grader in self._distinct)
        return has_plugins or any(t.is_application and not t.endpoint for t in self.everyone())

    def plugin_graders(self) -> dict[str, str]:
        own = {grader.spec["type"]: grader for grader in self._distinct if not grader.built_in}
        return {name: hash_defining_file(grader.inner) for name, grader in own.items()}

    def extra_target(self, spec: Spec) -> Target:
        """For the gate, which asks again as the baseline did."""
        target = self._target(self._create_provider(spec), spec)
        self._finish(target)
        return target

    def _target(self, provider: ProviderLike, spec: Spec) -> Target:
        return Target(provider, spec, self._endpoints, self._options.concurrency)

    def _build_targets(self) -> list[Target]:
        if self._options.providers is None:
            built = [
                (self._mistakes.attempt(self._create_provider, s), s) for s in self._suite.providers
            ]
            return [
                self._target(provider, spec) for provider, spec in built if provider is not None
            ]
        names = [provider.name for provider in self._options.providers]
        if not names or len(set(names)) < len(names):
            raise ConfigError(f"providers must be one or more, with unique names, but are {names}")
        return [
            self._target(provider, self._spec_of(provider)) for provider in self._options.providers
        ]

    def _spec_of(self, provider: ProviderLike) -> Spec:
        if isinstance(provider, BuiltInProvider):
            return provider.spec
        named = (spec for spec in self._suite.providers if spec["name"] == provider.name)
        return next(named, Spec({"name": provider.name, "kind": "plugin"}))

    def _build_graders(self) -> dict[str, list[CheckedGrader]]:
        create = self._options.create_grader or create_grader_registry().create
        deps = GraderDeps(
            judge=self.judge if self._suite.judge else None,
            embed=self._embedder.embed if self._suite.embeddings else None,
        )
        # Cases share the specs that are written alike, so each is built once.
        specs = {id(spec): spec for case in self._suite.cases for spec in case.graders}
        built = {
            key: self._mistakes.attempt(lambda s: checked(call_factory(create, s, deps), s), spec)
            for key, spec in specs.items()
        }
        self._distinct = list(filter(None, built.values()))
        return {
            case.id: [grader for spec in case.graders if (grader := built[id(spec)])]
            for case in self._suite.cases
        }

    def _build_assistants(self) -> None:
        """Keys are demanded only of a judge that is used. Any plugin may turn out to use one."""
        judging = [grader for grader in self._distinct if grader.family == "judge"]
        embedding = [g for g in judging if g.built_in and g.spec["type"] == "similarity"]
        has_plugins = not all(grader.built_in for grader in self._distinct)
        for assistant, spec, create, is_used in (
            (self.judge, self._suite.judge, self._create_provider, len(judging) > len(embedding)),
            (self._embedder, self._suite.embeddings, create_embedder, bool(embedding)),
        ):
            try:
                if spec and (is_used or has_plugins):
                    assistant.target = self._target(create(spec), spec)
            except ConfigError as error:
                assistant.unavailable = str(error)
                self._mistakes.issues += error.issues if is_used else []

    def _finish(self, target: Target) -> None:
        if self._options.cache_dir is not None:
            target.enable_cache()
        if self._options.max_cost_usd is not None and not target.is_priced():
            message = f'a spend cap needs a price for "{target.model}"; set `pricing` on it'
            raise ConfigError(message, target.spec.written_at())

    def _check_requests(self, target: Target) -> None:
        for case in self._suite.cases if target.is_application else ():
            try:
                for request in case.requests.values():
                    target.check(request.prompt, Job(case, "", target, request, ()).options())
            except ValueError as error:
                message = f"{error} (for the case at {case.place})"
                self._mistakes.issues.append(Issue(message, target.spec.written_at()))
