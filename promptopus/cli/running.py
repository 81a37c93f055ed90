"""What `run` and `merge` do around a run: signals, outputs and the exit code."""

import contextlib
import gc
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

import typer

from promptopus.cli.console import print_mistakes, say, uses_colour, write_out
from promptopus.cli.options import split_export
from promptopus.cli.progress import Progress
from promptopus.core.errors import ConfigError, Mistakes, Place, short_path
from promptopus.core.files import ensure_writable, write_atomically
from promptopus.providers.apps.command import stop_commands
from promptopus.render.formats import render_report
from promptopus.report.outcome import Exit, exit_code
from promptopus.report.storage import write_report
from promptopus.report.types import Report
from promptopus.runner.options import RunOptions

_STOPPING = (signal.SIGINT, signal.SIGTERM)


class Outputs:
    def __init__(self, out: Path, exports: Sequence[str] | None) -> None:
        self._out = out
        self._exports = [split_export(export) for export in exports or ()]

    def check(self, *inputs: Path | None) -> None:
        mistakes = Mistakes()
        taken = {path.resolve() for path in inputs if path}
        for path in (self._out, *(path for _, path in self._exports)):
            if path.resolve() in taken:
                raise ConfigError(
                    "writing here would overwrite another file of this run; choose another --out",
                    Place(short_path(path)),
                )
            taken.add(path.resolve())
            mistakes.attempt(ensure_writable, path)
        mistakes.raise_any()

    def write(self, report: Report) -> int:
        """The table is printed even if a file cannot be written. Returns the exit code."""
        mistakes = Mistakes()
        mistakes.attempt(write_report, report, self._out)
        written = not mistakes.issues
        for name, path in self._exports:
            mistakes.attempt(write_atomically, path, [render_report(report, name)])
        print_table(report)
        if written:
            say(f"report: {short_path(self._out)}")
        print_mistakes(ConfigError(mistakes.issues))
        return Exit.MISTAKE if mistakes.issues else exit_code(report)


def print_table(report: Report) -> None:
    from promptopus.render import terminal

    width = shutil.get_terminal_size((160, 0)).columns
    write_out(terminal.render(report, uses_colour(sys.stdout), width), sys.stdout)


def run_and_exit(options: RunOptions, outputs: Outputs, run: Callable[[], Report]) -> NoReturn:
    _allow_many_connections()
    gc.set_threshold(20_000)  # A run keeps most of what it makes, so collecting finds little.
    progress = options.on_event = Progress()
    with _catching_signals(options, progress) as caught:
        with contextlib.redirect_stdout(sys.stderr), progress:
            report = run()
        code = outputs.write(report)
    if caught:
        _exit_now(caught[0])
    raise typer.Exit(code)


def _exit_now(signal_number: int) -> NoReturn:
    """Calls still in flight may hold threads that a normal exit would wait for."""
    stop_commands()
    os._exit(128 + signal_number)


@contextlib.contextmanager
def _catching_signals(options: RunOptions, progress: Progress) -> Iterator[list[int]]:
    caught: list[int] = []

    def stop(number: int, frame: object) -> None:
        if not progress.has_started:  # An application is still loading; there is nothing to save.
            _exit_now(number)
        caught.append(number)
        if len(caught) == 1:
            options.stop.set()

    before = {number: signal.signal(number, stop) for number in _STOPPING}
    _keep_from_forks(stop)
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _keep_from_forks(handler: object) -> None:
    """A worker that inherited it would outlive `Pool.terminate`, which then waits for ever."""

    def release() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)

    def reset() -> None:
        for number in _STOPPING:
            if signal.getsignal(number) is handler:
                signal.signal(number, signal.SIG_DFL)
        release()

    if hasattr(os, "register_at_fork"):
        # Held back meanwhile, since Python drops a signal that reaches a child as it starts.
        hold = partial(signal.pthread_sigmask, signal.SIG_BLOCK, _STOPPING)
        os.register_at_fork(before=hold, after_in_parent=release, after_in_child=reset)


def _allow_many_connections() -> None:
    """macOS starts with 256 open files, fewer than a few busy endpoints need."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 8192 if hard == resource.RLIM_INFINITY else min(8192, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
