"""A column's decision, in words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from promptopus.core.samples import Cell
from promptopus.core.text import plural
from promptopus.gate.decision import ColumnDecision, Suspect
from promptopus.report.types import ColumnComparison

_NAMED = 5


@dataclass
class Findings:
    regressions: list[str] = field(default_factory=list)
    unknowns: list[str] = field(default_factory=list)
    """What keeps the gate from passing without showing a regression."""
    notes: list[str] = field(default_factory=list)

    def add_confirmed(self, column: str, decision: ColumnDecision) -> None:
        if broken := [suspect for suspect in decision.suspects if suspect.status == "broken"]:
            self.regressions.append(
                f"{column}: {plural(len(broken), 'case')} broke ({_named(broken)})."
            )
        if decision.change == "worse":
            chance = "p < 0.001" if decision.p_worse < 0.001 else f"p = {decision.p_worse:.3f}"
            self.regressions.append(f"{column}: fewer cases pass than noise explains ({chance}).")
        if any(suspect.basis == "spares" for suspect in decision.suspects):
            self.notes.append(
                f"{column} cannot be replayed, so confirmation relied on the spare samples that "
                "the baseline stored."
            )
        if any(suspect.basis == "head-alone" for suspect in broken):
            self.notes.append(
                f"{column}: the baseline could not be sampled again, so a case counts as broken "
                "when it fails every fresh sample."
            )

    def add_unconfirmed(
        self, column: str, decision: ColumnDecision, is_unchanged: Callable[[Cell], bool] | None
    ) -> None:
        """`is_unchanged` is None offline."""
        suspects = [suspect for suspect in decision.suspects if suspect.status == "unconfirmed"]
        if is_unchanged is None:
            if suspects:
                self.notes.append(
                    f"{column}: {plural(len(suspects), 'case')} got worse, unconfirmed "
                    f"({_named(suspects)}). `run --baseline` tests them on fresh samples."
                )
            return
        failing = [s for s in suspects if s.basis == "head-alone" and not s.had_errors]
        drifted = [s for s in suspects if s.basis == "replay" and not s.had_errors]
        if drifted := drifted + [suspect for suspect in failing if is_unchanged(suspect.cell)]:
            self.notes.append(
                f"{column}: {_named(drifted)} keeps failing, also with the baseline's "
                "own request. The model has drifted, or the baseline passed by luck."
            )
        if errored := [suspect for suspect in suspects if suspect.had_errors]:
            self.unknowns.append(
                f"{column}: errors kept {_named(errored)} from being confirmed or cleared."
            )
        if unproven := [suspect for suspect in failing if not is_unchanged(suspect.cell)]:
            self.unknowns.append(
                f"{column}: {_named(unproven)} keeps failing, but the baseline may "
                "have passed by luck and cannot be replayed. Make it with --as-baseline, and set "
                "gate.spareSamples before moving a model to another endpoint."
            )

    def add_sensitivity(self, columns: Sequence[ColumnComparison], is_live: bool) -> None:
        drops = [c["detectableDrop"] for c in columns if c["gated"] and c["pairedCases"]]
        if not drops or self.regressions:
            return
        missed = "With so few cases, a drop of any size spread across them"
        if None not in drops:
            points = max(1, round(100 * max(filter(None, drops))))
            missed = f"A drop of under {plural(points, 'point')} in the share of passing cases"
        single = "; a case that breaks outright is tested on its own" if is_live else ""
        self.notes.append(f"{missed} could have been missed{single}.")


def named(cells: Iterable[Cell]) -> str:
    cases = list(dict.fromkeys(case for case, _ in cells))
    return ", ".join(cases[:_NAMED]) + (", …" if len(cases) > _NAMED else "")


def _named(suspects: Iterable[Suspect]) -> str:
    return named(suspect.cell for suspect in suspects)
