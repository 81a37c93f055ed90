"""Messages on stderr."""

import os
import sys
from typing import TextIO

from promptopus.errors import ConfigError
from promptopus.secrets import redact
from promptopus.text import log_line, plural

_MISTAKES_SHOWN = 100


def say(message: str) -> None:
    """One line, whatever the message holds."""
    print(log_line(redact(message), 2000), file=sys.stderr, flush=True)


def print_mistakes(error: ConfigError) -> None:
    for issue in error.issues[:_MISTAKES_SHOWN]:
        say(f"error: {issue}")
    if len(error.issues) > _MISTAKES_SHOWN:
        say(f"and {plural(len(error.issues) - _MISTAKES_SHOWN, 'more mistake')}")


def uses_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")
