"""Events of a repository on the stand-in GitHub, each with its payload and variables."""

import json
import secrets
from dataclasses import dataclass
from pathlib import Path

from tests.support.github import FORK_ID, REPOSITORY, REPOSITORY_ID, WORKFLOW


@dataclass
class Trigger:
    name: str
    payload: dict
    variables: dict
    run_id: int

    @property
    def sha(self):
        return self.variables["GITHUB_SHA"]

    def environment(self, folder):
        path = Path(folder, "event.json").absolute()
        path.write_text(json.dumps(self.payload))
        return self.variables | {"GITHUB_EVENT_PATH": str(path)}


class Events:
    """`tip` is the latest commit of main."""

    def __init__(self, github):
        self._github = github
        self.tip = _new_sha()

    def push(self, branch="main", name="push"):
        sha = self.tip if name != "push" else _new_sha()
        if branch == "main":
            self.tip = sha
        payload = {} if name == "schedule" else {"ref": f"refs/heads/{branch}"}
        run = self._github.add_run(name, branch, sha)
        return self._trigger(run, payload, f"refs/heads/{branch}", sha)

    def pull_request(self, fork=False, branch="topic", name="pull_request"):
        sha, merge = _new_sha(), _new_sha()
        head = {"sha": sha, "ref": branch, "label": f"{'guest' if fork else 'acme'}:{branch}"}
        head["repo"] = {"id": FORK_ID if fork else REPOSITORY_ID}
        base = {"sha": self.tip, "ref": "main", "repo": {"id": REPOSITORY_ID}}
        pull = self._github.pulls[7] = {"number": 7, "head": head, "base": base}
        self._github.parents[merge] = [self.tip, sha]
        run = self._github.add_run(name, branch, sha, fork)
        return self._trigger(run, {"number": 7, "pull_request": pull}, "refs/pull/7/merge", merge)

    def merge_group(self):
        sha, branch = _new_sha(), "gh-readonly-queue/main/pr-7"
        group = {"head_sha": sha, "base_sha": self.tip, "base_ref": "refs/heads/main"}
        run = self._github.add_run("merge_group", branch, sha)
        return self._trigger(run, {"merge_group": group}, f"refs/heads/{branch}", sha)

    def workflow_run(self, after):
        head = after.payload["pull_request"]["head"]
        finished = {"id": after.run_id, "run_attempt": 1, "pull_requests": []}
        finished |= {"head_sha": head["sha"], "head_branch": head["ref"]}
        finished["head_repository"] = {"owner": {"login": head["label"].partition(":")[0]}}
        run = self._github.add_run("workflow_run", workflow="comment.yml")
        return self._trigger(run, {"workflow_run": finished}, "refs/heads/main", self.tip)

    def _trigger(self, run, payload, ref, sha):
        if run["event"] != "schedule":
            payload["repository"] = {"id": REPOSITORY_ID, "default_branch": "main"}
        variables = {
            "GITHUB_API_URL": self._github.url,
            "GITHUB_GRAPHQL_URL": f"{self._github.url}/graphql",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/.github/workflows/{WORKFLOW}@{ref}",
            "GITHUB_EVENT_NAME": run["event"],
            "GITHUB_REF": ref,
            "GITHUB_SHA": sha,
            "GITHUB_RUN_ID": str(run["id"]),
            "GITHUB_RUN_ATTEMPT": "1",
        }
        return Trigger(run["event"], payload, variables, run["id"])


def _new_sha():
    return secrets.token_hex(20)
