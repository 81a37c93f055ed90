"""The dashboard: one self-contained page, joined from the files beside this one."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

from promptopus.render.dashboard.definitions import definitions
from promptopus.render.dashboard.history import Run
from promptopus.report.types import Report
from promptopus.text import well_formed

_SOURCES = files(__name__)


def render(report: Report, runs: Sequence[Run] = ()) -> str:
    """`runs`, oldest first, are the points of the history."""
    style = _joined("styles", ".css")
    # The scripts share one scope, and only declare things, so their order does not matter.
    script = f'"use strict";\n{_joined("scripts", ".js")}\nstart();\n'
    shown = {key: value for key, value in report.items() if key != "spares"}
    return Template((_SOURCES / "page.html").read_text("utf-8")).substitute(
        policy=_policy(style, script),
        style=style,
        script=script,
        definitions=_embedded(definitions()),
        report=_embedded(shown),
        runs=_embedded(runs),
    )


def _joined(folder: str, suffix: str) -> str:
    sources = sorted((_SOURCES / folder).iterdir(), key=lambda source: source.name)
    return "\n".join(s.read_text("utf-8") for s in sources if s.name.endswith(suffix))


def _policy(style: str, script: str) -> str:
    """Only our own style and script run, nothing is fetched, and no string can become markup."""
    return (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _embedded(value: Any) -> str:
    """JSON with no `<`, so that nothing in it can end its script element."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return well_formed(text).replace("<", "\\u003c")
