from pathlib import Path
from typing import Annotated

import typer

from promptopus.cli.console import print_mistakes, say
from promptopus.core.errors import ConfigError
from promptopus.core.secrets import redact, remember_environment
from promptopus.report.outcome import Exit
from promptopus.report.storage import read_report


def comment(
    report_file: Annotated[Path, typer.Argument(metavar="REPORT", help="A JSON report.")],
    suite: Annotated[
        str | None,
        typer.Option(help="The suite's file. With it, a missing report is commented on too."),
    ] = None,
    name: Annotated[str, typer.Option(help="Tells apart comments on the same suite.")] = "",
    pr: Annotated[
        int | None, typer.Option(min=1, help="The pull request, in place of the event's.")
    ] = None,
) -> None:
    """Create or update the pull request's comment, from the GITHUB_* variables."""
    from promptopus.github.client import GitHub, GitHubError
    from promptopus.github.comment import explain_failure, post_comment
    from promptopus.github.conclusion import COULD_NOT_EVALUATE
    from promptopus.github.event import read_event
    from promptopus.github.names import evaluation_name
    from promptopus.render.markdown import Context, render, render_absence

    remember_environment()
    github, event = GitHub.from_environment("GITHUB_TOKEN"), read_event()
    context = Context(name, links=[("Job log", event.run_url)] if event.run_url else [])
    code = Exit.OK
    try:
        report = redact(read_report(report_file))
        suite = suite or report["meta"].get("suiteFile", report["suiteName"])
        markdown = render(report, context)
    except ConfigError as error:
        if not suite:
            raise
        print_mistakes(error)
        reasons = ["The run left no readable report.", redact(str(error))]
        markdown, code = render_absence(COULD_NOT_EVALUATE, suite, reasons, context), Exit.MISTAKE
    try:
        posted = post_comment(github, event, evaluation_name(suite, name), markdown, pr)
        say(f"{posted.message} {posted.url}")
    except GitHubError as error:
        say(f"{'warning' if error.is_read_only else 'error'}: {explain_failure(error)}")
        code = code if error.is_read_only else Exit.MISTAKE
    raise typer.Exit(code)
