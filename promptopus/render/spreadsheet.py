"""CSV for a spreadsheet: one row a check, and one for each sample that has no check."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from promptopus.core.text import as_text, to_json, well_formed
from promptopus.report.outcome import outcome, outcome_of_check
from promptopus.report.shared import text_in
from promptopus.report.types import CaseRecord, Report, RunResult

_HEADER = (
    *("caseId", "providerName", "model", "sample", "tags", "outcome"),
    *("graderId", "family", "checkOutcome", "score", "detail"),
    *("latencyMs", "tokensIn", "tokensOut", "costUsd", "output", "toolCalls"),
)
# Some importers trim a cell before they look at it, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")


def render(report: Report) -> str:
    cases = {case["id"]: case for case in report["cases"]}
    models = {summary["providerName"]: summary["model"] for summary in report["providers"]}
    text = io.StringIO()
    # With every cell quoted, an import that also splits at `;` or tabs starts no cell midway.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    is_named = any("name" in check for one in report["results"] for check in one["graderResults"])
    header = (*_HEADER, "checkName") if is_named else _HEADER
    writer.writerow(header)
    for result in report["results"]:
        shared = _sample_cells(
            report, result, cases[result["caseId"]], models[result["providerName"]]
        )
        for check in _check_cells(result):
            cells = shared | _as_cells(check)
            writer.writerow(cells.get(name, "") for name in header)
    return text.getvalue()


def _sample_cells(
    report: Report, result: RunResult, case: CaseRecord, model: str
) -> dict[str, str]:
    output: dict[str, Any] = dict(result.get("output", {}))
    return _as_cells(
        {
            "caseId": result["caseId"],
            "providerName": result["providerName"],
            "model": model,
            "sample": result.get("sample", 0) + 1,
            "tags": ", ".join(case.get("tags", ())),
            "outcome": outcome(result),
            **{key: output.get(key) for key in ("latencyMs", "tokensIn", "tokensOut", "costUsd")},
            "output": text_in(report, output["text"]) if output else None,
            "toolCalls": to_json(output["toolCalls"]) if "toolCalls" in output else None,
        }
    )


def _check_cells(result: RunResult) -> Iterator[dict[str, Any]]:
    if not result["graderResults"]:
        message = result["error"]["message"] if "error" in result else None
        yield {"checkOutcome": outcome(result), "detail": message}
    for check in result["graderResults"]:
        yield {
            "graderId": check["graderId"],
            "family": check["family"],
            "checkOutcome": outcome_of_check(check),
            "checkName": check.get("name"),
            "score": None if check.get("error") else check["score"],
            "detail": check["detail"],
        }


def _as_cells(values: dict[str, Any]) -> dict[str, str]:
    """An unknown figure has no cell, so it is left empty."""
    return {name: _inert(as_text(value)) for name, value in values.items() if value is not None}


def _inert(text: str) -> str:
    # Importers drop a NUL, which would uncover a formula behind it.
    text = well_formed(text).replace("\0", "\ufffd")
    return f"'{text}" if _FORMULA.match(text) else text
