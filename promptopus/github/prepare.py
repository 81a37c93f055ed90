"""The Action's first step: decide what to run, and fetch the baseline and the shards."""

import re
import shlex
import shutil
from pathlib import Path

from promptopus.core.errors import ConfigError, Issue
from promptopus.github import baseline as baselines
from promptopus.github.acceptance import Acceptance, find_acceptance
from promptopus.github.artifacts import artifacts_of, extract
from promptopus.github.baseline import Baseline
from promptopus.github.client import GitHub, GitHubError
from promptopus.github.event import Event, has_artifacts, workflow_file
from promptopus.github.inputs import Inputs
from promptopus.github.names import evaluation_name
from promptopus.github.plan import ENDING, PAGE, PLAN, REPORT, UPLOADED, Ending, Plan, load, save

_SELECTS = re.compile(r"--(case|tag|providers)\b|-p")
_WRONG_CODE = (
    "pull_request_target checks out the base branch, so it cannot evaluate a pull request. "
    "Run on pull_request."
)


def prepare(github: GitHub, event: Event, inputs: Inputs, home: Path) -> dict[str, str]:
    """Writes the plan. Returns the outputs that the later steps read."""
    name = evaluation_name(inputs.suite, inputs.label)
    artifact = f"{name}-shard-{re.sub('[^0-9]+', '-of-', inputs.shard)}" if inputs.shard else name
    folder, cache = home / artifact, home / "cache" / artifact
    shutil.rmtree(folder, ignore_errors=True)
    (folder / UPLOADED).mkdir(parents=True)
    plan = Plan(name, inputs.suite, inputs.label, mistakes=list(inputs.mistakes))
    plan.is_shard, plan.blocks_without_keys = bool(inputs.shard), inputs.block_without_keys
    plan.comments = inputs.comment and not inputs.shard
    if event.name == "pull_request_target":
        plan.mistakes.append(Issue(_WRONG_CODE))
    if inputs.shard and not has_artifacts():
        plan.mistakes.append(Issue("Shards travel as artifacts, which this server does not store."))
    cache.mkdir(parents=True, exist_ok=True)  # Saving a folder that is not there gives a warning.
    # A scheduled run is there to notice that a vendor's answers have drifted.
    uses_cache = inputs.cache and event.name != "schedule"
    try:
        if not plan.mistakes:
            plan.arguments = [
                *_command(github, event, inputs, plan, folder),
                *(["--cache-dir", str(cache)] if uses_cache else ["--no-cache"]),
                *("--out", str(folder / UPLOADED / REPORT)),
                *([] if inputs.shard else ["--export", f"html={folder / UPLOADED / PAGE}"]),
            ]
    except ConfigError as error:
        plan.mistakes += error.issues
    save(plan, folder / PLAN)
    return {
        "folder": str(folder),
        "artifact": artifact if has_artifacts() else "",
        "cache": str(cache) if uses_cache and not plan.mistakes else "",
        "cache-prefix": f"{artifact}.",
    }


def _command(github: GitHub, event: Event, inputs: Inputs, plan: Plan, folder: Path) -> list[str]:
    if inputs.merge:
        command = ["merge", *_shards(github, event, plan.name, folder), "--suite", inputs.suite]
    else:
        command = ["run", inputs.suite]
    # A shard has no baseline, so it would draw a first record on every push.
    is_baseline = bool(inputs.gate and event.own_branch and not inputs.shard)
    if is_baseline:
        command.append("--as-baseline")
    elif inputs.gate and not inputs.merge:
        command.append("--gate")
    if inputs.shard:
        return [*command, *inputs.arguments, "--shard", inputs.shard]
    baseline = _baseline(github, event, inputs, plan.name, folder / "baseline.json")
    acceptance = _acceptance(github, event, inputs, baseline)
    plan.notes, plan.advice_on_accepting = baseline.notes + acceptance.notes, acceptance.advice
    plan.reproduction = _reproduction(inputs, plan.name, baseline, acceptance, is_baseline)
    compared = ["--baseline", str(baseline.path)] if baseline.path else []
    return [*command, *inputs.arguments, *compared, *acceptance.options]


