"""How the suite itself changed, so that a pull request cannot pass by quietly weakening it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from promptopus.core.text import plural, shorten, to_json
from promptopus.gate.pairing import Pairing, graders_of, is_same
from promptopus.gate.rules import LIMITS, is_gated, limits_for
from promptopus.report.types import SuiteChange
from promptopus.suite.schema import grader_options

_NAMED = 20

Change = tuple[str, bool]
"""What happened, and whether it may let a worse answer through."""


def suite_changes(pairing: Pairing) -> list[SuiteChange]:
    changes = [*_column_changes(pairing), *_case_changes(pairing)]
    changes.sort(key=lambda change: not change[1])
    return [{"detail": detail, "weakens": weakens} for detail, weakens in changes]


def _column_changes(pairing: Pairing) -> Iterator[Change]:
    base, head = pairing.base, pairing.head
    gone = "left out by a filter" if head.filtered else "removed"
    paired = {column.name for column in pairing.base_columns.values()}
    yield from (
        (f'Column "{c.name}" was {gone}', True) for c in base.columns if c.name not in paired
    )
    old_rules, new_rules = base.rules or {}, head.rules or {}
    for name, column in pairing.head_columns.items():
        if (old := pairing.base_columns.get(name)) is None:
            yield f'Column "{name}" is new, so it has no baseline', False
            continue
        if old.name != name:
            yield f'Column "{name}" is compared with the baseline\'s "{old.name}"', False
        if is_gated(old_rules, old) and not is_gated(new_rules, column):
            yield f'Column "{name}" was taken out of the gate', True
        was, now = limits_for(old_rules, old), limits_for(new_rules, column)
        for rule in (rule for rule in LIMITS if rule in was):
            if rule not in now:
                yield f'The rule {rule} of "{name}" was removed', True
            elif now[rule] < was[rule] if rule == "minPassRate" else now[rule] > was[rule]:
                yield (
                    f'The rule {rule} of "{name}" was loosened from {was[rule]} to {now[rule]}',
                    True,
                )
    if base.judge_hash not in (None, head.judge_hash):
        yield "The judge or the embedding model changed", True
    in_use = {str(spec.get("type")) for case in base.cases for spec in case.graders}
    for name, code in head.plugin_graders.items():
        if name in in_use and base.plugin_graders.get(name) != code:
            yield f"The plugin file that defines the grader {name} changed", True
    if base.repeat > head.repeat:
        yield f"repeat was lowered from {base.repeat} to {head.repeat}", True


def _case_changes(pairing: Pairing) -> Iterator[Change]:
    before, after = pairing.base_cases, pairing.head_cases
    gone = "Left out by a filter, or removed" if pairing.head.filtered else "Removed"
    affected: dict[Change, list[str]] = {
        (gone, True): [case for case in before if case not in after],
        ("Rewritten, so not compared", True): [case for case in after if case in pairing.rewritten],
        ("Added", False): [case for case in after if case not in before],
    }
    for case_id in (case for case in after if case in before and case not in pairing.rewritten):
        old, new = before[case_id], after[case_id]
        found: list[Change] = []
        if old.critical and not new.critical:
            found.append(("No longer critical", True))
        found += [
            (f"The {key} changed", True)
            for key in ("reference", "source")
            if not is_same(getattr(old, key), getattr(new, key))
        ]
        if old.graders and new.graders:
            samples = (
                s for name in pairing.head_columns for s in pairing.after.get((case_id, name), ())
            )
            labels = {score.name for sample in samples for score in sample.scores.values()}
            found += _grader_changes(graders_of(old), graders_of(new), list(filter(None, labels)))
        for change in dict.fromkeys(found):
            affected.setdefault(change, []).append(case_id)
    for (what, weakens), cases in affected.items():
        if cases:
            names = ", ".join(cases[:_NAMED]) + (", …" if len(cases) > _NAMED else "")
            yield f"{what}: {plural(len(cases), 'case')} ({names})", weakens


def _grader_changes(
    before: Sequence[Mapping[str, Any]], after: Sequence[Mapping[str, Any]], labels: Sequence[str]
) -> Iterator[Change]:
    """`labels` are the names that this run's checks go by."""
    added = [spec for spec in after if spec not in before]
    removed = [spec for spec in before if spec not in after]
    # A check that kept its name, or all but its name, is surely the same one.
    for is_alike in (_has_same_name, _differs_only_in_name, lambda old, new: True):
        for old in list(removed):
            alike = (s for s in added if s.get("type") == old.get("type") and is_alike(old, s))
            if (new := next(alike, None)) is not None:
                removed.remove(old)
                added.remove(new)
                yield from _option_changes(old, new, labels)
    for old in removed:
        options = {key: value for key, value in old.items() if key != "type"}
        yield (
            f"Grader {old.get('type')}{f' {_shown(options)}' if options else ''} was removed",
            True,
        )
    yield from ((f"Grader {spec.get('type')} was added", False) for spec in added)


def _has_same_name(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    return "name" in old and old["name"] == new.get("name")


def _differs_only_in_name(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    return {**old, "name": None} == {**new, "name": None}


def _option_changes(
    old: Mapping[str, Any], new: Mapping[str, Any], labels: Sequence[str]
) -> Iterator[Change]:
    grader = str(old.get("type"))
    options = grader_options(grader)
    if _has_same_name(old, new) and new["name"] in labels:
        grader = f"{new['name']} ({grader})"
    for key in dict.fromkeys((*old, *new)):
        was, now = (spec.get(key, options.defaults.get(key)) for spec in (old, new))
        if was != now:
            verb = _direction(options.limits.get(key), was, now, bool(new.get("not")))
            # A plugin's factory may read `name`, so only a first one is surely harmless.
            is_naming = key == "name" and (options.name_is_label or (was is None and now in labels))
            detail = f"Grader {grader}: {key} {verb} from {_shown(was)} to {_shown(now)}"
            yield detail, verb != "tightened" and not is_naming


def _direction(limit: str | None, was: Any, now: Any, negated: bool) -> str:
    if not (limit and isinstance(was, int | float) and isinstance(now, int | float)):
        return "changed"
    return "loosened" if ((now > was) == (limit == "upper")) != negated else "tightened"


def _shown(value: Any) -> str:
    return "unset" if value is None else shorten(to_json(value), 60)
