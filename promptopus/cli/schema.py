from enum import StrEnum
from typing import Annotated

import typer

from promptopus.report.schema import SCHEMA_FILE as REPORT_SCHEMA
from promptopus.suite.schema import SCHEMA_FILE as SUITE_SCHEMA


class Which(StrEnum):
    suite = "suite"
    report = "report"


def schema(which: Annotated[Which, typer.Argument(help="Which schema.")] = Which.suite) -> None:
    """Print the JSON Schema of suites or of reports."""
    print((SUITE_SCHEMA if which is Which.suite else REPORT_SCHEMA).read_text("utf-8"), end="")
