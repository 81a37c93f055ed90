"""Dataset files, read as cases."""

import glob
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from promptopus.core.errors import ConfigError, Issue, Place, short_path
from promptopus.core.files import read_text
from promptopus.core.text import MAX_DEPTH, as_text, digest, is_too_deep, nearest, parse_json
from promptopus.suite.document import Document, Entry
from promptopus.suite.schema import definition
from promptopus.suite.slips import JSON_SLIPS, likely_slip
from promptopus.suite.tables import read_table
from promptopus.suite.templates import Columns
from promptopus.suite.yaml12 import parse_yaml

_TEXT_FIELDS = ("id", "prompt", "reference", "source", "description")
_COLUMN_FIELDS = {name: name for name in (*_TEXT_FIELDS, "tags")}
_YES_OR_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_CASE_FIELDS = {name.lower(): name for name in (definition("case") or {})["properties"]}


def read_datasets(suite: Entry, variables: Collection[str], issues: list[Issue]) -> list[Entry]:
    """`variables` are the names that the suite's templates use; they help to find a header."""
    given = suite.fields.get("dataset", [])
    sources = suite.children("dataset") if isinstance(given, list) else [suite.child("dataset")]
    expected = {*_COLUMN_FIELDS, *(name.casefold() for name in variables)}
    cases: list[Entry] = []
    seen: set[Path] = set()
    for source in sources:
        options = source.fields if isinstance(source.fields, dict) else {"path": source.fields}
        paths = _matching(options["path"], suite.document.folder)
        if not paths:
            issues.append(source.issue(f'no file matches "{options["path"]}" beside the suite'))
        for path in (path for path in paths if path not in seen):
            seen.add(path)
            count = len(cases)
            try:
                cases.extend(_read_file(path, options.get("encoding"), expected))
                if len(cases) == count:
                    raise ConfigError("the dataset has no rows", Place(short_path(path)))
            except ConfigError as error:
                issues += error.issues
    _name_rows(cases)
    return cases


def _matching(pattern: str, folder: Path) -> list[Path]:
    if (folder / pattern).is_file():
        return [folder / pattern]
    matches = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]
    return sorted(path for path in matches if path.is_file())


def _read_file(path: Path, encoding: str | None, expected: Collection[str]) -> Iterator[Entry]:
    file, suffix = short_path(path), path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml"):
        message = "a dataset must end in .csv, .tsv, .json, .jsonl or .yaml; export it as one"
        raise ConfigError(message, Place(file))
    text = read_text(path, encoding=encoding)
    document = Document(None, file)
    if suffix in (".csv", ".tsv"):
        # A template that uses {{critical}} shows that the column is data.
        columns = _COLUMN_FIELDS | ({} if "critical" in expected else {"critical": "critical"})
        for place, row in read_table(text, file, "," if suffix == ".csv" else "\t", expected):
            yield _as_case(Entry(row, document, row=place), columns)
    elif suffix in (".jsonl", ".ndjson"):
        # Not splitlines(), which also splits at U+2028 inside a string.
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                place = Place(file, number)
                yield _as_case(Entry(_parse(line, place), document, row=place), _CASE_FIELDS)
    else:
        is_json = suffix == ".json"
        document = Document(_parse(text, Place(file)), file) if is_json else parse_yaml(text, file)
        if not isinstance(document.data, list):
            raise ConfigError("a dataset must be a list of rows", Place(file, 1))
        for index, row in enumerate(document.data):
            yield _as_case(Entry(row, document, (index,)), _CASE_FIELDS)


def _parse(text: str, place: Place) -> Any:
    try:
        value = parse_json(text, unique_keys=True)
    except json.JSONDecodeError as error:
        where = Place(place.file, place.line or error.lineno)
        slip = likely_slip(text, error.lineno, JSON_SLIPS)
        if place.line and text.strip() in ("[", "{"):
            slip = "; a .jsonl file holds one whole row a line, so name this one .json"
        raise ConfigError(
            f"invalid JSON: {error.msg} (column {error.colno}){slip}", where
        ) from None
    except ValueError as error:
        raise ConfigError(f"invalid JSON: {error}", place) from None
    if is_too_deep(value):
        raise ConfigError(f"nested deeper than the limit of {MAX_DEPTH} levels", place)
    return value


def _as_case(row: Entry, field_names: dict[str, str]) -> Entry:
    if not isinstance(row.fields, dict):
        raise ConfigError("a row must be a mapping of names to values", row.place())
    fields: dict[str, Any] = {}
    variables = Columns()
    for header, value in row.fields.items():
        name = field_names.get(header.strip().lower())
        if value is None or (name and isinstance(value, str) and not value.strip()):
            continue
        if name in fields:
            raise ConfigError(f'"{name}" is given twice', row.place(header))
        if name == "tags" and isinstance(value, str):
            fields[name] = [tag.strip() for tag in re.split("[,;|]", value) if tag.strip()]
        elif name == "critical" and isinstance(value, str):
            fields[name] = _YES_OR_NO.get(value.strip().lower(), value)
        elif name in _TEXT_FIELDS:
            fields[name] = as_text(value).strip() if name == "id" else as_text(value)
        elif name:
            fields[name] = value
        elif isinstance(value, list) and nearest(header, ("graders", "extraGraders")):
            fields[header] = (
                value  # Left for the schema to refuse: as a variable it checks nothing.
            )
        else:
            variables[header.strip()] = value
    if variables and isinstance(fields.get("vars", {}), dict):
        fields["vars"] = Columns(variables | fields.get("vars", {}))
    return Entry(fields, row.document, row.path, row.row)


def _name_rows(cases: list[Entry]) -> None:
    """A row with no id is named by its input, so that it keeps its name when rows move."""
    taken: Counter[str] = Counter()
    unnamed = [case.fields for case in cases if "id" not in case.fields]
    # Rows with the same input are told apart by the rest of their content, not by position.
    for fields in sorted(unnamed, key=lambda row: digest(row.get("reference"))):
        variables = fields["vars"] if isinstance(fields.get("vars"), dict) else {}
        inputs = sorted((name.casefold(), as_text(value)) for name, value in variables.items())
        name = "row-" + digest([inputs, *map(fields.get, ("prompt", "messages", "source"))], 10)
        taken[name] += 1
        fields["id"] = name if taken[name] == 1 else f"{name}-{taken[name]}"
