"""`promptopus view` as a process."""

import os
import signal
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

from tests.support.paths import COMMAND


@contextmanager
def viewing(*args, options=("--no-open", "--port", "0"), env=None):
    """Gives `url` and `port`; after the block, also `stderr` and the exit `code` of a Ctrl+C."""
    process = subprocess.Popen(
        [COMMAND, "view", *map(str, args), *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | (env or {}),
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        url = process.stdout.readline().strip()
        assert url, process.stderr.read()
        viewer = SimpleNamespace(url=url, port=urlsplit(url).port)
        yield viewer
        process.send_signal(signal.SIGINT)
        viewer.stderr = process.communicate(timeout=30)[1]
        viewer.code = process.returncode
        assert "Traceback" not in viewer.stderr, viewer.stderr
    finally:
        process.kill()
        process.communicate()
