"""A cell's status and a run's headline. Every format shows these, and decides none itself."""

from collections.abc import Collection

from promptopus.core.samples import Outcome
from promptopus.core.text import plural
from promptopus.report.outcome import Exit, exit_code, outcome, results_by_cell, why_not_evaluated
from promptopus.report.types import (
    CellRecord,
    CellStatus,
    GateResult,
    Report,
    Tone,
    VerdictName,
    VerdictRecord,
)

VERDICTS: dict[VerdictName, str] = {
    "regression": "Regression",
    "no-regression": "No regression found",
    "improved": "Improved",
    "no-baseline": "No baseline: nothing was compared",
    "could-not-evaluate": "Could not evaluate",
}
MOST_TELLING_FIRST: tuple[Outcome, ...] = ("error", "fail", "not-run", "pass")
"""The order in which a cell's samples are chosen to stand for it."""


def conclude(report: Report) -> Report:
    """Stores both in the report, and returns it."""
    report["cells"], report["verdict"] = cells_of(report), verdict_of(report)
    return report


def status_of(outcomes: Collection[Outcome]) -> CellStatus:
    """One word for a cell's samples. It is a pass only if each of them is."""
    worst = min(outcomes, key=MOST_TELLING_FIRST.index) if outcomes else "not-run"
    return "flaky" if worst == "fail" and "pass" in outcomes else worst


def cells_of(report: Report) -> list[CellRecord]:
    """What the gate found comes first, but an error is never hidden behind flaky or fixed."""
    gate = report.get("gate")
    changes = {(c["caseId"], c["providerName"]): c["status"] for c in gate["cases"]} if gate else {}
    ungated = {c["providerName"] for c in gate["columns"] if not c["gated"]} if gate else set()
    failed = [rule for rule in gate["rules"] if rule["outcome"] == "failed"] if gate else []
    critical = {(rule.get("caseId"), rule["providerName"]) for rule in failed}
    cells: list[CellRecord] = []
    for cell, results in results_by_cell(report["results"]).items():
        outcomes, change = list(map(outcome, results)), changes.get(cell)
        status = status_of(outcomes)
        if change in ("broken", "unconfirmed"):
            status = "unconfirmed" if cell[1] in ungated else change
        elif cell in critical:
            status = "critical"
        elif change and status != "error":
            status = change
        cells.append(
            {"caseId": cell[0], "providerName": cell[1], "status": status, "outcomes": outcomes}
        )
    return cells


def verdict_of(report: Report) -> VerdictRecord:
    """The reasons name cases and columns, so they are untrusted text. The headline is ours."""
    headline, tone = _headline(report)
    unusable = why_not_evaluated(report)
    reasons = report["gate"]["reasons"] if "gate" in report else [unusable] if unusable else []
    return {"headline": headline, "tone": tone, "reasons": list(reasons)}


def _headline(report: Report) -> tuple[str, Tone]:
    """The tone `pass` is kept for a gate that checked something and found nothing to look at."""
    code, gate = exit_code(report), report.get("gate")
    if code == Exit.NOT_EVALUATED:
        return VERDICTS["could-not-evaluate"], "error"
    if gate is None:
        return "Completed, with no gate", "neutral"
    if code == Exit.GATE_FAILED:
        return VERDICTS["regression"] if gate["verdict"] == "regression" else "Gate failed", "fail"
    headline, tone = _passing_headline(gate)
    if any(change["weakens"] for change in gate["suiteChanges"]):
        return f"{headline}, but the suite was weakened", "warning"
    return headline, tone


def _passing_headline(gate: GateResult) -> tuple[str, Tone]:
    if gate["verdict"] == "no-baseline":
        if any(rule["rule"] != "maxErrorRate" for rule in gate["rules"]):
            return "Rules passed, with no baseline to compare", "pass"
        return VERDICTS["no-baseline"], "neutral"
    gated = {column["providerName"] for column in gate["columns"] if column["gated"]}
    worse = sum(c["status"] == "unconfirmed" and c["providerName"] in gated for c in gate["cases"])
    if worse:
        return f"No regression confirmed, but {plural(worse, 'case')} got worse", "warning"
    return VERDICTS[gate["verdict"]], "pass"
