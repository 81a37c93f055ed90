"""Hashes of the user's code, so that an edit is never served a stale answer or verdict."""

import glob
import hashlib
import inspect
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from promptopus.core.errors import ConfigError, is_users_file
from promptopus.core.spec import Spec
from promptopus.core.text import digest
from promptopus.plugins.modules import loaded_modules

_as_loaded: dict[Path, str] = {}


def hash_sources(spec: Spec, patterns: Iterable[str | Path], with_modules: bool) -> str | None:
    """The declared files and, for Python code, every module of the user's that is loaded.

    None if a module was edited while loaded: what runs may then not be what the file says.
    """
    files = [file for pattern in patterns for file in _matching(spec, str(pattern))]
    try:
        folder = spec.resolve_path()
        declared = [(Path(os.path.relpath(file, folder)).as_posix(), _hash(file)) for file in files]
        modules = {file: _hash(file) for file in _modules()} if with_modules else {}
    except OSError as error:
        message = f"cannot read {error.filename}: {error.strerror}"
        raise ConfigError(message, spec.written_at()) from None
    edited = [file for file, now in modules.items() if _as_loaded.setdefault(file, now) != now]
    return None if edited else digest([declared, sorted(set(modules.values()))])


def hash_defining_file(function: Callable[..., Any]) -> str:
    """Empty for a function with no file, such as one typed into a notebook."""
    function = inspect.unwrap(function)
    function = inspect.unwrap(getattr(function, "func", function))
    code = getattr(function, "__code__", None)
    try:
        return _hash(Path(code.co_filename))[:16] if code else ""
    except OSError:
        return ""


def _matching(spec: Spec, pattern: str) -> list[Path]:
    folder = spec.resolve_path()
    is_literal = (folder / pattern).exists()
    names = [pattern] if is_literal else glob.glob(pattern, root_dir=folder, recursive=True)
    found = {file for name in names for file in (folder / name, *(folder / name).rglob("*"))}
    files = sorted(f for f in found if f.is_file() and "__pycache__" not in f.parts)
    if not files:
        raise ConfigError(f'dependsOn: no file matches "{pattern}"', spec.written_at())
    return files


def _modules() -> Iterable[Path]:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in loaded_modules())
    own = (Path(f) for f in files if isinstance(f, str) and f.endswith(".py") and is_users_file(f))
    return (path for path in own if path.is_file())


def _hash(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
