"""The baseline's samples under this run's checks. Only a check that changed is graded again."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from promptopus.core.samples import Cell, Sample, Sampler, Score
from promptopus.core.secrets import was_redacted
from promptopus.gate.check_matching import CheckMatcher
from promptopus.gate.edited_checks import Edit, passes, scored
from promptopus.gate.pairing import Pairing

_JUDGED_AGAIN = 4  # Of each case. A whole record would cost twelve verdicts.


@dataclass
class Regraded:
    records: dict[Cell, list[Sample]] = field(default_factory=dict)
    changed: dict[str, list[str]] = field(default_factory=dict)
    """By case, the keys of the checks that are new or changed."""
    replaced: dict[Cell, list[str]] = field(default_factory=dict)
    """The checks that expect the answer to a rewritten question. The record leaves them out."""
    edits: dict[Cell, Edit] = field(default_factory=dict)
    """Where the old answers passed a check, and fail the one in its place."""

    def expects_another(self) -> set[str]:
        """The cases whose old answers were right, and no longer are."""
        return {case for case, _ in (*self.edits, *self.replaced)}


def regrade(pairing: Pairing, sampler: Sampler | None, asks_judge_again: bool = False) -> Regraded:
    """Without a sampler, the record has no score for a check that changed."""
    result, places = Regraded(), list[tuple[Cell, int]]()
    matcher, kept_places = CheckMatcher(pairing), dict[Cell, set[int]]()
    for cell, stored in pairing.records.items():
        checks = matcher.checks(cell)
        kept = matcher.kept(cell, checks)
        kept_places[cell] = set(kept.values())
        kept = {
            k: place
            for k, place in kept.items()
            if not (asks_judge_again and checks[k].family == "judge")
        }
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
    for cell in (cell for cell in result.records if cell[0] in result.changed):
        if cell[0] in pairing.rewritten:
            _leave_out_replaced(cell, result)
        elif sampler:
            _find_edit(cell, kept_places[cell], matcher, sampler, result)
    return result


def _leave_out_replaced(cell: Cell, result: Regraded) -> None:
    record = result.records[cell]
    met = {key for sample in record for key, score in sample.scores.items() if score.passed}
    if unmet := [key for key in result.changed[cell[0]] if key not in met]:
        result.replaced[cell] = unmet
        for sample in record:
            sample.scores = {key: s for key, s in sample.scores.items() if key not in unmet}


def _find_edit(
    cell: Cell, kept: Collection[int], matcher: CheckMatcher, sampler: Sampler, result: Regraded
) -> None:
    pairing, record = matcher.pairing, result.records[cell]
    old, new = pairing.base_cases[cell[0]], pairing.head_cases[cell[0]]
    stored = [list(sample.scores.values()) for sample in pairing.records[cell]]
    types = dict(
        zip(matcher.checks(cell), (spec.get("type") for spec in new.graders), strict=False)
    )
    changed = [key for key in result.changed[cell[0]] if key in types]
    failing = [k for k in changed if _mostly(False, (s.scores.get(k) for s in record))]
    # An old check lives on in a new one of its type that the base passes.
    met = {types[key] for key in changed} - {types[key] for key in failing}
    held = [
        place
        for place, spec in enumerate(old.graders)
        if place not in kept and spec.get("type") not in met
        if _mostly(True, (scores[place] for scores in stored if place < len(scores)))
    ]
    if not (failing and held):
        return
    old_case = replace(old, id=new.id, graders=[old.graders[place] for place in held])
    first = next(scores for scores in stored if scores)
    is_alike = all(matcher.has_same_code(old.graders[place], first[place]) for place in held)
    is_whole = not was_redacted([old.reference, old.source, old.vars, old_case.graders])
    if not (is_alike and is_whole and sampler.can_grade(old_case)):
        result.edits[cell] = Edit(failing, None)
        return
    result.edits[cell] = Edit(failing, old_case)
    for index, (sample, scores) in enumerate(zip(record, stored, strict=True)):
        if scores and not any(scores[place].error for place in held):
            passed = all(scores[place].passed for place in held) or passes(sample, failing)
            record[index] = scored(sample, passed)


def _mostly(passed: bool, scores: Iterable[Score | None]) -> bool:
    known = [score.passed == passed for score in scores if score and not score.error]
    return sum(known) > len(known) / 2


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
