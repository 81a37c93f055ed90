"""Whether a label lets this run's regression through."""

import os
from dataclasses import dataclass, field

from promptopus.github import pulls
from promptopus.github.client import GitHub, GitHubError
from promptopus.github.event import Event


@dataclass
class Acceptance:
    options: list[str] = field(default_factory=list)
    """For the `promptopus` command."""
    notes: list[str] = field(default_factory=list)
    advice: str = ""
    """For the comment, if the run turns out to have a regression that could be accepted."""


def find_acceptance(github: GitHub, event: Event, label: str, since: str | None) -> Acceptance:
    """Pull requests that were merged after the commit `since` count too."""
    try:
        numbers = _labelled(github, event, label, since)
    except GitHubError as error:
        hint = " The job needs the permissions `pull-requests: read` and `contents: read`."
        note = f"The label `{label}` could not be looked up, so it accepts nothing: {error}."
        return Acceptance(notes=[note + (hint if error.is_refusal else " Run the job again.")])
    if numbers:
        where = "pull requests" if len(numbers) > 1 else "pull request"
        listed = ", ".join(f"#{number}" for number in numbers)
        return Acceptance(["--accept", f'The label "{label}" is on {where} {listed}'])
    if event.name != "pull_request":
        return Acceptance()
    return Acceptance(
        advice=f"To accept this change, add the label `{label}` to this pull request. "
        "If that starts no new run, run this job again."
    )


def _labelled(github: GitHub, event: Event, label: str, since: str | None) -> list[int]:
    own = event.pull_number or pulls.number_in_queue(event.find("merge_group.head_ref") or "")
    if own and pulls.is_labelled(github, label, own):
        return [own]
    branch, commit = event.own_branch or event.base_branch, os.environ.get("GITHUB_SHA")
    if not (since and branch and commit):
        return []
    span = (github, label, branch, since, commit)
    # The queue is read first, since a pull request can leave it by being merged meanwhile.
    queued = pulls.labelled_and_queued(*span) if event.name == "merge_group" else []
    return queued or pulls.labelled_and_merged(*span)
