"""Reports on disk."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from promptopus.core.errors import ConfigError, Place, short_path
from promptopus.core.files import read_text, write_atomically
from promptopus.core.size import MAX_REPORT_BYTES
from promptopus.core.text import parse_json
from promptopus.report.shared import has_only_text, unpacked
from promptopus.report.types import FORMAT_VERSION, Report

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def read_report(path: str | Path) -> Report:
    return parse_report(read_text(path, limit=MAX_REPORT_BYTES), short_path(path))


def parse_report(text: str, source: str) -> Report:
    """A checked report. `source` names it in messages."""
    import msgspec  # Only readers pay for the import.

    try:
        data = parse_json(text)
    except ValueError as error:
        place = Place(source, getattr(error, "lineno", None))
        raise ConfigError(f"not a report: invalid JSON: {error}", place) from None
    meta = data.get("meta") if isinstance(data, dict) else None
    version = meta.get("formatVersion") if isinstance(meta, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        message = f"report format {version} needs a newer Promptopus; this reads {FORMAT_VERSION}"
        raise ConfigError(message, Place(source))
    try:
        # Only the check is wanted: the converted copy would drop fields that we do not know.
        msgspec.convert(data, Report)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ConfigError(f"not a report: {error}", Place(source)) from None
    report = cast(Report, data)
    if problem := _inconsistency(report):
        raise ConfigError(f"damaged report: {problem}", Place(source))
    return report


def _inconsistency(report: Report) -> str | None:
    cases = {case["id"] for case in report["cases"]}
    columns = {summary["providerName"] for summary in report["providers"]}
    for result in (*report["results"], *report.get("spares", ())):
        if result["caseId"] not in cases or result["providerName"] not in columns:
            return f"a result names the unknown cell {result['caseId']} / {result['providerName']}"
        if ("output" if result["status"] == "ok" else "error") not in result:
            return f"the result of {result['caseId']} has neither its output nor its error"
    for case in report["cases"]:
        setups = [request["setup"] for request in case.get("requests", {}).values()]
        if any(setup not in report.get("setups", {}) for setup in setups) or (
            "graders" in case and case["graders"] not in report.get("graderSets", {})
        ):
            return f"case {case['id']} names a setup or graders that are not there"
    try:
        return None if has_only_text(unpacked(report)) else "it names shared text that is not there"
    except ValueError as error:
        return str(error)


def report_chunks(report: Report) -> Iterator[str]:
    """The report as JSON, a case or result a line, so that no second copy is ever in memory."""
    fields: dict[str, Any] = dict(report)
    for position, (key, value) in enumerate(fields.items()):
        yield f"{',' if position else '{'}\n{_encode(key)}: "
        if isinstance(value, list) and value:
            for index, item in enumerate(value):
                yield f"{',' if index else '['}\n  {_encode(item)}"
            yield "\n]"
        else:
            yield _encode(value)
    yield "\n}\n"


def write_report(report: Report, path: str | Path) -> None:
    """One that `read_report` would refuse for its size is not written."""
    write_atomically(Path(path), report_chunks(report), limit=MAX_REPORT_BYTES)
