"""Observing what users' Python reads: when, whose reads they are, and what each event means."""

import contextlib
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
from promptopus.plugins import hooks
from promptopus.plugins.reads import Reads, names_in, path_state, path_type, signature

_SYSTEM = ("/proc/", "/sys/", "/dev/")
_EMPTIES = os.O_TRUNC | os.O_EXCL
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
_observers = 0
_stops = 0
_left_running: set[threading.Thread] = set()
_lock = threading.Lock()


def reads_of(owner: Path) -> Reads:
    """By a suite's resolved folder, or a plugin file. All the code of one shares its modules."""
    return _reads.setdefault(owner, Reads())


@contextlib.contextmanager
def observing(is_needed: bool, *, is_loading: bool = False) -> Iterator[None]:
    """The hooks are in place from the first that needs them until the last ends.

    Threads that loading left running may still be reading, so the hooks then stay for the run.
    """
    global _observers
    with _lock:
        _observers += is_needed
        if is_needed:
            is_users_file("")  # Its first call reads settings, which must not happen inside a hook.
            hooks.install(_hear)
    threads, stays = set(threading.enumerate()), False
    try:
        yield
        if is_loading and is_needed:
            _left_running.update(set(threading.enumerate()) - threads)
        stays = is_loading and bool(_left_running)
    finally:
        with _lock:
            _observers -= is_needed
            if not (_observers or stays):
                _stop(is_loading)


def _stop(is_loading: bool) -> None:
    global _latest, _stops
    hooks.remove()
    _left_running.clear()
    _latest, _stops = _UNWATCHED, _stops + 1
    for reads in () if is_loading else list(_reads.values()):
        # Anyone may write to these files before the next run.
        reads.written, reads.created = set(), set()


@contextlib.contextmanager
def watching(owner: Path, only_files_in: Path | None = None) -> Iterator[None]:
    """`only_files_in` is for graders, whose programs and temporary files decide no answer."""
    global _latest
    reads, stops, was_in_place = reads_of(owner), _stops, hooks.are_in_place()
    _latest = _Watch(reads)
    within = os.path.join(only_files_in, "") if only_files_in else None
    token = _watch.set(_Watch(reads, within))
    try:
        yield
    finally:
        _watch.reset(token)
        if not (within or (was_in_place and stops == _stops and hooks.are_in_place())):
            reads.has_gaps = True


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


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    if watch := _watch.get():
        _observe(watch, _EVENTS[event], arguments)
    # The thread may be the host program's, and what that writes is no output of the application.
    elif event in _READING and _may_be_users_thread():
        _observe(_latest, _READING[event], arguments)


def _observe(watch: _Watch, note: Callable[..., None], arguments: tuple[Any, ...]) -> None:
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


def _may_be_users_thread() -> bool:
    """A thread that users' code starts does not inherit its watch."""
    is_main = threading.get_ident() == threading.main_thread().ident
    return not (is_main or any(name.startswith("promptopus.") for name in _callers()))


def _callers() -> Iterator[str]:
    """The modules on the stack, from the innermost."""
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if (name := str(frame.f_globals.get("__name__"))) not in (__name__, hooks.__name__):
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


def _opened_to_read(reads: Reads, given: Any, mode: object, flags: int) -> None:
    if isinstance(given, str) and given.endswith(".pyc"):
        with contextlib.suppress(ValueError):  # It has no source.
            given = source_from_cache(given)
    if flags & (os.O_WRONLY | _EMPTIES) or path_type(given) == "folder":
        return
    if path := _input(reads, given):
        reads.add("file", path, signature(path))


def _opened(reads: Reads, given: Any, mode: object, flags: int) -> None:
    _opened_to_read(reads, given, mode, flags)
    if (path := _absolute(given)) is None or path_type(path) == "folder":
        return
    if flags & (os.O_WRONLY | os.O_RDWR):
        reads.written.add(path)
    if flags & _EMPTIES:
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


_READING: dict[str, Callable[..., None]] = {
    "open": _opened_to_read,
    "stat": _looked_for,
    "variable": _got_variable,
    "environment": _got_environment,
    "no module": _not_imported,
    "sqlite3.connect": _connected,
    "import": _importing,
    "pathlib.Path.glob": _globbed,
    **dict.fromkeys(("os.listdir", "os.scandir"), _listed_folder),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn"), _started),
    **dict.fromkeys(("os.fork", "os.forkpty", "_posixsubprocess.fork_exec"), _started),
}
_EVENTS: dict[str, Callable[..., None]] = {
    **_READING,
    "open": _opened,
    "os.rename": _renamed,
    "os.mkdir": _made_folder,
    **dict.fromkeys(("os.putenv", "os.unsetenv"), _set_variable),
}
