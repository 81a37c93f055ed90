"""How the suite itself changed, so that a pull request cannot pass by quietly weakening it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from promptopus.core.text import plural, shorten, to_json
from promptopus.gate.pairing import Pairing
from promptopus.gate.rules import LIMITS, is_gated, limits_for, providers_by_column
from promptopus.report.types import SuiteChange
from promptopus.suite.schema import defaults_of

_NAMED = 20
_LOOSER_WHEN_HIGHER = {"chars", "maxMs", "p95Ms", "maxUsd", "tolerance", "max"}
_LOOSER_WHEN_LOWER = {"threshold", "min"}

Change = tuple[str, bool]
"""What happened, and whether it may let a worse answer through."""


def suite_changes(pairing: Pairing) -> list[SuiteChange]:
    changes = [*_column_changes(pairing), *_case_changes(pairing)]
    changes.sort(key=lambda change: not change[1])
    return [{"detail": detail, "weakens": weakens} for detail, weakens in changes]


def _column_changes(pairing: Pairing) -> Iterator[Change]:
    base, head = pairing.base, pairing.head
    before, after = providers_by_column(base), providers_by_column(head)
    gone = "left out by a filter" if head["meta"].get("filtered") else "removed"
    paired = set(pairing.base_name.values())
    yield from ((f'Column "{name}" was {gone}', True) for name in before if name not in paired)
    old_rules, new_rules = base.get("gateRules", {}), head.get("gateRules", {})
    for name, provider in after.items():
        if (old := pairing.base_name.get(name)) is None:
            yield f'Column "{name}" is new, so it has no baseline', False
            continue
        if old != name:
            yield f'Column "{name}" is compared with the baseline\'s "{old}"', False
        if is_gated(old_rules, old, before[old]) and not is_gated(new_rules, name, provider):
            yield f'Column "{name}" was taken out of the gate', True
        was, now = limits_for(old_rules, old, before[old]), limits_for(new_rules, name, provider)
        for rule in (rule for rule in LIMITS if rule in was):
            if rule not in now:
                yield f'The rule {rule} of "{name}" was removed', True
            elif now[rule] < was[rule] if rule == "minPassRate" else now[rule] > was[rule]:
                yield (
                    f'The rule {rule} of "{name}" was loosened from {was[rule]} to {now[rule]}',
                    True,
                )
    if base["meta"].get("judgeHash", head["meta"].get("judgeHash")) != head["meta"].get(
        "judgeHash"
    ):
        yield "The judge or the embedding model changed", True
    for name, code in head.get("pluginGraders", {}).items():
        in_use = any(
            s.get("type") == name for specs in base.get("graderSets", {}).values() for s in specs
        )
        if in_use and base.get("pluginGraders", {}).get(name) != code:
            yield f"The plugin file that defines the grader {name} changed", True
    if (was_repeat := base["meta"].get("repeat", 1)) > (repeat := head["meta"].get("repeat", 1)):
        yield f"repeat was lowered from {was_repeat} to {repeat}", True


def _case_changes(pairing: Pairing) -> Iterator[Change]:
    before, after = pairing.base_cases, pairing.head_cases
    gone = "Left out by a filter, or removed" if pairing.head["meta"].get("filtered") else "Removed"
    affected: dict[Change, list[str]] = {
        (gone, True): [case for case in before if case not in after],
        ("Rewritten, so not compared", True): [case for case in after if case in pairing.rewritten],
        ("Added", False): [case for case in after if case not in before],
    }
    for case_id in (case for case in after if case in before and case not in pairing.rewritten):
        old, new = before[case_id], after[case_id]
        found: list[Change] = []
        if old.get("critical") and not new.get("critical"):
            found.append(("No longer critical", True))
        found += [
            (f"The {key} changed", True)
            for key in ("reference", "source")
            if old.get(key) != new.get(key)
        ]
        if "graders" in old and "graders" in new and old["graders"] != new["graders"]:
            old_set, new_set = (
                pairing.base["graderSets"][old["graders"]],
                pairing.head["graderSets"][new["graders"]],
            )
            found += _grader_changes(old_set, new_set)
        for change in dict.fromkeys(found):
            affected.setdefault(change, []).append(case_id)
    for (what, weakens), cases in affected.items():
        if cases:
            names = ", ".join(cases[:_NAMED]) + (", …" if len(cases) > _NAMED else "")
            yield f"{what}: {plural(len(cases), 'case')} ({names})", weakens


def _grader_changes(
    before: Sequence[Mapping[str, Any]], after: Sequence[Mapping[str, Any]]
) -> Iterator[Change]:
    added = [spec for spec in after if spec not in before]
    for old in (spec for spec in before if spec not in after):
        name = old.get("type")
        if (new := next((spec for spec in added if spec.get("type") == name), None)) is None:
            options = {key: value for key, value in old.items() if key != "type"}
            yield f"Grader {name}{f' {_shown(options)}' if options else ''} was removed", True
            continue
        added.remove(new)
        defaults = defaults_of(f"grader.{name}")
        for key in dict.fromkeys((*old, *new)):
            was, now = old.get(key, defaults.get(key)), new.get(key, defaults.get(key))
            if was != now:
                verb = _direction(key, was, now, bool(new.get("not")))
                yield (
                    f"Grader {name}: {key} {verb} from {_shown(was)} to {_shown(now)}",
                    verb != "tightened",
                )
    yield from ((f"Grader {spec.get('type')} was added", False) for spec in added)


def _direction(key: str, was: Any, now: Any, negated: bool) -> str:
    numbers = isinstance(was, int | float) and isinstance(now, int | float)
    if not numbers or key not in _LOOSER_WHEN_HIGHER | _LOOSER_WHEN_LOWER:
        return "changed"
    return "loosened" if ((now > was) == (key in _LOOSER_WHEN_HIGHER)) != negated else "tightened"


def _shown(value: Any) -> str:
    return "unset" if value is None else shorten(to_json(value), 60)
