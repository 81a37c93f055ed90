"""Events of a repository on the stand-in GitHub, each with its payload and variables."""

import copy
import json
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
        self.tip = github.add_commit()

    @property
    def tip(self):
        return self._github.refs["refs/heads/main"]

    @tip.setter
    def tip(self, sha):
        self._github.refs["refs/heads/main"] = sha

    def push(self, branch="main", name="push", before=None):
        """Of a new commit, or of what main has gained since `before`."""
        sha = self.tip if name != "push" or before else self._github.add_commit(self.tip)
        payload = {} if name == "schedule" else {"ref": f"refs/heads/{branch}"}
        if name == "push":
            payload |= {"before": before or self.tip if branch == "main" else "0" * 40}
        if branch == "main":
            self.tip = sha
        run = self._github.add_run(name, branch, sha)
        return self._trigger(run, payload, f"refs/heads/{branch}", sha)

    def open(self, number, labels=(), fork=False, branch="topic"):
        """A pull request, without its run. Until it is merged, its merge commit is a test merge."""
        sha, now = self._github.add_commit(self.tip), self._github.now()
        head = {"sha": sha, "ref": branch, "label": f"{'guest' if fork else 'acme'}:{branch}"}
        head["repo"] = {"id": FORK_ID if fork else REPOSITORY_ID}
        base = {"sha": self.tip, "ref": "main", "repo": {"id": REPOSITORY_ID}}
        pull = self._github.pulls[number] = {"number": number, "head": head, "base": base}
        pull |= {"state": "open", "created_at": now, "merged_at": None}
        pull["merge_commit_sha"] = self._github.add_commit(self.tip, sha)
        self.label(number, *labels)
        return pull

    def label(self, number, *names):
        labels = [{"name": name} for name in names]
        self._github.pulls[number] |= {"labels": labels, "updated_at": self._github.now()}

    def close(self, number):
        self._github.pulls[number] |= {"state": "closed", "updated_at": self._github.now()}

    def merge(self, number, method="squash"):
        """Moves main, and starts no run."""
        pull, commit = self._github.pulls[number], self._github.add_commit
        if method == "queue":
            (ref,) = [ref for ref in self._github.refs if f"/pr-{number}-" in ref]
            self.tip = self._github.refs.pop(ref)
        elif method == "merge":
            self.tip = commit(self.tip, pull["head"]["sha"])
        else:
            self.tip = commit(commit(self.tip) if method == "rebase" else self.tip)
        pull |= {"merged_at": self._github.now(), "merge_commit_sha": self.tip}
        self.close(number)

    def pull_request(self, fork=False, branch="topic", name="pull_request", labels=()):
        pull = copy.deepcopy(self.open(7, labels, fork, branch))
        run = self._github.add_run(name, branch, pull["head"]["sha"], fork)
        payload = {"number": 7, "pull_request": pull}
        return self._trigger(run, payload, "refs/pull/7/merge", pull["merge_commit_sha"])

    def merge_group(self, number=7, behind=None):
        """Each pull request in the queue has its own group, on top of the one ahead of it."""
        if number not in self._github.pulls:
            self.open(number)
        parent = behind.sha if behind else self.tip
        branch = f"gh-readonly-queue/main/pr-{number}-{parent}"
        ref = f"refs/heads/{branch}"
        sha = self._github.refs[ref] = self._github.add_commit(parent)
        group = {"head_sha": sha, "head_ref": ref}
        group |= {"base_sha": parent, "base_ref": "refs/heads/main"}
        run = self._github.add_run("merge_group", branch, sha)
        return self._trigger(run, {"merge_group": group}, ref, sha)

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
