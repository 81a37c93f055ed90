"""Which of the baseline's samples stand against which of this run's."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from promptopus.core.samples import Cell, Column, Run, Sample, by_cell
from promptopus.core.secrets import redact
from promptopus.core.suites import Case
from promptopus.core.text import canonical, digest
from promptopus.gate.statistics import Count
from promptopus.suite.schema import grader_options


def count_of(samples: Iterable[Sample]) -> Count:
    outcomes = [sample.outcome for sample in samples]
    return Count(outcomes.count("pass"), outcomes.count("pass") + outcomes.count("fail"))


def is_same(stored: Any, live: Any) -> bool:
    """A baseline has had its keys removed, and this run has not yet."""
    return bool(stored == live or redact(stored) == redact(live))


def graders_of(case: Case) -> list[dict[str, Any]]:
    """As a report stores them."""
    return [redact(spec.to_dict()) for spec in case.graders]


class Pairing:
    """Cases pair by id and columns by name. `before` is keyed by this run's names."""

    def __init__(self, base: Run, head: Run) -> None:
        self.base, self.head = base, head
        self.base_cases = {case.id: case for case in base.cases}
        self.head_cases = {case.id: case for case in head.cases}
        self.head_columns = {column.name: column for column in head.columns}
        self.base_columns = _pair_columns(base, head)
        """By the name of this run's column."""
        self.rewritten = {case for case in self.head_cases if self._is_rewritten(case)}
        self.graded_alike = cache(self._is_graded_alike)
        self.after = by_cell(head.samples)
        self.before = self.of_baseline(base.samples)

    def of_baseline(self, samples: Iterable[Sample]) -> dict[Cell, list[Sample]]:
        stored = by_cell(samples)
        names = {name: column.name for name, column in self.base_columns.items()}
        return {
            (case, column): stored[case, names[column]]
            for case, column in self.after
            if (case, names.get(column)) in stored and case not in self.rewritten
        }

    def keep_common_checks(self) -> int:
        """Offline, compare only on the checks that both runs made. Returns the cases affected."""
        affected = set()
        for cell in [cell for cell in self.before if not self.graded_alike(cell[0])]:
            has_specs = all(cases[cell[0]].graders for cases in (self.base_cases, self.head_cases))
            samples = [*self.before[cell], *self.after[cell]]
            made = {id(sample): _checks_made(sample, has_specs) for sample in samples}
            before, after = (
                {check for sample in side[cell] for check in made[id(sample)].values()}
                for side in (self.before, self.after)
            )
            if before != after:
                affected.add(cell[0])
            for side in (self.before, self.after):
                side[cell] = [_only(s, made[id(s)], before & after) for s in side[cell]]
        return len(affected)

    def _is_rewritten(self, case_id: str) -> bool:
        """A new question with a new right answer: the old answer would only be wrong."""
        old, new = self.base_cases.get(case_id), self.head_cases[case_id]
        if old is None or is_same(old.request.prompt, new.request.prompt):
            return False
        expected = redact(_expected(new))
        return any(one not in expected for one in _expected(old) if one[1] is not None)

    def _is_graded_alike(self, case_id: str) -> bool:
        """Whether the graders, and all that they read besides the answer, are unchanged."""
        old, new = self.base_cases[case_id], self.head_cases[case_id]
        types = [str(spec.get("type")) for spec in new.graders]
        return (
            bool(types)
            and self.base.judge_hash == self.head.judge_hash
            and all(
                self.base.plugin_graders.get(t) == self.head.plugin_graders.get(t) for t in types
            )
            # As JSON, where `true` is not 1.
            and canonical(graders_of(old)) == canonical(graders_of(new))
            and is_same(
                [old.reference, old.source, old.vars], [new.reference, new.source, new.vars]
            )
        )


def _checks_made(sample: Sample, has_specs: bool) -> dict[str, str]:
    """By key, what each check was. An id such as `equals` does not show its options."""
    if not has_specs:
        return {key: redact(score.grader_id) for key, score in sample.scores.items()}
    made = {}
    for (key, score), spec in zip(sample.scores.items(), graders_of(sample.case), strict=False):
        if grader_options(str(spec.get("type"))).name_is_label:
            spec.pop("name", None)
        made[key] = redact(score.grader_id) + digest(sorted(spec.items()))
    return made


def _only(sample: Sample, made: dict[str, str], kept: set[str]) -> Sample:
    return replace(sample, scores={k: s for k, s in sample.scores.items() if made.get(k) in kept})


def _expected(case: Case) -> list[Any]:
    values = [
        [spec["type"], spec[key]]
        for spec in case.graders
        if "type" in spec
        for key in grader_options(str(spec["type"])).expected
        if key in spec
    ]
    return [*values, ["reference", case.reference], ["source", case.source]]


def _pair_columns(base: Run, head: Run) -> dict[str, Column]:
    """By name; then a new column takes a removed one of its provider, its model, or its place."""
    before = {column.name: column for column in base.columns}
    paired = {column.name: before[column.name] for column in head.columns if column.name in before}
    if head.filtered:
        return paired
    gone = [column for column in base.columns if column.name not in paired]
    for trait in ("provider", "model"):
        for column in (column for column in head.columns if column.name not in paired):
            if alike := [old for old in gone if getattr(old, trait) == getattr(column, trait)]:
                free = (old for old in alike if old not in paired.values())
                paired[column.name] = next(free, alike[0])
    gone = [column for column in gone if column not in paired.values()]
    new = [column.name for column in head.columns if column.name not in paired]
    # Columns are often named after their model, so a new model comes with a new name.
    return paired | dict(zip(new, gone, strict=False))
