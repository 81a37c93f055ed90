"""What a run would send and cost, found by running it against the cache alone."""

from dataclasses import dataclass, replace

from promptopus.calls.caller import Call, Caller
from promptopus.calls.model import Target
from promptopus.core.contracts import EvalSuite, GenerateResult
from promptopus.core.errors import ProviderError
from promptopus.core.secrets import without_keys
from promptopus.core.text import to_json
from promptopus.providers.mock import estimate_tokens
from promptopus.report.shards import share_of
from promptopus.report.summary import total
from promptopus.report.types import Shard
from promptopus.runner.jobs import Job
from promptopus.runner.prepare import RunOptions
from promptopus.runner.sampler import Session

ASSUMED_ANSWER_TOKENS = 256
ASSUMED_VERDICT_TOKENS = 80


@dataclass
class Estimate:
    name: str
    calls: int = 0
    cache_hits: int = 0
    cost_usd: float | None = 0.0


class _DryCaller(Caller):
    seen: list[tuple[Target, GenerateResult | None]]

    def call(self, call: Call) -> tuple[GenerateResult, bool]:
        answer, cached = super().call(call)
        if cached:
            self.seen.append((call.target, None))
        return answer, cached

    def _pay(self, call: Call, key: bytes | None) -> GenerateResult:
        opts, is_grading = call.opts, call.usable is not None or call.target.name == "embeddings"
        sent = to_json([opts.system_prompt, opts.history, opts.tools, call.prompt])
        size = min(
            opts.max_tokens or 10**9,
            ASSUMED_VERDICT_TOKENS if is_grading else ASSUMED_ANSWER_TOKENS,
        )
        answer = GenerateResult("word" * size, estimate_tokens(sent), size)
        if call.target.is_instant:
            answer = call.target.generate(call.prompt, opts)
        self.seen.append((call.target, answer))
        if is_grading:
            raise ProviderError("not sent")
        return replace(answer, context=[answer.text] if call.target.is_application else None)


def estimate_run(
    suite: EvalSuite, options: RunOptions, shard: Shard | None = None
) -> list[Estimate]:
    """A row for each provider and the judge. It needs no keys, and runs no plugin's grader."""
    with without_keys():
        session = Session(suite, replace(options, on_event=None), _DryCaller)
    assert isinstance(session.caller, _DryCaller)
    seen = session.caller.seen = []
    jobs = session.jobs(share_of(suite.cases, shard) if shard else suite.cases)
    judge = session.cast.judge.target
    for job in jobs:
        judging = [grader for grader in job.graders if grader.family == "judge"]
        job.graders = [grader for grader in judging if grader.built_in]
        if judge:
            seen += [(judge, _plugin_verdict(job))] * (len(judging) - len(job.graders))
    with session:
        session.execute(jobs)
    rows = {target: Estimate(target.name) for target in session.cast.everyone()}
    for target, answer in seen:
        row = rows[target]
        if answer is None:
            row.cache_hits += 1
        else:
            row.calls += 1
            row.cost_usd = total((row.cost_usd, target.cost(answer)))
    return list(rows.values())


def _plugin_verdict(job: Job) -> GenerateResult:
    tokens_in = estimate_tokens(job.request.prompt) + ASSUMED_ANSWER_TOKENS
    return GenerateResult(tokens_in=tokens_in, tokens_out=ASSUMED_VERDICT_TOKENS)
