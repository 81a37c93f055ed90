"""The words for a run's verdict and spend, shared by terminal, comment and page."""

from promptopus.core.text import plural
from promptopus.render.metrics import format_value
from promptopus.report.outcome import why_not_evaluated
from promptopus.report.types import Report, RunResult, VerdictName

VERDICTS: dict[VerdictName, str] = {
    "regression": "Regression",
    "no-regression": "No regression found",
    "improved": "Improved",
    "no-baseline": "No baseline: nothing was compared",
    "could-not-evaluate": "Could not evaluate",
}
RULE_FAILED = "Gate failed"
RULES_PASSED = "Rules passed, with no baseline to compare"
NOT_GATED = "Completed, with no gate"


def headline(report: Report) -> str:
    """Holds none of the user's or the model's text."""
    if why_not_evaluated(report):
        return VERDICTS["could-not-evaluate"]
    if "gate" not in report:
        return NOT_GATED
    gate = report["gate"]
    if gate["outcome"] == "failed" and gate["verdict"] != "regression":
        return RULE_FAILED
    if gate["verdict"] == "no-baseline" and any(r["rule"] != "maxErrorRate" for r in gate["rules"]):
        return RULES_PASSED
    gated = {column["providerName"] for column in gate["columns"] if column["gated"]}
    open = sum(c["status"] == "unconfirmed" and c["providerName"] in gated for c in gate["cases"])
    if open and gate["outcome"] == "passed":
        return f"No regression confirmed, but {plural(open, 'case')} got worse"
    return VERDICTS[gate["verdict"]]


def reasons(report: Report) -> list[str]:
    """Why the run did not pass. These name cases and columns, so they are untrusted text."""
    if "gate" in report:
        return report["gate"]["reasons"]
    return [reason] if (reason := why_not_evaluated(report)) else []


def failure_lines(result: RunResult) -> list[str]:
    """Why a result is not a pass. Untrusted text."""
    if "error" in result:
        return [result["error"]["message"]]
    lines = [
        f"{check['graderId']}{' (error)' if check.get('error') else ''}"
        + f": {check['detail'] or 'did not pass'}"
        for check in result["graderResults"]
        if not check["passed"]
    ]
    finish = result["output"].get("finish")
    return [*lines, f"the answer was {finish}"] if finish else lines


def spend_line(report: Report) -> str | None:
    if "spend" not in report["meta"]:
        return None
    spend = report["meta"]["spend"]
    spent, saved = spend["spentUsd"], spend["savedUsd"]
    line = f"{plural(spend['calls'], 'call')}, "
    line += "cost unknown" if spent is None else f"{format_value(spent, 'usd')} spent"
    if spend["cachedCalls"]:
        line += f"; {spend['cachedCalls']:,} more from the cache"
        line += f", {format_value(saved, 'usd')} saved" if saved else ""
    return line
