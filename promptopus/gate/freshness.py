"""Stored answers and verdicts that the vendor would no longer give."""

import contextlib
from datetime import datetime
from statistics import fmean

from promptopus.core.samples import Run, Sample, Sampler
from promptopus.gate.case_test import MOST_NAMED
from promptopus.gate.evidence import Evidence
from promptopus.gate.pairing import Pairing
from promptopus.gate.suite_test import SCORE_FALL_THAT_MATTERS


def without_stale_answers(run: Run, baseline: Run, sampler: Sampler) -> list[Sample]:
    """For a run of the base branch, whose answers go into the record as the newest.

    A cached answer that is older than the baseline, and not the baseline's own, is asked again.
    """
    _skip_older(baseline, sampler)
    samples = list(run.samples)
    if any(sample.cached for sample in samples):
        replayed = Evidence(Pairing(baseline, run), {}, None, False).replayed
        stale = [i for i, s in enumerate(samples) if s.cached and s.cell not in replayed]
        unanswered = [
            Sample(s.case, s.column, s.request, s.number) for s in map(samples.__getitem__, stale)
        ]
        for index, sample in zip(stale, sampler.draw(unanswered, "confirm"), strict=True):
            samples[index] = sample
    return samples


def has_judge_drifted(evidence: Evidence) -> bool:
    """Whether the judge now gives some of the baseline's own answers clearly lower scores."""
    judged = [
        sample
        for cell, own in evidence.cells.items()
        for sample in own.record[:1]
        if _judge_scores(sample) and not evidence.can_ask_base(cell)
        if min(_judge_scores(own.head[0]), default=1) < min(_judge_scores(sample))
    ][:MOST_NAMED]
    if not (judged and evidence.sampler):
        return False
    _skip_older(evidence.pairing.base, evidence.sampler)
    again = evidence.sampler.regrade(list(map(_without_verdicts, judged)))
    falls = [
        fmean(_judge_scores(then)) - fmean(_judge_scores(now))
        for then, now in zip(judged, again, strict=True)
        if _judge_scores(now)
    ]
    return bool(falls) and fmean(falls) >= SCORE_FALL_THAT_MATTERS


def _judge_scores(sample: Sample) -> list[float]:
    return [s.value for s in sample.scores.values() if s.family == "judge" and not s.error]


def _without_verdicts(sample: Sample) -> Sample:
    scores = {key: score for key, score in sample.scores.items() if score.family != "judge"}
    return sample.graded(scores, None)


def _skip_older(baseline: Run, sampler: Sampler) -> None:
    with contextlib.suppress(ValueError):  # A report from elsewhere may have any text there.
        sampler.skip_cached_before(datetime.fromisoformat(baseline.generated_at).timestamp())
