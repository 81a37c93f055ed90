"""Observing what users' Python reads.

Python's audit events tell of files, listings and programs. It has none for `os.stat` or for reading
a variable, so those two are wrapped.
"""

import contextlib
import functools
import glob
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from promptopus.core.errors import is_users_file
from promptopus.plugins.reads import Reads, names_in, path_state, path_type, signature

_SYSTEM = ("/proc/", "/sys/", "/dev/")
_IMPORTERS = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "zipimport")
# Most HTTP clients use them, and what they find out about the machine decides no answer.
_ASK_THE_MACHINE = {
    "platform",
    "ctypes.util",
    "uuid",
    "distro.distro",
    "urllib.request",
    "tempfile",
}


class _Watch(NamedTuple):
    reads: Reads | None
    only_files_in: str | None = None


_watch = ContextVar[_Watch | None]("watch", default=None)
_UNWATCHED = _Watch(None)
_reads: dict[Path, Reads] = {}
_latest = _UNWATCHED
_set: dict[str, tuple[str | None, str | None]] = {}
"""Variables that users' code has set, each with its value before and after."""
_listed: dict[str, str] = {}
_install_lock = threading.Lock()


def reads_of(owner: Path) -> Reads:
    """By a suite's resolved folder, or a plugin file. All the code of one shares its modules."""
    return _reads.setdefault(owner, Reads())


@contextlib.contextmanager
def watching(owner: Path, only_files_in: Path | None = None) -> Iterator[None]:
    """`only_files_in` is for graders, whose programs and temporary files decide no answer."""
    global _latest
    with _install_lock:
        _install()
    _latest = _Watch(reads_of(owner))
    within = os.path.join(only_files_in, "") if only_files_in else None
    token = _watch.set(_Watch(_latest.reads, within))
    try:
        yield
    finally:
        _watch.reset(token)


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    token = _watch.set(_UNWATCHED)
    try:
        yield
    finally:
        _watch.reset(token)


def environment_as_given() -> dict[str, str]:
    """Without what users' code has set, which follows from the other things that it read."""
    with unwatched():
        merged = {name: _as_given(name) for name in [*os.environ, *_set]}
    return {name: value for name, value in merged.items() if value is not None}


def _as_given(name: str) -> str | None:
    now = os.environ.get(name)
    before, after = _set.get(name, (now, now))
    return before if now == after else now


def _observe(note: Callable[..., None], *arguments: Any) -> None:
    watch = _watch.get() or (_latest if _is_users_thread() else _UNWATCHED)
    if watch.reads is None:
        return
    token = _watch.set(_UNWATCHED)
    try:
        within = watch.only_files_in
        if not within or (note is _opened and (_absolute(arguments[0]) or "").startswith(within)):
            note(watch.reads, *arguments)
    except (OSError, ValueError, TypeError):
        pass  # The operation itself is about to fail, with its own message.
    finally:
        _watch.reset(token)


def _is_users_thread() -> bool:
    """A thread that users' code starts does not inherit its watch."""
    is_main = threading.get_ident() == threading.main_thread().ident
    return not (is_main or any(name.startswith("promptopus.") for name in _callers()))


def _callers() -> Iterator[str]:
    """The modules on the stack, from the innermost."""
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if (name := str(frame.f_globals.get("__name__"))) != __name__:
            yield name


def _absolute(given: Any) -> str | None:
    """None for a descriptor, and for what the installed versions already stand for."""
    if isinstance(given, int):
        return None
    path = os.path.abspath(os.fsdecode(given))
    return path if is_users_file(path + os.sep) and not path.startswith(_SYSTEM) else None


def _input(reads: Reads, given: Any) -> str | None:
    if (path := _absolute(given)) is None or path in reads.created:
        return None
    if next(_callers(), "") in _ASK_THE_MACHINE:
        return None
    if not os.path.isabs(given):
        reads.add("cwd", os.getcwd())
    return path


def _opened(reads: Reads, given: Any, mode: object = None, flags: int = os.O_RDONLY) -> None:
    if (path := _absolute(given)) is None or path_type(path) == "folder":
        return
    if f"{os.sep}__pycache__{os.sep}" in path:
        given, flags = source_from_cache(path), os.O_RDONLY
    is_emptied = flags & (os.O_TRUNC | os.O_EXCL)
    if not (flags & os.O_WRONLY or is_emptied) and (read := _input(reads, given)):
        reads.add("file", read, signature(read))
    if flags & (os.O_WRONLY | os.O_RDWR):
        reads.written.add(path)
    if is_emptied:
        reads.created.add(path)


