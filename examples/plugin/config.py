"""A provider and two graders. `promptopus run` finds this file beside the suite."""

import json
import os
from typing import Any

from promptopus import (
    ConfigError,
    GenerateOptions,
    GenerateResult,
    GradeContext,
    Grader,
    GraderDeps,
    Provider,
    ProviderError,
    Spec,
    Verdict,
    compute_cost_usd,
    define_config,
    delimited,
    grader,
    post_json,
    require_key,
)


@grader  # The short form: options in the suite bind to parameters, and the id is word-count(60).
def word_count(ctx: GradeContext, max: int) -> tuple[bool, str]:
    words = len(ctx.output.text.split())
    return words <= max, f"{words}/{max} words"


def polite(spec: Spec, deps: GraderDeps) -> Grader:
    """The long form: a factory. The judge's calls are retried, cached and costed for you."""
    if (judge := deps.judge) is None:
        raise ConfigError('polite needs a "judge" block in the suite')

    def grade(ctx: GradeContext) -> Verdict:  # It passes at the spec's `threshold`, or 0.7.
        return judge.evaluate(delimited("Score how polite the answer is.", answer=ctx.output.text))

    return Grader(id="polite", family="judge", grade=grade)


def cohere(spec: Spec) -> Provider:
    """Cohere's v2 chat API. A factory runs once, so a missing key stops the run at its start."""
    url = spec.base_url or os.environ.get("CO_API_URL", "https://api.cohere.com")
    headers = {"Authorization": f"Bearer {require_key(spec.api_key_env or 'CO_API_KEY')}"}

    def generate(prompt: str, opts: GenerateOptions) -> GenerateResult:
        body = write(spec.model, prompt, opts)
        return read(spec.model, post_json(f"{url}/v2/chat", body, headers=headers))

    # With `depends_on`, answers are cached until this file changes, or something that it read.
    return Provider(spec.name, spec.model, generate, depends_on=[__file__], continues_tools=True)


def write(model: str, prompt: str, opts: GenerateOptions) -> dict[str, Any]:
    system = [{"role": "system", "content": opts.system_prompt}] if opts.system_prompt else []
    messages = system + opts.messages(prompt)
    for step in opts.steps:  # Earlier rounds of a tool loop.
        messages.append(step.answer.turn)
        for call, result in zip(step.answer.tool_calls, step.results, strict=True):
            messages.append(
                {"role": "tool", "tool_call_id": call.id or "", "content": json.dumps(result)}
            )
    schema = opts.response_schema
    body = {
        "model": model,
        "messages": messages,
        "temperature": opts.temperature,
        "max_tokens": opts.max_tokens,
        "tools": [{"type": "function", "function": tool} for tool in opts.tools] or None,
        "response_format": schema and {"type": "json_object", "json_schema": schema},
    }
    return {name: value for name, value in body.items() if value is not None}


def read(model: str, body: dict[str, Any]) -> GenerateResult:
    if body["finish_reason"] in ("ERROR", "TIMEOUT"):
        raise ProviderError(f"the model stopped with {body['finish_reason']}", retryable=True)
    message, billed = body["message"], body.get("usage", {}).get("billed_units", {})
    tokens_in, tokens_out = billed.get("input_tokens"), billed.get("output_tokens")
    return GenerateResult(
        text="".join(part.get("text", "") for part in message.get("content") or ()),
        finish="truncated" if body["finish_reason"] == "MAX_TOKENS" else "stop",
        tool_calls=message.get("tool_calls") or (),
        turn=message,
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        cost_usd=compute_cost_usd(model, tokens_in, tokens_out, vendor="cohere"),
    )


config = define_config(
    providers={"cohere": cohere},
    graders={"word-count": word_count, "polite": polite},
)
