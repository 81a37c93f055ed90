"""What the page takes from the Python side, so that it is written once."""

import json
from dataclasses import asdict
from itertools import combinations
from typing import Any

from promptopus.core.samples import NOT_RUN
from promptopus.render import causes, metrics
from promptopus.report import shared, verdict
from promptopus.report.schema import SCHEMA_FILE
from promptopus.report.types import FORMAT_VERSION, VerdictRecord

# Totals would flatter a column that left some cases unanswered.
_MEAN_COST = metrics.Metric("meanCost", "Cost per answer", ("cost", "meanUsd"), "usd", "lower")


def definitions() -> dict[str, Any]:
    return {
        "metrics": {key: asdict(metric) for key, metric in metrics.METRICS.items()},
        "leastMove": causes.LEAST_MOVE,
        "meanCost": asdict(_MEAN_COST),
        "units": {unit: [asdict(s) for s in scales] for unit, scales in metrics.UNITS.items()},
        "unknown": metrics.UNKNOWN,
        # For a picked report that stores no verdict of its own.
        "gateVerdicts": {
            outcome: {name: _stand_in_verdict(outcome, name) for name in verdict.VERDICTS}
            for outcome in ("passed", "failed", "could-not-evaluate")
        },
        "noVerdict": {"headline": "This run had no gate", "tone": "neutral"},
        "outcomes": verdict.MOST_TELLING_FIRST,
        # For a cell seen through one grader, by the outcomes that its samples have.
        "statuses": {
            " ".join(outcomes): verdict.status_of(outcomes)
            for count in range(len(verdict.MOST_TELLING_FIRST) + 1)
            for outcomes in combinations(verdict.MOST_TELLING_FIRST, count)
        },
        "shared": {"mark": shared.MARK, "fields": shared.FIELDS},
        "notRunKind": NOT_RUN,
        "formatVersion": FORMAT_VERSION,
        "schema": json.loads(SCHEMA_FILE.read_text("utf-8")),
    }


def _stand_in_verdict(outcome: str, name: str) -> VerdictRecord:
    """From these two fields alone, which cannot show that a pass had nothing to look at."""
    empty: dict[str, Any] = dict.fromkeys(
        ("reasons", "rules", "columns", "cases", "suiteChanges"), ()
    )
    report: Any = {"meta": {}, "results": [], "gate": empty | {"outcome": outcome, "verdict": name}}
    found = verdict.verdict_of(report)
    return found | {"tone": "neutral"} if found["tone"] == "pass" else found
