"""From findings and rules to the gate's outcome, with its reasons and what to do about them."""

from promptopus.core.samples import Run
from promptopus.gate.budgets import AGAIN, GROWTH_RULES
from promptopus.gate.case_test import MOST_NAMED
from promptopus.gate.findings import Findings, about
from promptopus.gate.rules import accepted_cases, is_gated
from promptopus.report.types import GateResult, RuleResult

_REASONS_SHOWN = 20
_LASTING_ERRORS = ("bad_request", "exception", "command")


def conclude(gate: GateResult, run: Run, findings: Findings, accept: str | None) -> None:
    """`gate` holds the comparison's verdict and each rule's result."""

    def said(rules: list[RuleResult], outcome: str) -> list[str]:
        return [
            about(run, r["providerName"], r["detail"]) for r in rules if r["outcome"] == outcome
        ]

    growth = [rule for rule in gate["rules"] if rule["rule"] in GROWTH_RULES]
    broken_rules = said([rule for rule in gate["rules"] if rule not in growth], "failed")
    worse, doubts = findings.regressions + said(growth, "failed"), findings.doubts
    # Errors come first: a figure measured among them proves nothing either way.
    blocking = [*filter(None, [run.why_not_evaluated()]), *said(gate["rules"], "unknown")]
    if accept and (worse or doubts):
        gate["acceptance"] = {"reason": accept, "findings": worse + doubts}
        worse, doubts, findings.advice, findings.blocking_cases = [], [], [], []
    # What a run that stopped early left unsampled is no error.
    failures, unknowns = worse + broken_rules, [] if run.partial else doubts + findings.unknowns
    if blocking or (unknowns and not failures):
        gate["verdict"], gate["outcome"] = "could-not-evaluate", "could-not-evaluate"
    elif failures:
        gate["outcome"] = "failed"
        if unknowns and not findings.regressions:
            gate["verdict"] = "could-not-evaluate"
    timed = (r for r in gate["rules"] if r["outcome"] == "passed" and AGAIN in r["detail"])
    findings.notes += said(list(timed), "passed")
    reasons = blocking + failures + unknowns
    gate["reasons"], gate["notes"] = reasons[:_REASONS_SHOWN], findings.notes
    if len(reasons) > _REASONS_SHOWN:
        gate["reasons"].append(f"And {len(reasons) - _REASONS_SHOWN:,} more.")
    if reasons:
        gate["canAccept"] = not (blocking or broken_rules or findings.unknowns)
        _advise(gate, run, findings, is_worse=bool(worse or doubts))


def _advise(gate: GateResult, run: Run, findings: Findings, is_worse: bool) -> None:
    advice, cases = findings.advice, findings.blocking_cases
    if any(r["rule"] == "maxErrorRate" and r["outcome"] == "unknown" for r in gate["rules"]):
        cases += _lasting_errors(run)
        advice.append(
            "Run it again if the errors were a passing fault. `gate.maxErrorRate` allows for "
            "some, and `gate.accept` for a case that is known to error."
        )
    elif is_worse and gate["canAccept"]:
        advice.append("If this change is deliberate, `--accept REASON` lets it through once.")
    cases = list(dict.fromkeys(cases))
    # Accepting most of a suite case by case would leave nothing to test.
    if 0 < len(cases) <= min(MOST_NAMED, len(run.cases) / 2) and not run.why_not_evaluated():
        gate["blockingCases"] = cases
    gate["advice"] = list(dict.fromkeys(advice))


def _lasting_errors(run: Run) -> list[str]:
    """The cases whose error is their own, and would come again."""
    cases = {
        sample.case.id: None
        for sample in run.samples
        if sample.failure and sample.failure.kind in _LASTING_ERRORS
        if is_gated(run.rules or {}, sample.column) and sample.case.id not in accepted_cases(run)
    }
    return list(cases)
