"""A report, from a suite and its results."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, cast

from promptopus.core.contracts import EvalSuite, TestCase
from promptopus.core.secrets import redact
from promptopus.core.spec import Spec
from promptopus.core.text import canonical, column_name, digest
from promptopus.report.summary import summarize
from promptopus.report.types import (
    FORMAT_VERSION,
    CaseRecord,
    ColumnRecord,
    GateRules,
    ProviderSummary,
    Report,
    RunResult,
    Setup,
    StoredRequest,
)
from promptopus.version import __version__

REQUEST_KEYS = ("model", "temperature", "maxTokens", "params", "api", "text")
"""The provider keys that shape a request, and so may be stored and replayed."""
_NOT_JUDGING = (
    "timeoutMs",
    "pricing",
    "maxConcurrency",
    "requestsPerMinute",
    "apiKeyEnv",
    "headers",
)
_LOCAL_PORT = re.compile(r"//(localhost|127\.0\.0\.1|\[::1\]):[0-9]+")


def request_fields(spec: Spec) -> dict[str, Any]:
    return {key: spec[key] for key in REQUEST_KEYS if key in spec}


def place_digest(value: Any) -> str:
    """A hash of addresses and the like. A local server's port changes from run to run."""
    return digest(_LOCAL_PORT.sub("//localhost", canonical(value).decode()))


def build_report(
    suite: EvalSuite, results: Iterable[RunResult], columns: Sequence[ColumnRecord] | None = None
) -> Report:
    """The results may come in any order. `columns` defaults to the suite's that have results."""
    results = list(results)
    if columns is None:
        columns = _suite_columns(suite, {result["providerName"] for result in results})
    shared = _Shared()
    cases = [shared.record(case) for case in suite.cases]
    check_counts = {case.id: len(case.graders) for case in suite.cases}
    for index, result in enumerate(results):
        if result["status"] == "error" and "checkCount" not in result:
            results[index] = {**result, "checkCount": check_counts[result["caseId"]]}
    judge_hash = place_digest(
        [
            sorted((k, s[k]) for k in s if k not in _NOT_JUDGING)
            for s in (suite.judge, suite.embeddings)
            if s
        ]
    )
    asked = [[column["name"], column["model"], column.get("request")] for column in columns]
    content = [[[case["id"], case["hash"]] for case in cases], asked, judge_hash, suite.repeat]
    report: Report = {
        "suiteName": redact(suite.name),
        "generatedAt": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "meta": {
            "promptopusVersion": __version__,
            "formatVersion": FORMAT_VERSION,
            "caseCount": len(cases),
            "providerCount": len(columns),
            "repeat": suite.repeat,
            "suiteHash": digest([*content, suite.gate or None]),
            "judgeHash": judge_hash,
        },
        "providers": [],
        "cases": cases,
        "results": results,
        "columns": list(columns),
        "setups": shared.setups,
        "graderSets": shared.grader_sets,
    }
    if suite.file:
        report["meta"]["suiteFile"] = suite.file
    if suite.filtered:
        report["meta"]["filtered"] = True
    if suite.gate is not None:
        report["gateRules"] = cast(GateRules, dict(suite.gate))
    tally_up(report)
    return report


def tally_up(report: Report) -> None:
    """Put the results in suite order, and compute the counts and summaries from them."""
    cases = {case["id"]: index for index, case in enumerate(report["cases"])}
    columns = {column["name"]: index for index, column in enumerate(report["columns"])}
    for results in (report["results"], report.get("spares", [])):
        results.sort(
            key=lambda r: (cases[r["caseId"]], columns[r["providerName"]], r.get("sample", 0))
        )
    report["meta"]["caseCount"] = len(cases)
    report["providers"] = _summaries(report)


def _summaries(report: Report) -> list[ProviderSummary]:
    tags = {case["id"]: case["tags"] for case in report["cases"] if "tags" in case}
    by_column: dict[str, list[RunResult]] = {column["name"]: [] for column in report["columns"]}
    for result in report["results"]:
        by_column[result["providerName"]].append(result)
    return [summarize(c["name"], c["model"], by_column[c["name"]], tags) for c in report["columns"]]


def _suite_columns(suite: EvalSuite, names: set[str]) -> list[ColumnRecord]:
    return [
        {
            "name": column_name(spec["name"], variant),
            "provider": spec["name"],
            "variant": variant,
            "model": spec.get("model", spec["kind"]),
        }
        for spec in suite.providers
        for variant in suite.variants
        if column_name(spec["name"], variant) in names
    ]


class _Shared:
    """Setups and grader lists, each stored once however many cases use it."""

    def __init__(self) -> None:
        self.setups: dict[str, Setup] = {}
        self.grader_sets: dict[str, list[dict[str, Any]]] = {}
        self._last_setup: tuple[Mapping[str, Any] | None, str] = (None, "")
        self._set_keys: dict[tuple[int, ...], str] = {}

    def record(self, case: TestCase) -> CaseRecord:
        requests: dict[str, StoredRequest] = {}
        for variant, request in case.requests.items():
            stored: Any = {"setup": self._setup_key(request.setup)}
            if request.prompt != case.prompt:
                stored["prompt"] = redact(request.prompt)
            if request.history:
                stored["history"] = redact(request.history)
            requests[variant] = stored
        optional = {
            "source": case.source,
            "reference": case.reference,
            "vars": case.vars or None,
            "critical": case.critical or None,
        }
        record: Any = {"id": case.id, "prompt": redact(case.prompt)}
        record |= {key: redact(value) for key, value in optional.items() if value is not None}
        record |= {"requests": requests, "graders": self._set_key(case.graders)}
        record["hash"] = digest(record)
        about = {
            "description": case.description,
            "tags": case.tags or None,
            "file": case.place.file,
            "line": case.place.line,
        }
        record |= {key: redact(value) for key, value in about.items() if value is not None}
        return record  # type: ignore[no-any-return]

    def _setup_key(self, setup: Mapping[str, Any]) -> str:
        if setup != self._last_setup[0]:
            key = digest(sorted(setup.items()))
            self.setups[key] = cast(Setup, redact(dict(setup)))
            self._last_setup = (setup, key)
        return self._last_setup[1]

    def _set_key(self, graders: Sequence[Spec]) -> str:
        identity = tuple(map(id, graders))
        if identity not in self._set_keys:
            specs = [spec.to_dict() for spec in graders]
            key = self._set_keys[identity] = digest(specs)
            self.grader_sets[key] = redact(specs)
        return self._set_keys[identity]
