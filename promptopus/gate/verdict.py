"""The gate's verdict on a run."""

from dataclasses import replace

from promptopus.core.samples import Run, Sampler
from promptopus.gate.changes import suite_changes
from promptopus.gate.comparison import Comparison, baseline_answers, compare
from promptopus.gate.pairing import Pairing
from promptopus.gate.rules import check_rules, is_gated
from promptopus.report.types import GateResult, RuleResult

_REASONS_SHOWN = 20


def has_gate(run: Run) -> bool:
    return run.rules is not None or any(case.critical for case in run.cases)


def gate_run(run: Run, baseline: Run | None, sampler: Sampler | None) -> GateResult:
    """With a sampler, suspects are confirmed on fresh samples and changed graders are rerun."""
    gated = {column.name: column for column in run.columns if is_gated(run.rules or {}, column)}
    gate: GateResult = {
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
    regressions: list[str] = []
    unknowns = [] if gated else ["No column of this run is in the gate."]
    if baseline:
        pairing = Pairing(baseline, run)
        comparison = compare(pairing, gated, None if run.why_not_evaluated() else sampler)
        _record(gate, comparison, pairing)
        regressions = comparison.findings.regressions
        unknowns += comparison.findings.unknowns
    changes = {column["providerName"]: column for column in gate["columns"]}
    for name, column in gated.items():
        gate["rules"] += check_rules(run, column, changes.get(name))
    if sampler:
        run = replace(run, partial=sampler.stopped_early() or run.partial)
    # Errors come first: a figure measured among them proves nothing either way.
    blocking = [*filter(None, [run.why_not_evaluated()]), *_broken(gate["rules"], "unknown")]
    failures = regressions + _broken(gate["rules"], "failed")
    if blocking or (unknowns and not failures):
        gate["verdict"], gate["outcome"] = "could-not-evaluate", "could-not-evaluate"
    elif failures:
        gate["outcome"] = "failed"
        if unknowns and not regressions:
            gate["verdict"] = "could-not-evaluate"
    reasons = blocking + failures + unknowns
    gate["reasons"] = reasons[:_REASONS_SHOWN]
    if len(reasons) > _REASONS_SHOWN:
        gate["reasons"].append(f"And {len(reasons) - _REASONS_SHOWN:,} more.")
    return gate


def _record(gate: GateResult, comparison: Comparison, pairing: Pairing) -> None:
    gate["baseline"] = {"generatedAt": pairing.base.generated_at}
    if pairing.base.commit:
        gate["baseline"]["commit"] = pairing.base.commit
    gate["columns"], gate["cases"] = comparison.columns, comparison.cases
    gate["baselineAnswers"] = list(baseline_answers(pairing))
    gate["suiteChanges"] = suite_changes(pairing)
    gate["notes"] = comparison.findings.notes
    if comparison.findings.regressions:
        gate["verdict"] = "regression"
    elif comparison.is_empty:
        gate["notes"].append(
            "Too few cases have a result in both the baseline and this run to compare them."
        )
    else:
        gate["verdict"] = "improved" if comparison.improved else "no-regression"


def _broken(rules: list[RuleResult], outcome: str) -> list[str]:
    return [f"{r['providerName']}: {r['detail']}." for r in rules if r["outcome"] == outcome]
