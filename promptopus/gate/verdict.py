"""The gate's verdict on a run, and the record that it leaves for the next."""

from dataclasses import replace
from typing import NamedTuple

from promptopus.core.samples import Run, Sample, Sampler, by_cell
from promptopus.gate.budgets import check_budgets
from promptopus.gate.changes import suite_changes
from promptopus.gate.comparison import Comparison, compare
from promptopus.gate.conclusion import conclude
from promptopus.gate.evidence import Evidence
from promptopus.gate.findings import Findings
from promptopus.gate.freshness import has_judge_drifted
from promptopus.gate.options import GateOptions
from promptopus.gate.pairing import Pairing
from promptopus.gate.record import carry_on
from promptopus.gate.regrading import Regraded, regrade
from promptopus.gate.rules import accepted_cases, check_outcomes, is_gated
from promptopus.gate.tables import baseline_answers
from promptopus.report.types import AcceptedCase, GateResult

_JUDGE_DRIFTED = "The judge now scores the baseline's own answers lower, so it graded them again."


class Gated(NamedTuple):
    gate: GateResult
    spares: list[Sample]
    """With the run's own samples, its record. Empty unless it is a baseline."""


def gate_run(
    run: Run, baseline: Run | None, sampler: Sampler | None, options: GateOptions | None = None
) -> Gated:
    """Without a sampler, it decides from the stored samples alone."""
    options = options or GateOptions()
    sampler = None if run.why_not_evaluated() else sampler
    gated = {column.name: column for column in run.columns if is_gated(run.rules or {}, column)}
    pairing = Pairing(baseline or Run((), ()), run)
    regraded, evidence = _gather(pairing, sampler, options)
    findings = Findings()
    comparison = compare(evidence, regraded, gated, findings) if baseline else None
    if findings.regressions and evidence.asks_base and has_judge_drifted(evidence):
        drawn, findings = evidence.cells, Findings(notes=[_JUDGE_DRIFTED])
        regraded, evidence = _gather(pairing, sampler, options, asks_judge_again=True)
        for cell, samples in drawn.items():
            evidence.cells[cell].head = samples.head
        comparison = compare(evidence, regraded, gated, findings)
    findings.unknowns += [] if gated else ["No column of this run is in the gate."]
    gate = _empty_gate()
    if comparison:
        _add_comparison(gate, comparison, evidence, regraded, findings)
        _add_cause(comparison, evidence, options, findings)
    for column in gated.values():
        gate["rules"] += [*check_outcomes(run, column), *check_budgets(column, evidence)]
    spares = []
    if options.as_baseline:
        restarted = gated if options.accept else comparison.fallen if comparison else ()
        spares = carry_on(evidence, gated, restarted)
        if run.filtered and baseline and not baseline.filtered:
            findings.notes.append("This record has only the selected cases; keep the earlier one.")
    if sampler:
        run = replace(run, partial=sampler.stopped_early() or run.partial)
    if accepted := _accepted(run, baseline):
        gate["acceptedCases"] = accepted
    conclude(gate, run, findings, options.accept)
    return Gated(gate, spares)


def _gather(
    pairing: Pairing, sampler: Sampler | None, options: GateOptions, asks_judge_again: bool = False
) -> tuple[Regraded, Evidence]:
    regraded = regrade(pairing, sampler, asks_judge_again)
    asks_base = not options.as_baseline
    return regraded, Evidence(pairing, regraded.records, sampler, asks_base, regraded.edits)


def _empty_gate() -> GateResult:
    return {
        "verdict": "no-baseline",
        "outcome": "passed",
        "reasons": [],
        "notes": [],
        "rules": [],
        "columns": [],
        "cases": [],
        "baselineAnswers": [],
        "suiteChanges": [],
    }


def _add_comparison(
    gate: GateResult,
    comparison: Comparison,
    evidence: Evidence,
    regraded: Regraded,
    findings: Findings,
) -> None:
    base = evidence.pairing.base
    gate["baseline"] = {"generatedAt": base.generated_at}
    if base.commit:
        gate["baseline"]["commit"] = base.commit
    gate["columns"], gate["cases"] = comparison.columns, comparison.cases
    gate["baselineAnswers"] = list(baseline_answers(evidence))
    gate["scoreChanges"] = comparison.scores
    changes = gate["suiteChanges"] = suite_changes(evidence.pairing, regraded.expects_another())
    if findings.regressions:
        gate["verdict"] = "regression"
    elif comparison.is_empty:
        findings.notes.append(
            "Too few cases have a result in both the baseline and this run to compare them."
        )
    else:
        has_risen = any(c["gated"] and c["change"] == "better" for c in comparison.columns)
        # Against other expectations, the old answers were bound to do worse.
        is_fair = not (regraded.edits or any(one.get("changesExpected") for one in changes))
        gate["verdict"] = "improved" if has_risen and is_fair else "no-regression"


def _add_cause(
    comparison: Comparison, evidence: Evidence, options: GateOptions, findings: Findings
) -> None:
    if not (findings.regressions and evidence.sampler):
        return
    if options.as_baseline:
        findings.advice.append(
            "The base branch fell against its own record. The cause may be this commit, several "
            "earlier ones, or the vendor. The record starts again here, so it fails only once."
        )
    elif not any(samples.base or samples.base_settings for samples in evidence.cells.values()):
        findings.notes.append(
            "The base could not be asked again, so this run was compared with its stored samples. "
            "A vendor that got worse since then would look the same."
        )


def _accepted(run: Run, baseline: Run | None) -> list[AcceptedCase]:
    reasons, earlier = accepted_cases(run), accepted_cases(baseline) if baseline else None
    gated = (s for s in run.samples if s.case.id in reasons and is_gated(run.rules or {}, s.column))
    passes: dict[str, bool] = {}
    for (case, _), samples in by_cell(gated).items():
        passes[case] = passes.get(case, True) and all(s.outcome == "pass" for s in samples)
    return [
        {
            "caseId": case,
            "reason": reasons[case],
            "isNew": earlier is not None and case not in earlier,
            "passes": passed,
        }
        for case, passed in passes.items()
    ]
