"""YAML by the 1.2 core rules, with lines and limits.

PyYAML's own constructor follows 1.1 (`NO` is false), lets a duplicate key win, and recurses
without bound in C. So its parser's events are built into data here.
"""

import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from promptopus.core.errors import ConfigError, Issue, Place
from promptopus.core.text import MAX_DEPTH
from promptopus.suite.document import Document
from promptopus.suite.slips import YAML_SLIPS, likely_slip

MAX_WRITTEN = 1_250_000  # What can be parsed, and so refused, within three seconds.
MAX_VALUES = 3_000_000
MAX_CHARACTERS = 512 * 1024 * 1024

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,300})|(?P<prefixed>0o[0-7]{1,300}|0x[0-9a-fA-F]{1,240})"
    r"|(?P<float>[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"
)
_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", _CORE + "str")
_KNOWN_TAGS = {
    None,
    *_TEXT_TAGS,
    *(_CORE + n for n in ("int", "float", "bool", "null", "map", "seq")),
}
_MERGE = object()


def parse_yaml(text: str, file: str | None = None) -> Document:
    builder = _Builder(file)
    try:
        builder.read(_Parser(text))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        message = f"invalid YAML: {error.problem}"
        if error.context and error.context_mark:
            message += f" ({error.context}, from line {error.context_mark.line + 1})"
        message += likely_slip(text, line or 1, YAML_SLIPS)
        builder.issues.append(Issue(message, Place(file, line)))
    except (yaml.reader.ReaderError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        offset = found.start() if found else 0
        message = f"invalid YAML: the character U+{ord(text[offset]):04X} is not allowed"
        builder.issues.append(Issue(message, Place(file, text.count("\n", 0, offset) + 1)))
    if builder.issues:
        raise ConfigError(builder.issues)
    return Document(builder.root[0] if builder.root else None, file, builder.lines)


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end has not come yet."""

    value: Any
    anchor: str | None = None
    line: int = 1
    values_before: int = 0
    characters_before: int = 0
    lines: dict[Any, int] = field(default_factory=dict)
    key: Any = None
    merged: Any = None
    height: int = 1


class _Builder:
    def __init__(self, file: str | None) -> None:
        self.file = file
        self.root: list[Any] = []
        self.lines: dict[int, dict[Any, int]] = {}
        self.issues: list[Issue] = []
        self._stack = [_Open(self.root)]
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        self._values = self._characters = 0

    def read(self, parser: Any) -> None:
        written = 0
        for event in iter(parser.get_event, None):
            kind, line = type(event), event.start_mark.line + 1
            written += kind is not yaml.MappingEndEvent and kind is not yaml.SequenceEndEvent
            if written > MAX_WRITTEN:
                message = (
                    f"past the limit of {MAX_WRITTEN:,} keys and values; use a CSV or JSONL dataset"
                )
                raise self._refusal(message, line)
            if getattr(event, "tag", None) not in _KNOWN_TAGS:
                raise self._refusal(f"the tag {event.tag} is not supported; quote the value", line)
            if kind is yaml.ScalarEvent:
                self._scalar(event, line)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._check_limits(1, line)
                value: Any = {} if kind is yaml.MappingStartEvent else []
                self._stack.append(_Open(value, event.anchor, line, self._values, self._characters))
                self._values += 1
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._close(self._stack.pop())
            elif kind is yaml.AliasEvent:
                self._alias(event.anchor, line)

    def _scalar(self, event: Any, line: int) -> None:
        text = value = event.value
        parent = self._stack[-1]
        if not event.style and event.tag not in _TEXT_TAGS:
            if parent.key is None and type(parent.value) is dict:
                value = _MERGE if text == "<<" else text
            elif text in _WORDS:
                value = _WORDS[text]
            elif number := _NUMBER.fullmatch(text):
                value = self._number(number, line)
        self._values += 1
        self._characters += len(text)
        if event.anchor:
            self._anchors[event.anchor] = (value, 1, len(text), 0)
        self._add(value, line)

    def _number(self, match: re.Match[str], line: int) -> int | float:
        if match["decimal"] or match["prefixed"]:
            return int(match[0], 10 if match["decimal"] else 0)
        if match["float"] and math.isfinite(float(match[0])):
            return float(match[0])
        raise self._refusal(f"{match[0][:40]} is not a finite number; quote it if it is text", line)

    def _alias(self, name: str, line: int) -> None:
        if name not in self._anchors:
            raise self._refusal(f"the alias *{name} has no finished anchor before it", line)
        value, values, characters, height = self._anchors[name]
        self._values += values
        self._characters += characters
        self._check_limits(height, line)
        self._stack[-1].height = max(self._stack[-1].height, height + 1)
        self._add(value, line)

    def _close(self, done: _Open) -> None:
        if done.merged is not None:
            for source in done.merged if isinstance(done.merged, list) else [done.merged]:
                if not isinstance(source, dict):
                    raise self._refusal("<< takes a mapping, or a list of mappings", done.line)
                for key in source:
                    if key not in done.value:
                        done.value[key] = source[key]
                        done.lines[key] = self.lines[id(source)][key]
        self.lines[id(done.value)] = done.lines
        if done.anchor:
            values, characters = self._values - done.values_before, self._characters
            characters -= done.characters_before
            self._anchors[done.anchor] = (done.value, values, characters, done.height)
        self._stack[-1].height = max(self._stack[-1].height, done.height + 1)
        self._add(done.value, done.line)

    def _add(self, value: Any, line: int) -> None:
        parent = self._stack[-1]
        if type(parent.value) is list:
            if parent.value is self.root and self.root and value is not None:
                raise self._refusal("a second YAML document starts here; use one a file", line)
            parent.lines[len(parent.value)] = line
            parent.value.append(value)
        elif parent.key is _MERGE:
            parent.merged, parent.key = value, None
        elif parent.key is not None:
            parent.value[parent.key], parent.key = value, None
        elif value is not _MERGE and type(value) is not str:
            message = 'a key must be text; put quotes around a value that starts with "{{"'
            raise self._refusal(message, line)
        else:
            if value in parent.lines:
                name = "<<" if value is _MERGE else value
                message = f'duplicate key "{name}", first on line {parent.lines[value]}'
                self.issues.append(Issue(message, Place(self.file, line)))
            parent.key, parent.lines[value] = value, line

    def _check_limits(self, height: int, line: int) -> None:
        if len(self._stack) + height > MAX_DEPTH + 1:
            raise self._refusal(f"nested deeper than the limit of {MAX_DEPTH} levels", line)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS >> 20} MiB"
            raise self._refusal(f"past the limit of {limits}, with aliases expanded", line)

    def _refusal(self, message: str, line: int) -> ConfigError:
        return ConfigError([*self.issues, Issue(message, Place(self.file, line))])
