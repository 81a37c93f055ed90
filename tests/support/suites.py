"""Suites for tests, from plain data."""

import json
from pathlib import Path

import yaml

from promptopus import resolve_suite, run_suite
from promptopus.library import evaluate
from promptopus.runner.options import RunOptions

NON_EMPTY = {"type": "non-empty"}


def compat(server, name="model", **fields):
    """A fixed model at a loopback server."""
    provider = {"name": name, "kind": "openai-compat", "model": "m", "baseUrl": server.url}
    return provider | {"cache": True} | fields


def judge_at(server, **fields):
    return {"provider": "openai-compat", "model": "judge", "baseUrl": server.url} | fields


def numbered(count):
    return [{"id": f"c{n}", "prompt": f"question {n}"} for n in range(count)]


def suite_data(providers=None, cases=None, graders=None, defaults=None, **top):
    return {
        "name": "test",
        "providers": providers or [{"name": "mock", "kind": "mock"}],
        "defaults": {"graders": graders or [NON_EMPTY]} | (defaults or {}),
        **({"cases": cases or numbered(1)} if cases or "dataset" not in top else {}),
        **top,
    }


def write_suite(*args, path="suite.yaml", **fields):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    text = yaml.safe_dump(suite_data(*args, **fields), sort_keys=False, allow_unicode=True)
    Path(path).write_text(text, encoding="utf-8")
    return path


def run(*args, options=None, clock=None, **fields):
    """The report of a run through the library, or of the same run on a virtual clock."""
    suite = resolve_suite(suite_data(*args, **fields))
    if clock:
        return evaluate(suite, RunOptions(**(options or {}), clock=clock))
    return run_suite(suite, **(options or {}))


def read(path="results.json"):
    return json.loads(Path(path).read_text(encoding="utf-8"))
