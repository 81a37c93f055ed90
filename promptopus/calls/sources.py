"""The user's files that are known before any call, and their hashes."""

import glob
import hashlib
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from promptopus.core.errors import ConfigError, is_users_file
from promptopus.core.files import MIB
from promptopus.core.spec import Spec
from promptopus.core.text import digest
from promptopus.plugins.modules import loaded_modules
from promptopus.plugins.reads import Signature, signature

NOT_SOURCES = frozenset({"__pycache__", ".git", ".promptopus"})
_LARGEST_HASHED = 256 * MIB

_as_loaded: dict[Path, str | None] = {}


class Outputs:
    """What Promptopus or the application writes, and so does not decide an answer."""

    def __init__(self, cache_folder: Path, paths: Iterable[str]) -> None:
        self.paths = set(paths)
        self._cache_folder = cache_folder

    def __contains__(self, path: Path) -> bool:
        return str(path) in self.paths or self._cache_folder in (path, path.parent)


def declared_files(spec: Spec, patterns: Iterable[str | Path]) -> list[Path]:
    return [file for pattern in patterns for file in _matching(spec, str(pattern))]


def module_files() -> list[Path] | None:
    """Every module of the user's that is loaded.

    None if one was edited while loaded: what runs may then not be what the file says.
    """
    files = (getattr(module, "__dict__", {}).get("__file__") for module in loaded_modules())
    own = (Path(f) for f in files if isinstance(f, str) and f.endswith(".py") and is_users_file(f))
    hashes = {file: now for file in own if (now := hash_file(file))}
    edited = [file for file, now in hashes.items() if _as_loaded.setdefault(file, now) != now]
    return None if edited else list(hashes)


def hash_file(file: str | Path) -> str | None:
    """None if it is no file, or cannot be read. A very large one is known by its size and times."""
    found = signature(str(file))
    if found and found[2] > _LARGEST_HASHED:
        return digest(found)
    try:
        return _hash(str(file), found) if found else None
    except OSError:
        return None


@lru_cache(maxsize=4096)
def _hash(file: str, found: Signature) -> str:
    with open(file, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _matching(spec: Spec, pattern: str) -> list[Path]:
    folder = spec.resolve_path().resolve()
    is_literal = (folder / pattern).exists()
    names = [pattern] if is_literal else glob.glob(pattern, root_dir=folder, recursive=True)
    files = {folder / name for name in names if "__pycache__" not in Path(name).parts}
    for inner in list(files):
        files |= {f for f in inner.rglob("*") if not NOT_SOURCES & {*f.relative_to(inner).parts}}
    found = sorted(Path(os.path.normpath(file)) for file in files if file.is_file())
    if not found:
        raise ConfigError(f'dependsOn: no file matches "{pattern}"', spec.written_at())
    if unreadable := next((file for file in found if hash_file(file) is None), None):
        raise ConfigError(f"dependsOn: cannot read {unreadable}", spec.written_at())
    return found
