"""The changes to the process through which users' code is observed, and undoing them.

Python's audit events tell of files, listings and programs. It has none for `os.stat`, for reading
a variable or for a failed import, so those get events of our own.
"""

import contextlib
import functools
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

Listener = Callable[[str, tuple[Any, ...]], None]

_STATS = ("stat", "lstat", "access")
_FEATURES = (
    *(os.supports_dir_fd, os.supports_fd),
    *(os.supports_follow_symlinks, os.supports_effective_ids),
)

_listener: Listener | None = None
_undo = contextlib.ExitStack()
_listed: dict[str, str] = {}


def install(listener: Listener) -> None:
    """It does nothing if the program has replaced `os.environ`."""
    global _listener
    if _listener or type(os.environ) is not os._Environ:
        return
    _add_audit_hook()
    sys.meta_path.append(finder := _LastFinder())
    _undo.callback(_remove_finder, finder)
    os.environ.__class__ = _Environment
    _undo.callback(setattr, os.environ, "__class__", os._Environ)
    for name in _STATS:
        _undo.enter_context(_wrapping(name))
    _listener = listener


def remove() -> None:
    global _listener
    _listener = None
    _undo.close()
    _listed.clear()


def are_in_place() -> bool:
    """Other code may have replaced one since."""
    are_wrapped = all(isinstance(getattr(os, name), _Stat) for name in _STATS)
    return _listener is not None and are_wrapped and isinstance(os.environ, _Environment)


def _tell(event: str, arguments: tuple[Any, ...]) -> None:
    if listener := _listener:
        listener(event, arguments)


@functools.cache
def _add_audit_hook() -> None:
    """Python cannot remove one, so it stays, with no listener."""
    sys.addaudithook(_tell)


def _remove_finder(finder: object) -> None:
    sys.meta_path[:] = [one for one in sys.meta_path if one is not finder]


@contextlib.contextmanager
def _wrapping(name: str) -> Iterator[None]:
    wrapper = _Stat(name, original := getattr(os, name))
    features = [supported for supported in _FEATURES if original in supported]
    for supported in features:
        supported.add(wrapper)
    setattr(os, name, wrapper)
    yield
    if getattr(os, name) is wrapper:
        setattr(os, name, original)
    for supported in features:
        supported.discard(wrapper)


class _Environment(os._Environ[str]):
    def __getitem__(self, name: str) -> str:
        # A copy asks for each of the very strings that iterating gave it.
        if _listed.get(name) is not name:
            _tell("variable", (name,))
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        _tell("environment", ())
        return (_listed.setdefault(name, name) for name in super().__iter__())


class _LastFinder:
    """Python asks it only for a module that no other finder has."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        _tell("no module", (name, sys.path if path is None else path))


class _Stat:
    """Not a function, which unlike the built-in would become a method of a class that holds it."""

    def __init__(self, name: str, stat: Callable[..., Any]) -> None:
        functools.update_wrapper(self, stat, updated=())
        self._name, self._stat, self.__module__ = name, stat, "os"

    def __call__(self, path: Any, *mode: int, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            _tell("stat", (path,))
        return self._stat(path, *mode, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"os:{self._name}",)
