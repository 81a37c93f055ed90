"""`{{name}}`, filled in one pass: values are data and are never expanded."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from promptopus.core.text import as_text, nearest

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
    if "{{" not in template:
        return template
    unknown: dict[str, None] = {}
    size = 0

    def replace(match: re.Match[str]) -> str:
        nonlocal size
        try:
            text = encode(as_text(_look_up(match[1], values))) if match[1] else "{{"
        except LookupError:
            unknown[match[1]] = None
            return ""
        size += len(text)
        if size > MAX_FILLED_CHARACTERS:
            raise TemplateError(
                f"filled in, it passes the limit of {MAX_FILLED_CHARACTERS >> 20} MiB"
            )
        return text

    filled = _PLACEHOLDER.sub(replace, template)
    if unknown:
        raise TemplateError(_unknown_names(list(unknown), values))
    return filled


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
    return filter(None, _PLACEHOLDER.findall(as_text(template)))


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
