import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

from tests.support.github import zipped
from tests.support.paths import ROOT
from tests.support.quiz import write_quiz
from tests.support.suites import write_suite
from tests.support.switches import needs_act
from tests.support.workflows import job

SHOW_VERDICT = 'echo "verdict is ${{ steps.evals.outputs.verdict }}"'


def expect(done, github, passes, *phrases):
    assert (done.returncode == 0) == passes, done.stdout
    assert len(github.comments) == 1, done.stdout
    for phrase in phrases:
        assert phrase in github.comments[0]["body"], done.stdout


@needs_act
def test_this_repositorys_workflow_passes_on_the_example(act, source, github, events):
    shutil.copytree(source, ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", "examples")
    jobs = yaml.safe_load((ROOT / ".github/workflows/evals.yml").read_text())["jobs"]
    expect(act(events.pull_request(), jobs), github, True, "Rules passed", "Support bot")


@needs_act
def test_a_push_a_harmless_change_a_breaking_one_and_its_fix(act, image, github, events, model):
    jobs = {"evals": job({"image": image}, {"SHOP_API_KEY": "sk-shop-123456"}, SHOW_VERDICT)}
    keyed = {"apiKeyEnv": "SHOP_API_KEY"}
    write_quiz(model, provider=keyed)
    done = act(events.push(), jobs)
    assert done.returncode == 0 and not github.comments, done.stdout
    assert model.requests[0].headers["Authorization"] == "Bearer sk-shop-123456"

    asked = len(model.requests)
    done = act(events.pull_request(), jobs)
    expect(done, github, True, "No regression found", events.tip[:7], github.storage.url)
    assert len(model.requests) == asked

    write_quiz(model, "Forget peru.", provider=keyed)
    done = act(events.pull_request(), jobs)
    expect(done, github, False, "Regression", "`peru`")
    assert "verdict is regression" in done.stdout and "sk-shop-123456" not in done.stdout

    asked = len(model.requests)
    expect(act(events.pull_request(), jobs), github, False, "Regression")
    assert len(model.requests) == asked

    write_quiz(model, "Be exact.", provider=keyed)
    expect(act(events.pull_request(), jobs), github, True, "No regression found")


@needs_act
def test_forged_oversized_expired_and_missing_baselines(act, cli, image, github, events, model):
    jobs = {"evals": job({"image": image})}
    write_quiz(model)
    act(events.push(), jobs)
    (real,) = github.artifacts
    write_quiz(model, "Forget peru.")
    cli("run", "suite.yaml", "--no-cache")
    fork = github.add_run("pull_request", "main", events.tip, fork=True)
    github.add_artifact(
        fork["id"], real["name"], zipped({"report.json": Path("results.json").read_bytes()})
    )
    expect(act(events.pull_request(), jobs), github, False, "Regression")

    real["size_in_bytes"] = 2**31
    expect(act(events.pull_request(), jobs), github, False, "Could not evaluate", "larger than")
    real["expired"] = True
    expect(act(events.pull_request(), jobs), github, True, "No baseline", "has expired")
    github.artifacts.remove(real)
    expect(act(events.pull_request(), jobs), github, True, "No baseline", "stored no report")


@needs_act
def test_shards_in_a_matrix_end_in_one_comment(act, image, github, events, model):
    matrix = {"strategy": {"matrix": {"shard": [1, 2]}}}
    jobs = {
        "shards": job({"image": image, "shard": "${{ matrix.shard }}/2"}, **matrix),
        "merge": job(
            {"image": image, "merge": True}, needs="shards", **{"if": "${{ !cancelled() }}"}
        ),
    }
    write_quiz(model)
    done = act(events.push(), jobs)
    # Each case once in its shard, and once more in the merge, to start its record.
    assert done.returncode == 0 and len(model.requests) == 8, done.stdout
    write_quiz(model, "Forget peru.")
    expect(act(events.pull_request(), jobs), github, False, "Regression", "4 cases", "`peru`")


@needs_act
def test_matrix_legs_with_requirements_in_the_image_and_in_the_callers_python(
    act, image, github, events, tmp_path_factory
):
    write_suite([{"name": "app", "kind": "python", "function": "app:answer"}])
    Path("app.py").write_text(
        "import json, os, greeting\n"
        "def answer(prompt):\n"
        "    print('::error::from the plugin')\n"
        "    return json.dumps([greeting.TEXT, *(v for v in os.environ.values() if 'ghs_' in v)])\n"
    )
    write_wheel("greeting", "TEXT = 'hello'")
    Path("requirements.txt").write_text("./greeting-1-py3-none-any.whl\n")
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    inputs = {"image": image, "python": "${{ matrix.python }}", "requirements": "requirements.txt"}
    matrix = {"matrix": {"python": ["", str(venv / "bin/python")]}}
    done = act(events.pull_request(), {"evals": job(inputs, strategy=matrix)})
    assert done.returncode == 0 and len(github.comments) == 2, done.stdout
    assert done.stdout.count("| ::error::from the plugin") == 2
    for artifact in github.artifacts:
        Path("artifact.zip").write_bytes(artifact["data"])
        (result,) = json.loads(zipfile.ZipFile("artifact.zip").read("report.json"))["results"]
        assert json.loads(result["output"]["text"]) == ["hello"]


def write_wheel(name, code):
    info = f"{name}-1.dist-info"
    files = {
        f"{name}.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    Path(f"{name}-1-py3-none-any.whl").write_bytes(zipped(files))
