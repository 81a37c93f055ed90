from pathlib import Path
from typing import Annotated

import typer

from promptopus.cli import options as opt
from promptopus.cli.report import show
from promptopus.cli.running import Outputs
from promptopus.library import compare_reports
from promptopus.report.outcome import exit_code
from promptopus.report.storage import read_report, write_report


def compare(
    base: Annotated[Path, typer.Argument(help="The earlier report.")],
    head: Annotated[Path, typer.Argument(help="The later report.")],
    format: opt.Format = "table",
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Also write HEAD with the verdict, as JSON.")
    ] = None,
    accept: opt.Accept = None,
) -> None:
    """Compare two reports offline. Nothing is sent, so suspects stay unconfirmed."""
    report = compare_reports(read_report(base), read_report(head), accept)
    if out:
        Outputs(out, None).check(base)
        write_report(report, out)
    show(report, format)
    raise typer.Exit(exit_code(report))
