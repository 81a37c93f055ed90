"""Importing users' Python, so that two suites in one process keep their own modules.

Python knows one module by each name, and `one/app.py` and `two/app.py` are both `app`. So one
folder's code runs at a time, with the modules that would stand in for its own set aside.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from promptopus.core.errors import is_users_file

_holds_turn = ContextVar("holds_turn", default=False)


class _Imports:
    def __init__(self) -> None:
        self.search_paths: dict[Path, list[Path]] = {}
        """For each folder that code was loaded from, where its imports are looked for."""
        self.plugin_files: set[Path] = set()
        self.suite_folders: set[Path] = set()
        self._added: set[Path] = set()
        self.set_aside: dict[tuple[Path, str], dict[str, ModuleType]] = {}
        self._changed = threading.Condition()
        self._active: Path | None = None
        self._holders = 0

    @contextmanager
    def turn(self, folder: Path, *, is_loading: bool = False) -> Iterator[None]:
        """Any number of threads can run one folder's code. Another folder's waits for them."""
        with self._changed:
            if not _holds_turn.get():  # Code that runs a suite itself would wait for itself.
                self._changed.wait_for(lambda: self._active == folder or not self._holders)
            if is_loading or self._active != folder:
                self._activate(folder)
            self._holders += 1
        token = _holds_turn.set(True)
        try:
            yield
        finally:
            _holds_turn.reset(token)
            with self._changed:
                self._holders -= 1
                if not self._holders:
                    self._changed.notify_all()

    def _activate(self, folder: Path) -> None:
        self._active, wanted = folder, self.search_paths[folder]
        # Another suite's folder must not supply what this one lacks.
        foreign = (self.suite_folders & self._added) - {*wanted, *folder.parents}
        for name, module in list(sys.modules.items()):
            if "." not in name and (home := _home(name, module)):
                found = _first_with(name, wanted, is_namespace=not vars(module).get("__file__"))
                if found != home and (found or home in foreign):
                    names = [n for n in list(sys.modules) if n.partition(".")[0] == name]
                    self.set_aside[home, name] = {n: sys.modules.pop(n) for n in names}
        # Only now, since a folder with no `__init__.py` finds its home by the path of the moment.
        self._added |= {path for path in wanted if str(path) not in sys.path}
        moved = {str(path) for path in (*wanted, *foreign)}
        sys.path[:] = [*map(str, wanted), *(entry for entry in sys.path if entry not in moved)]
        for home, name in list(self.set_aside):
            if name not in sys.modules and _first_with(name, wanted, is_namespace=True) == home:
                sys.modules.update(self.set_aside.pop((home, name)))


_imports = _Imports()


@contextmanager
def importing_from(folder: Path, plugin_file: Path | None = None) -> Iterator[None]:
    """For loading code from a suite's or plugin's folder, or from the working directory."""
    folder = folder.resolve()
    if plugin_file:
        _imports.plugin_files.add(folder / plugin_file.name)
    else:
        _imports.suite_folders.add(folder)
    paths = list(dict.fromkeys((folder, Path.cwd())))
    if any(f.parent == folder and _first_with(f.stem, paths[1:]) for f in _imports.plugin_files):
        paths.reverse()  # The application's own `import config` must not find the plugin file.
    _imports.search_paths[folder] = paths
    with _imports.turn(folder, is_loading=True):
        # Bytecode is matched by size and whole seconds, so a quick edit could run the old code.
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            yield
        finally:
            sys.dont_write_bytecode = before


def modules_of(suite_folder: Path) -> AbstractContextManager[None]:
    """For running a suite's code, which may import more. The folder must be a resolved one."""
    if suite_folder not in _imports.search_paths:
        return nullcontext()
    _imports.suite_folders.add(suite_folder)
    return _imports.turn(suite_folder)


def loaded_modules() -> list[object]:
    """Those set aside too: a plugin that imported one still uses it."""
    set_aside = [module for named in list(_imports.set_aside.values()) for module in named.values()]
    return [*sys.modules.values(), *set_aside]


def has_loaded_user_code() -> bool:
    return bool(_imports.search_paths)


def _home(name: str, module: object) -> Path | None:
    """The folder that a top-level module of the user's was found in."""
    spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
    if spec is None or spec.name != name:
        return None
    is_package = spec.submodule_search_locations is not None
    places = spec.submodule_search_locations if is_package else [spec.has_location and spec.origin]
    place = next(iter(places or ()), None)
    return Path(place).parent.resolve() if place and is_users_file(place + os.sep) else None


def _first_with(name: str, folders: list[Path], is_namespace: bool = False) -> Path | None:
    """A folder with no `__init__.py` counts only against another such, as it does for Python."""
    for folder in folders:
        spec = PathFinder.find_spec(name, [str(folder)])
        if spec and (spec.has_location or is_namespace):
            return folder
    return None
