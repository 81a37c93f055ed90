"""What `view` serves, made from the reports on disk and made again when they change."""

import contextlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from promptopus.cli.console import say
from promptopus.core.errors import ConfigError, Mistakes, Place, short_path
from promptopus.core.text import plural
from promptopus.render import dashboard
from promptopus.render.dashboard.history import Run, run_of
from promptopus.report.storage import read_report, report_chunks
from promptopus.report.types import Report


class Content(NamedTuple):
    page: bytes
    report: bytes


class Site:
    def __init__(self, paths: Sequence[Path]) -> None:
        """Raises ConfigError if there is nothing to show."""
        self._paths = paths
        self._lock = threading.Lock()
        self._stamps = self._current_stamps()
        self._content = self._build()

    def content(self) -> Content:
        """If the files have become unreadable, the last good content stays."""
        with self._lock:
            if (stamps := self._current_stamps()) != self._stamps:
                self._stamps = stamps
                try:
                    self._content = self._build()
                except ConfigError as error:
                    say(f"still showing the earlier report: {error}")
            return self._content

    def _files(self) -> dict[Path, bool]:
        """Each file once, and whether it was named itself, not just found in a folder."""
        named = [path for path in self._paths if not path.is_dir()]
        found = [file for path in self._paths for file in sorted(path.glob("*.json"))]
        distinct: dict[object, Path] = {}
        for file in (*named, *filter(Path.is_file, found)):
            distinct.setdefault(os.path.realpath(file), file)
        return {file: file in named for file in distinct.values()}

    def _current_stamps(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        for file in self._files():
            with contextlib.suppress(OSError):
                status = file.stat()
                stamps[file] = (status.st_mtime_ns, status.st_size)
        return stamps

    def _build(self) -> Content:
        mistakes = Mistakes()
        runs: list[Run] = []
        shown: tuple[Run, Report] | None = None
        for file, is_named in self._files().items():
            try:
                run, report = _read(file)
            except ConfigError as error:
                if is_named:
                    mistakes.issues += error.issues
                else:
                    say(f"skipped {error}")
                continue
            runs.append(run)
            # Only the newest is kept whole, so that a long history needs little memory.
            if shown is None or run["time"] >= shown[0]["time"]:
                shown = (run, report)
        mistakes.raise_any()
        if shown is None:
            folders = ", ".join(map(short_path, self._paths))
            raise ConfigError("no report in this folder; `run` writes one", Place(folders))
        run, report = shown
        others = f", the newest of {plural(len(runs), 'report')}" if len(runs) > 1 else ""
        say(f"showing {run['file']}{others}")
        page = dashboard.render(report, sorted(runs, key=lambda run: run["time"]))
        return Content(page.encode(), "".join(report_chunks(report)).encode(errors="replace"))


def _read(file: Path) -> tuple[Run, Report]:
    report, name = read_report(file), short_path(file)
    try:
        return run_of(report, name), report
    except ValueError:
        raise ConfigError("damaged report: generatedAt is not an ISO time", Place(name)) from None
