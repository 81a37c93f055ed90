"""Grader options that need more than the schema to check. Loader and grader both use these.

Each raises ValueError with a message for the user.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import regress

from promptopus.core.text import as_text, parse_json, shorten
from promptopus.suite.templates import names_in

_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")


def engine_flags(flags: str) -> str:
    """Without those that only steer JavaScript's API."""
    return re.sub("[dgy]", "", flags)


def compile_regex(pattern: str, flags: str = "") -> regress.Regex:
    try:
        return regress.Regex(pattern, engine_flags(flags))
    except regress.RegressError as error:
        raise ValueError(f"not a JavaScript regular expression: {error}") from None


def _check_json_schema(schema: Any) -> None:
    from jsonschema import Draft202012Validator, SchemaError, validators

    if isinstance(schema, dict) and not isinstance(schema.get("$schema", ""), str):
        raise ValueError('not a JSON Schema: "$schema" must be text')
    dialect: Any = validators.validator_for(schema, Draft202012Validator)
    try:
        # The `regex` format would hold JavaScript patterns to Python's syntax.
        dialect.check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema at {error.json_path}: {error.message}") from None


def expected_number(value: Any) -> Decimal:
    if not _DECIMAL.fullmatch(text := as_text(value).strip()):
        raise ValueError(f'"{shorten(text, 40)}" is not a plain number such as 1234.5')
    return Decimal(text)


def expected_json(value: Any) -> Any:
    """Data, given as itself or as its JSON text, which is what a table's cell holds."""
    try:
        return parse_json(value, unique_keys=True) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"the expected value is not JSON: {error}") from None


def _check_regex(spec: Mapping[str, Any]) -> None:
    compile_regex(spec["pattern"], spec.get("flags", ""))
    if spec.get("not") and any(not name.isdecimal() for name in names_in(spec["pattern"])):
        raise ValueError(
            "variables are not filled in patterns, so this would always pass; use `contains`, or "
            r"write \{\{ for literal braces"
        )


_CHECKS: dict[str, tuple[str, Callable[[Mapping[str, Any]], object]]] = {
    "regex": ("pattern", _check_regex),
    "json-schema": ("schema", lambda spec: _check_json_schema(spec["schema"])),
    "number": ("value", lambda spec: expected_number(spec["value"])),
    "json-match": ("value", lambda spec: expected_json(spec.get("value"))),
    "tool-called": (
        "arguments",
        lambda spec: [expected_json(call.get("arguments")) for call in spec.get("calls", [spec])],
    ),
}


def option_problems(spec: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The key at fault and its message, for a built-in grader that the schema accepts."""
    if spec["type"] in _CHECKS:
        key, check = _CHECKS[spec["type"]]
        try:
            check(spec)
        except ValueError as error:
            yield key, str(error)
