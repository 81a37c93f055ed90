"""The inputs of action.yml, which arrive as INPUT_ variables."""

import os
import shlex
from dataclasses import dataclass

from promptopus.core.errors import Issue, Place
from promptopus.core.text import as_text, parse_json


@dataclass
class Inputs:
    suite: str
    arguments: list[str]
    label: str
    gate: bool
    baseline: str
    baseline_branch: str
    baseline_workflow: str
    accept_label: str
    block_without_keys: bool
    comment: bool
    cache: bool
    shard: str
    merge: bool
    mistakes: list[Issue]


def read_inputs() -> Inputs:
    """Mistakes are collected, not raised, so that they reach the comment."""
    mistakes: list[Issue] = []

    def refuse(name: str, message: str) -> None:
        mistakes.append(Issue(message, Place(path=f"input `{name}`")))

    def switch(name: str, default: bool) -> bool:
        value = text_input(name).lower()
        if value not in ("true", "false", ""):
            refuse(name, f'must be true or false, not "{value}"')
        return value == "true" if value in ("true", "false") else default

    try:
        arguments = shlex.split(text_input("args"))
    except ValueError as error:
        arguments = []
        refuse("args", str(error).lower())
    if any(word.partition("=")[0] in ("--baseline", "--shard") for word in arguments):
        refuse("args", "use the inputs `baseline` and `shard` in place of their options")
    shard, merge = text_input("shard"), switch("merge", False)
    if shard and merge:
        refuse("merge", "a step either runs a shard or merges them all")
    try:
        leg = _describe_leg(text_input("matrix"))
    except ValueError:
        leg = ""
        refuse("matrix", "must be a JSON object")
    if not (suite := text_input("suite")):
        refuse("suite", "must name a suite's file")
    return Inputs(
        suite=suite,
        arguments=arguments,
        # The shards are the legs of their matrix, and the merge must arrive at the same name.
        label=text_input("name") or ("" if shard or merge else leg),
        gate=switch("gate", True),
        baseline=text_input("baseline") or "auto",
        baseline_branch=text_input("baseline-branch").removeprefix("refs/heads/"),
        baseline_workflow=text_input("baseline-workflow"),
        accept_label=text_input("accept-label"),
        block_without_keys=switch("block-without-keys", True),
        comment=switch("comment", True),
        cache=switch("cache", True),
        shard=shard,
        merge=merge,
        mistakes=mistakes,
    )


def text_input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def _describe_leg(text: str) -> str:
    if not isinstance(matrix := parse_json(text or "null") or {}, dict):
        raise ValueError(text)
    return ", ".join(f"{key}={as_text(matrix[key])}" for key in sorted(matrix))
