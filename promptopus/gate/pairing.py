"""Which of the baseline's results stand against which of this run's."""

from collections.abc import Iterable, Sequence
from typing import Any

from promptopus.core.text import digest
from promptopus.gate.rules import providers_by_column
from promptopus.gate.statistics import Count
from promptopus.report.outcome import Cell, by_cell, outcome
from promptopus.report.types import CaseRecord, Report, RunResult

_EXPECTED = ("value", "values", "arguments", "calls")


def count_of(samples: Iterable[RunResult]) -> Count:
    outcomes = list(map(outcome, samples))
    return Count(outcomes.count("pass"), outcomes.count("pass") + outcomes.count("fail"))


class Pairing:
    """Cases pair by id and columns by name. `before` is keyed by this run's names."""

    def __init__(self, base: Report, head: Report) -> None:
        self.base, self.head = base, head
        self.base_cases = {case["id"]: case for case in base["cases"]}
        self.head_cases = {case["id"]: case for case in head["cases"]}
        self.base_name = _pair_columns(base, head)
        self.rewritten = {case for case in self.head_cases if self._is_rewritten(case)}
        self.after = by_cell(head["results"])
        self.before = self.of_baseline(base["results"])

    def of_baseline(self, results: Iterable[RunResult]) -> dict[Cell, list[RunResult]]:
        stored = by_cell(results)
        return {
            (case, column): stored[case, self.base_name[column]]
            for case, column in self.after
            if (case, self.base_name.get(column)) in stored and case not in self.rewritten
        }

    def _is_rewritten(self, case_id: str) -> bool:
        """A new question with a new right answer: the old answer would only be wrong."""
        old, new = self.base_cases.get(case_id), self.head_cases[case_id]
        if old is None or old["prompt"] == new["prompt"]:
            return False
        expected = _expected(self.head, new)
        return any(one not in expected for one in _expected(self.base, old) if one[1] is not None)

    def graded_alike(self, case_id: str) -> bool:
        """Whether the graders, and all that they read besides the answer, are unchanged."""
        return self._grading(self.base, self.base_cases[case_id]) == self._grading(
            self.head, self.head_cases[case_id]
        )

    def keep_common_checks(self) -> int:
        """Offline, compare only on the checks that both runs made. Returns the cases affected."""
        affected = set()
        for cell in list(self.before):
            if not self.graded_alike(cell[0]):
                sides = (self.base, self.before), (self.head, self.after)
                named = [
                    [self._named(report, r) for r in results[cell]] for report, results in sides
                ]
                common = set.intersection(*({n for names in side for n in names} for side in named))
                for (_, results), side in zip(sides, named, strict=True):
                    if any(name not in common for names in side for name in names):
                        affected.add(cell[0])
                    results[cell] = [
                        _only(r, n, common) for r, n in zip(results[cell], side, strict=True)
                    ]
        return len(affected)

    def _named(self, report: Report, result: RunResult) -> list[str]:
        """An id such as `equals` does not show its options, so add them where both runs can."""
        ids = [check["graderId"] for check in result["graderResults"]]
        cases = self.base_cases[result["caseId"]], self.head_cases[result["caseId"]]
        if not all("graders" in case for case in cases):
            return ids
        specs = report["graderSets"][cases[report is self.head]["graders"]]
        return [name + digest(sorted(spec.items())) for name, spec in zip(ids, specs, strict=False)]

    @staticmethod
    def _grading(report: Report, case: CaseRecord) -> list[Any]:
        read: list[Any] = [case.get(key) for key in ("reference", "source", "vars")]
        specs = report["graderSets"][case["graders"]] if "graders" in case else []
        read += [report.get("pluginGraders", {}).get(str(spec.get("type"))) for spec in specs]
        return [case.get("graders", id(report)), report["meta"].get("judgeHash"), *read]


def _only(result: RunResult, names: Sequence[str], kept: set[str]) -> RunResult:
    checks = [c for c, name in zip(result["graderResults"], names, strict=False) if name in kept]
    return {**result, "graderResults": checks}


def _expected(report: Report, case: CaseRecord) -> list[Any]:
    specs = report["graderSets"][case["graders"]] if "graders" in case else []
    values = [
        [spec["type"], spec[key]]
        for spec in specs
        for key in _EXPECTED
        if key in spec and "type" in spec
    ]
    return [*values, *([key, case.get(key)] for key in ("reference", "source"))]


def _pair_columns(base: Report, head: Report) -> dict[str, str]:
    """By name; then a new column takes a removed one of its provider, its model, or its place."""
    before, after = _traits(base), _traits(head)
    paired = {name: name for name in after if name in before}
    if head["meta"].get("filtered"):
        return paired
    gone = [name for name in before if name not in paired]
    for trait in (0, 1):
        for name in (name for name in after if name not in paired):
            if alike := [old for old in gone if before[old][trait] == after[name][trait]]:
                paired[name] = next((old for old in alike if old not in paired.values()), alike[0])
    gone, new = [n for n in gone if n not in paired.values()], [n for n in after if n not in paired]
    # Columns are often named after their model, so a new model comes with a new name.
    return paired | dict(zip(new, gone, strict=False))


def _traits(report: Report) -> dict[str, tuple[str, str]]:
    providers = providers_by_column(report)
    return {
        s["providerName"]: (providers[s["providerName"]], s["model"]) for s in report["providers"]
    }
