"""A hash of a plugin grader's code, by which the gate knows that it changed."""

import ast
import contextlib
import hashlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

from promptopus.core.errors import is_users_file
from promptopus.core.spec import Spec
from promptopus.core.text import digest
from promptopus.plugins import syntax
from promptopus.plugins.helpers import Helpers
from promptopus.plugins.modules import plugin_files


def hash_grader(grade: Callable[..., Any], specs: Sequence[Spec]) -> str:
    """Of the file that defines it and of its helpers. `specs` are all the suite's uses of it.

    Empty for a function with no file, such as one typed into a notebook.
    """
    function = inspect.unwrap(grade)
    function = inspect.unwrap(getattr(function, "func", function))
    code = getattr(function, "__code__", None)
    defining = Path(code.co_filename).resolve() if code else None
    folder = specs[0].resolve_path().resolve()
    helpers = Helpers(folder)
    files: set[Path] = set()
    for part in _code_of(grade, {}):
        if is_users_file(part.co_filename) and Path(part.co_filename).is_file():
            module = helpers.module(Path(part.co_filename).resolve())
            files.add(module.file)
            for node in syntax.function_at(module.tree, part.co_firstlineno):
                helpers.follow(module, node)
    for file in plugin_files():
        if file.parent in (folder, Path.cwd()) or file in (defining, *files):
            for node in _registrations(helpers.module(file).tree, specs[0]["type"]):
                helpers.follow(helpers.module(file), node)
    files |= helpers.imported | helpers.data_files(_shared_options(specs))
    own, used = _hash(defining), sorted(_hash(file) for file in files - {defining})
    return digest([own, used]) if used else own


def _code_of(value: object, seen: dict[int, object]) -> Iterator[CodeType]:
    """Of a callable and of those that it wraps, since a factory or decorator may live elsewhere."""
    if id(value) in seen:
        return
    seen[id(value)] = value
    held: list[object] = []
    if isinstance(value, partial):
        held = [value.func, *value.args, *value.keywords.values()]
    elif inspect.ismethod(value):
        held = [value.__func__, value.__self__]
    elif inspect.isfunction(value):
        yield value.__code__
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is empty.
                held += [one for one in [cell.cell_contents] if inspect.isfunction(one)]
    elif wrapped := getattr(value, "__wrapped__", None):
        held = [wrapped]
    else:
        members = (one for kind in type(value).__mro__ for one in vars(kind).values())
        held = list(filter(inspect.isfunction, members))
    for one in held:
        yield from _code_of(one, seen)


def _registrations(tree: ast.AST, grader_type: str) -> Iterator[ast.AST]:
    """Its entry in `graders={...}`, which may pass it a helper's values."""
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg == "graders":
            tables = (inner for inner in ast.walk(node.value) if isinstance(inner, ast.Dict))
            pairs = (pair for one in tables for pair in zip(one.keys, one.values, strict=True))
            yield from (value for key, value in pairs if getattr(key, "value", "") == grader_type)


def _shared_options(specs: Sequence[Spec]) -> set[str]:
    """Not those of single cases, since a new case is no change to the grader."""
    options = ([spec[key] for key in spec if key not in ("type", "name")] for spec in specs)
    return set.intersection(*({one for one in own if isinstance(one, str)} for own in options))


def _hash(file: Path | None) -> str:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file else ""
    except OSError:
        return ""
