"""Graders of JSON answers."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from promptopus.core.contracts import GradeContext, Grader
from promptopus.core.errors import GraderError
from promptopus.core.secrets import redact
from promptopus.core.spec import Spec
from promptopus.core.text import parse_json, shorten, to_json
from promptopus.graders.base import Finding, grader_of, option, quoted
from promptopus.graders.isolation import isolated
from promptopus.graders.matching import violations
from promptopus.suite.options import expected_json

_CAN_RUN_AWAY = re.compile(
    r'"(pattern|patternProperties|uniqueItems|\$(dynamicR|recursiveR|r)ef)":'
)
_ABSENT = object()


def _of_json(grader_id: str, decide: Callable[[Any, GradeContext], Finding]) -> Grader:
    def parse_and_decide(ctx: GradeContext) -> Finding:
        try:
            data = parse_json(ctx.output.text.strip())
        except ValueError as error:
            return Finding(False, f"not valid JSON: {error}")
        return decide(data, ctx)

    return grader_of(grader_id, parse_and_decide)


def is_valid_json(spec: Spec) -> Grader:
    return _of_json("is-valid-json", lambda data, ctx: Finding(True, "valid JSON"))


def json_schema(spec: Spec) -> Grader:
    schema = to_json(spec["schema"])
    can_run_away = _CAN_RUN_AWAY.search(schema)

    def decide(data: Any, ctx: GradeContext) -> Finding:
        found = isolated(violations, schema, data) if can_run_away else violations(schema, data)
        detail = "; ".join(f"{path}: {shorten(redact(message), 200)}" for path, message in found)
        return Finding(not found, detail or "matches the schema")

    return _of_json("json-schema", decide)


def json_match(spec: Spec) -> Grader:
    threshold = option(spec, "threshold")

    def decide(data: Any, ctx: GradeContext) -> Finding:
        if (written := spec.get("value", ctx.test_case.reference)) is None:
            raise GraderError('there is nothing to compare with: set "value" or "reference"')
        try:
            expected = expected_json(written)
        except ValueError as error:
            raise GraderError(str(error)) from None
        fields = list(compare_fields(expected, data, option(spec, "exact")))
        differences = [difference for difference in fields if difference]
        score = (len(fields) - len(differences)) / len(fields)
        detail = "; ".join(differences[:10]) + ("; …" if len(differences) > 10 else "")
        return Finding(score >= threshold, detail or f"all {len(fields)} fields match", score)

    return _of_json("json-match", decide)


def compare_fields(expected: Any, actual: Any, exact: bool, path: str = "") -> Iterator[str | None]:
    """For each field, None if it matches, or else the difference in words."""
    if isinstance(expected, dict) and expected:
        found = actual if isinstance(actual, dict) else {}
        for key, value in expected.items():
            yield from compare_fields(value, found.get(key, _ABSENT), exact, f"{path}.{key}")
        if exact:
            yield from (f"{_name(f'{path}.{k}')}: not expected" for k in found if k not in expected)
    elif isinstance(expected, list) and expected:
        items = actual if isinstance(actual, list) else []
        for index, value in enumerate(expected):
            item = items[index] if index < len(items) else _ABSENT
            yield from compare_fields(value, item, exact, f"{path}[{index}]")
        yield from (f"{path}[{i}]: not expected" for i in range(len(expected), len(items)))
    elif actual is _ABSENT:
        yield f"{_name(path)}: missing"
    elif expected == actual and isinstance(expected, bool) == isinstance(actual, bool):
        yield None
    else:
        yield f"{_name(path)}: expected {quoted(expected, 40)}, got {quoted(actual, 40)}"


def _name(path: str) -> str:
    return path.removeprefix(".") or "the value"
