"""Checks that were edited so that the base no longer passes them.

Such a check cannot show a fall, since the base is at the bottom already. So a case is also tested
on passing either the new check or its old form. Only the gate's copies of samples have that score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from promptopus.core.samples import Cell, Sample, Sampler, Score
from promptopus.core.suites import Case

OR_OLD_FORM = " or its old form"


class Edit(NamedTuple):
    key: str
    """Of the new check."""
    label: str
    old_case: Case | None
    """With only the old form. None if that cannot be run."""
    was_passing: bool

    @property
    def either(self) -> str:
        return self.key + OR_OLD_FORM

    def scored(self, sample: Sample, old: Sequence[Score]) -> Sample:
        """`old` holds the old form's verdicts, unless the new check passed."""
        shown = sample.scores.get(self.key)
        if not (shown and shown.passed):
            shown = min(old, key=lambda score: (not score.error, score.passed), default=None)
        if shown is None:
            return sample
        either = replace(shown, family="deterministic", value=shown.passed)
        either.name = self.label + OR_OLD_FORM
        return replace(sample, scores={**sample.scores, self.either: either})


def with_old_forms(
    samples: Sequence[Sample], edits: Mapping[Cell, Sequence[Edit]], sampler: Sampler | None
) -> list[Sample]:
    result, failing, ungraded = list(samples), [], []
    for index, sample in enumerate(samples):
        for edit in edits.get(sample.cell, ()):
            if edit.old_case and (score := sample.scores.get(edit.key)):
                if score.passed:
                    result[index] = edit.scored(result[index], ())
                else:
                    failing.append((index, edit))
                    ungraded.append(replace(sample, case=edit.old_case, scores={}))
    if sampler and ungraded:
        for (index, edit), old in zip(failing, sampler.regrade(ungraded), strict=True):
            result[index] = edit.scored(result[index], list(old.scores.values()))
    return result


def without_old_forms(sample: Sample) -> Sample:
    scores = {key: s for key, s in sample.scores.items() if not key.endswith(OR_OLD_FORM)}
    return sample if len(scores) == len(sample.scores) else replace(sample, scores=scores)
