"""Graders of a call's latency and cost."""

from promptopus.core.contracts import GradeContext, Grader
from promptopus.core.errors import GraderError
from promptopus.core.spec import Spec
from promptopus.core.text import as_text
from promptopus.graders.base import Grade, grader_of


def latency_budget(spec: Spec) -> Grader:
    budget = spec.get("maxMs") or spec["p95Ms"]

    def decide(ctx: GradeContext) -> Grade:
        if (latency := ctx.output.latency_ms) is None:
            raise GraderError("the latency is unknown")
        return _within(latency, budget, f"{latency:.0f}ms vs {as_text(budget)}ms budget")

    return grader_of(f"latency-budget({as_text(budget)}ms)", decide, "benchmark")


def cost_budget(spec: Spec) -> Grader:
    budget = spec["maxUsd"]

    def decide(ctx: GradeContext) -> Grade:
        if (cost := ctx.output.cost_usd) is None:
            raise GraderError(
                "the cost is unknown: set `pricing` on the provider, which must report its tokens"
            )
        return _within(cost, budget, f"${cost:.5f} vs ${as_text(budget)} budget")

    return grader_of(f"cost-budget(${as_text(budget)})", decide, "benchmark")


def _within(used: float, budget: float, detail: str) -> Grade:
    return Grade(used <= budget, detail, 1 if used <= budget else budget / used)
