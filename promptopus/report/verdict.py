"""A cell's status and a run's headline. Every format shows these, and decides none itself."""

from collections import Counter
from collections.abc import Collection, Iterator

from promptopus.core.samples import Outcome
from promptopus.core.text import plural
from promptopus.report.outcome import (
    Exit,
    exit_code,
    outcome,
    results_by_cell,
    why_not_evaluated,
    why_too_many_errors,
)
from promptopus.report.types import (
    AcceptedCase,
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
_COUNTED: dict[CellStatus, str] = {
    "fixed": "fixed",
    "broken": "broke",
    "critical": "critical and failing",
    "unconfirmed": "got worse",
    "newly-failing": "newly failing",
    "drifted": "fell on the base too",
    "accepted": "accepted",
}


def conclude(report: Report) -> Report:
    """Stores both in the report, and returns it."""
    report["cells"], report["verdict"] = cells_of(report), verdict_of(report)
    return report


def status_of(outcomes: Collection[Outcome]) -> CellStatus:
    """One word for a cell's samples. It is a pass only if each of them is."""
    worst = min(outcomes, key=MOST_TELLING_FIRST.index) if outcomes else "not-run"
    return "flaky" if worst == "fail" and "pass" in outcomes else worst


def cells_of(report: Report) -> list[CellRecord]:
    """What the gate found comes first, but an error is hidden only behind a case's fall."""
    gate = report.get("gate")
    changes = {(c["caseId"], c["providerName"]): c["status"] for c in gate["cases"]} if gate else {}
    ungated, accepted = ungated_columns(report), accepted_cases(report)
    failed = [rule for rule in gate["rules"] if rule["outcome"] == "failed"] if gate else []
    critical = {(rule.get("caseId"), rule["providerName"]) for rule in failed}
    cells: list[CellRecord] = []
    for cell, results in results_by_cell(report["results"]).items():
        outcomes, change = list(map(outcome, results)), changes.get(cell)
        status = status_of(outcomes)
        has_fallen = change in ("broken", "unconfirmed")
        if cell[0] in accepted and (has_fallen or {"fail", "error"} & {*outcomes}):
            status = "accepted"
        elif change == "broken" and cell[1] not in ungated:
            status = "broken"
        elif cell in critical:
            status = "critical"
        elif has_fallen:
            status = "unconfirmed"
        elif change and status != "error":
            status = change
        cells.append(
            {"caseId": cell[0], "providerName": cell[1], "status": status, "outcomes": outcomes}
        )
    return cells


def ungated_columns(report: Report) -> set[str]:
    columns = report["gate"]["columns"] if "gate" in report else []
    return {column["providerName"] for column in columns if not column["gated"]}


def accepted_cases(report: Report) -> dict[str, AcceptedCase]:
    entries = report["gate"].get("acceptedCases", []) if "gate" in report else []
    return {entry["caseId"]: entry for entry in entries}


def verdict_of(report: Report) -> VerdictRecord:
    """The reasons name cases and columns, so they are untrusted text. The rest is ours."""
    counts = _case_counts(report)
    headline, tone = _headline(report, counts)
    summary = list(_summary(report, counts))
    return {"headline": headline, "tone": tone, "summary": summary, "reasons": _reasons(report)}


def _case_counts(report: Report) -> Counter[CellStatus]:
    """How many cases have each status in a gated column."""
    cells, ungated = cells_of(report) if "gate" in report else [], ungated_columns(report)
    found = {(c["status"], c["caseId"]) for c in cells if c["providerName"] not in ungated}
    return Counter(status for status, _ in found)


def _reasons(report: Report) -> list[str]:
    if "gate" in report:
        return list(report["gate"]["reasons"])
    reason = why_not_evaluated(report) or why_too_many_errors(report)
    return [reason] if reason else []


def _summary(report: Report, counts: Counter[CellStatus]) -> Iterator[str]:
    if changes := [f"{counts[key]:,} {words}" for key, words in _COUNTED.items() if counts[key]]:
        yield ", ".join(changes) + "."
    answers = [result for result in report["results"] if "output" in result]
    if answers and all(answer.get("cached") for answer in answers):
        yield "Every answer was replayed from the cache."
    before = report["gate"].get("baselineAnswers", []) if "gate" in report else []
    if retrieving := {answer["caseId"] for answer in before if "context" in answer}:
        yield f"The retrieved context changed in {plural(len(retrieving), 'case')}."


def _headline(report: Report, counts: Counter[CellStatus]) -> tuple[str, Tone]:
    """The tone `pass` is kept for a gate that checked something and found nothing to look at."""
    code, gate = exit_code(report), report.get("gate")
    if code == Exit.NOT_EVALUATED:
        return VERDICTS["could-not-evaluate"], "error"
    if gate is None:
        return "Completed, with no gate", "neutral"
    if code == Exit.GATE_FAILED:
        return VERDICTS["regression"] if gate["verdict"] == "regression" else "Gate failed", "fail"
    if gate["verdict"] == "regression":
        return "Regression accepted", "warning"
    if "acceptance" in gate:
        return "Gate failure accepted", "warning"
    headline, tone = _passing_headline(gate, counts)
    if caveats := list(_caveats(gate, counts)):
        listed = " and ".join(filter(None, [", ".join(caveats[:-1]), caveats[-1]]))
        return f"{headline}, but {listed}", "warning"
    return headline, tone


def _passing_headline(gate: GateResult, counts: Counter[CellStatus]) -> tuple[str, Tone]:
    if gate["verdict"] == "no-baseline":
        if any(rule["rule"] != "maxErrorRate" for rule in gate["rules"]):
            return "Rules passed, with no baseline to compare", "pass"
        return VERDICTS["no-baseline"], "neutral"
    if gate["verdict"] == "no-regression" and counts["broken"]:
        return "Passed", "pass"
    if gate["verdict"] == "no-regression" and counts["unconfirmed"]:
        return "No regression confirmed", "pass"
    return VERDICTS[gate["verdict"]], "pass"


def _caveats(gate: GateResult, counts: Counter[CellStatus]) -> Iterator[str]:
    """What a reviewer must know although the gate passed."""
    if counts["broken"]:
        yield f"{plural(counts['broken'], 'case')} broke"
    if counts["unconfirmed"]:
        yield f"{plural(counts['unconfirmed'], 'case')} got worse"
    if counts["drifted"] or any(c.get("drifted") and c["gated"] for c in gate["columns"]):
        yield "the base fell too"
    if new := counts["newly-failing"]:
        yield f"{plural(new, 'case')} {'is' if new == 1 else 'are'} newly failing"
    if new := sum(entry["isNew"] for entry in gate.get("acceptedCases", ())):
        yield f"{plural(new, 'case')} {'is' if new == 1 else 'are'} newly accepted"
    if any(change["weakens"] for change in gate["suiteChanges"]):
        yield "the suite was weakened"
