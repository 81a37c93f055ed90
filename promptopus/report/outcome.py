"""Pass, fail, error and not run: what a result, and a whole report, amount to."""

from collections.abc import Iterable
from enum import IntEnum

from promptopus.core.samples import Cell, Outcome, check_outcome, sample_outcome, unusable_because
from promptopus.report.types import CheckResult, Report, RunResult


class Exit(IntEnum):
    OK = 0
    MISTAKE = 1
    GATE_FAILED = 3
    NOT_EVALUATED = 4


def outcome(result: RunResult) -> Outcome:
    kind = result["error"]["kind"] if "error" in result else ""
    checks = list(map(outcome_of_check, result["graderResults"]))
    return sample_outcome(kind if result["status"] == "error" else None, checks)


def outcome_of_check(check: CheckResult) -> Outcome:
    return check_outcome(check["passed"], check.get("error", False))


def results_by_cell(results: Iterable[RunResult]) -> dict[Cell, list[RunResult]]:
    cells: dict[Cell, list[RunResult]] = {}
    for result in results:
        cells.setdefault((result["caseId"], result["providerName"]), []).append(result)
    return cells


def why_not_evaluated(report: Report) -> str | None:
    failed = (result["status"] == "error" for result in report["results"])
    return unusable_because(report["meta"].get("partial"), failed)


def exit_code(report: Report) -> Exit:
    gate = report["gate"]["outcome"] if "gate" in report else "passed"
    if gate == "could-not-evaluate" or why_not_evaluated(report):
        return Exit.NOT_EVALUATED
    return Exit.GATE_FAILED if gate == "failed" else Exit.OK
