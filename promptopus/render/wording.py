"""The words that the terminal, the comment and JUnit share."""

from collections.abc import Sequence

from promptopus.core.text import plural
from promptopus.render.metrics import format_value
from promptopus.report.outcome import outcome
from promptopus.report.types import AcceptedCase, CheckResult, Report, RunResult
from promptopus.report.verdict import MOST_TELLING_FIRST


def most_telling(results: Sequence[RunResult]) -> RunResult:
    return min(results, key=lambda result: MOST_TELLING_FIRST.index(outcome(result)))


def failure_lines(result: RunResult, first: str | None = None) -> list[str]:
    """Why a result is not a pass, starting with the check whose key is `first`. Untrusted text."""
    if "error" in result:
        return [result["error"]["message"]]
    failed = [check for check in result["graderResults"] if not check["passed"]]
    if first is not None:
        failed.sort(key=lambda check: check.get("key") != first)
    lines = [
        f"{_label(check)}{' (error)' if check.get('error') else ''}"
        + f": {check['detail'] or 'did not pass'}"
        for check in failed
    ]
    finish = result["output"].get("finish")
    return [*lines, f"the answer was {finish}"] if finish else lines


def _label(check: CheckResult) -> str:
    return f"{check['name']} · {check['graderId']}" if "name" in check else check["graderId"]


def accepted_state(entry: AcceptedCase) -> str:
    if entry["passes"]:
        return "passes again, so its entry can go"
    return "newly accepted" if entry["isNew"] else "accepted"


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
