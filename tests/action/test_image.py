import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.paths import ROOT
from tests.support.suites import read, write_suite
from tests.support.switches import needs_container

REPORTS_ITS_USER = "import os\ndef answer(prompt):\n    return str(os.getuid())\n"


def docker_run(*args):
    done = subprocess.run(["docker", "run", "--rm", *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_dependency_is_pinned_within_its_range():
    lines = (ROOT / "docker/requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines]
    versions = {canonicalize_name(pin.name): str(pin.specifier) for pin in pins}
    assert all(version.startswith("==") for version in versions.values())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        assert versions[canonicalize_name(wanted.name)][2:] in wanted.specifier


@needs_container
@pytest.mark.parametrize("names_the_user", [False, True])
def test_a_run_leaves_files_that_the_folders_owner_owns(image, tmp_path, names_the_user):
    write_suite([{"name": "app", "kind": "python", "function": "app:answer"}])
    Path("app.py").write_text(REPORTS_ITS_USER)
    owner = os.getuid() or 4321  # Root owning the files would prove nothing.
    for path in (tmp_path, *tmp_path.iterdir()):
        os.chown(path, owner, -1)
    user = ["--user", str(owner)] if names_the_user else []
    assert "Cases passed" in docker_run(
        *user, "-v", f"{tmp_path}:/evals", image, "run", "suite.yaml"
    )
    assert read()["results"][0]["output"]["text"] == str(owner)
    assert {path.stat().st_uid for path in tmp_path.rglob("*")} == {owner}


@needs_container
def test_with_nothing_mounted_it_is_not_root(image, tmp_path):
    write_suite(
        [{"name": "app", "kind": "python", "function": "app:answer"}],
        graders=[{"type": "equals", "value": "10001"}],
    )
    Path("app.py").write_text(REPORTS_ITS_USER)
    tmp_path.chmod(0o755)
    elsewhere = ("-v", f"{tmp_path}:/suite:ro", image, "run", "/suite/suite.yaml")
    assert "100%" in docker_run(*elsewhere, "--min-pass-rate", "1")


@needs_container
def test_it_has_bytecode_and_no_build_tools(image):
    script = (
        "import importlib.util as u, os, shutil\n"
        "print([os.path.exists(u.find_spec(m).cached) for m in ('promptopus', 'csv')],"
        " u.find_spec('hatchling'), shutil.which('gcc'), os.path.exists('/source'))"
    )
    printed = docker_run("--entrypoint", "python", image, "-B", "-c", script)
    assert printed == "[True, True] None None False\n"
