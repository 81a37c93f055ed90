"""The cells that cannot simply be paired, where a regression could otherwise hide."""

from collections.abc import Collection

from promptopus.core.samples import Cell
from promptopus.core.text import plural
from promptopus.gate.decision import SUSPICIOUS_DROP, Draw
from promptopus.gate.evidence import LiveEvidence
from promptopus.gate.findings import Findings, named
from promptopus.gate.pairing import Pairing, count_of
from promptopus.gate.rules import limits_for
from promptopus.gate.statistics import Count

_MOST_LOST = 0.2
_TRIES_AFTER_AN_ERROR = 4


def align_graders(
    pairing: Pairing, gated: Collection[str], evidence: LiveEvidence | None, findings: Findings
) -> None:
    """Bring both sides under the same graders."""
    if evidence is None:
        if narrowed := pairing.keep_common_checks():
            findings.notes.append(
                f"The graders of {plural(narrowed, 'case')} changed, so only the checks that both "
                "runs made were compared. `run --baseline` grades the old answers again."
            )
        return
    stored, pairing.before = pairing.before, evidence.regrade(pairing.before)
    changed = [cell for cell in stored if not pairing.graded_alike(cell[0])]
    if changed:
        cases = plural(len({case for case, _ in changed}), "case")
        findings.notes.append(
            f"The baseline's answers to {cases} were graded again, with this run's graders."
        )
    failing = [
        c
        for c in changed
        if c[1] in gated and _fails_now(pairing, c) and count_of(stored[c]).passed
    ]
    if lost := [cell for cell in failing if not count_of(pairing.before[cell]).total]:
        findings.unknowns.append(
            f"Failing, with a baseline that could not be graded again: {named(lost)}."
        )
    if excused := [c for c in failing if _only_fails(count_of(pairing.before[c]))]:
        findings.notes.append(
            f"{plural(len(excused), 'cell')} passed before and now fail, but the old answers fail "
            f"the new graders too, so that is not counted as a regression: {named(excused)}."
        )


def check_new_errors(
    pairing: Pairing, gated: Collection[str], evidence: LiveEvidence | None, findings: Findings
) -> None:
    """`maxErrorRate` is for passing faults. A case that now always errors is not one."""
    rules, columns = pairing.head.rules or {}, pairing.head_columns
    tolerant = {name for name in gated if limits_for(rules, columns[name])["maxErrorRate"]}
    cells = [
        cell
        for cell, samples in pairing.before.items()
        if cell[1] in tolerant
        and not count_of(pairing.after[cell]).total
        and (before := count_of(samples)).passed
        and before.rate >= SUSPICIOUS_DROP
    ]
    if evidence:
        counts = evidence.draw([Draw(cell, "head", range(_TRIES_AFTER_AN_ERROR)) for cell in cells])
        cells = [cell for cell, count in zip(cells, counts, strict=True) if not count.passed]
    if cells:
        where = findings.unknowns if evidence else findings.notes
        where.append(f"Passed in the baseline, and now gives errors: {named(cells)}.")


def baseline_is_too_broken(pairing: Pairing, gated: Collection[str], findings: Findings) -> bool:
    cells = [cell for cell in pairing.before if cell[1] in gated]
    lost = [cell for cell in cells if not count_of(pairing.before[cell]).total]
    if lost:
        failing = [cell for cell in lost if _fails_now(pairing, cell)]
        findings.notes.append(
            f"Not compared, for errors in the baseline: {plural(len(lost), 'cell')}."
            + (f" Of those, failing now: {named(failing)}." if failing else "")
        )
    if pairing.base.filtered:
        cells = [cell for cell in pairing.after if cell[1] in gated]
        lost += [cell for cell in cells if cell[0] not in pairing.base_cases]
    return len(lost) > _MOST_LOST * len(cells)


def _fails_now(pairing: Pairing, cell: Cell) -> bool:
    after = count_of(pairing.after[cell])
    return after.passed < after.total


def _only_fails(count: Count) -> bool:
    return count.total > 0 and not count.passed
