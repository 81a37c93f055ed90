"""Running part of a suite."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from promptopus.core.errors import ConfigError, Issue
from promptopus.core.suites import EvalSuite
from promptopus.core.text import suggest


def select(
    suite: EvalSuite,
    *,
    providers: Sequence[str] = (),
    tags: Sequence[str] = (),
    cases: Sequence[str] = (),
) -> EvalSuite:
    """Keep these providers, and the cases that have any of the tags and match any id or glob."""
    names = [spec["name"] for spec in suite.providers]
    known_tags = {tag for case in suite.cases for tag in case.tags}
    ids = [case.id for case in suite.cases]
    matches = {p: {id for id in ids if id == p or fnmatchcase(id, p)} for p in cases}
    issues = [
        *(f'no provider is named "{n}"; {suggest(n, names)}' for n in providers if n not in names),
        *(
            f'no case has the tag "{t}"; {suggest(t, known_tags)}'
            for t in tags
            if t not in known_tags
        ),
        *(f'no case matches "{p}"; {suggest(p, ids)}' for p in cases if not matches[p]),
    ]
    kept = [
        case
        for case in suite.cases
        if (not tags or any(tag in case.tags for tag in tags))
        and (not cases or any(case.id in found for found in matches.values()))
    ]
    if issues or not kept:
        raise ConfigError(map(Issue, issues or ["no case matches both the tags and the ids"]))
    chosen = [spec for spec in suite.providers if not providers or spec["name"] in providers]
    filtered = suite.filtered or (len(chosen), len(kept)) != (len(names), len(ids))
    asked = {"providers": providers, "tags": tags, "cases": cases}
    return replace(
        suite,
        providers=chosen,
        cases=kept,
        filtered=filtered,
        selection={**suite.selection, **{key: list(one) for key, one in asked.items() if one}},
        all_cases=suite.all_cases or suite.cases,
    )
