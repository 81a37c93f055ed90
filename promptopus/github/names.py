"""The name that ties together a suite's comment, artifacts, baseline and cache."""

import re
from pathlib import PurePath

from promptopus.core.errors import short_path
from promptopus.core.text import digest


def evaluation_name(suite: str, label: str) -> str:
    """Readable, and safe in an HTML comment, an artifact's name and a cache key."""
    path = PurePath(short_path(suite))
    words = re.findall("[a-z0-9]+", f"{path.parent / path.stem} {label}".lower())
    readable = "-".join(words)[-60:].strip("-")
    return "-".join(filter(None, ["promptopus", readable, digest([path.as_posix(), label], 8)]))
