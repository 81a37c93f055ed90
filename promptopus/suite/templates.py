"""`{{name}}`, filled in one pass: values are data and are never expanded."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from promptopus.core.pieces import ORDINARY_LENGTH, Pieces, Text, joined, pieces_of, split_on
from promptopus.core.text import as_text, nearest, to_json

MAX_FILLED_CHARACTERS = 32 * 1024 * 1024
_PLACEHOLDER = re.compile(r'\{\{\s*(?:([\w.-]+)|"\{\{")\s*\}\}')


class TemplateError(ValueError):
    pass


class Columns(dict[str, Any]):
    """A table row's variables. A header matches whatever its letter case."""

    def __missing__(self, name: str) -> Any:
        for key, value in self.items():
            if key.casefold() == name.casefold():
                return value
        raise KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


def with_values(variables: Mapping[str, Any], /, **more: Any) -> Mapping[str, Any]:
    """The variables, and those of `more` that are set."""
    merged = Columns(variables) if isinstance(variables, Columns) else dict(variables)
    merged.update((name, value) for name, value in more.items() if value is not None)
    return merged


def fill(template: str, values: Mapping[str, Any], encode: Callable[[str], str] = str) -> str:
    return str(fill_in_pieces(template, values, encode))


def fill_in_pieces(
    template: str, values: Mapping[str, Any], encode: Callable[[str], str] = str
) -> Text:
    """A long result holds the template's and the values' own strings, and no copy of them."""
    literals_and_names = _split(template)
    pieces = literals_and_names[:1]
    unknown: dict[str, None] = {}
    size = 0
    for name, literal in zip(literals_and_names[1::2], literals_and_names[2::2], strict=True):
        try:
            value = _as_text(_look_up(name, values)) if name else None
        except LookupError:
            unknown[name] = None
            continue
        inserted = ["{{"] if value is None else list(map(encode, pieces_of(value)))
        if (size := size + sum(map(len, inserted))) > MAX_FILLED_CHARACTERS:
            raise TemplateError(
                f"filled in, it passes the limit of {MAX_FILLED_CHARACTERS >> 20} MiB"
            )
        pieces += [*inserted, literal]
    if unknown:
        raise TemplateError(_unknown_names(list(unknown), values))
    return joined(pieces)


@lru_cache(maxsize=256)
def _split(template: str) -> list[str]:
    """Literal text and names, in turn. Every case that uses the template shares these strings."""
    return _PLACEHOLDER.split(template)


def _as_text(value: Any) -> Text:
    if isinstance(value, str | Pieces):
        return value
    if len(text := as_text(value)) <= ORDINARY_LENGTH:
        return text
    # Interned, since data that many cases share is written out anew for each.
    return joined(list(map(sys.intern, pieces_of(split_on(text, _long_strings(value))))))


def _long_strings(value: Any) -> Iterator[str]:
    """As JSON, in the order written."""
    if isinstance(value, str) and len(value) > ORDINARY_LENGTH:
        yield to_json(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _long_strings(item)


def fill_data(template: Any, values: Mapping[str, Any]) -> Any:
    """Fill every string in JSON data. One that is only a placeholder keeps the value's type."""
    if isinstance(template, dict):
        return {key: fill_data(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill_data(item, values) for item in template]
    if not isinstance(template, str):
        return template
    text = fill(template, values)
    whole = _PLACEHOLDER.fullmatch(template)
    return _look_up(whole[1], values) if whole and whole[1] else text


def names_in(template: Any) -> Iterator[str]:
    return filter(None, _split(as_text(template))[1::2])


def _look_up(name: str, values: Mapping[str, Any]) -> Any:
    try:
        return values[name]
    except KeyError:
        first, *rest = name.split(".")
    value = values[first]
    for step in rest:
        if isinstance(value, list) and step.isdecimal() and len(step) < 10:
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value[step]
        else:
            raise KeyError(name)
    return value


def _unknown_names(names: list[str], values: Mapping[str, Any]) -> str:
    described = [
        f"{{{{{name}}}}}"
        + (f' (did you mean "{near}"?)' if (near := nearest(name, values)) else "")
        for name in names[:10]
    ]
    available = ", ".join(sorted(values)) or "none"
    return f"unknown variable {', '.join(described)}; available: {available}"
