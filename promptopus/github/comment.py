"""The one comment that a suite has on a pull request."""

import contextlib
import os
import re
from typing import Any, NamedTuple

import tenacity

from promptopus.github.client import GitHub, GitHubError
from promptopus.github.event import Event

_ACTIONS_BOT = "github-actions[bot]"
_STAMP = re.compile(r"<!-- run (\d{1,20})\.(\d{1,9}) -->")


class Posted(NamedTuple):
    message: str
    url: str = ""


def post_comment(
    github: GitHub, event: Event, name: str, markdown: str, number: int | None = None
) -> Posted:
    """Create or update the comment, unless a later commit or a later run has taken over."""
    if not (number := number or _pull_request_of(github, event)):
        return Posted("this run is not for the head of a pull request, so there is no comment")
    if event.head_sha and github.get(f"/pulls/{number}")["head"]["sha"] != event.head_sha:
        return Posted("the pull request has a newer commit, so its comment was left alone")
    return _write(github, number, _own_login(github), f"<!-- {name} -->\n", event.order, markdown)


def explain_failure(error: GitHubError) -> str:
    hint = " The token needs `pull-requests: write`, which a fork's run never has."
    return f"The comment could not be written. {error}.{hint if error.is_refusal else ''}"


def _pull_request_of(github: GitHub, event: Event) -> int | None:
    """A fork's workflow_run names no pull request, and its artifact cannot be asked."""
    if event.name != "workflow_run":
        return event.pull_number
    owner, branch = event.find("workflow_run.[head_repository.owner.login, head_branch]") or (
        "",
        "",
    )
    pulls = github.pages("/pulls", head=f"{owner}:{branch}")
    return next((pull["number"] for pull in pulls if pull["head"]["sha"] == event.head_sha), None)


# A failed POST may have created the comment, so each attempt starts by looking for it.
@tenacity.retry(
    retry=tenacity.retry_if_exception(lambda e: isinstance(e, GitHubError) and e.is_outage),
    stop=tenacity.stop_after_attempt(2),
    reraise=True,
)
def _write(
    github: GitHub, number: int, login: str, marker: str, order: tuple[int, int], markdown: str
) -> Posted:
    # Anyone can paste a marker, so the author must be us too.
    own = [
        comment
        for comment in github.pages(f"/issues/{number}/comments")
        if (comment.get("body") or "").replace("\r", "").startswith(marker)
        and (comment.get("user") or {}).get("login") == login
    ]
    if order[0] and (newer := [comment for comment in own if _order_of(comment) > order]):
        return Posted("a later run wrote the comment, so it was left alone", newer[0]["html_url"])
    body = {"body": f"{marker}<!-- run {order[0]}.{order[1]} -->\n\n{markdown}"}
    for duplicate in own[1:]:  # Two runs that start together can each create one.
        with contextlib.suppress(GitHubError):
            github.send("DELETE", f"/issues/comments/{duplicate['id']}")
    if own:
        try:
            updated = github.send("PATCH", f"/issues/comments/{own[0]['id']}", body)
            return Posted("comment updated", updated["html_url"])
        except GitHubError as error:
            if error.status != 404:  # Someone deleted it meanwhile.
                raise
    created = github.send("POST", f"/issues/{number}/comments", body)
    return Posted("comment created", created["html_url"])


def _order_of(comment: Any) -> tuple[int, int]:
    stamp = _STAMP.match(comment["body"].partition("\n")[2])
    return (int(stamp[1]), int(stamp[2])) if stamp else (0, 0)


def _own_login(github: GitHub) -> str:
    """REST names a person's token, but refuses an app's. GraphQL names both."""
    try:
        return str(github.get(f"{github.api_url}/user")["login"])
    except GitHubError as error:
        if not error.is_refusal:
            raise
    if url := os.environ.get("GITHUB_GRAPHQL_URL"):
        with contextlib.suppress(GitHubError, KeyError, TypeError):
            viewer = github.send("POST", url, {"query": "{ viewer { login } }"})["data"]["viewer"]
            return str(viewer["login"]).removesuffix("[bot]") + "[bot]"
    return _ACTIONS_BOT
