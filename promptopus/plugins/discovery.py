"""A repository's own providers and graders: declaring, finding and loading them."""

import ast
import sys
import types
from collections.abc import Iterator, Mapping
from pathlib import Path

from promptopus.core.errors import ConfigError, Place, advice_for, short_path, user_frame
from promptopus.core.files import MAX_FILE_BYTES
from promptopus.core.suites import Factory, Plugins
from promptopus.core.text import digest
from promptopus.plugins.modules import importing_from
from promptopus.plugins.watching import observing

_NAMES = ("promptopus.config.py", "config.py")


def define_config(
    *, providers: Mapping[str, Factory] | None = None, graders: Mapping[str, Factory] | None = None
) -> Plugins:
    """Factories by provider `kind` and grader `type`. A name may replace a built-in."""
    for noun, factories in (("providers", providers), ("graders", graders)):
        if not isinstance(factories or {}, Mapping):
            raise TypeError(f'{noun} must be a dictionary such as {{"name": factory}}')
        for name, factory in (factories or {}).items():
            if not (isinstance(name, str) and callable(factory)):
                raise TypeError(f"{noun}[{name!r}] must be a factory function, not {factory!r}")
    return Plugins(dict(providers or {}), dict(graders or {}))


def find_plugin_file(suite_file: Path) -> Path | None:
    for folder in (suite_file.parent, Path()):
        for path in (folder / name for name in _NAMES):
            if path.is_file() and (path.name != "config.py" or _uses_define_config(path)):
                return path
    return None


def load_plugins(path: str | Path, *, observe: bool = True) -> Plugins:
    """Run a plugin file, and return what its `define_config` declared.

    Without `observe`, what it reads is not noted, so no Python application can be cached after it.
    """
    path, shown = Path(path).absolute(), short_path(path)
    # Not "config", which the user's application may import as its own.
    module = types.ModuleType(f"_promptopus_plugin_{digest(str(path), 8)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up here.
    source = _read(path)
    try:
        with observing(observe, is_loading=True), importing_from(path.parent, plugin_file=path):
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        place = user_frame(error)
        said = error.msg if isinstance(error, SyntaxError) else error
        raise ConfigError(
            f"{type(error).__name__}: {said}{advice_for(error)}",
            place if place.file else Place(shown),
        ) from error
    declared = [value for value in vars(module).values() if isinstance(value, Plugins)]
    config = vars(module).get("config")
    if isinstance(config, Plugins) or len(declared) == 1:
        return config if isinstance(config, Plugins) else declared[0]
    raise ConfigError("a plugin file must set `config = define_config(...)`", Place(shown))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise ConfigError(f"cannot read it: {error.strerror}", Place(short_path(path))) from None


def _uses_define_config(path: Path) -> bool:
    """Many repositories have an unrelated config.py, which must never be run."""
    source = _read(path)
    if b"promptopus" not in source or b"define_config" not in source:
        return False
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError) as error:
        message = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
        raise ConfigError(
            message, Place(short_path(path), getattr(error, "lineno", None))
        ) from None
    spellings = {spelling for node in nodes for spelling in _imported_as(node)}
    return any(isinstance(node, ast.Call) and ast.unparse(node.func) in spellings for node in nodes)


def _imported_as(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            if alias.name.partition(".")[0] == "promptopus":
                yield f"{alias.asname or 'promptopus'}.define_config"
    elif isinstance(node, ast.ImportFrom) and not node.level:
        is_ours = (node.module or "").partition(".")[0] == "promptopus"
        for alias in node.names:
            if is_ours and alias.name in ("define_config", "*"):
                yield alias.asname or "define_config"
