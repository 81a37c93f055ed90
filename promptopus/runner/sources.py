"""A hash of the code behind a provider, so that an edit is never served a stale answer."""

import glob
import hashlib
import sys
from collections.abc import Iterable
from pathlib import Path

from promptopus.errors import ConfigError, is_users_file
from promptopus.spec import Spec
from promptopus.text import digest


def hash_sources(spec: Spec, patterns: Iterable[str | Path], with_modules: bool) -> str:
    """The declared files and, for Python code, every module of the user's that is loaded."""
    files = [file for pattern in patterns for file in _matching(spec, str(pattern))]
    declared = [(file.name, _hash_file(file, spec)) for file in files]
    return digest(
        [declared, sorted({_hash_file(f, spec) for f in _modules()}) if with_modules else None]
    )


def _matching(spec: Spec, pattern: str) -> list[Path]:
    folder = spec.resolve_path()
    names = (
        [pattern]
        if (folder / pattern).exists()
        else glob.glob(pattern, root_dir=folder, recursive=True)
    )
    found = {file for name in names for file in (folder / name, *(folder / name).rglob("*"))}
    files = sorted(f for f in found if f.is_file() and "__pycache__" not in f.parts)
    if not files:
        raise ConfigError(f'dependsOn: no file matches "{pattern}"', spec.written_at())
    return files


def _modules() -> Iterable[Path]:
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if (
            isinstance(file, str)
            and file.endswith(".py")
            and is_users_file(file)
            and Path(file).is_file()
        ):
            yield Path(file)


def _hash_file(file: Path, spec: Spec) -> str:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError as error:
        raise ConfigError(f"cannot read {file}: {error.strerror}", spec.written_at()) from None
