"""Which pull requests have a label now. A job that is run again gets its old payload."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from promptopus.github.client import PAGE_SIZE, GitHub

_QUEUE_REF = re.compile(r"refs/heads/gh-readonly-queue/.+/pr-(\d+)-\w+")
_CLOCK_ERROR = timedelta(hours=1)
"""A commit's date comes from the machine that made it."""


def is_labelled(github: GitHub, label: str, number: int) -> bool:
    return _has_label(github.get(f"/pulls/{number}"), label)


def number_in_queue(ref: str) -> int | None:
    """A merge group's payload names its pull request only in the name of its branch."""
    return int(match[1]) if (match := _QUEUE_REF.fullmatch(ref)) else None


def labelled_and_merged(github: GitHub, label: str, branch: str, start: str, end: str) -> list[int]:
    """Those that were merged into the branch after the commit `start`, up to the commit `end`."""
    if start == end:
        return []
    made = datetime.fromisoformat(github.get(f"/git/commits/{start}")["committer"]["date"])
    merged = [
        pull
        for pull in _closed_since(github, branch, made - _CLOCK_ERROR)
        if pull["merged_at"] and _has_label(pull, label)
    ]
    commits = _commits_between(github, start, end) if merged else set()
    # For a merge commit, a squash and a rebase alike, it is the commit that the branch moved to.
    # The client asks for version 2022-11-28 of the API. Version 2026-03-10 drops this field.
    return sorted({pull["number"] for pull in merged if pull.get("merge_commit_sha") in commits})


def labelled_and_queued(github: GitHub, label: str, branch: str, start: str, end: str) -> list[int]:
    """Those ahead in the branch's merge queue, whose changes the merge group `end` includes."""
    refs = github.get(f"/git/matching-refs/heads/gh-readonly-queue/{quote(branch)}/pr-")
    others = [ref for ref in refs if ref["object"]["sha"] != end]
    commits = _commits_between(github, start, end) if others else set()
    ahead = [number_in_queue(ref["ref"]) for ref in others if ref["object"]["sha"] in commits]
    return sorted(number for number in ahead if number and is_labelled(github, label, number))


def _has_label(pull: Any, label: str) -> bool:
    return any(found["name"].casefold() == label.casefold() for found in pull["labels"])


def _closed_since(github: GitHub, branch: str, time: datetime) -> Iterator[Any]:
    """And the rest of the last page. Merging a pull request updates it."""
    pulls = github.pages("/pulls", state="closed", base=branch, sort="updated", direction="desc")
    for count, pull in enumerate(pulls, 1):
        yield pull
        if count % PAGE_SIZE == 0 and datetime.fromisoformat(pull["updated_at"]) < time:
            return


def _commits_between(github: GitHub, start: str, end: str) -> set[str]:
    return {commit["sha"] for commit in github.pages(f"/compare/{start}...{end}", "commits")}
