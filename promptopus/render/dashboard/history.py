"""What the history keeps of a report: little enough that hundreds fit in one page."""

from datetime import UTC, datetime
from typing import TypedDict

from promptopus.render.verdict import headline
from promptopus.report.types import Meta, ProviderSummary, Report
from promptopus.text import digest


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
        "headline": headline(report),
        "fingerprint": report["meta"].get("suiteHash") or _fingerprint(report),
        "meta": report["meta"],
        "providers": report["providers"],
    }


def _fingerprint(report: Report) -> str:
    """For reports of the TypeScript original, which hold no hash of their suite."""
    graders = {c["graderId"] for result in report["results"] for c in result["graderResults"]}
    models = [[summary["providerName"], summary["model"]] for summary in report["providers"]]
    return digest([report["cases"], models, sorted(graders)])
