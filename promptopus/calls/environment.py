"""What an application gets from outside its own files: variables and installed packages."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from promptopus.core.files import MIB
from promptopus.core.secrets import REDACTED, redact
from promptopus.core.text import digest
from promptopus.plugins.reads import names_in

_PASSWORD = re.compile(r"(^|_)(SECRET|PASSWORD|PASSWD|PASS|PWD|API_?KEY)$", re.IGNORECASE)
_OF_THE_SESSION = re.compile(
    r"(GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILDKITE|CIRCLE|SSH|XDG|PYTEST|PROMPTOPUS)(_.*)?"
    r"|(BUILD|JOB|RUN|INVOCATION)_(ID|NUMBER|URL|TAG)"
    r"|_|PATH|HOME|USER|HOSTNAME|PWD|OLDPWD|SHELL|SHLVL|TERM|TMPDIR|COLUMNS|LINES|VIRTUAL_ENV"
)
_WORD = re.compile(r"[a-z0-9]+")


def variable_state(name: str, value: str | None, root: Path) -> str | None:
    """Of a key, only that it is set: it must not be stored, and may be renewed for every run."""
    if value is None:
        return None
    said = REDACTED if value and _PASSWORD.search(name) else redact(value)
    return digest(said.replace(str(root), "."))


def mentioned_state(environment: Mapping[str, str], files: Iterable[Path], root: Path) -> str:
    """For code that gets all the variables at once: those whose names these files hold.

    Word by word, since settings classes build APP_MODEL from a prefix and a field.
    """
    words: set[str] = set()
    for file in files:
        with contextlib.suppress(OSError), file.open("rb") as content:
            text = content.read(MIB)
            words.update(() if b"\0" in text else _WORD.findall(text.decode("latin-1").lower()))
    return digest(
        [
            (name, variable_state(name, value, root))
            for name, value in sorted(environment.items())
            if words.issuperset(_WORD.findall(name.lower())) and not _OF_THE_SESSION.fullmatch(name)
        ]
    )


def installed_versions() -> list[object]:
    """From the names of the packages' folders: `importlib.metadata` would parse a file for each."""
    found = {
        (name, _contents(Path(folder, name)))
        for folder in sys.path
        for name in names_in(folder or os.curdir) or ()
        if name.endswith((".dist-info", ".egg-info"))
    }
    return [sys.version_info[:2], sorted(found)]


def _contents(package: Path) -> str:
    """One installed from a folder or a repository may change and keep its version."""
    try:
        origin = json.loads((package / "direct_url.json").read_bytes())
        is_editable = origin.get("dir_info", {}).get("editable")
        rows = [] if is_editable else (package / "RECORD").read_text("utf-8").splitlines()
    except (OSError, ValueError, AttributeError):
        return ""
    # Scripts and metadata hold the path of the installation.
    own = (row for row in rows if "sha256=" in row and not row.startswith(("..", package.name)))
    return digest(sorted(own))
