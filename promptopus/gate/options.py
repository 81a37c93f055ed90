"""Whether and how a run is gated. Apart from the rest, which a plain run need not load."""

from dataclasses import dataclass

from promptopus.core.samples import Run


@dataclass(frozen=True)
class GateOptions:
    as_baseline: bool = False
    """A run of the base branch: any fall against the record counts, and the record goes on."""
    accept: str | None = None
    """The reason to let a regression through."""


def has_gate(run: Run) -> bool:
    return run.rules is not None or any(case.critical for case in run.cases)
