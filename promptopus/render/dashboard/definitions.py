"""What the page takes from the Python side, so that it is written once."""

import json
from dataclasses import asdict
from typing import Any

from promptopus.render import metrics, verdict
from promptopus.report.outcome import NOT_RUN
from promptopus.report.schema import SCHEMA_FILE
from promptopus.report.types import FORMAT_VERSION

# Totals would flatter a column that left some cases unanswered.
_MEAN_COST = metrics.Metric("meanCost", "Cost per answer", ("cost", "meanUsd"), "usd", "lower")


def definitions() -> dict[str, Any]:
    return {
        "metrics": {key: asdict(metric) for key, metric in metrics.METRICS.items()},
        "meanCost": asdict(_MEAN_COST),
        "units": {unit: [asdict(s) for s in scales] for unit, scales in metrics.UNITS.items()},
        "unknown": metrics.UNKNOWN,
        "verdicts": verdict.VERDICTS,
        "ruleFailed": verdict.RULE_FAILED,
        "rulesPassed": verdict.RULES_PASSED,
        "notGated": verdict.NOT_GATED,
        "notRunKind": NOT_RUN,
        "formatVersion": FORMAT_VERSION,
        "schema": json.loads(SCHEMA_FILE.read_text("utf-8")),
    }
