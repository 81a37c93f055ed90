"""The output formats. A new one is a module with `render(report) -> str`, and a line here."""

from importlib import import_module

from promptopus.report.types import Report

# Modules are named, not imported, so that a run loads only the formats that it writes.
FORMATS = {
    "table": "terminal",
    "markdown": "markdown",
    "html": "dashboard",
    "junit": "junit",
    "csv": "spreadsheet",
}


def render_report(report: Report, format: str) -> str:
    text: str = import_module(f"promptopus.render.{FORMATS[format]}").render(report)
    return text
