"""What started the workflow, from the runner's variables and the event's payload."""

import os
from dataclasses import dataclass
from typing import Any

import jmespath

from promptopus.core.errors import ConfigError, Place
from promptopus.core.files import read_text
from promptopus.core.text import parse_json

TRUSTED_EVENTS = ("push", "schedule", "workflow_dispatch")
"""Only someone with write access can start these, and they run the branch's own code."""


@dataclass(frozen=True)
class Event:
    name: str
    payload: Any

    def find(self, expression: str) -> Any:
        return jmespath.search(expression, self.payload)

    @property
    def pull_number(self) -> int | None:
        return _number(self.find("pull_request.number || number"))

    @property
    def head_sha(self) -> str | None:
        return self.find("pull_request.head.sha || workflow_run.head_sha")  # type: ignore[no-any-return]

    @property
    def commit_before(self) -> str | None:
        """Where a push found its branch. The payload has zeros for a new branch."""
        before = self.find("before") if self.name == "push" else None
        return before if before and before.strip("0") else None

    @property
    def lacks_secrets(self) -> bool:
        """Forks and Dependabot do not get the repository's secrets."""
        if self.name != "pull_request":
            return False
        is_fork = self.find("pull_request.head.repo.id != pull_request.base.repo.id")
        return is_fork or os.environ.get("GITHUB_ACTOR") == "dependabot[bot]"

    @property
    def own_branch(self) -> str | None:
        """The branch whose baseline this run may become."""
        ref = os.environ.get("GITHUB_REF", "")
        is_branch = self.name in TRUSTED_EVENTS and ref.startswith("refs/heads/")
        return ref.removeprefix("refs/heads/") if is_branch else None

    @property
    def base_branch(self) -> str | None:
        ref = self.find(
            "pull_request.base.ref || merge_group.base_ref || repository.default_branch"
        )
        return ref.removeprefix("refs/heads/") if ref else self.own_branch

    @property
    def order(self) -> tuple[int, int]:
        """Greater for a later run. Under workflow_run, the run that made the report counts."""
        run, attempt = self.find("workflow_run.[id, run_attempt]") or (
            os.environ.get("GITHUB_RUN_ID"),
            os.environ.get("GITHUB_RUN_ATTEMPT"),
        )
        return _number(run) or 0, _number(attempt) or 1

    @property
    def run_url(self) -> str | None:
        repository, run = os.environ.get("GITHUB_REPOSITORY"), self.order[0]
        return f"{server_url()}/{repository}/actions/runs/{run}" if repository and run else None


def read_event() -> Event:
    name, path = os.environ.get("GITHUB_EVENT_NAME", ""), os.environ.get("GITHUB_EVENT_PATH")
    try:
        return Event(name, parse_json(read_text(path)) if path else {})
    except ValueError as error:
        raise ConfigError(f"not an event: invalid JSON: {error}", Place(path)) from None


def server_url() -> str:
    return os.environ.get("GITHUB_SERVER_URL") or "https://github.com"


def has_artifacts() -> bool:
    """upload-artifact 4 and later refuse GitHub Enterprise Server."""
    return server_url().endswith(("//github.com", ".ghe.com"))


def workflow_file() -> str:
    """From `owner/repository/.github/workflows/evals.yml@refs/heads/main`."""
    path = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("/.github/workflows/")[2]
    return path.partition("@")[0]


def _number(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None
