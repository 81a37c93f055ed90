import contextlib
import threading
from pathlib import Path
from typing import Annotated

import typer

from promptopus.cli.console import say

DEFAULT_PORT = 4317
_PORTS_TRIED = 20


def view(
    reports: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="REPORT",
            help="JSON reports, or folders of them. The newest is shown, with the history of all.",
            show_default="results.json",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            "--port",
            "-p",
            min=0,
            max=65535,
            help="The port to listen on; 0 takes any free one.",
            show_default=f"{DEFAULT_PORT}, or the next free one",
        ),
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not open a browser.")] = False,
) -> None:
    """Show reports in the dashboard, on this machine only."""
    # Imported here, so that the other commands start quickly.
    import webbrowser

    from promptopus.cli.view_server import listen
    from promptopus.cli.view_site import Site

    site = Site(reports or [Path("results.json")])
    ports = range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else [port]
    with listen(site, ports) as server, contextlib.suppress(KeyboardInterrupt):
        if port is None and server.port != DEFAULT_PORT:
            say(f"port {DEFAULT_PORT} is busy, so this is on {server.port}")
        print(server.url, flush=True)
        say("press Ctrl+C to stop")
        if not no_open:
            # Opening waits for some browsers to exit, and they wait for the page.
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.serve_forever()
