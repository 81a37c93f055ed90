"""The server behind `view`: two addresses, for this machine only. No request names a file."""

import contextlib
import errno
import os
import re
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from promptopus.cli.view_site import Site
from promptopus.core.errors import ConfigError

_LOOPBACK = "127.0.0.1"
# A web page can point its own domain at 127.0.0.1, but its requests still name that domain.
# The port is not compared, so that a forwarded one works.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    # The page carries the rest of its policy; this part works only as a header.
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingTCPServer):
    """Not an HTTPServer, which asks DNS for its own name when it starts."""

    daemon_threads = True
    # On Windows this option would let two servers share a port.
    allow_reuse_address = os.name != "nt"

    def __init__(self, site: Site, port: int) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        self.site = site
        self.port = self.server_address[1]
        self.url = f"http://{_LOOPBACK}:{self.port}/"


def listen(site: Site, ports: Sequence[int]) -> Server:
    """A server on the first of the ports that is free."""
    for port in ports:
        try:
            return Server(site, port)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise ConfigError(f"cannot listen on port {port}: {error.strerror}") from None
    busy = f"port {ports[0]} is" if len(ports) == 1 else f"ports {ports[0]} to {ports[-1]} are"
    raise ConfigError(f"{busy} busy; choose another with --port, or any free one with --port 0")


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # A closed tab is no news.
            super().handle()

    def do_GET(self) -> None:
        hosts = self.headers.get_all("Host", [])
        path = self.path.partition("?")[0]
        if len(hosts) != 1 or not _OWN_HOST.fullmatch(hosts[0]):
            self._send(HTTPStatus.FORBIDDEN, "text/plain", f"Use {self.server.url}\n".encode())
        elif path == "/":
            self._send(HTTPStatus.OK, "text/html", self.server.site.content().page)
        elif path == "/report.json":
            self._send(HTTPStatus.OK, "application/json", self.server.site.content().report)
        else:
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"Not found\n")

    do_HEAD = do_GET

    def _send(self, status: HTTPStatus, media_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
