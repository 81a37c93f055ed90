"""Checks that were edited so that the base no longer passes them.

Such a check cannot show a fall, since the base is at the bottom already. So a case is also tested
on passing either the new check or the old one, which the base does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from promptopus.core.samples import Cell, Sample, Sampler, Score
from promptopus.core.suites import Case

EITHER = "old or new check"
"""The key of that score. Only the gate's own copies of the samples have it."""


class Edit(NamedTuple):
    keys: Sequence[str]
    """The new checks that the base fails."""
    old_case: Case | None
    """With the old checks that the base passed. None if they cannot be made again."""


def with_either(
    samples: Sequence[Sample], edits: Mapping[Cell, Edit], sampler: Sampler | None
) -> list[Sample]:
    result, failing = list(samples), {}
    for index, sample in enumerate(samples):
        if (edit := edits.get(sample.cell)) and edit.old_case and sample.scores:
            if passes(sample, edit.keys):
                result[index] = scored(sample, True)
            else:
                failing[index] = replace(sample, case=edit.old_case, scores={})
    for index, old in zip(
        failing, sampler.regrade([*failing.values()]) if sampler else (), strict=False
    ):
        if old.outcome in ("pass", "fail"):
            result[index] = scored(samples[index], old.outcome == "pass")
    return result


def passes(sample: Sample, keys: Sequence[str]) -> bool:
    return all(key in sample.scores and sample.scores[key].passed for key in keys)


def scored(sample: Sample, passed: bool) -> Sample:
    score = Score(EITHER, "deterministic", passed, passed, "", name=EITHER)
    return replace(sample, scores={**sample.scores, EITHER: score})


def without_either(sample: Sample) -> Sample:
    if EITHER not in sample.scores:
        return sample
    return replace(sample, scores={key: s for key, s in sample.scores.items() if key != EITHER})
