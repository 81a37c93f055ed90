"""The baseline's samples under this run's checks. Only a check that changed is graded again."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from promptopus.core.samples import Cell, Sample, Sampler, Score
from promptopus.core.secrets import redact, was_redacted
from promptopus.core.spec import Spec
from promptopus.core.text import canonical
from promptopus.gate.edited_checks import Edit, passes, scored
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
    edits: dict[Cell, Edit] = field(default_factory=dict)
    """Where the old answers passed a check, and fail the one in its place."""

    def expects_another(self) -> set[str]:
        """The cases whose old answers were right, and no longer are."""
        return {case for case, _ in (*self.edits, *self.replaced)}


def regrade(pairing: Pairing, sampler: Sampler | None, asks_judge_again: bool = False) -> Regraded:
    """Without a sampler, the record has no score for a check that changed."""
    result, places = Regraded(), list[tuple[Cell, int]]()
    matcher, kept_places = _Matcher(pairing), dict[Cell, set[int]]()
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
    cell: Cell, kept: Collection[int], matcher: "_Matcher", sampler: Sampler, result: Regraded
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


class _Matcher:
    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self._identities: dict[int, list[bytes]] = {}

    def checks(self, cell: Cell) -> Mapping[str, Score]:
        """This run's, as one of its samples shows them. If none has any, the baseline's."""
        samples = [*self.pairing.after[cell], *self.pairing.records[cell]]
        return next((sample.scores for sample in samples if sample.scores), {})

    def kept(self, cell: Cell, checks: Mapping[str, Score]) -> dict[str, int]:
        """For each check that is unchanged, its place among the baseline's."""
        pairing = self.pairing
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
            if identity in before
            and self.has_same_code(spec, score)
            and self._sees_same_variables(cell[0], spec)
        }

    def has_same_code(self, spec: Spec, score: Score) -> bool:
        """Whether the plugin and the judge behind a check are the baseline's."""
        base, head, grader_type = self.pairing.base, self.pairing.head, str(spec.get("type"))
        code = head.plugin_graders.get(grader_type)
        uses_judge = code is not None or score.family == "judge"
        is_same_judge = base.judge_hash == head.judge_hash
        return code == base.plugin_graders.get(grader_type) and (is_same_judge or not uses_judge)

    def _sees_same_variables(self, case_id: str, spec: Spec) -> bool:
        """A built-in sees them only through its options, which are compared."""
        old, new = self.pairing.base_cases[case_id], self.pairing.head_cases[case_id]
        return spec.get("type") not in self.pairing.head.plugin_graders or is_same(
            old.vars, new.vars
        )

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
