"""Pass, fail, error and not run: what a result, and a whole report, amount to."""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum

from promptopus.core.samples import Cell, Outcome, check_outcome, sample_outcome, unusable_because
from promptopus.core.text import plural, shorten
from promptopus.report.types import CheckResult, Report, RunResult

_CAUSE_LENGTH = 200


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


def why_too_many_errors(report: Report) -> str | None:
    """With no gate, no error is tolerated. A shard's errors are for the merge to judge."""
    if "gate" in report or "shard" in report["meta"]:
        return None
    results = report["results"]
    causes = Counter(_cause(one) for one in results if outcome(one) in ("error", "not-run"))
    if not causes:
        return None
    ((cause, count),) = causes.most_common(1)
    # Its own double quotes would seem to end the quotation.
    cause = shorten(cause, _CAUSE_LENGTH).replace('"', "'")
    which = "The cause" if len(causes) == 1 else f"The commonest cause, in {count:,} of them"
    return (
        f"{causes.total():,} of {plural(len(results), 'sample')} had an error or did not run. "
        f'{which}: "{cause}". `gate.maxErrorRate` sets a tolerance.'
    )


def _cause(result: RunResult) -> str:
    if "error" in result:
        return result["error"]["message"]
    undecided = (check["detail"] for check in result["graderResults"] if check.get("error"))
    return next(undecided, "no check was made")


def exit_code(report: Report) -> Exit:
    gate = report["gate"]["outcome"] if "gate" in report else "passed"
    if gate == "could-not-evaluate" or why_not_evaluated(report) or why_too_many_errors(report):
        return Exit.NOT_EVALUATED
    return Exit.GATE_FAILED if gate == "failed" else Exit.OK
