"""Measuring latency again, so that one slow spell, kept by the cache, fails nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median

from promptopus.core.messages import Answer
from promptopus.core.samples import Sample, Sampler
from promptopus.suite.schema import grader_options

_FEWEST, _MOST, _PROBES = 20, 100, 5
_QUEUED = 1.5  # Calls that take this much longer together than alone have waited for each other.


def latency_of(sample: Sample) -> float | None:
    return answer.usage.latency_ms if (answer := sample.answer) else None


def spread_over(samples: Sequence[Sample]) -> list[Sample]:
    """Evenly from the slowest to the fastest, which keeps the share of cases that are slow."""
    answered = sorted((s for s in samples if s.answer), key=lambda s: -(latency_of(s) or 0))
    count = _timed(len(answered)) if answered else 0
    return [answered[(2 * n + 1) * len(answered) // (2 * count)] for n in range(count)]


def most_timed(samples: int) -> int:
    """The calls that measuring one side again can take."""
    return 2 * (_timed(samples) + _PROBES)


def measured_again(
    samples: Sequence[Sample], sampler: Sampler, is_kept: Callable[[Sequence[Sample]], bool]
) -> Sequence[Sample]:
    """Uncached. If the rule still fails and the calls queued, once more and one at a time."""
    together = sampler.time(samples)
    if is_kept(together):
        return together
    probed = range(0, len(samples), max(1, len(samples) // _PROBES))
    ratios = [
        loaded / alone
        for index in probed
        if (loaded := latency_of(together[index]))
        and (alone := latency_of(sampler.time([samples[index]])[0]))
    ]
    if not ratios or median(ratios) < _QUEUED:
        return together
    return [sampler.time([sample])[0] for sample in samples]


def with_fresh_latency(samples: Sequence[Sample], sampler: Sampler) -> list[Sample]:
    """A replayed answer that fails a latency check is timed again. It keeps its text."""
    result = list(samples)
    stale = {i: keys for i, s in enumerate(samples) if s.cached and (keys := _failed_on_time(s))}
    ungraded = {}
    for index, timed in zip(stale, sampler.time([samples[i] for i in stale]), strict=True):
        sample, latency = samples[index], latency_of(timed)
        if latency is not None and (answer := sample.answer):
            retimed: Answer = replace(answer, usage=answer.usage._replace(latency_ms=latency))
            scores = {k: score for k, score in sample.scores.items() if k not in stale[index]}
            ungraded[index] = replace(sample, replies=[retimed], scores=scores)
    for index, sample in zip(ungraded, sampler.regrade([*ungraded.values()]), strict=True):
        result[index] = sample
    return result


def _timed(samples: int) -> int:
    return min(_MOST, max(_FEWEST, samples))


def _failed_on_time(sample: Sample) -> list[str]:
    return [
        key
        for (key, score), spec in zip(sample.scores.items(), sample.case.graders, strict=False)
        if score.outcome == "fail"
        and any(option in spec for option in grader_options(spec["type"]).latency)
    ]
