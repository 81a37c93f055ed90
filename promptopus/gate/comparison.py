"""A run set against its baseline: every test, with what it found."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from promptopus.core.samples import Cell
from promptopus.gate.decision import ColumnDecision, decide
from promptopus.gate.evidence import CellSamples, Evidence
from promptopus.gate.explanation import explain, sensitivity
from promptopus.gate.findings import Findings, about
from promptopus.gate.gaps import (
    baseline_is_too_broken,
    check_new_errors,
    check_old_forms,
    check_regrading,
)
from promptopus.gate.measures import measures_of
from promptopus.gate.regrading import Regraded
from promptopus.gate.rules import accepted_cases
from promptopus.gate.suite_test import look_at
from promptopus.gate.tables import case_changes, column_comparison, score_changes
from promptopus.gate.unpaired import check_unpaired
from promptopus.report.types import CaseChange, ColumnComparison, ScoreChange

_DRIFT_NOTED = 0.005


@dataclass
class Comparison:
    columns: list[ColumnComparison]
    cases: list[CaseChange]
    scores: list[ScoreChange]
    is_empty: bool
    fallen: list[str]
    """The columns that fell as a whole."""


def compare(
    evidence: Evidence, regraded: Regraded, gated: Collection[str], findings: Findings
) -> Comparison:
    """With a sampler in the evidence, this pays for fresh samples."""
    pairing = evidence.pairing
    rules = pairing.head.rules or {}
    accepted = accepted_cases(pairing.head)
    cells: dict[str, list[Cell]] = {
        n: [] for n in pairing.head_columns if n in pairing.base_columns
    }
    for cell in (cell for cell in pairing.after if cell[1] in cells and cell[0] not in accepted):
        cells[cell[1]].append(cell)
    watched = [name for name in cells if name in gated]
    gated_cells = [cell for name in watched for cell in cells[name]]
    check_regrading(evidence, regraded, gated_cells, findings)
    check_old_forms(evidence, regraded, gated_cells, findings)
    check_new_errors(evidence, gated_cells, findings)
    cases_block = rules.get("brokenCases") != "report"
    decisions = _decided({name: cells[name] for name in watched}, evidence, cases_block)
    if others := {name: own for name, own in cells.items() if name not in watched}:
        decisions |= _decided(others, Evidence(pairing, regraded.records, None, False), True)
    broken_new, drifted = list[Cell](), set[str]()
    for name in watched:
        if _check_unchanged(name, cells[name], evidence, findings):
            drifted.add(name)
        explain(name, decisions[name], evidence, findings, name in drifted)
        drifted.update(name for test in decisions[name].tests if test.state == "drifted")
        broken_new += check_unpaired(name, cells[name], evidence, regraded, findings)
    # A run of the base branch must fail in a way that lets it become the next baseline.
    if evidence.sampler and not evidence.asks_base:
        findings.regressions, findings.doubts = findings.regressions + findings.doubts, []
    measures = {name: measures_of(_with_records(name, evidence)) for name in cells}
    columns: list[ColumnComparison] = [
        column_comparison(name, decisions[name], measures[name], evidence, name in gated)
        | {"isRegraded": bool(regraded.changed and evidence.sampler), "drifted": name in drifted}
        for name in cells
    ]
    is_empty = baseline_is_too_broken(evidence, gated_cells, findings) or not any(
        column["gated"] and column["pairedCases"] for column in columns
    )
    # Where every answer repeats exactly, no drop can hide in the noise.
    is_certain = all(evidence.is_exempt(c) or evidence.cells[c].is_steady() for c in gated_cells)
    if not (is_empty or findings.regressions or (is_certain and evidence.sampler)):
        findings.notes += sensitivity(columns, gated_cells, evidence)
    cases = case_changes(decisions, evidence, regraded, broken_new)
    scores = [
        change
        for name in pairing.base_columns
        for change in score_changes(name, measures[name], evidence)
    ]
    fallen = [name for name in watched if decisions[name].fallen]
    return Comparison(columns, cases, scores, is_empty, fallen)


def _with_records(name: str, evidence: Evidence) -> dict[Cell, CellSamples]:
    return {cell: own for cell, own in evidence.cells.items() if cell[1] == name and own.record}


def _decided(
    cells: Mapping[str, list[Cell]], evidence: Evidence, cases_block: bool
) -> dict[str, ColumnDecision]:
    decisions = {
        name: ColumnDecision(
            [cell for cell in own if evidence.cells[cell].record],
            evidence,
            1 / len(cells),
            cases_block,
        )
        for name, own in cells.items()
    }
    decide(list(decisions.values()), evidence)
    return decisions


def _check_unchanged(name: str, cells: list[Cell], evidence: Evidence, findings: Findings) -> bool:
    """Whether a fixed model now answers the baseline's own requests worse."""
    own = {
        cell: evidence.cells[cell]
        for cell in cells
        if evidence.cells[cell].record
        and evidence.is_exempt(cell)
        and cell not in evidence.replayed
    }
    look = look_at(measures_of(own)[0], evidence.against_record(evidence.pairing.head.repeat))
    if has_drifted := look.tails.worse <= _DRIFT_NOTED and look.net_fall > 0:
        clause = (
            f"the base fell too: the same requests to the same model passed {look.before:.0%} then "
            f"and {look.after:.0%} now, so this change is not the cause"
        )
        findings.notes.append(about(evidence.pairing.head, name, clause))
    return has_drifted