def _baseline(github: GitHub, event: Event, inputs: Inputs, name: str, target: Path) -> Baseline:
    if not inputs.gate or inputs.baseline == "none":
        return Baseline()
    branch = _compared_branch(event, inputs)
    workflow = inputs.baseline_workflow or workflow_file()
    try:
        if inputs.baseline != "auto":
            return baselines.from_file(github, event, Path(inputs.baseline), target)
        if not has_artifacts():
            return Baseline(notes=["This server stores no artifacts. Set the `baseline` input."])
        if not (branch and workflow):
            raise ConfigError("set the inputs `baseline-branch` and `baseline-workflow`")
        is_selection = any(map(_SELECTS.match, inputs.arguments))
        search = baselines.Search(name, branch, workflow, is_selection)
        return baselines.from_artifacts(github, event, search, target)
    except (GitHubError, ConfigError) as error:
        problem = f"The baseline could not be read: {_explained(error)}"
    # The base branch's own run must go ahead, or nothing could replace a bad baseline.
    if branch and branch == event.own_branch:
        return Baseline(notes=[problem])
    raise ConfigError(problem)


def _compared_branch(event: Event, inputs: Inputs) -> str | None:
    return inputs.baseline_branch or event.base_branch


def _acceptance(github: GitHub, event: Event, inputs: Inputs, baseline: Baseline) -> Acceptance:
    is_given = any(word.partition("=")[0] == "--accept" for word in inputs.arguments)
    if is_given or not (inputs.accept_label and baseline.path):
        return Acceptance()
    since = None
    if event.name == "merge_group":
        since = baseline.commit
    elif event.own_branch and event.own_branch == _compared_branch(event, inputs):
        # A file does not move on with each run, so every later push would be accepted too.
        since = baseline.commit or event.commit_before
    return find_acceptance(github, event, inputs.accept_label, since)


def _shards(github: GitHub, event: Event, name: str, folder: Path) -> list[str]:
    reports, mistakes = [], []
    try:
        for title, artifact in sorted(artifacts_of(github, event.order[0]).items()):
            if re.fullmatch(rf"{name}-shard-\d+-of-\d+", title):
                part = title.removeprefix(f"{name}-")
                report, ending = folder / f"{part}.json", folder / f"{part}.{ENDING}"
                extract(github, artifact, {REPORT: report, ENDING: ending})
                reports += [str(report)] if report.exists() else []
                mistakes += load(Ending, ending).mistakes if ending.exists() else []
    except (GitHubError, ConfigError) as error:
        raise ConfigError(f"The shards could not be read: {_explained(error)}") from None
    if mistakes or not reports:
        raise ConfigError(mistakes or "No shard of this run left a report for this suite and name.")
    return reports


def _explained(error: Exception) -> str:
    if isinstance(error, GitHubError):
        hint = " The job needs the permissions `actions: read` and `contents: read`."
        return f"{error}.{hint if error.is_refusal else ' Run the job again.'}"
    messages = [issue.message for issue in error.issues] if isinstance(error, ConfigError) else []
    return f"{'; '.join(messages)}."


def _reproduction(
    inputs: Inputs, name: str, baseline: Baseline, acceptance: Acceptance, is_baseline: bool
) -> list[str]:
    commands, run = [], ["promptopus", "run", inputs.suite, *inputs.arguments]
    if baseline.run_id:
        folder = f".promptopus/{baseline.run_id}"
        commands.append(f"gh run download {baseline.run_id} -n {name} -D {folder}")
        run += ["--baseline", f"{folder}/{REPORT}"]
    elif baseline.path:
        run += ["--baseline", inputs.baseline]
    elif inputs.gate and not is_baseline:
        run.append("--gate")
    if is_baseline:
        run.append("--as-baseline")
    return [*commands, shlex.join([*run, *acceptance.options])]
