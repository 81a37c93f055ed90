"""Running one job: generate, through a tool loop if need be, then grade."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from promptopus.calls.caller import Call, Caller
from promptopus.calls.deadline import Deadline, Expired
from promptopus.calls.limiter import Lane, OnWait
from promptopus.calls.model import PLUGIN_CONCURRENCY
from promptopus.core.contracts import GenerateResult, GradeContext, GraderResult, ToolStep
from promptopus.core.errors import NotRun, ProviderError
from promptopus.graders.checked import CheckedGrader
from promptopus.report.outcome import NOT_RUN
from promptopus.report.summary import total
from promptopus.report.types import RunResult
from promptopus.runner.jobs import Job, write_output
from promptopus.runner.judge import Grading, current_grading
from promptopus.runner.pool import Crew
from promptopus.suite.schema import defaults_of

_SUMMED = (
    *("tokens_in", "tokens_out", "tokens_cached", "tokens_cache_written", "tokens_reasoning"),
    *("latency_ms", "cost_usd"),
)


def run_job(job: Job, caller: Caller, crew: Crew[Any]) -> RunResult:
    def fill(lane: Lane) -> None:
        if lane.has_spare():
            crew.recruit()

    try:
        answer, cached = (job.answer, True) if job.answer else _generate(job, caller, fill)
    except ProviderError as error:
        return job.unanswered(str(error), error.kind)
    except NotRun as reason:
        return not_run(job, str(reason))
    grading = Grading(job.sample or 0)
    if cached or job.target.is_instant:
        # Generating called for no more threads, so grading has to.
        grading.on_wait = fill
        if not all(grader.built_in for grader in job.graders):
            crew.recruit(PLUGIN_CONCURRENCY)
    elif any(grader.family == "judge" or not grader.built_in for grader in job.graders):
        fill(job.target.lane)  # Grading may take long, and this thread's slot is free.
    current_grading.set(grading)
    try:
        result = job.answered(answer, _grade(job, answer, grading))
    except NotRun as reason:
        result = not_run(job, str(reason))
        result["output"] = write_output(answer)
    if cached:
        result["cached"] = True
    if grading.calls:
        result["judgeCostUsd"], result["judgeTokens"] = grading.cost_usd, grading.tokens
    return result


def not_run(job: Job, reason: str) -> RunResult:
    return job.unanswered(f"not run: {reason}", NOT_RUN)


def _generate(job: Job, caller: Caller, on_wait: OnWait) -> tuple[GenerateResult, bool]:
    setup, opts = job.request.setup, job.options()
    canned = setup.get("toolResults") if job.target.continues_tools else None
    sample, all_cached = (job.sample or 0, job.twin), True
    while True:
        answer, cached = caller.call(Call(job.target, job.request.prompt, opts, sample, on_wait))
        all_cached &= cached
        if not (canned and answer.tool_calls and all(c.name in canned for c in answer.tool_calls)):
            break
        if len(opts.steps) + 1 >= setup.get("maxSteps", defaults_of("defaults")["maxSteps"]):
            answer.finish = "truncated"
            break
        step = ToolStep(answer, [canned[call.name] for call in answer.tool_calls])
        opts = replace(opts, steps=(*opts.steps, step))
    return _joined([*(step.answer for step in opts.steps), answer]), all_cached


def _joined(turns: Sequence[GenerateResult]) -> GenerateResult:
    """The last turn's text, with the tool calls, tokens, time and cost of them all."""
    if len(turns) == 1:
        return turns[0]
    sums: dict[str, Any] = {name: total(getattr(turn, name) for turn in turns) for name in _SUMMED}
    return replace(
        turns[-1],
        tool_calls=[call for turn in turns for call in turn.tool_calls],
        reasoning="\n".join(turn.reasoning for turn in turns if turn.reasoning) or None,
        **sums,
    )


def _grade(job: Job, answer: GenerateResult, grading: Grading) -> list[GraderResult]:
    case, request = job.case, job.request
    if request is not next(iter(case.requests.values())):
        system_prompt = request.setup.get("systemPrompt")
        case = replace(
            case, prompt=request.prompt, history=request.history, system_prompt=system_prompt
        )
    ctx = GradeContext(answer, case, job.target.provider)
    if all(grader.built_in for grader in job.graders):
        return [grader.grade(ctx) for grader in job.graders]
    # Copies, so that a plugin that edits them changes nothing for the report or the others.
    ctx = GradeContext(
        copy.deepcopy(answer) if answer.tool_calls or answer.context else answer,
        replace(case, vars=copy.deepcopy(case.vars)),
        ctx.provider,
    )
    checks: list[GraderResult] = []
    while remaining := job.graders[len(checks) :]:
        # One hop to a watched thread for all the graders; a hung one costs another hop.
        deadline = grading.deadline = Deadline(_time_limit(remaining[0]))
        done: list[GraderResult] = []
        try:
            deadline.run(partial(_grade_watched, remaining, ctx, deadline, done))
            checks += done
        except Expired:
            checks += done[: len(remaining) - 1]
            detail = f"no verdict within {deadline.seconds * 1000:.0f} ms (timeoutMs)"
            checks.append(job.graders[len(checks)].failure(detail))
    return checks


def _grade_watched(
    graders: Sequence[CheckedGrader],
    ctx: GradeContext,
    deadline: Deadline,
    done: list[GraderResult],
) -> None:
    for grader in graders:
        if deadline.expired:
            return
        deadline.restart(_time_limit(grader))
        done.append(grader.grade(GradeContext(copy.copy(ctx.output), ctx.test_case, ctx.provider)))


def _time_limit(grader: CheckedGrader) -> float:
    return float(grader.spec.get("timeoutMs", defaults_of("grader")["timeoutMs"])) / 1000
