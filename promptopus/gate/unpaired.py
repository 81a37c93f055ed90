"""New and rewritten cases that fail. They have no record, and must not hide a regression."""

from collections.abc import Iterable, Mapping, Sequence

from promptopus.core.samples import Cell, Sample, by_cell
from promptopus.core.secrets import redact
from promptopus.core.text import plural
from promptopus.gate.case_test import ENOUGH_TO_NAME, MOST_NAMED, SIZES, falls
from promptopus.gate.decision import CASE_LEVEL
from promptopus.gate.evidence import Evidence, count_of
from promptopus.gate.findings import Findings, about, named
from promptopus.gate.measures import FEWEST_SHARING
from promptopus.gate.regrading import Regraded
from promptopus.gate.statistics import Count, break_evidence, fisher_worse

_REPLACED_LEVEL = 0.005
_RESTORE = (
    "Cases can be compared if they keep their ids, their prompts or their variables. New ones that "
    "are meant to be hard can be accepted."
)


def check_unpaired(
    name: str, cells: Sequence[Cell], evidence: Evidence, regraded: Regraded, findings: Findings
) -> list[Cell]:
    """`cells` are the column's gated ones. Returns those that broke."""
    pairing = evidence.pairing
    new = [cell for cell in cells if cell[0] not in pairing.base_cases]
    rewritten = [cell for cell in cells if cell in regraded.replaced]
    gone = _removed(name, evidence)
    if not (new or rewritten):
        return []
    unmet = _never_met(name, evidence, regraded)

    def count(samples: Sequence[Sample], keys: Sequence[str] | None = None) -> Count:
        scores = next((sample.scores for sample in samples if sample.scores), {})
        met = [key for key, score in scores.items() if redact(score.grader_id) not in unmet]
        return count_of(samples, keys or met or None)

    def keeps_failing(cell: Cell) -> bool:
        outcomes = count(evidence.cells[cell].head, regraded.replaced.get(cell))
        return outcomes.total > 0 and not outcomes.passed

    def passes(record: Sequence[Sample]) -> bool:
        return count(record).passed > count(record).failed

    broken = _broken_by_base(list(filter(keeps_failing, (*new, *rewritten))), evidence)
    failed_before = sum(not passes(record) for record in gone)
    suspects = [cell for cell in rewritten if passes(pairing.records[cell])]
    suspects += new if failed_before < len(gone) else []
    suspects = [cell for cell in suspects if keeps_failing(cell) and cell not in broken]
    evidence.draw({(cell, "head"): SIZES[0] + 1 for cell in suspects})
    at_stake = list(filter(keeps_failing, suspects))
    # As many may fail as did among the cases that went.
    if sum(cell not in regraded.replaced for cell in at_stake) <= failed_before:
        at_stake = [cell for cell in at_stake if cell in regraded.replaced]
    if broken:
        clause = f"the base passes {plural(len(broken), 'new case')} that this change fails"
        findings.regressions.append(about(pairing.head, name, f"{clause}: {named(broken)}"))
    before = _summed(count(own[:1]) for own in [*gone, *(pairing.records[c] for c in rewritten)])
    after = _summed(count(pairing.after[cell][:1]) for cell in (*new, *rewritten))
    if before.total and after.total and fisher_worse(before, after) <= _REPLACED_LEVEL:
        findings.regressions.append(about(pairing.head, name, _replacement(before, after)))
        findings.advice.append(_RESTORE)
    elif at_stake:
        clause = "cases that passed were removed or rewritten, and these fail in their place"
        findings.doubts.append(about(pairing.head, name, f"{clause}: {named(at_stake)}"))
        findings.advice.append(_RESTORE)
    findings.blocking_cases += [case for case, _ in (*broken, *at_stake)]
    return broken


def _never_met(name: str, evidence: Evidence, regraded: Regraded) -> set[str]:
    """The ids of the shared checks that the base never passes. They would hide the others."""
    pairing = evidence.pairing
    samples = [s for s in pairing.base.samples if s.column.name == pairing.base_columns[name].name]
    samples += [s for cell, record in regraded.records.items() if cell[1] == name for s in record]
    cases: dict[str, set[str]] = {}
    met: set[str] = set()
    for sample in samples:
        for score in sample.scores.values():
            cases.setdefault(redact(score.grader_id), set()).add(sample.case.id)
            met.update([redact(score.grader_id)] if score.passed else ())
    return {check for check, having in cases.items() if len(having) >= FEWEST_SHARING} - met


def _removed(name: str, evidence: Evidence) -> list[Sequence[Sample]]:
    pairing = evidence.pairing
    if not pairing.removed:
        return []
    stored: Mapping[Cell, list[Sample]] = by_cell([*pairing.base.samples, *pairing.base.spares])
    column = pairing.base_columns[name].name
    return [stored[case, column] for case in pairing.removed if (case, column) in stored]


def _broken_by_base(failing: Sequence[Cell], evidence: Evidence) -> list[Cell]:
    """The base is asked today's question. That it fails too proves nothing: the question holds
    today's template."""
    cells = [cell for cell in failing if evidence.can_ask_with_base_settings(cell)][:MOST_NAMED]
    asked = len(cells)
    for size in (1, ENOUGH_TO_NAME + 2):
        evidence.draw({(cell, side): size for cell in cells for side in ("head", "base-settings")})
        cells = [cell for cell in cells if _strongest(cell, evidence) > 0]
    return [cell for cell in cells if _strongest(cell, evidence) >= 2 * asked / CASE_LEVEL]


def _strongest(cell: Cell, evidence: Evidence) -> float:
    samples = evidence.cells[cell]
    keys = next((list(sample.scores) for sample in samples.head if sample.scores), [])
    found = falls(samples.base_settings, samples.head, keys)
    return max((break_evidence(*fall.pair) for fall in found if fall.pair.drop > 0), default=0)


def _summed(counts: Iterable[Count]) -> Count:
    return Count(*map(sum, zip(*counts, strict=True)))


def _replacement(before: Count, after: Count) -> str:
    return (
        f"{before.passed:,} of {before.total:,} cases that were removed or rewritten passed, and "
        f"only {after.passed:,} of the {after.total:,} in their place do"
    )
