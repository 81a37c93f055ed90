"""action.yml, its page in the docs, and the code that reads its inputs, held together."""

import re

import yaml

from tests.support.paths import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PAGE = (ROOT / "docs/action.md").read_text(encoding="utf-8")


def table_under(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = [line for line in section.split("\n") if line.startswith("| `")]
    return [[cell.strip().strip("`") for cell in row.strip("|").split("|")] for row in rows]


def test_the_docs_list_every_input_with_its_default():
    assert table_under("Inputs") == [
        [name, spec.get("default", ""), spec["description"].strip("`")]
        for name, spec in ACTION["inputs"].items()
    ]


def test_the_docs_list_every_output():
    assert table_under("Outputs") == [
        [name, spec["description"].strip("`")] for name, spec in ACTION["outputs"].items()
    ]


def test_the_examples_use_only_inputs_that_exist():
    workflows = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
    steps = [step for w in workflows for job in w["jobs"].values() for step in job["steps"]]
    used = {name for s in steps if s.get("uses") == "promptopus/action@v1" for name in s["with"]}
    assert {"suite"} < used <= set(ACTION["inputs"])


def test_every_input_reaches_a_step_under_its_own_name_and_never_as_script_text():
    steps = ACTION["runs"]["steps"]
    passed = [item for step in steps for item in step.get("env", {}).items()]
    for name in ACTION["inputs"]:
        assert (f"INPUT_{name.upper().replace('-', '_')}", f"${{{{ inputs.{name} }}}}") in passed
    assert not any("${{" in step.get("run", "") for step in steps)


def test_the_step_that_runs_plugins_gets_no_token():
    (step,) = [step for step in ACTION["runs"]["steps"] if " execute " in step.get("run", "")]
    assert "token" not in str(step).lower()
