"""The gate's verdict on a report."""

from promptopus.core.errors import ConfigError
from promptopus.gate.changes import suite_changes
from promptopus.gate.comparison import Comparison
from promptopus.gate.pairing import Pairing
from promptopus.gate.rules import check_rules, is_gated, limits_for, providers_by_column
from promptopus.report.outcome import why_not_evaluated
from promptopus.report.types import GateResult, Report, RuleResult
from promptopus.runner.sampler import Session

_REASONS_SHOWN = 20


def has_gate(report: Report) -> bool:
    return "gateRules" in report or any(case.get("critical") for case in report["cases"])


def refuse_shard(report: Report) -> None:
    if shard := report["meta"].get("shard"):
        raise ConfigError(
            f"shard {shard['index']}/{shard['count']} is only part of a run; merge the shards first"
        )


def judge_report(report: Report, baseline: Report | None, session: Session | None) -> GateResult:
    """With a session, suspects are confirmed on fresh samples and changed graders are rerun."""
    rules, providers = report.get("gateRules", {}), providers_by_column(report)
    gated = [name for name, provider in providers.items() if is_gated(rules, name, provider)]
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
        pairing = Pairing(baseline, report)
        comparison = Comparison(pairing, gated, None if why_not_evaluated(report) else session)
        _record(gate, comparison, pairing)
        regressions = comparison.findings.regressions
        unknowns += comparison.findings.unknowns
    changes = {column["providerName"]: column for column in gate["columns"]}
    for summary in report["providers"]:
        if (name := summary["providerName"]) in gated:
            limits = limits_for(rules, name, providers[name])
            gate["rules"] += check_rules(report, summary, limits, changes.get(name))
    if session and (reason := session.stopped_early()):
        report["meta"]["partial"] = reason
    # Errors come first: a figure measured among them proves nothing either way.
    blocking = [*filter(None, [why_not_evaluated(report)]), *_broken(gate["rules"], "unknown")]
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
    gate["baseline"] = {"generatedAt": pairing.base["generatedAt"]}
    if "commit" in pairing.base["meta"]:
        gate["baseline"]["commit"] = pairing.base["meta"]["commit"]
    gate["columns"] = comparison.columns
    gate["cases"] = list(comparison.cases())
    gate["baselineAnswers"] = list(comparison.baseline_answers())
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
