"""Messages on stderr."""

import os
import sys
from typing import TextIO

from promptopus.core.errors import ConfigError
from promptopus.core.secrets import redact
from promptopus.core.text import log_line, plural

_MISTAKES_SHOWN = 100


def say(message: str) -> None:
    """One line, whatever the message holds."""
    write_out(log_line(redact(message), 2000) + "\n", sys.stderr)


def write_out(text: str, stream: TextIO) -> None:
    """A closed pipe, as with `| head`, must cost neither the run nor its exit code."""
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_mistakes(error: ConfigError) -> None:
    for issue in error.issues[:_MISTAKES_SHOWN]:
        say(f"error: {issue}")
    if len(error.issues) > _MISTAKES_SHOWN:
        say(f"and {plural(len(error.issues) - _MISTAKES_SHOWN, 'more mistake')}")


def uses_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")
