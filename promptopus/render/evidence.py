"""What there is to show for a cell: the answer that tells most, why it failed, and how often."""

from promptopus.core.samples import Cell, Outcome
from promptopus.render.wording import failure_lines, most_telling
from promptopus.report.outcome import outcome, results_by_cell
from promptopus.report.shared import text_in
from promptopus.report.types import (
    BaselineAnswer,
    CellStatus,
    CheckResult,
    Report,
    RunResult,
    ScoreChange,
    Tally,
)
from promptopus.report.verdict import cells_of, ungated_columns


class Evidence:
    def __init__(self, report: Report) -> None:
        gate = report.get("gate")
        self._report = report
        self._samples = results_by_cell(report["results"])
        self._changes = {
            (c["caseId"], c["providerName"]): c for c in (gate["cases"] if gate else ())
        }
        self._before = {
            (a["caseId"], a["providerName"]): a for a in (gate["baselineAnswers"] if gate else ())
        }
        statuses = {(c["caseId"], c["providerName"]): c["status"] for c in cells_of(report)}
        changed_first = dict.fromkeys([*(c for c in self._changes if c in statuses), *statuses])
        ungated = ungated_columns(report)
        self.statuses: dict[Cell, CellStatus] = {
            cell: statuses[cell] for cell in sorted(changed_first, key=lambda c: c[1] in ungated)
        }
        """Gated columns come first, and in them the cells that fell the most."""

    def result(self, cell: Cell) -> RunResult:
        """One that fails the check that fell, or else the one that went most wrong."""
        change, key = self._changes.get(cell), self._fallen_key(cell)
        results = self._samples[cell] + (
            [change["example"]] if change and "example" in change else []
        )
        failing = [
            result
            for result in results
            if key and any(c.get("key") == key and not c["passed"] for c in result["graderResults"])
        ]
        return most_telling(failing or results)

    def reasons(self, cell: Cell) -> list[str]:
        """Untrusted text."""
        return failure_lines(self.result(cell), self._fallen_key(cell))

    def before(self, cell: Cell) -> BaselineAnswer | None:
        return self._before.get(cell)

    def outcomes(self, cell: Cell) -> list[Outcome]:
        return list(map(outcome, self._samples[cell]))

    def has_changed(self, cell: Cell) -> bool:
        return cell in self._changes

    def counted_check(self, cell: Cell) -> str | None:
        """The name of the check that `counts` is about, if not the whole case. Untrusted text."""
        key = self._fallen_key(cell)
        for check in self.result(cell)["graderResults"]:
            if key and check.get("key") == key:
                return check.get("name", check["graderId"])
        return key

    def counts(self, cell: Cell) -> str:
        if not (change := self._changes.get(cell)):
            outcomes = self.outcomes(cell)
            return f"passed {outcomes.count('pass')}/{len(outcomes)}" if len(outcomes) > 1 else ""
        now = _ratio(change["after"], change.get("freshAfter"))
        if change["status"] == "drifted" and "freshBefore" in change:
            before, base = _ratio(change["before"]), _ratio(change["freshBefore"])
            return f"passed {before} before, {now} now, and the base now passes {base}"
        before = _ratio(change["before"], change.get("freshBefore"))
        return f"passed {now}" if before == "0/0" else f"passed {before} before, {now} now"

    def lowest_scored(self, change: ScoreChange) -> tuple[RunResult, CheckResult | None] | None:
        """The sample with the lowest score on that check, and the check's result."""
        results = self._samples.get((change["caseId"], change["providerName"]), [])
        scored = [
            (result, check)
            for result in results
            for check in result["graderResults"]
            if change["check"] in _names(check)
        ]
        if scored:
            return min(scored, key=lambda pair: pair[1]["score"])
        return (most_telling(results), None) if results else None

    def context_change(self, result: RunResult) -> tuple[list[str], list[str]]:
        """The retrieved passages that it lost and gained, against the baseline's answer."""
        before = self._before.get((result["caseId"], result["providerName"]))
        if not (before and "context" in before and "output" in result):
            return [], []
        old, new = (
            dict.fromkeys(text_in(self._report, text) for text in texts)
            for texts in (before["context"], result["output"].get("context", []))
        )
        return [text for text in old if text not in new], [text for text in new if text not in old]

    def _fallen_key(self, cell: Cell) -> str | None:
        return self._changes[cell].get("check") if cell in self._changes else None


def _names(check: CheckResult) -> tuple[str | None, ...]:
    """Checks whose options differ from case to case go by their type, which starts the key."""
    return check.get("name"), check["graderId"], check.get("key", "").partition(":")[0]


def _ratio(*tallies: Tally | None) -> str:
    known = list(filter(None, tallies))
    return f"{sum(t['passed'] for t in known)}/{sum(t['total'] for t in known)}"
