"""Stored answers and verdicts that the vendor would no longer give."""

import contextlib
from datetime import datetime
from itertools import islice, zip_longest
from statistics import fmean

from promptopus.core.samples import Run, Sample, Sampler
from promptopus.gate.edited_checks import without_old_forms
from promptopus.gate.evidence import Evidence
from promptopus.gate.pairing import Pairing
from promptopus.gate.statistics import score_test
from promptopus.gate.suite_test import SCORE_FALL_THAT_MATTERS

_JUDGED_AGAIN, _DRIFT_LEVEL = 30, 0.01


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
    cells = [own for cell, own in evidence.cells.items() if not evidence.can_ask_base(cell)]
    # Chosen without a look at the scores, since a lucky verdict would fall back by itself.
    newest_first = (s for row in zip_longest(*(own.record for own in cells)) for s in row if s)
    judged = list(islice(filter(_judge_scores, newest_first), _JUDGED_AGAIN))
    if not (judged and evidence.sampler):
        return False
    _skip_older(evidence.pairing.base, evidence.sampler)
    again = evidence.sampler.regrade(list(map(_without_verdicts, judged)))
    scores = [
        ([fmean(_judge_scores(then))], [fmean(_judge_scores(now))])
        for then, now in zip(judged, again, strict=True)
        if _judge_scores(now)
    ]
    fall = fmean([then[0] - now[0] for then, now in scores] or [0])
    return fall >= SCORE_FALL_THAT_MATTERS and score_test(scores).worse <= _DRIFT_LEVEL


def _judge_scores(sample: Sample) -> list[float]:
    return [s.value for s in sample.scores.values() if s.family == "judge" and not s.error]


def _without_verdicts(sample: Sample) -> Sample:
    scores = {key: score for key, score in sample.scores.items() if score.family != "judge"}
    return without_old_forms(sample.graded(scores, None))


def _skip_older(baseline: Run, sampler: Sampler) -> None:
    with contextlib.suppress(ValueError):  # A report from elsewhere may have any text there.
        sampler.skip_cached_before(datetime.fromisoformat(baseline.generated_at).timestamp())
