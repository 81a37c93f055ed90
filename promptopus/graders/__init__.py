"""The built-in graders, and the registry that holds them."""

from collections.abc import Mapping
from typing import Any

from promptopus.core.contracts import GraderDeps
from promptopus.core.spec import Spec
from promptopus.graders import budgets, judged, numeric, patterns, structured, textual, tools
from promptopus.graders.checked import CheckedGrader, checked
from promptopus.plugins.registry import Factory, Registry, as_spec, call_factory

BUILT_IN: dict[str, Factory] = {
    "non-empty": textual.non_empty,
    "max-length": textual.max_length,
    "equals": textual.equals,
    "contains": textual.contains,
    "contains-any": textual.contains_any,
    "contains-all": textual.contains_all,
    "one-of": textual.one_of,
    "complete": textual.complete,
    "regex": patterns.regex,
    "number": numeric.number,
    "similarity": numeric.similarity,
    "is-valid-json": structured.is_valid_json,
    "json-schema": structured.json_schema,
    "json-match": structured.json_match,
    "tool-called": tools.tool_called,
    "judge-faithfulness": judged.faithfulness,
    "judge-quality": judged.quality,
    "judge-correctness": judged.correctness,
    "judge-relevance": judged.relevance,
    "judge-checklist": judged.checklist,
    "latency-budget": budgets.latency_budget,
    "cost-budget": budgets.cost_budget,
}


class GraderRegistry(Registry):
    noun = "grader"
    selector = "type"

    def create(
        self, spec: Spec | Mapping[str, Any], deps: GraderDeps | None = None
    ) -> CheckedGrader:
        spec = as_spec(spec)
        factory = self.factory(spec)
        grader = call_factory(factory, spec, deps or GraderDeps())
        return checked(grader, spec, built_in=factory is BUILT_IN.get(spec["type"]))


def create_grader_registry() -> GraderRegistry:
    return GraderRegistry().register_all(BUILT_IN)
