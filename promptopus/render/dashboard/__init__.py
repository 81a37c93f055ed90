"""The dashboard: one self-contained page, joined from the files beside this one."""

import base64
import hashlib
import json
import zlib
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

from promptopus.core.text import well_formed
from promptopus.render.dashboard.definitions import definitions
from promptopus.render.dashboard.history import Run
from promptopus.report.summary import with_case_rates
from promptopus.report.types import Report
from promptopus.report.verdict import conclude

_SOURCES = files(__name__)


def render(report: Report, runs: Sequence[Run] = ()) -> str:
    """`runs`, oldest first, are the points of the history."""
    style = _joined("styles", ".css")
    # The scripts share one scope, and only declare things, so their order does not matter.
    script = f'"use strict";\n{_joined("scripts", ".js")}\nstart();\n'
    shown = {
        key: value
        for key, value in conclude({**with_case_rates(report)}).items()
        if key != "spares"
    }
    return Template((_SOURCES / "page.html").read_text("utf-8")).substitute(
        policy=_policy(style, script),
        style=style,
        script=script,
        definitions=_json(definitions()).replace("<", "\\u003c"),
        content=_packed({"report": shown, "runs": runs}),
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


def _packed(value: Any) -> str:
    """A browser inflates text faster than it reads HTML, and base64 cannot hold markup."""
    return base64.b64encode(zlib.compress(_json(value).encode(), level=1)).decode()


def _json(value: Any) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
