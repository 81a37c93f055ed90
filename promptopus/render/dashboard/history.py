"""What the history keeps of a report: little enough that hundreds fit in one page."""

from datetime import UTC, datetime
from typing import TypedDict

from promptopus.core.text import digest
from promptopus.report.summary import with_case_rates
from promptopus.report.types import Meta, ProviderSummary, Report
from promptopus.report.verdict import verdict_of


class Run(TypedDict):
    file: str
    suiteName: str
    time: float  # seconds since 1970
    headline: str
    fingerprint: str  # differs between two runs when the suite changed
    meta: Meta
    providers: list[ProviderSummary]


def run_of(report: Report, file: str) -> Run:
    """Raises ValueError if the report's time cannot be read."""
    time = datetime.fromisoformat(report["generatedAt"])
    return {
        "file": file,
        "suiteName": report["suiteName"],
        "time": time.replace(tzinfo=time.tzinfo or UTC).timestamp(),
        "headline": verdict_of(report)["headline"],
        "fingerprint": _fingerprint(report),
        "meta": report["meta"],
        "providers": with_case_rates(report)["providers"],
    }


def _fingerprint(report: Report) -> str:
    """Not `suiteHash`: that also covers gate rules, which flags change and no figure rests on."""
    meta = report["meta"]
    cases = [case.get("hash", case) for case in report["cases"]]
    models = [[summary["providerName"], summary["model"]] for summary in report["providers"]]
    requests = [column.get("request") for column in report.get("columns", ())]
    # A case's hash covers its graders. The TypeScript original has only the checks to show them.
    results = [] if "graderSets" in report else report["results"]
    graders = sorted({check["graderId"] for one in results for check in one["graderResults"]})
    return digest([cases, models, requests, graders, meta.get("judgeHash"), meta.get("repeat")])
