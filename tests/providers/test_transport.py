"""The traps of HTTP clients, over real loopback sockets."""

import base64
import gzip
import json
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
import trustme

from promptopus import ConfigError, GenerateOptions, create_provider_registry
from tests.providers.vendors import FORMATS, KEY, VENDORS, cell, in_turn
from tests.support.server import Reply, chat, echo
from tests.support.suites import compat, numbered, run

OVER_THE_LIMIT = 33 * 1024 * 1024


def raw(data):
    def respond(request):
        request.connection.sendall(data)

    return respond


def test_netrc_does_not_replace_the_key(serve, monkeypatch):
    Path("netrc").write_text("default login someone password something\n")
    monkeypatch.setenv("NETRC", str(Path("netrc").absolute()))
    server = serve()
    cell(compat(server, apiKeyEnv="VENDOR_KEY"))
    cell(compat(server))
    assert [r.headers["authorization"] for r in server.requests] == [f"Bearer {KEY}", None]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_takes_the_key_nowhere(serve, name, status):
    elsewhere = serve()
    server = serve(in_turn(Reply({}, status, {"Location": elsewhere.url})))
    error = cell(VENDORS[name].at(server), retries=2)["error"]
    assert f"redirects are not followed; it points to {elsewhere.url}" in error["message"]
    assert (len(server.requests), elsewhere.requests) == (1, [])


def test_connections_are_reused_and_cookies_are_not(serve):
    server = serve(in_turn(Reply(chat("Hi"), 200, {"Set-Cookie": "session=1"})))
    run([compat(server)], numbered(5), options={"concurrency": 1})
    assert [request.headers["cookie"] for request in server.requests] == [None] * 5
    assert len({request.connection for request in server.requests}) == 1


def test_more_than_ten_connections_are_kept(serve):
    together = threading.Barrier(16, timeout=30)
    server = serve(lambda request: (together.wait(), echo(request))[1])
    provider = create_provider_registry().create(compat(server))
    with ThreadPoolExecutor(16) as pool:
        for _ in range(2):
            list(pool.map(provider.generate, ["Hi"] * 16, [GenerateOptions()] * 16))
    assert len({request.connection for request in server.requests}) == 16


def test_http_goes_through_the_proxy_unless_no_proxy_names_the_host(serve, monkeypatch):
    server, proxy = serve(), serve(in_turn(chat("from the proxy")))
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//me:word@"))
    assert cell(compat(server))["output"]["text"] == "from the proxy"
    (request,) = proxy.requests
    assert request.path == f"{server.url}/chat/completions"
    assert base64.b64decode(request.headers["proxy-authorization"].split()[1]) == b"me:word"
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert cell(compat(server))["output"]["text"] == "Hello"


def test_https_is_tunnelled_through_the_proxy(serve_tls, monkeypatch):
    server, seen = serve_tls(), []

    def tunnel():
        with (
            listener.accept()[0] as client,
            socket.create_connection(server.server_address) as origin,
            suppress(OSError),
        ):
            seen.append(client.recv(65536))
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while (ready := select.select([client, origin], [], [], 30)[0]) and (
                data := ready[0].recv(65536)
            ):
                seen.append(data)
                (origin if ready[0] is client else client).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=tunnel, daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{listener.getsockname()[1]}")
        assert cell(compat(server, apiKeyEnv="VENDOR_KEY"))["output"]["text"] == "Hello"
    assert seen[0].startswith(f"CONNECT 127.0.0.1:{server.server_port} ".encode())
    assert KEY.encode() not in b"".join(seen)


def test_a_named_authority_is_trusted(serve_tls):
    assert cell(compat(serve_tls()))["output"]["text"] == "Hello"


@pytest.mark.parametrize("fault", ["issuer", "host", "default bundle"])
def test_a_wrong_certificate_is_final(serve_tls, monkeypatch, fault):
    wrong = {"issuer": {"issuer": trustme.CA()}, "host": {"host": "other.test"}}
    server, events = serve_tls(**wrong.get(fault, {})), []
    if fault == "default bundle":
        monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    error = cell(compat(server), retries=2, options={"on_event": events.append})["error"]
    assert "certificate verify failed" in error["message"]
    assert "trying again" not in str(events) and server.requests == []


def test_a_missing_bundle_is_named(serve_tls, monkeypatch):
    server = serve_tls()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "lost.pem")
    assert "lost.pem" in cell(compat(server))["error"]["message"]


@pytest.mark.parametrize(
    ("start", "drip"),
    [
        (b"", b""),
        (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n", b" "),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\n \r\n"),
        (b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n", b" "),
        (b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
    ],
    ids=["silence", "headers", "body", "chunks", "unsized", "continues"],
)
def test_the_deadline_covers_a_reply_that_drips(serve, start, drip):
    finished, gave_up = threading.Event(), []

    def respond(request):
        request.connection.sendall(start)
        for _ in range(1000):
            if finished.wait(0.02):
                return
            request.connection.sendall(drip)
        gave_up.append(True)

    error = cell(compat(serve(respond), timeoutMs=200))["error"]
    finished.set()
    assert error == {"kind": "timeout", "message": "no complete answer within 200 ms (timeoutMs)"}
    assert not gave_up


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"not HTTP\r\n",
        b'HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n{"choices"',
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nab",
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 5\r\n\r\nplain",
    ],
)
def test_a_broken_reply_is_retried(serve, data):
    server = serve(lambda request: (echo if server.requests[1:] else raw(data))(request))
    assert cell(compat(server), retries=1)["output"]["text"] == "Hello"
    assert len(server.requests) == 2


def test_a_refused_connection_names_the_host():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{bound.getsockname()[1]}"
        provider = {"name": "m", "kind": "openai-compat", "model": "m", "baseUrl": f"http://{host}"}
        error = cell(provider)["error"]
    assert error == {"kind": "network", "message": f"{host}: Connection refused"}


@pytest.mark.parametrize("content_type", ["application/json", "text/plain", "text/event-stream"])
def test_gzip_is_unpacked_and_text_is_always_utf8(serve, content_type):
    body = gzip.compress(json.dumps(chat("Zürich 🐙"), ensure_ascii=False).encode())
    reply = Reply(body, 200, {"Content-Encoding": "gzip", "Content-Type": content_type})
    assert cell(compat(serve(in_turn(reply))))["output"]["text"] == "Zürich 🐙"


@pytest.mark.parametrize("packed", [False, True])
def test_a_reply_over_the_limit_is_final(serve, packed):
    body = b" " * OVER_THE_LIMIT
    packed_reply = Reply(gzip.compress(body, 1), 200, {"Content-Encoding": "gzip"})
    server = serve(in_turn(packed_reply if packed else Reply(body)))
    assert "limit of 32 MiB" in cell(compat(server), retries=2)["error"]["message"]
    assert len(server.requests) == 1


@pytest.mark.parametrize("key", ["sk-first-half\nsecond-half", "sk-first-half…"])
def test_a_key_that_no_header_can_hold_is_refused_and_not_quoted(serve, monkeypatch, key):
    monkeypatch.setenv("VENDOR_KEY", key)
    with pytest.raises(ConfigError, match="line break or a non-ASCII") as caught:
        cell(compat(serve(), apiKeyEnv="VENDOR_KEY"))
    assert "first-half" not in str(caught.value)
