"""One sample of one cell: what to ask, and how it is written in a report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from promptopus.calls.model import Target
from promptopus.core.contracts import (
    GenerateOptions,
    GenerateResult,
    GraderResult,
    Request,
    TestCase,
    ToolCall,
)
from promptopus.core.secrets import redact
from promptopus.core.text import digest
from promptopus.graders.checked import CheckedGrader
from promptopus.report.types import CheckResult, Output, RunResult


@dataclass(slots=True)
class Job:
    case: TestCase
    column: str
    target: Target
    request: Request
    graders: Sequence[CheckedGrader]
    sample: int | None = None
    twin: int = 0
    """How many earlier cases send the same request. Each gets answers of its own."""
    answer: GenerateResult | None = None
    """Set to grade a stored answer instead of asking for one."""

    def options(self) -> GenerateOptions:
        setup, spec = self.request.setup, self.target.spec
        max_tokens = spec.get("maxTokens", setup.get("maxTokens"))
        return GenerateOptions(
            system_prompt=setup.get("systemPrompt"),
            temperature=spec.get("temperature", setup.get("temperature")),
            max_tokens=max_tokens and int(max_tokens),
            history=self.request.history,
            vars=self.case.vars,
            tools=setup.get("tools", ()),
            response_schema=setup.get("responseSchema"),
        )

    def answered(self, answer: GenerateResult, checks: Sequence[GraderResult]) -> RunResult:
        result = self._result("ok")
        result["output"] = write_output(answer)
        result["graderResults"] = [_write_check(check) for check in checks]
        return result

    def unanswered(self, message: str, kind: str) -> RunResult:
        result = self._result("error")
        result["error"] = {"message": redact(message), "kind": redact(str(kind))}
        result["graderResults"] = []
        result["checkCount"] = len(self.graders)
        return result

    def _result(self, status: str) -> RunResult:
        result: Any = {"caseId": self.case.id, "providerName": self.column, "status": status}
        if self.sample is not None:
            result["sample"] = self.sample
        return result  # type: ignore[no-any-return]


def _write_check(check: GraderResult) -> CheckResult:
    record: CheckResult = {
        "graderId": redact(check.grader_id),
        "family": check.family,
        "score": check.score,
        "passed": check.passed,
        "detail": redact(check.detail),
    }
    if check.error:
        record["error"] = True
    return record


def write_output(answer: GenerateResult) -> Output:
    output: Output = {
        "text": redact(answer.text),
        "tokensIn": answer.tokens_in,
        "tokensOut": answer.tokens_out,
        "latencyMs": answer.latency_ms or 0,
        "costUsd": answer.cost_usd,
    }
    if answer.finish != "stop":
        output["finish"] = answer.finish
    if answer.reasoning:
        output["reasoning"] = redact(answer.reasoning)
    if answer.tool_calls:
        output["toolCalls"] = redact(
            [{"name": c.name, "arguments": c.arguments} for c in answer.tool_calls]
        )
    if answer.context is not None:
        output["context"] = redact(list(answer.context))
    if answer.tokens_cached:
        output["tokensCached"] = answer.tokens_cached
    if answer.tokens_reasoning:
        output["tokensReasoning"] = answer.tokens_reasoning
    return output


def read_output(output: Output) -> GenerateResult:
    return GenerateResult(
        text=output["text"],
        tokens_in=output["tokensIn"],
        tokens_out=output["tokensOut"],
        latency_ms=output["latencyMs"],
        cost_usd=output["costUsd"],
        finish=output.get("finish", "stop"),
        reasoning=output.get("reasoning"),
        tool_calls=[ToolCall(c["name"], c["arguments"]) for c in output.get("toolCalls", ())],
        context=output.get("context"),
        tokens_cached=output.get("tokensCached", 0),
        tokens_reasoning=output.get("tokensReasoning", 0),
    )


def number_twins(cases: Sequence[TestCase], variant: str, sends_vars: bool) -> dict[str, int]:
    """By id, for the cases whose prompt is not unique.

    If they shared one cached answer, the gate would count one unlucky sample many times.
    """
    prompts = Counter(case.requests[variant].prompt for case in cases)
    seen, twins = Counter[str](), {}
    for case in cases:
        request = case.requests[variant]
        if prompts[request.prompt] > 1:
            key = digest([request.prompt, request.history, request.setup, sends_vars and case.vars])
            twins[case.id] = seen[key]
            seen[key] += 1
    return twins
