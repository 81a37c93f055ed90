"""A suite, prepared: what the later stages need to answer and grade its samples."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from promptopus.calls.caller import Caller
from promptopus.calls.target import Target
from promptopus.core.samples import Column, Sample
from promptopus.core.spec import Spec
from promptopus.core.suites import Case, EvalSuite
from promptopus.graders.checks import Check
from promptopus.plugins.modules import modules_of
from promptopus.runner.judge import GradingModel
from promptopus.runner.targets import Targets


@dataclass
class Plan:
    suite: EvalSuite
    caller: Caller
    targets: Targets
    columns: Sequence[Column]
    checks: Mapping[str, Mapping[str, Check]]
    """By the case's id, and then by key."""
    plugin_graders: Mapping[str, str]
    judge: GradingModel
    embedder: GradingModel
    twins: Mapping[str, Mapping[str, int]]
    """By column and case: how many earlier cases send the same request."""
    create_check: Callable[[Spec], Check]
    stored_cases: dict[int, tuple[Case, Mapping[str, Check]]] = field(default_factory=dict)
    """The checks of a baseline's cases, by the `id` of each, which the entry keeps in use."""
    long_texts: dict[str, str] = field(default_factory=dict)
    """One copy of each that an answer has held."""

    def samples(self, cases: Iterable[Case]) -> list[Sample]:
        """Not yet answered, and in the order of a report."""
        numbers = range(self.suite.repeat) if self.suite.repeat > 1 else [None]
        return [
            Sample(case, column, case.requests[column.variant], number)
            for case in cases
            for column in self.columns
            for number in numbers
        ]

    def checks_of(self, case: Case) -> Mapping[str, Check]:
        stored = self.stored_cases.get(id(case))
        return stored[1] if stored else self.checks[case.id]

    def grading_targets(self) -> list[Target]:
        return [model.target for model in (self.judge, self.embedder) if model.target]

    def all_targets(self) -> list[Target]:
        return [*self.targets.under_test.values(), *self.grading_targets()]

    def own_modules(self, target: Target | None) -> AbstractContextManager[None]:
        """For calling a target, if it runs the user's Python."""
        if target and target.provider.runs_in_process:
            return modules_of(target.folder)
        return nullcontext()
