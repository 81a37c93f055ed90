"""What users' code has read in this process, and what each thing held at the time."""

import os
import stat
from typing import Any, Literal, NamedTuple

Kind = Literal["file", "path", "folder", "variable", "environment", "cwd", "program"]
Signature = tuple[int, int, int, int]

_stat = os.stat  # As it is before `hooks` wraps it.


class Read(NamedTuple):
    kind: Kind
    """A `path` was only looked for. `environment` is all the variables at once."""
    name: str
    found: Any


class Reads:
    """They are never forgotten, since the code may keep what it read for all its later calls."""

    def __init__(self) -> None:
        self.in_order: list[Read] = []
        """Something that changed between two reads is here twice."""
        self.written: set[str] = set()
        self.created: set[str] = set()
        """Written from empty, so that they hold only what the code put there."""
        self.databases: set[str] = set()
        """They are opened in a way that does not tell reading from writing."""
        self.has_gaps = False
        """Some of the code ran unobserved, and may hold anything in memory."""
        self._last: dict[tuple[Kind, str], Any] = {}

    def add(self, kind: Kind, name: str, found: Any = None) -> None:
        # No lock, which a forked child could find taken. In this order, a race only repeats one.
        is_known = (kind, name) in self._last
        is_own = name in self.written or name in self.databases
        if not (is_known and (self._last[kind, name] == found or is_own)):
            self.in_order.append(Read(kind, name, found))
            self._last[kind, name] = found


def signature(path: str) -> Signature | None:
    """It changes whenever the file does. None if it is no regular file."""
    try:
        status = _stat(path)
    except (OSError, ValueError):
        return None
    parts = status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
    return parts if stat.S_ISREG(status.st_mode) else None


def path_type(path: str) -> str | None:
    try:
        return "folder" if stat.S_ISDIR(_stat(path).st_mode) else "file"
    except (OSError, ValueError):
        return None


def path_state(path: str) -> str | None:
    """With a link's target, since code that resolves the link then opens only that."""
    try:
        return f"link to {os.readlink(path)}"
    except (OSError, ValueError):
        return path_type(path)


def names_in(folder: str) -> list[str] | None:
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return None
