"""Whole workflows under act, against the stand-in GitHub."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.github import TOKEN
from tests.support.github_fixtures import events, github, model
from tests.support.paths import COMMAND, ROOT

__all__ = ["events", "github", "model"]

_ACTION_FILES = ("action", "action.yml", "Dockerfile", ".dockerignore")
_STAND_INS = {"actions/cache": "cache", "actions/upload-artifact": "upload"}


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """act copies an action's whole folder, so it gets one without the virtual environment."""
    folder = tmp_path_factory.mktemp("source")
    built_from = re.findall("^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    for name in (*_ACTION_FILES, *built_from):
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        elif (ROOT / name).exists():
            shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="session")
def image(source):
    done = subprocess.run(["docker", "build", "--quiet", source], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()[-1]


@pytest.fixture
def act(source, github, tmp_path_factory):
    """Run `jobs` on the test's folder. Returns the process, with the log as its stdout."""
    cache = tmp_path_factory.mktemp("cache")

    def run(trigger, jobs):
        files = tmp_path_factory.mktemp("act")
        workflow = files / "evals.yml"
        workflow.write_text(yaml.safe_dump({"name": "Evals", "on": [trigger.name], "jobs": jobs}))
        variables = trigger.environment(files)
        variables |= {"SHA_REF": trigger.sha, "STAND_IN_CACHE": cache}
        variables["STAND_IN_STORAGE"] = github.storage.url
        command = [
            *(Path(COMMAND).with_name("act"), trigger.name, "--workflows", workflow),
            *("--eventpath", variables.pop("GITHUB_EVENT_PATH")),
            *("--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
            *("--action-offline-mode", "--action-cache-path", files / "work", "--no-cache-server"),
            *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
            f"--secret=GITHUB_TOKEN={TOKEN}",
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--local-repository={use}={path}" for use, path in _repositories(source)),
        ]
        return subprocess.run(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | {"ACT_DISABLE_VERSION_CHECK": "1"},
            timeout=900,
        )

    return run


def _repositories(source):
    yield "promptopus/action@v1", source
    for step in yaml.safe_load((source / "action.yml").read_text())["runs"]["steps"]:
        if "uses" in step:
            path, version = step["uses"].split("@")
            repository = "/".join(path.split("/")[:2])
            yield (
                f"{repository}@{version}",
                Path(__file__).parent / "stand_ins" / _STAND_INS[repository],
            )
