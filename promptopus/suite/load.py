"""From a suite's text to an EvalSuite, with every mistake reported at once."""

import gc
import json
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from promptopus.core.errors import ConfigError, Issue, Place, short_path
from promptopus.core.files import MIB, read_text
from promptopus.core.size import MAX_CASES_BYTES, SizeMeter
from promptopus.core.suites import Case, EvalSuite, Plugins
from promptopus.core.text import column_name, suggest
from promptopus.suite.cases import CaseReader
from promptopus.suite.datasets import read_datasets
from promptopus.suite.document import Document, Entry
from promptopus.suite.schema import SchemaCheck
from promptopus.suite.specs import CheckGrader, SpecReader
from promptopus.suite.yaml12 import parse_yaml


class SuiteConfig(dict[str, Any]):
    """A suite as written. It can be edited like any dictionary before `resolve_suite`."""

    document: Document


def load_file(path: str | Path, plugins: Plugins | None, check_grader: CheckGrader) -> EvalSuite:
    with _collector_paused():
        return _resolve(parse_yaml(read_text(path), short_path(path)), plugins, check_grader)


def parse_text(
    text: str, file: str | None, plugins: Plugins | None, check_grader: CheckGrader
) -> SuiteConfig:
    with _collector_paused():
        document = parse_yaml(text, file)
        _resolve(document, plugins, check_grader)
    config = SuiteConfig(document.data)
    config.document = document
    return config


def resolve_data(
    config: Mapping[str, Any], plugins: Plugins | None, check_grader: CheckGrader
) -> EvalSuite:
    document = Document(dict(config))
    try:
        # In pieces, since text that cases share is written out for each of them.
        deque(json.JSONEncoder(allow_nan=False).iterencode(document.data), maxlen=0)
    except (TypeError, ValueError, RecursionError) as error:
        raise ConfigError(f"a suite must hold only JSON data: {error}") from None
    if isinstance(config, SuiteConfig):
        top = config.document.lines[id(config.document.data)]
        document.file = config.document.file
        document.lines = config.document.lines | {id(document.data): top}
    with _collector_paused():
        return _resolve(document, plugins, check_grader)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes many objects and no cycles; collecting meanwhile triples its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _resolve(document: Document, plugins: Plugins | None, check_grader: CheckGrader) -> EvalSuite:
    if not isinstance(document.data, dict):
        message = 'a suite must be a mapping with "name", "providers" and "cases"'
        raise ConfigError(message, Place(document.file, 1))
    check = SchemaCheck()
    suite, _ = check.valid_part("", Entry(document.data, document))
    specs = SpecReader(suite, check, plugins, check_grader)
    providers = [specs.provider(entry) for entry in suite.children("providers")]
    judge, embeddings = specs.helper(suite, "judge"), specs.helper(suite, "embeddings")
    reader = CaseReader(suite, check, specs)
    entries = suite.children("cases")
    if "dataset" in suite.fields:
        entries += read_datasets(suite, reader.variables(), check.issues)
    cases, stored_bytes = _within_limit(map(reader.read, entries))
    check.issues += _duplicates(suite.children("providers"), "name", "provider name")
    check.issues += _duplicates(entries, "id", "case id")
    if all(providers):
        names = [spec["name"] for spec in providers if spec]
        check.issues += _gate_issues(suite.child("gate"), names, list(reader.variants))
    if not check.issues:  # A case with a mistake may lack its tags or checks.
        check.issues += _unknown_in_gate(suite.child("gate"), cases)
    if check.issues:
        raise ConfigError(
            sorted(check.issues, key=lambda i: (i.place.file or "", i.place.line or 0))
        )
    return EvalSuite(
        name=suite.fields["name"],
        description=suite.fields.get("description"),
        providers=[spec for spec in providers if spec],
        cases=cases,
        judge=judge,
        embeddings=embeddings,
        variants=tuple(reader.variants),
        repeat=int(reader.defaults.fields.get("repeat", 1)),
        gate=suite.fields.get("gate"),
        file=document.file,
        stored_bytes=stored_bytes,
    )


def _within_limit(read: Iterable[Case | None]) -> tuple[list[Case], int]:
    """Measured as they are read, so that too large a suite is refused before it fills memory."""
    cases, meter, size = [], SizeMeter(), 0
    for case in filter(None, read):
        cases.append(case)
        if (size := size + meter.case(case)) > MAX_CASES_BYTES:
            raise ConfigError(
                f"filled in, the first {len(cases):,} cases already pass the limit of "
                f"{MAX_CASES_BYTES // MIB} MiB for a suite; split it",
                case.place,
            )
    return cases, size


def _duplicates(entries: Iterable[Entry], key: str, noun: str) -> Iterator[Issue]:
    first: dict[str, Entry] = {}
    for entry in entries:
        name = entry.fields.get(key) if isinstance(entry.fields, dict) else None
        if isinstance(name, str) and first.setdefault(name, entry) is not entry:
            yield entry.issue(f'duplicate {noun} "{name}", first at {first[name].place()}', key)


def _gate_issues(gate: Entry, providers: list[str], variants: list[str]) -> Iterator[Issue]:
    columns = {column_name(name, variant): name for name in providers for variant in variants}
    known = {*providers, *columns}
    excluded = gate.fields.get("exclude", [])
    mentions: list[tuple[str, tuple[str | int, ...]]] = [
        *((name, ("exclude", index)) for index, name in enumerate(excluded)),
        *((name, ("providers", name)) for name in gate.fields.get("providers", {})),
    ]
    for name, path in mentions:
        if name not in known:
            yield gate.issue(
                f'no provider or column is named "{name}"; {suggest(name, known)}', *path
            )
    if excluded and all({*names} & {*excluded} for names in columns.items()):
        yield gate.issue("leaves no column in the gate", "exclude")


def _unknown_in_gate(gate: Entry, cases: list[Case]) -> Iterator[Issue]:
    if not {"accept", "tags", "checks"} & {*gate.fields}:
        return
    names = (spec.get("name") for case in cases for spec in case.graders)
    known = {
        "accept": ("no case has the id", {case.id for case in cases}),
        "tags": ("no case has the tag", {tag for case in cases for tag in case.tags}),
        "checks": ("no check has the `name`", {name for name in names if isinstance(name, str)}),
    }
    for key, (message, valid) in known.items():
        for name in (name for name in gate.fields.get(key, {}) if name not in valid):
            yield gate.issue(f'{message} "{name}"; {suggest(name, valid)}', key, name)
