"""The Action's steps through the command line, in the order of action.yml, with no runner."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.github import TOKEN, zipped
from tests.support.github_fixtures import events, github, model
from tests.support.suites import read

__all__ = ["events", "github", "model"]


@dataclass
class Job:
    code: int
    log: str
    summary: str
    outputs: dict
    artifact: dict

    @property
    def commands(self):
        """The lines that a runner would obey."""
        lines = re.split("[\r\n]", self.log)
        return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


def _variables(trigger, folder, inputs):
    defaults = {"suite": "suite.yaml", "token": TOKEN, "python": sys.executable}
    inputs = defaults | {"accept_label": "promptopus-accept"} | inputs
    variables = {f"INPUT_{name.upper()}": value for name, value in inputs.items()}
    return trigger.environment(folder) | variables | {"GITHUB_OUTPUT": str(folder / "outputs")}


@pytest.fixture
def plan(cli, tmp_path_factory):
    """The first step alone, which is much cheaper than a job."""

    def prepare(trigger, **inputs):
        files = tmp_path_factory.mktemp("job")
        done = cli("action", "prepare", files, env=_variables(trigger, files, inputs))
        assert done.returncode == 0, done
        return read(Path(_read_outputs(files / "outputs")["folder"], "plan.json"))

    return prepare


@pytest.fixture
def action(cli, github, tmp_path_factory):
    home = tmp_path_factory.mktemp("runner")  # Its cache lasts from job to job.

    def run(trigger, env=None, **inputs):
        files = tmp_path_factory.mktemp("job")
        outputs, summary = files / "outputs", files / "summary"
        summary.touch()
        variables = _variables(trigger, files, inputs) | (env or {})
        variables["GITHUB_STEP_SUMMARY"] = str(summary)
        steps = [cli("action", "prepare", home, env=variables)]
        planned = _read_outputs(outputs)
        steps.append(cli("action", "execute", planned["folder"], env=variables))
        assert [step.returncode for step in steps] == [0, 0], steps
        content = {f.name: f.read_bytes() for f in Path(planned["folder"], "artifact").iterdir()}
        artifact = github.add_artifact(trigger.run_id, planned["artifact"], zipped(content))
        variables["INPUT_ARTIFACT_URL"] = f"{github.url}/artifacts/{artifact['id']}"
        steps.append(cli("action", "publish", planned["folder"], env=variables))
        log = "".join(step.stdout + step.stderr for step in steps)
        text = summary.read_text(encoding="utf-8")
        return Job(steps[-1].returncode, log, text, _read_outputs(outputs), artifact)

    return run


def _read_outputs(path):
    found = re.findall(r"^([\w-]+)<<(\w+)\n(.*?)\n\2$", path.read_text(), re.DOTALL | re.MULTILINE)
    return {name: value for name, _, value in found}
