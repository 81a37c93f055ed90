"""A plugin's grader becomes a built-in by the steps in CONTRIBUTING.md, and by no others."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.paths import ROOT
from tests.support.suites import read, write_suite


def test_the_steps_work():
    guide = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    module, options = (
        re.sub("^   ", "", re.search(f"```{language}\n(.*?)```", guide, re.S)[1], flags=re.M)
        for language in ("python", "json")
    )
    package = Path(shutil.copytree(ROOT / "promptopus", "promptopus"))
    (package / "graders/lines.py").write_text(module)
    registry = package / "graders/__init__.py"
    entry = 'from promptopus.graders import lines\nBUILT_IN["line-limit"] = lines.line_limit\n'
    registry.write_text(registry.read_text() + entry)
    schema = json.loads((package / "suite/suite.schema.json").read_bytes())
    schema["$defs"]["grader.line-limit"] = json.loads(options)
    (package / "suite/suite.schema.json").write_text(json.dumps(schema))

    def run(*graders):
        suite = write_suite(
            [{"name": "m", "kind": "mock", "text": '{"a": "1\\n2"}'}], None, graders
        )
        command = [sys.executable, "-m", "promptopus", "run", suite]
        return subprocess.run(command, capture_output=True, text=True).stderr

    one_line = {"type": "line-limit", "max": 1}
    run(one_line, one_line | {"path": "a"}, one_line | {"not": True, "name": "long"})
    assert [(c["graderId"], c["passed"]) for c in read()["results"][0]["graderResults"]] == [
        ("line-limit(1)", True),
        ("line-limit(1) at a", False),
        ("not line-limit(1)", False),
    ]
    assert "pluginGraders" not in read()
    assert "graders[0].max: must be at least 1" in run(one_line | {"max": 0})
