import shlex
from pathlib import Path
from typing import Annotated

import typer

from promptopus.cli.console import say
from promptopus.core.errors import ConfigError, Place
from promptopus.core.files import write_atomically

_EXAMPLE = Path(__file__).with_name("example.suite.yaml")


def init(
    file: Annotated[Path, typer.Argument(help="Where to write it.")] = Path(
        "promptopus.suite.yaml"
    ),
    force: Annotated[
        bool, typer.Option("--force", "-f", help="Overwrite an existing file.")
    ] = False,
    stdout: Annotated[bool, typer.Option("--stdout", help="Print it instead.")] = False,
) -> None:
    """Write an example suite that runs with no keys."""
    example = _EXAMPLE.read_text("utf-8")
    if stdout:
        print(example, end="")
        return
    if file.exists() and not force:
        raise ConfigError("it already exists; --force overwrites it", Place(str(file)))
    write_atomically(file, [example])
    say(f"Wrote {file}. Next: promptopus run {shlex.quote(str(file))}")
