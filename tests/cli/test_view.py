import contextlib
import json
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

import pytest

from promptopus.cli.view_server import listen
from promptopus.cli.view_site import Site
from promptopus.render import dashboard
from promptopus.render.dashboard.history import run_of
from promptopus.report.storage import write_report
from tests.support.suites import run
from tests.support.viewer import viewing


def save(path="results.json", day=1):
    report = run() | {"generatedAt": f"2026-03-{day:02}T10:00:00.000Z"}
    write_report(report, path)
    return report


def fetch(viewer, path="/", method="GET", host=None):
    with contextlib.closing(HTTPConnection("127.0.0.1", viewer.port, timeout=30)) as connection:
        connection.request(method, path, headers={} if host is None else {"Host": host})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def served_report(viewer):
    return json.loads(fetch(viewer, "/report.json").text)


def test_it_serves_the_page_and_the_report_until_interrupted():
    report = save()
    with viewing() as viewer:
        page = fetch(viewer)
        assert page.text == dashboard.render(report, [run_of(report, "results.json")])
        assert page.getheader("Content-Type") == "text/html; charset=utf-8"
        assert page.getheader("Content-Security-Policy") == "frame-ancestors 'none'"
        assert fetch(viewer, "/?x=1", "HEAD").status == 200
        assert served_report(viewer) == report
    assert viewer.code == 0


def test_it_serves_nothing_else():
    save()
    Path("notes.txt").write_text("private")
    with viewing() as viewer:
        for path in ("/notes.txt", "/results.json", "/../notes.txt", "/report.json/", "/page.html"):
            response = fetch(viewer, path)
            assert (response.status, response.text) == (404, "Not found\n")
        assert fetch(viewer, "/report.json", "DELETE").status == 501


def test_it_refuses_a_foreign_host_header():
    save()
    with viewing() as viewer:
        for host in ("example.test", f"localhost.example.test:{viewer.port}", "127.0.0.1.test", ""):
            for path in ("/", "/report.json"):
                response = fetch(viewer, path, host=host)
                assert (response.status, response.text) == (403, f"Use {viewer.url}\n")
        assert fetch(viewer, host=f"LOCALHOST:{viewer.port}").status == 200


def test_it_listens_on_loopback_only():
    save()
    with listen(Site([Path("results.json")]), [0]) as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"


def test_a_busy_port_that_was_asked_for_is_an_error(cli):
    save()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("view", "--no-open", "-p", port)
    assert done.returncode == 1
    assert f"port {port} is busy; choose another with --port" in done.stderr


def test_a_busy_default_port_gives_way_to_the_next():
    save()
    with viewing(options=["--no-open"]) as first, viewing(options=["--no-open"]) as second:
        assert 4317 <= first.port < second.port
        assert fetch(second).status == 200
    assert f"port 4317 is busy, so this is on {second.port}" in second.stderr


def test_it_opens_a_browser(tmp_path):
    save()
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text('#!/bin/sh\necho "$1" > draft && mv draft opened\n')
    browser.chmod(0o755)
    with viewing(options=["-p", "0"], env={"BROWSER": str(browser)}) as viewer:
        deadline = time.monotonic() + 30
        while not opened.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        assert opened.read_text().strip() == viewer.url


def test_a_folder_shows_its_newest_report_and_skips_other_json():
    newest = save("runs/a.json", day=9)
    save("runs/b.json", day=2)
    Path("runs/package.json").write_text('{"name": "x"}')
    Path("runs/binary.json").write_bytes(b"\xff\xfd\xfc")
    Path("runs/folder.json").mkdir()
    with viewing("runs", "runs/b.json") as viewer:
        assert served_report(viewer) == newest
    assert "showing runs/a.json, the newest of 2 reports" in viewer.stderr
    assert "skipped runs/package.json: not a report" in viewer.stderr


def test_reloading_shows_a_new_run_and_survives_a_spoiled_file():
    save()
    with viewing() as viewer:
        later = save(day=2)
        assert served_report(viewer) == later
        Path("results.json").write_text("{")
        assert served_report(viewer) == later
    assert "still showing the earlier report: results.json" in viewer.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "results.json: cannot read it"),
        (["good.json", "list.json"], "list.json: not a report"),
        (["undated.json"], "undated.json: damaged report: generatedAt is not an ISO time"),
        (["empty"], "empty: no report in this folder"),
    ],
)
def test_nothing_to_show_is_a_mistake(cli, arguments, message):
    write_report(save("good.json") | {"generatedAt": "yesterday"}, "undated.json")
    Path("list.json").write_text("[]")
    Path("empty").mkdir()
    done = cli("view", *arguments, "--no-open", "-p", 0)
    assert done.returncode == 1
    assert message in done.stderr


def test_other_commands_do_not_load_the_server():
    heavy = {"http.server", "webbrowser", "promptopus.render.dashboard"}
    code = f"import sys, promptopus.cli; print(sys.modules.keys() & {heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
