"""The package installs and works outside the checkout."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from tests.support.paths import ROOT

pytestmark = [
    pytest.mark.packaging,
    pytest.mark.skipif(
        not os.environ.get("PROMPTOPUS_TEST_PACKAGING"),
        reason="it downloads packages; set PROMPTOPUS_TEST_PACKAGING=1",
    ),
]


def call(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments):
    return call(sys.executable, "-m", "uv", *arguments)


def wheel():
    uv("build", ROOT, "--out-dir", "dist")
    return next(Path("dist").glob("*.whl"))


@pytest.mark.parametrize("source", [wheel, lambda: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_an_install_runs_init_run_and_view(source):
    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--python", "env", source())
    command = "env/bin/promptopus"
    call(command, "init")
    assert "Cases passed" in call(command, "run", "promptopus.suite.yaml")
    assert all(
        "$schema" in json.loads(call(command, "schema", which)) for which in ("suite", "report")
    )
    assert list(Path("env").glob("lib/*/site-packages/promptopus/py.typed"))
    view = [command, "view", "--no-open", "--port", "0"]
    with subprocess.Popen(view, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://[\w.:]+", process.stdout.readline())[0]
            with urllib.request.urlopen(address) as page:
                assert b"<script" in page.read()
            with urllib.request.urlopen(f"{address}/report.json") as report:
                assert json.load(report)["suiteName"] == "My first suite"
        finally:
            process.kill()
