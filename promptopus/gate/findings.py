"""What the gate found, in sentences. Names are in double quotes, for formats to set apart."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from promptopus.core.samples import Cell, Run

_NAMED = 5


@dataclass
class Findings:
    regressions: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What may be a regression but cannot be shown to be one. It can be accepted like one."""
    unknowns: list[str] = field(default_factory=list)
    """Errors that keep the gate from passing."""
    notes: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    blocking_cases: list[str] = field(default_factory=list)


def quoted(name: str) -> str:
    return f'"{name}"'


def named(cells: Iterable[Cell]) -> str:
    cases = list(dict.fromkeys(case for case, _ in cells))
    more = f" and {len(cases) - _NAMED:,} more" if len(cases) > _NAMED else ""
    return ", ".join(map(quoted, cases[:_NAMED])) + more


def about(run: Run, column: str, clause: str) -> str:
    """A sentence. It names the column only if there are several."""
    if len(run.columns) > 1:
        return f"In {quoted(column)}, {clause}."
    return f"{clause[0].upper()}{clause[1:]}."
