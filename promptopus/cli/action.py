"""The steps of action.yml. They are no interface of their own, and may change with it."""

from functools import partial
from pathlib import Path

import typer

from promptopus.cli.console import say
from promptopus.core.errors import ConfigError
from promptopus.core.secrets import remember_environment
from promptopus.report.outcome import Exit

action = typer.Typer(no_args_is_help=True)
_log = partial(print, flush=True)


@action.command()
def prepare(home: Path) -> None:
    """Decide what to run, and fetch what it needs."""
    from promptopus.github import prepare as step
    from promptopus.github.client import GitHub
    from promptopus.github.commands import write_outputs
    from promptopus.github.event import read_event
    from promptopus.github.inputs import read_inputs

    github = GitHub.from_environment("INPUT_TOKEN")
    write_outputs(step.prepare(github, read_event(), read_inputs(), home))


@action.command()
def execute(folder: Path) -> None:
    """Carry out the plan. The verdict is left to `publish`."""
    from promptopus.github import execute as step
    from promptopus.github.inputs import text_input

    step.execute(folder, text_input("requirements"), not text_input("python"), _log)


@action.command()
def attempt(context: typer.Context, folder: Path) -> None:
    """Run the planned command, keeping its mistakes as data."""
    from promptopus.github.plan import ENDING, PLAN, UPLOADED, Ending, Plan, load, save

    try:
        context.find_root().command.main(load(Plan, folder / PLAN).arguments, "promptopus")
    except ConfigError as error:
        save(Ending(Exit.MISTAKE, error.issues), folder / UPLOADED / ENDING)
        raise


@action.command()
def publish(folder: Path) -> None:
    """Write the annotations, summary, comment and outputs, then exit with the verdict."""
    from promptopus.github.client import GitHub, GitHubError
    from promptopus.github.commands import annotation, write_outputs, write_summary
    from promptopus.github.comment import explain_failure, post_comment
    from promptopus.github.conclusion import conclude
    from promptopus.github.event import read_event
    from promptopus.github.inputs import text_input
    from promptopus.github.plan import PLAN, Plan, load

    remember_environment()
    plan, event = load(Plan, folder / PLAN), read_event()
    conclusion = conclude(plan, folder, event, text_input("artifact-url"))
    for line in conclusion.annotations:
        _log(line)
    if conclusion.exit_code or not plan.is_shard:
        write_summary(conclusion.markdown)
    write_outputs(conclusion.outputs | {"exit-code": f"{conclusion.exit_code:d}"})
    if plan.comments and event.name == "pull_request":
        github = GitHub.from_environment("INPUT_TOKEN")
        try:
            posted = post_comment(github, event, plan.name, conclusion.markdown)
            say(f"{posted.message} {posted.url}")
            write_outputs({"comment-url": posted.url})
        except GitHubError as error:
            _log(annotation("warning", f"{explain_failure(error)} See the job's summary."))
    raise typer.Exit(conclusion.exit_code)
