"""New and rewritten cases that fail. They have no record, and must not hide a regression."""

from collections.abc import Mapping, Sequence

from promptopus.core.samples import Cell, Sample, by_cell
from promptopus.core.text import plural
from promptopus.gate.case_test import ENOUGH_TO_NAME, MOST_NAMED, SIZES, falls
from promptopus.gate.decision import CASE_LEVEL
from promptopus.gate.evidence import Evidence, count_of
from promptopus.gate.findings import Findings, about, named
from promptopus.gate.regrading import Regraded
from promptopus.gate.statistics import Count, break_evidence, fisher_worse

_REPLACED_LEVEL = 0.005
_RESTORE = (
    "Change the cases in a pull request of their own, or keep their ids, so that they can be "
    "compared."
)


def check_unpaired(
    name: str, cells: Sequence[Cell], evidence: Evidence, regraded: Regraded, findings: Findings
) -> list[Cell]:
    """`cells` are the column's gated ones. Returns those that broke."""
    pairing = evidence.pairing
    new = [cell for cell in cells if cell[0] not in pairing.base_cases]
    keys: dict[Cell, Sequence[str] | None] = dict.fromkeys(new)
    keys |= {cell: own for cell in cells if (own := regraded.replaced.get(cell))}
    gone = _removed(name, evidence)
    passing_gone = sum(map(_passes, gone))
    failing = [cell for cell in keys if _keeps_failing(evidence.cells[cell].head, keys[cell])]
    broken = _broken_by_base(failing, evidence)
    at_stake = [
        cell
        for cell in failing
        if cell not in broken and (_passes(pairing.records[cell]) if keys[cell] else passing_gone)
    ]
    evidence.draw({(cell, "head"): SIZES[0] + 1 for cell in at_stake})
    at_stake = [cell for cell in at_stake if _keeps_failing(evidence.cells[cell].head, keys[cell])]
    # Cases that went can be made up for by as many new ones that pass.
    passing = sum(count_of(evidence.cells[cell].head).passed > 0 for cell in new)
    if passing_gone <= passing:
        at_stake = [cell for cell in at_stake if keys[cell]]
    if broken:
        clause = f"the base passes {plural(len(broken), 'new case')} that this change fails"
        findings.regressions.append(about(pairing.head, name, f"{clause}: {named(broken)}"))
    before = count_of(own[0] for own in [*gone, *(pairing.records[c] for c in keys if keys[c])])
    after = count_of(pairing.after[cell][0] for cell in keys)
    if before.total and after.total and fisher_worse(before, after) <= _REPLACED_LEVEL:
        findings.regressions.append(about(pairing.head, name, _replacement(before, after)))
        findings.advice.append(_RESTORE)
    elif at_stake:
        clause = "cases that passed were removed or rewritten, and these fail in their place"
        findings.doubts.append(about(pairing.head, name, f"{clause}: {named(at_stake)}"))
        findings.advice.append(_RESTORE)
    findings.blocking_cases += [case for case, _ in (*broken, *at_stake)]
    return broken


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


def _keeps_failing(samples: Sequence[Sample], keys: Sequence[str] | None) -> bool:
    count = count_of(samples, keys)
    return count.total > 0 and not count.passed


def _passes(record: Sequence[Sample]) -> bool:
    count = count_of(record)
    return count.passed > count.failed


def _replacement(before: Count, after: Count) -> str:
    return (
        f"{before.passed:,} of {before.total:,} cases that were removed or rewritten passed, and "
        f"only {after.passed:,} of the {after.total:,} in their place do"
    )
