"""The baseline's samples under this run's checks. Only a check that changed is graded again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from promptopus.core.samples import Cell, Sample, Sampler, Score
from promptopus.core.secrets import redact, was_redacted
from promptopus.core.text import canonical
from promptopus.gate.pairing import Grader, Pairing, is_same
from promptopus.suite.schema import grader_options

_JUDGED_AGAIN = 4  # Of each case. A whole record would cost twelve verdicts.


@dataclass
class Regraded:
    records: dict[Cell, list[Sample]] = field(default_factory=dict)
    changed: dict[str, list[str]] = field(default_factory=dict)
    """By case, the keys of the checks that are new or changed."""
    replaced: dict[Cell, list[str]] = field(default_factory=dict)
    """The checks that expect the answer to a rewritten question. The record leaves them out."""
    expects_another: set[str] = field(default_factory=set)
    """The cases that have another right answer, which the old answers that passed do not give."""


def regrade(pairing: Pairing, sampler: Sampler | None) -> Regraded:
    """Without a sampler, the record has no score for a check that changed."""
    result, places = Regraded(), list[tuple[Cell, int]]()
    matcher = _Matcher(pairing)
    for cell, stored in pairing.records.items():
        checks = matcher.checks(cell)
        kept = matcher.kept(cell, checks)
        record = result.records[cell] = [_today(pairing.after[cell][0], s, kept) for s in stored]
        if changed := [key for key in checks if key not in kept]:
            result.changed[cell[0]] = changed
        is_judged = any(checks[key].family == "judge" for key in changed)
        for index, sample in enumerate(record[: _JUDGED_AGAIN if is_judged else None]):
            if sampler and not sample.failure:
                sample = record[index] = _at_todays_price(sample, sampler)
                # A redacted answer is no longer what the model said.
                if len(sample.scores) < len(checks) and not was_redacted(sample.replies):
                    places.append((cell, index))
    if sampler:
        graded = sampler.regrade([result.records[cell][index] for cell, index in places])
        for (cell, index), sample in zip(places, graded, strict=True):
            result.records[cell][index] = sample
    for cell, record in result.records.items():
        if cell[0] in result.changed and pairing.has_new_expectation(cell[0]):
            met = {key for sample in record for key, score in sample.scores.items() if score.passed}
            if unmet := [key for key in result.changed[cell[0]] if key not in met]:
                result.expects_another.add(cell[0])
            if unmet and cell[0] in pairing.rewritten:
                result.replaced[cell] = unmet
                for sample in record:
                    sample.scores = {k: s for k, s in sample.scores.items() if k not in unmet}
    return result


class _Matcher:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._identities: dict[int, list[bytes]] = {}

    def checks(self, cell: Cell) -> Mapping[str, Score]:
        """This run's, as one of its samples shows them. If none has any, the baseline's."""
        samples = [*self._pairing.after[cell], *self._pairing.records[cell]]
        return next((sample.scores for sample in samples if sample.scores), {})

    def kept(self, cell: Cell, checks: Mapping[str, Score]) -> dict[str, int]:
        """For each check that is unchanged, its place among the baseline's."""
        pairing = self._pairing
        old, new = pairing.base_cases[cell[0]], pairing.head_cases[cell[0]]
        if not (old.graders and new.graders):  # The original's reports have only the ids.
            stored = next((s.scores for s in pairing.records[cell] if s.scores), {})
            ids = [score.grader_id for score in stored.values()]
            wanted = {key: redact(score.grader_id) for key, score in checks.items()}
            return {key: ids.index(one) for key, one in wanted.items() if ids.count(one) == 1}
        if not is_same([old.reference, old.source], [new.reference, new.source]):
            return {}
        before, after = (self._identify(pairing.graders_of(case)) for case in (old, new))
        if before != after and not any(sample.scores for sample in pairing.after[cell]):
            return {}  # The keys are the baseline's, and in another order.
        return {
            key: before.index(identity)
            for (key, score), identity, spec in zip(
                checks.items(), after, new.graders, strict=False
            )
            if identity in before and self._grades_alike(cell[0], str(spec.get("type")), score)
        }

    def _grades_alike(self, case_id: str, grader_type: str, score: Score) -> bool:
        base, head = self._pairing.base, self._pairing.head
        code = head.plugin_graders.get(grader_type)
        if code != base.plugin_graders.get(grader_type):
            return False
        if base.judge_hash != head.judge_hash and (code is not None or score.family == "judge"):
            return False
        # A built-in sees variables only through its options, which are compared.
        old, new = self._pairing.base_cases[case_id], self._pairing.head_cases[case_id]
        return code is None or is_same(old.vars, new.vars)

    def _identify(self, graders: Sequence[Grader]) -> list[bytes]:
        """As JSON, where `true` is not 1."""
        if id(graders) not in self._identities:
            self._identities[id(graders)] = [canonical(_without_label(spec)) for spec in graders]
        return self._identities[id(graders)]


def _without_label(spec: Grader) -> list[tuple[str, object]]:
    is_label = grader_options(str(spec.get("type"))).name_is_label
    return sorted((key, value) for key, value in spec.items() if key != "name" or not is_label)


def _today(head: Sample, stored: Sample, kept: Mapping[str, int]) -> Sample:
    old = list(stored.scores.values())
    scores = {key: old[place] for key, place in kept.items() if place < len(old)}
    is_regraded = len(scores) < len(head.scores)
    # The judge sees what the old answer was asked, unless that was redacted.
    request = (
        head.request if is_regraded and was_redacted(stored.request.messages) else stored.request
    )
    column = head.column
    if column.model != stored.column.model or column.settings != stored.column.settings:
        column = replace(column, model=stored.column.model, settings=stored.column.settings)
    return Sample(
        *(head.case, column, request, stored.number, stored.replies, stored.cached, scores),
        failure=stored.failure,
    )


def _at_todays_price(sample: Sample, sampler: Sampler) -> Sample:
    """A budget must not break only because a price did."""
    if not any(score.family == "benchmark" for score in sample.scores.values()):
        return sample
    priced = sampler.repriced(sample)
    if priced is not sample:
        priced.scores = {
            k: score for k, score in sample.scores.items() if score.family != "benchmark"
        }
    return priced
