"""A loopback stand-in for the parts of GitHub's API that Promptopus uses."""

import io
import itertools
import re
import secrets
import zipfile
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.server import Reply, Server

REPOSITORY, REPOSITORY_ID, FORK_ID = "acme/shop", 1, 2
TOKEN = "ghs_standInToken0123456789"
BOT = "github-actions[bot]"
WORKFLOW = "evals.yml"
COMMENT_LIMIT = 65_536

NOT_FOUND = Reply({"message": "Not Found"}, 404)
FORBIDDEN = Reply({"message": "Resource not accessible by integration"}, 403)
OUTAGE = Reply({"message": "Server Error"}, 502, {"Retry-After": 0})


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


class GitHub:
    """Tests read and change its lists. `intercept(request)` may return a Reply to send instead."""

    def __init__(self):
        self.comments, self.runs, self.artifacts = [], [], []
        self.pulls, self.parents, self.files = {}, {}, {}
        self.dates, self.refs = {}, {}
        self.permissions = {"actions": "read", "contents": "read", "pull-requests": "write"}
        self.login = BOT
        self.intercept = lambda request: None
        self._ids = itertools.count(100)
        self.server = Server(lambda request: self.intercept(request) or self.respond(request))
        self.storage = Server(self._blob)
        self.url = self.server.url

    def stop(self):
        self.server.stop()
        self.storage.stop()

    def now(self):
        """Ten minutes or more after the last time that it gave."""
        time = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(minutes=10 * next(self._ids))
        return time.strftime("%Y-%m-%dT%H:%M:%SZ")

    def add_commit(self, *parents):
        sha = secrets.token_hex(20)
        self.parents[sha], self.dates[sha] = list(parents), self.now()
        return sha

    def add_run(self, event="push", branch="main", sha="a" * 40, fork=False, workflow=WORKFLOW):
        run = {"id": next(self._ids), "event": event, "head_branch": branch, "head_sha": sha}
        run["path"] = f".github/workflows/{workflow}"
        run["repository"] = {"id": REPOSITORY_ID}
        run["head_repository"] = {"id": FORK_ID if fork else REPOSITORY_ID}
        self.runs.append(run)
        return run

    def add_artifact(self, run_id, name, data):
        artifact = {"id": next(self._ids), "name": name, "run": run_id, "data": data}
        self.artifacts.append(artifact | {"expired": False, "size_in_bytes": len(data)})
        return self.artifacts[-1]

    def add_comment(self, body, login, number=7):
        id = next(self._ids)
        comment = {"id": id, "body": body, "user": login and {"login": login}, "number": number}
        self.comments.append(comment | {"html_url": f"{self.url}/pull/{number}#comment-{id}"})
        return self.comments[-1]

    def respond(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return Reply({"message": "Bad credentials"}, 401)
        url = urlsplit(request.path)
        call = f"{request.method} {unquote(url.path).removeprefix(f'/repos/{REPOSITORY}')}"
        request.query = dict(parse_qsl(url.query))
        for pattern, permission, handler in self._routes():
            if match := re.fullmatch(pattern, call):
                allowed = ("read", "write") if request.method == "GET" else ("write",)
                if permission and self.permissions.get(permission) not in allowed:
                    return FORBIDDEN
                return handler(
                    request, *(int(g) if g.isdigit() and len(g) < 20 else g for g in match.groups())
                )
        return NOT_FOUND

    def _routes(self):
        return [
            ("GET /user", None, self._user),
            ("POST /graphql", None, lambda _: {"data": {"viewer": {"login": self.login}}}),
            ("GET /pulls", "pull-requests", self._find_pulls),
            (r"GET /pulls/(\d+)", "pull-requests", lambda _, n: self.pulls.get(n, NOT_FOUND)),
            (r"GET /issues/(\d+)/comments", "pull-requests", self._list_comments),
            (r"POST /issues/(\d+)/comments", "pull-requests", self._create_comment),
            (r"(?:PATCH|DELETE) /issues/comments/(\d+)", "pull-requests", self._change_comment),
            (r"GET /git/commits/(\w+)", "contents", self._commit),
            (r"GET /compare/(\w+)\.\.\.(\w+)", "contents", self._compare),
            (r"GET /git/matching-refs/(.+)", "contents", self._matching_refs),
            (r"GET /branches/(.+)", "contents", self._branch),
            (r"GET /contents/(.+)", "contents", self._file),
            ("GET /actions/runs", "actions", lambda r: self._page(r, self.runs, "workflow_runs")),
            (r"GET /actions/workflows/(.+)/runs", "actions", self._list_runs),
            (r"GET /actions/runs/(\d+)/artifacts", "actions", self._list_artifacts),
            (r"GET /actions/artifacts/(\d+)/zip", "actions", self._redirect),
        ]

    def _page(self, request, items, key=None):
        size, page = (
            min(100, int(request.query.get("per_page", 30))),
            int(request.query.get("page", 1)),
        )
        part, headers = items[size * (page - 1) : size * page], {}
        if size * page < len(items):
            query = urlencode(request.query | {"page": page + 1})
            headers["Link"] = f'<{self.url}{urlsplit(request.path).path}?{query}>; rel="next"'
        return Reply({"total_count": len(items), key: part} if key else part, headers=headers)

    def _user(self, request):
        return FORBIDDEN if self.login.endswith("[bot]") else {"login": self.login}

    def _find_pulls(self, request):
        query = {"state": "open", "sort": "created"} | request.query
        found = [
            pull
            for pull in self.pulls.values()
            if query["state"] in (pull["state"], "all")
            and query.get("head") in (pull["head"]["label"], None)
            and query.get("base") in (pull["base"]["ref"], None)
        ]
        direction = query.get("direction", "desc" if query["sort"] == "created" else "asc")
        found.sort(key=lambda pull: pull[f"{query['sort']}_at"], reverse=direction == "desc")
        return self._page(request, found)

    def _list_comments(self, request, number):
        return self._page(request, [c for c in self.comments if c["number"] == number])

    def _create_comment(self, request, number):
        return _too_long(request) or Reply(
            self.add_comment(request.json["body"], self.login, number), 201
        )

    def _change_comment(self, request, id):
        if not (comment := next((c for c in self.comments if c["id"] == id), None)):
            return NOT_FOUND
        if request.method == "DELETE":
            self.comments.remove(comment)
            return Reply(status=204)
        if refusal := _too_long(request):
            return refusal
        comment["body"] = request.json["body"]
        return comment

    def _commit(self, request, sha):
        if sha not in self.parents:
            return NOT_FOUND
        parents = [{"sha": parent} for parent in self.parents[sha]]
        return {"parents": parents, "committer": {"date": self.dates[sha]}}

    def _compare(self, request, base, head):
        """`git log BASE..HEAD`, oldest first."""
        if not {base, head} <= self.parents.keys():
            return NOT_FOUND
        commits = sorted(self._history(head) - self._history(base), key=self.dates.get)
        return self._page(request, [{"sha": sha} for sha in commits], "commits")

    def _history(self, sha):
        found, newest = set(), {sha}
        while newest:
            found |= newest
            newest = {parent for commit in newest for parent in self.parents[commit]} - found
        return found

    def _matching_refs(self, request, start):
        refs = [ref for ref in sorted(self.refs) if ref.startswith(f"refs/{start}")]
        return Reply([{"ref": ref, "object": {"sha": self.refs[ref]}} for ref in refs])

    def _branch(self, request, name):
        return {"commit": {"sha": self.refs[f"refs/heads/{name}"]}}

    def _file(self, request, path):
        content = self.files.get((request.query["ref"], path))
        return NOT_FOUND if content is None else Reply(content)

    def _list_runs(self, request, workflow):
        runs = [run for run in reversed(self.runs) if run["path"].endswith(f"/{workflow}")]
        if not runs:
            return NOT_FOUND
        for name, field in (("branch", "head_branch"), ("event",) * 2, ("head_sha",) * 2):
            runs = [run for run in runs if request.query.get(name, run[field]) == run[field]]
        return self._page(request, runs, "workflow_runs")

    def _list_artifacts(self, request, run_id):
        found = [
            {key: value for key, value in artifact.items() if key != "data"}
            for artifact in self.artifacts
            if artifact["run"] == run_id
            and request.query.get("name", artifact["name"]) == artifact["name"]
        ]
        return self._page(request, found[::-1], "artifacts")

    def _redirect(self, request, id):
        if self._artifact(id)["expired"]:
            return Reply({"message": "Artifact has expired"}, 410)
        return Reply(status=302, headers={"Location": f"{self.storage.url}/{id}"})

    def _blob(self, request):
        """Downloads by id. `PUT /RUN/NAME` stands in for the runner's own upload protocol."""
        if "Authorization" in request.headers:
            return Reply(b"the storage host takes no token", 400)
        if request.method == "PUT":
            run_id, name = request.path.strip("/").split("/")
            return {"id": self.add_artifact(int(run_id), name, request.body)["id"]}
        return Reply(self._artifact(int(request.path.strip("/")))["data"])

    def _artifact(self, id):
        return next(artifact for artifact in self.artifacts if artifact["id"] == id)


def _too_long(request):
    if len(request.json["body"]) > COMMENT_LIMIT:
        return Reply({"message": "Body is too long (maximum is 65536 characters)"}, 422)
    return None
