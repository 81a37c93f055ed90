"""The report to compare with. A pull request can neither forge it nor edit it.

Finding none is normal. Being unable to look raises, so that it never passes for finding none.
"""

import contextlib
import filecmp
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from promptopus.core.errors import short_path
from promptopus.core.size import MAX_REPORT_BYTES
from promptopus.github.artifacts import artifacts_of, extract
from promptopus.github.client import GitHub, GitHubError
from promptopus.github.event import TRUSTED_EVENTS, Event
from promptopus.github.plan import REPORT
from promptopus.report.outcome import Exit, exit_code, why_not_evaluated
from promptopus.report.storage import read_report

RUNS_SEARCHED = 30
_FLAWED_TRIED = 5


@dataclass
class Baseline:
    path: Path | None = None
    run_id: int | None = None
    notes: list[str] = field(default_factory=list)
    commit: str | None = None
    """Of the run that stored it."""


@dataclass(frozen=True)
class Search:
    name: str
    branch: str
    workflow: str
    is_selection: bool
    """Whether this run covers only part of the suite, so that its baseline may too."""


def from_artifacts(github: GitHub, event: Event, search: Search, target: Path) -> Baseline:
    """The first report that is whole and free of errors, or else the first that is usable.

    A run with errors may have missed a regression, which must not enter the record unreported.
    """
    name, branch = search.name, search.branch
    commit = _base_commit(github, event) if branch == event.base_branch else None
    passed_over, flawed, fallback, is_fallback_whole = "", 0, None, False
    candidate = target.with_name(f"candidate-{target.name}")

    def found(run: Any) -> Baseline:
        note = f"The base commit `{(commit or '')[:7]}` has no usable report, so another stands in."
        notes = [note] if commit and run["head_sha"] != commit else []
        return Baseline(target, run["id"], notes, run["head_sha"])

    for run in _trusted_runs(github, event, branch, search.workflow, commit):
        if not (artifact := artifacts_of(github, run["id"], name=name).get(name)):
            continue
        candidate.unlink(missing_ok=True)
        if not extract(github, artifact, {REPORT: candidate}):
            passed_over = passed_over or "has expired"
        elif not candidate.exists() or why_not_evaluated(report := read_report(candidate)):
            passed_over = passed_over or "is of a run that could not be evaluated"
        else:
            is_whole = search.is_selection or not report["meta"].get("filtered")
            if is_whole and exit_code(report) != Exit.NOT_EVALUATED:
                candidate.replace(target)
                return found(run)
            # A selection has no record of the other cases, so a whole run with errors is better.
            if not fallback or (is_whole and not is_fallback_whole):
                candidate.replace(target)
                fallback, is_fallback_whole = run, is_whole
            if (flawed := flawed + 1) == _FLAWED_TRIED:
                break
    if fallback:
        return found(fallback)
    if passed_over:
        note = f"The latest report on `{branch}` {passed_over}. The next run there replaces it."
    else:
        note = (
            f"`{search.workflow}` has stored no report named `{name}` in its last {RUNS_SEARCHED} "
            f"runs on `{branch}`. Run it on pushes there. A new path or matrix leg starts anew."
        )
    return Baseline(notes=[note])


def from_file(github: GitHub, event: Event, file: Path, target: Path) -> Baseline:
    """A committed file is read as the base branch has it. Any other was made by the workflow."""
    path, head = short_path(file), os.environ.get("GITHUB_SHA")
    is_proposal = event.own_branch != event.base_branch
    if not is_proposal or Path(path).is_absolute() or ".." in Path(path).parts:
        return Baseline(file)
    branch = quote(event.base_branch or "")
    commit = _base_commit(github, event) or github.get(f"/branches/{branch}")["commit"]["sha"]
    if _fetch_file(github, path, commit, target):
        if file.is_file() and filecmp.cmp(file, target, shallow=False):
            return Baseline(target)
        return Baseline(
            target, notes=[f"This change edits `{path}`. The base branch's copy was used."]
        )
    github.get(f"/git/commits/{commit}")  # A token that cannot read the code also gets 404.
    if head and _fetch_file(github, path, head, target):
        return Baseline(notes=[f"This change adds `{path}`, which counts once it is merged."])
    return Baseline(file)


def _fetch_file(github: GitHub, path: str, commit: str, target: Path) -> bool:
    raw = {"params": {"ref": commit}, "headers": {"Accept": "application/vnd.github.raw+json"}}
    try:
        with target.open("wb") as file:
            github.download(f"/contents/{quote(path)}", file, MAX_REPORT_BYTES, **raw)
    except GitHubError as error:
        if error.status != 404:
            raise
        return False
    return True


def _base_commit(github: GitHub, event: Event) -> str | None:
    """The payload's base can lag behind the commit that was really merged into."""
    if event.name == "pull_request":
        with contextlib.suppress(GitHubError):
            parents = github.get(f"/git/commits/{os.environ.get('GITHUB_SHA')}")["parents"]
            if len(parents) == 2:
                return str(parents[0]["sha"])
    return event.find("pull_request.base.sha || merge_group.base_sha")  # type: ignore[no-any-return]


def _trusted_runs(
    github: GitHub, event: Event, branch: str, workflow: str, commit: str | None
) -> Iterator[Any]:
    """Those of the base commit first, then the newest. A run that failed still has a report."""

    def is_trusted(run: Any) -> bool:
        # A fork's branch may be called main too, and its artifacts are stored here.
        return bool(
            run["event"] in TRUSTED_EVENTS
            and (run.get("head_repository") or {}).get("id") == run["repository"]["id"]
            and run["head_branch"] == branch
            and run["path"].partition("@")[0] == f".github/workflows/{workflow}"
            and (branch != event.own_branch or run["id"] < event.order[0])
        )

    def newest(*queries: dict[str, str]) -> list[Any]:
        runs = [run for query in queries for run in _runs(github, workflow, branch=branch, **query)]
        return sorted(filter(is_trusted, runs), key=lambda run: -run["id"])[:RUNS_SEARCHED]

    preferred = newest({"head_sha": commit}) if commit else []
    yield from preferred
    # Asked by event, so that forks' runs cannot crowd the trusted ones off the page.
    others = newest(*({"event": name} for name in TRUSTED_EVENTS))
    yield from (run for run in others if run not in preferred)


def _runs(github: GitHub, workflow: str, **query: str) -> Any:
    path = f"/actions/workflows/{quote(workflow, safe='')}/runs"
    try:
        return github.get(path, per_page=RUNS_SEARCHED, **query)["workflow_runs"]
    except GitHubError as error:
        if error.status != 404:
            raise
    github.get("/actions/runs", per_page=1)  # Tells a new workflow from a token without access.
    return []
