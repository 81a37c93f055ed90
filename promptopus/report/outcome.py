"""Pass, fail, error and not run: what a result, and a whole report, amount to."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal

from promptopus.report.types import Report, RunResult

NOT_RUN = "not_run"
Outcome = Literal["pass", "fail", "error", "not-run"]
Cell = tuple[str, str]
"""A case's id and a column's name."""


class Exit(IntEnum):
    OK = 0
    MISTAKE = 1
    GATE_FAILED = 3
    NOT_EVALUATED = 4


def outcome(result: RunResult) -> Outcome:
    if result["status"] == "error":
        return "not-run" if "error" in result and result["error"]["kind"] == NOT_RUN else "error"
    found: Outcome = "pass" if result["graderResults"] else "error"
    for check in result["graderResults"]:
        if check.get("error"):
            return "error"
        if not check["passed"]:
            found = "fail"
    return found


def by_cell(results: Iterable[RunResult]) -> dict[Cell, list[RunResult]]:
    cells: dict[Cell, list[RunResult]] = {}
    for result in results:
        cells.setdefault((result["caseId"], result["providerName"]), []).append(result)
    return cells


def is_flaky(samples: Iterable[RunResult]) -> bool:
    return {"pass", "fail"} <= set(map(outcome, samples))


def why_not_evaluated(report: Report) -> str | None:
    """What keeps a run from counting, with a gate or without one."""
    if "partial" in report["meta"]:
        return f"The run stopped early: {report['meta']['partial']}."
    if report["results"] and all(result["status"] == "error" for result in report["results"]):
        return "Every call failed."
    return None


def exit_code(report: Report) -> Exit:
    gate = report["gate"]["outcome"] if "gate" in report else "passed"
    if gate == "could-not-evaluate" or why_not_evaluated(report):
        return Exit.NOT_EVALUATED
    return Exit.GATE_FAILED if gate == "failed" else Exit.OK
