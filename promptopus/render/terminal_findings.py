"""The lines under the terminal's table: the cases that failed, and what the gate found."""

from collections.abc import Iterator

from promptopus.core.samples import Cell
from promptopus.core.text import log_line, plural
from promptopus.render import causes
from promptopus.render.accept_lines import INTRODUCTION, accept_lines
from promptopus.render.evidence import Evidence
from promptopus.render.wording import accepted_state
from promptopus.report.outcome import outcome
from promptopus.report.types import GateResult, Report
from promptopus.report.verdict import ungated_columns

_SHOWN, _SCORES_SHOWN, _YAML_ROOM = 20, 3, 4_000
_FIRST = ("broken", "critical", "unconfirmed", "newly-failing")
_LAST = ("drifted", "accepted")
_WORDS = {
    "unconfirmed": "got worse",
    "newly-failing": "newly failing",
    "drifted": "fell on the base too",
}


def failures(report: Report) -> Iterator[str]:
    evidence = Evidence(report)
    statuses = {
        cell: status
        for cell, status in evidence.statuses.items()
        if status not in ("pass", "not-run") and outcome(evidence.result(cell)) in ("fail", "error")
    }
    old = _failing_already(report, [cell for cell in statuses if statuses[cell] == "fail"])
    order = {status: n for n, status in enumerate(_FIRST, -len(_FIRST))} | dict.fromkeys(_LAST, 1)
    cells = sorted((c for c in statuses if c not in old), key=lambda c: order.get(statuses[c], 0))
    for cell in cells[:_SHOWN]:
        yield from _failure(evidence, cell)
    if len(cells) > _SHOWN:
        yield f"And {len(cells) - _SHOWN:,} more; `promptopus view` shows them all."
    if old:
        yield f"Not listed: {plural(len({case for case, _ in old}), 'case')} that failed already."


def _failing_already(report: Report, failing: list[Cell]) -> set[Cell]:
    """Those that would be mistaken for the cause of a regression."""
    is_regression = "gate" in report and report["gate"]["verdict"] == "regression"
    if not is_regression:
        return set()
    compared = causes.compared_columns(report) - ungated_columns(report)
    causing = causes.cases_that_broke_a_rule(report)
    return {cell for cell in failing if cell[1] in compared and cell[0] not in causing}


def _failure(evidence: Evidence, cell: Cell) -> Iterator[str]:
    result, status = evidence.result(cell), evidence.statuses[cell]
    notes = [] if status == outcome(result) else [_WORDS.get(status, status)]
    if evidence.has_changed(cell):
        check = evidence.counted_check(cell)
        notes.append((f"{log_line(check, 60)} " if check else "") + evidence.counts(cell))
    elif len(outcomes := evidence.outcomes(cell)) > 1:
        notes.append(f"{outcomes.count('pass')}/{len(outcomes)} passed")
    name = f"{log_line(cell[0], 100)} / {log_line(cell[1], 60)}"
    yield f"{outcome(result).upper()} {name}" + (f" ({', '.join(notes)})" if notes else "")
    lines = evidence.reasons(cell)
    for verb, passages in zip(("lost", "gained"), evidence.context_change(result), strict=True):
        if passages:
            more = f" {len(passages):,} passages, such as" if len(passages) > 1 else ""
            lines.append(f"the context {verb}{more}: {log_line(passages[0], 100)}")
    yield from (f"  - {log_line(line, 300)}" for line in lines)


def gate_findings(report: Report) -> Iterator[str]:
    if not (gate := report.get("gate")):
        return
    for line in (*_acceptance(gate), *_fallen_scores(report), *gate["notes"], *_suite(gate)):
        yield f"  - {log_line(line, 600)}"
    if advice := gate.get("advice"):
        yield from ("", "What to do", *(f"  - {log_line(line, 600)}" for line in advice))
    if yaml := accept_lines(gate.get("blockingCases", []), _YAML_ROOM):
        yield from ("", INTRODUCTION, "", *yaml)


def _acceptance(gate: GateResult) -> Iterator[str]:
    if "acceptance" in gate:
        yield f"Accepted for this run: {gate['acceptance']['reason']}"
        yield from gate["acceptance"]["findings"]


def _fallen_scores(report: Report) -> Iterator[str]:
    for change in causes.fallen_scores(report)[:_SCORES_SHOWN]:
        where = f'Case "{change["caseId"]}" in "{change["providerName"]}"'
        scores = f"{change['before']:.2f} before, {change['after']:.2f} now"
        yield f'{where}: "{change["check"]}" scored {scores}.'


def _suite(gate: GateResult) -> Iterator[str]:
    changes = sorted(
        gate["suiteChanges"], key=lambda c: (not c["weakens"], not c.get("changesExpected"))
    )
    for change in changes[:_SHOWN]:
        yield f"Suite {'weakened' if change['weakens'] else 'changed'}. {change['detail']}"
    accepted = sorted(gate.get("acceptedCases", []), key=lambda e: not (e["isNew"] or e["passes"]))
    for entry in accepted[:_SHOWN]:
        yield f'Case "{entry["caseId"]}" ({accepted_state(entry)}): {entry["reason"]}'
    if len(accepted) > _SHOWN:
        yield f"And {plural(len(accepted) - _SHOWN, 'more accepted case')}."
