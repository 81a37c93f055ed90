"""Splitting a run across machines, and joining the parts."""

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from promptopus.core.errors import ConfigError, Issue
from promptopus.core.messages import total
from promptopus.report.build import tally_up
from promptopus.report.shared import pack, unpacked
from promptopus.report.types import Report, Shard, Spend

T = TypeVar("T")


def share_of(cases: Sequence[T], shard: Shard) -> Sequence[T]:
    """Cases are dealt out in turn, so that slow neighbours spread over the shards."""
    return cases[shard["index"] - 1 :: shard["count"]]


def merge_reports(shards: Sequence[Report], names: Sequence[str] = ()) -> Report:
    """The report that one unsharded run would have written. `names` are for messages."""
    names = names or [f"report {number}" for number in range(1, len(shards) + 1)]
    if issues := list(_problems(shards, names)):
        raise ConfigError(map(Issue, issues))
    parts = sorted(map(unpacked, shards), key=lambda report: report["meta"]["shard"]["index"])
    merged = copy.copy(parts[0])
    meta = merged["meta"] = copy.copy(merged["meta"])
    del meta["shard"]
    rounds = zip_longest(*(part["cases"] for part in parts))
    merged["cases"] = [case for dealt in rounds for case in dealt if case]
    merged["results"] = [result for part in parts for result in part["results"]]
    if spares := [result for part in parts for result in part.get("spares", ())]:
        merged["spares"] = spares
    merged["generatedAt"] = max(part["generatedAt"] for part in parts)
    meta["durationMs"] = max(part["meta"].get("durationMs", 0) for part in parts)
    meta["spend"] = add_spend(part["meta"]["spend"] for part in parts if "spend" in part["meta"])
    for part in parts:
        if "partial" in part["meta"]:
            meta["partial"] = part["meta"]["partial"]
    tally_up(merged)
    return pack(merged)


def add_spend(parts: Iterable[Spend]) -> Spend:
    spends = list(parts)
    return {
        "calls": sum(spend["calls"] for spend in spends),
        "cachedCalls": sum(spend["cachedCalls"] for spend in spends),
        "spentUsd": total(spend["spentUsd"] for spend in spends),
        "savedUsd": total(spend["savedUsd"] for spend in spends),
    }


def _problems(shards: Sequence[Report], names: Sequence[str]) -> Iterable[str]:
    whole = [
        n
        for n, r in zip(names, shards, strict=True)
        if not ("shard" in r["meta"] and "columns" in r)
    ]
    if whole or not shards:
        yield f"not written by `run --shard`: {', '.join(whole) or 'no report was given'}"
        return
    first = _origin(shards[0])
    for name, report in zip(names, shards, strict=True):
        if differing := [what for what, value in _origin(report).items() if value != first[what]]:
            yield f"{name} is from another run than {names[0]}: its {differing[0]} differs"
    count = shards[0]["meta"]["shard"]["count"]
    seen = Counter(report["meta"]["shard"]["index"] for report in shards)
    yield from (f"shard {index}/{count} is given {n} times" for index, n in seen.items() if n > 1)
    if missing := [index for index in range(1, min(count, 1000) + 1) if index not in seen]:
        yield f"missing: shard {', '.join(f'{index}/{count}' for index in missing)}"


def _origin(report: Report) -> dict[str, object]:
    meta = report["meta"]
    return {
        "suite": (report["suiteName"], meta.get("suiteHash")),
        "commit": meta.get("commit"),
        "number of shards": meta["shard"]["count"],
    }