def _connected(reads: Reads, database: Any) -> None:
    name = os.fsdecode(database).removeprefix("file:").partition("?")[0]
    if name not in ("", ":memory:") and (path := _input(reads, name)):
        for file in (path, f"{path}-wal"):  # Recent changes may be in the second alone.
            reads.add("file", file, signature(file))
            reads.databases.add(file)


def _renamed(reads: Reads, source: Any, target: Any, *folders: object) -> None:
    reads.written.update(filter(None, map(_absolute, (source, target))))
    if _absolute(source) in reads.created and (path := _absolute(target)):
        reads.created.add(path)


def _made_folder(reads: Reads, given: Any, *options: object) -> None:
    if (path := _absolute(given)) and not path_type(path):
        reads.written.add(path)
        reads.created.add(path)


def _listed_folder(reads: Reads, given: Any) -> None:
    if not next(_callers(), "").startswith(_IMPORTERS) and (path := _input(reads, given or ".")):
        reads.add("folder", path, names_in(path))


def _looked_for(reads: Reads, given: Any) -> None:
    if (path := _input(reads, given)) and path not in reads.written:
        reads.add("path", path, path_state(path))


def _globbed(reads: Reads, folder: Path, pattern: Any) -> None:
    """From 3.13, pathlib looks for a pattern's literal end with the unwrapped `os.lstat`."""
    above, name = os.path.split(pattern)
    if not glob.has_magic(name):
        for inner in glob.glob(above, root_dir=folder, recursive=True) or [above]:
            _looked_for(reads, os.path.join(folder, inner, name))


def _not_imported(reads: Reads, name: str, folders: Sequence[str]) -> None:
    for folder in folders:
        for suffix in ("", ".py"):
            _looked_for(reads, os.path.join(folder, name.rpartition(".")[2] + suffix))


def _importing(reads: Reads, name: str, *details: object) -> None:
    if name.startswith("multiprocessing.popen_"):  # Spawning a worker has no event of its own.
        _started(reads)


def _started(reads: Reads, *details: object) -> None:
    if _ASK_THE_MACHINE.isdisjoint(_callers()):
        reads.add("program", "")
        reads.add("environment", "", environment_as_given())


def _got_variable(reads: Reads, name: str) -> None:
    if _ASK_THE_MACHINE.isdisjoint(_callers()):
        reads.add("variable", name, _as_given(name))


def _got_environment(reads: Reads) -> None:
    if _ASK_THE_MACHINE.isdisjoint(_callers()):
        reads.add("environment", "", environment_as_given())


def _set_variable(reads: Reads, given: Any, value: Any = None) -> None:
    name = os.fsdecode(given)
    _set[name] = _as_given(name), None if value is None else os.fsdecode(value)


_EVENTS: dict[str, Callable[..., None]] = {
    "open": _opened,
    "sqlite3.connect": _connected,
    "import": _importing,
    "pathlib.Path.glob": _globbed,
    "os.rename": _renamed,
    "os.mkdir": _made_folder,
    **dict.fromkeys(("os.listdir", "os.scandir"), _listed_folder),
    **dict.fromkeys(("os.putenv", "os.unsetenv"), _set_variable),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn"), _started),
    **dict.fromkeys(("os.fork", "os.forkpty", "_posixsubprocess.fork_exec"), _started),
}


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS:
        _observe(_EVENTS[event], *arguments)


class _Environment(os._Environ[str]):
    def __getitem__(self, name: str) -> str:
        # A copy asks for each of the very strings that iterating gave it.
        if _listed.get(name) is not name:
            _observe(_got_variable, name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        _observe(_got_environment)
        return (_listed.setdefault(name, name) for name in super().__iter__())


class _LastFinder:
    """Python asks it only for a module that no other finder has."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        _observe(_not_imported, name, sys.path if path is None else path)


class _Stat:
    """Not a function, which unlike the built-in would become a method of a class that holds it."""

    def __init__(self, stat: Callable[..., Any]) -> None:
        self._stat = stat
        functools.update_wrapper(self, stat)
        self.__module__ = "os"
        features = os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks
        for supported in (*features, os.supports_effective_ids):
            if stat in supported:
                supported.add(self)

    def __call__(self, path: Any, *mode: int, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            _observe(_looked_for, path)
        return self._stat(path, *mode, **options)

    def __reduce__(self) -> str:
        return self._stat.__name__


@functools.cache
def _install() -> None:
    is_users_file("")  # Its first call reads settings, which must not happen inside a hook.
    sys.addaudithook(_audit)
    sys.meta_path.append(_LastFinder())
    os.environ.__class__ = _Environment
    os.stat, os.lstat, os.access = _Stat(os.stat), _Stat(os.lstat), _Stat(os.access)
