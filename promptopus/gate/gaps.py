"""The cells that cannot simply be compared, where a regression could otherwise hide."""

from collections.abc import Collection, Sequence

from promptopus.core.samples import Cell
from promptopus.core.text import plural
from promptopus.gate.evidence import CellSamples, Evidence, answer_of, count_of, repeats_exactly
from promptopus.gate.findings import Findings, named
from promptopus.gate.pairing import is_same
from promptopus.gate.regrading import Regraded
from promptopus.gate.rules import limits_for

_MOST_LOST = 0.2
_FEWEST_GAINS, _SHARE_OF_GAINS = 3, 0.2
TRIES_AFTER_AN_ERROR = 4


def check_regrading(
    evidence: Evidence, regraded: Regraded, gated: Sequence[Cell], findings: Findings
) -> None:
    if not regraded.changed:
        return
    cases = plural(len(regraded.changed), "case")
    if evidence.sampler is None:
        findings.notes.append(
            f"The checks of {cases} changed, so only those that both runs made were compared. "
            "`run --baseline` grades the old answers again."
        )
        return
    findings.notes.append(
        f"The baseline's answers to {cases} were graded again, so both sides had this run's checks."
    )
    lost = [
        cell
        for cell in gated
        if cell in evidence.pairing.results and count_of(evidence.pairing.records[cell]).passed
        for key in regraded.changed.get(cell[0], ())
        if key not in regraded.replaced.get(cell, ())
        and count_of(evidence.pairing.after[cell], [key]).failed
        and not count_of(evidence.cells[cell].record, [key]).total
    ]
    if lost:
        findings.unknowns.append(
            f"Failing, with a baseline that could not be graded again: {named(lost)}."
        )


def check_old_forms(
    evidence: Evidence, regraded: Regraded, gated: Sequence[Cell], findings: Findings
) -> None:
    """Where both sides fail an edited check and its old form gave no verdict, a fall cannot show.

    A plugin's old code or an old judge cannot be run at all. That is a doubt if there is a sign
    that the answers changed, or if it leaves most cases untested.
    """
    errored, untested, gains = [], [], 0
    for cell in (cell for cell in gated if not evidence.is_exempt(cell)):
        samples = evidence.cells[cell]
        for edit in (edit for edit in regraded.edits.get(cell, ()) if edit.was_passing):
            now = count_of(samples.head, [edit.key])
            if edit.old_case:
                if now.total and not count_of(samples.head, [edit.either]).total:
                    errored.append(cell)
            elif _has_new_answer(samples) and not count_of(samples.record, [edit.key]).passed:
                if now.passed:
                    gains += 1
                elif now.total:
                    untested.append(cell)
    if errored:
        findings.unknowns.append(
            f"The old form of an edited check gave errors on {named(errored)}."
        )
    was_adapted = gains >= max(_FEWEST_GAINS, _SHARE_OF_GAINS * (gains + len(untested)))
    if not (was_adapted or len(untested) >= len(gated) / 2):
        untested = [cell for cell in untested if repeats_exactly(evidence.cells[cell].record[:2])]
    if untested:
        findings.doubts.append(
            "These passed before, and now give other answers that fail a changed grader or judge, "
            f"whose old form cannot be run on them: {named(untested)}."
        )
        findings.advice.append("Read their answers, since the gate cannot tell if they got worse.")
        findings.blocking_cases += [case for case, _ in untested]


def _has_new_answer(samples: CellSamples) -> bool:
    return not any(is_same(answer_of(old), answer_of(samples.head[0])) for old in samples.record)


def check_new_errors(evidence: Evidence, gated: Sequence[Cell], findings: Findings) -> None:
    """`maxErrorRate` is for passing faults. A case that now always errors is not one."""
    pairing = evidence.pairing
    rules, columns = pairing.head.rules or {}, pairing.head_columns
    tolerant = {
        name for name, column in columns.items() if limits_for(rules, column)["maxErrorRate"]
    }
    cells = [
        cell
        for cell in gated
        if cell[1] in tolerant
        and not count_of(pairing.after[cell]).total
        and count_of(pairing.records.get(cell, ())).total
    ]
    evidence.draw({(cell, "head"): pairing.head.repeat + TRIES_AFTER_AN_ERROR for cell in cells})
    if cells := [cell for cell in cells if not count_of(evidence.cells[cell].head).total]:
        where = findings.unknowns if evidence.sampler else findings.notes
        where.append(f"Had a verdict in the baseline, and now gives errors: {named(cells)}.")
        findings.blocking_cases += [case for case, _ in cells if evidence.sampler]


def baseline_is_too_broken(evidence: Evidence, gated: Collection[Cell], findings: Findings) -> bool:
    pairing = evidence.pairing
    cells = [cell for cell in gated if cell in pairing.records]
    lost = [cell for cell in cells if not count_of(pairing.records[cell]).total]
    if lost:
        failing = [cell for cell in lost if count_of(pairing.after[cell]).failed]
        findings.notes.append(
            f"Not compared, for errors in the baseline: {plural(len(lost), 'cell')}."
            + (f" Of those, failing now: {named(failing)}." if failing else "")
        )
    if pairing.base.filtered:
        cells = list(gated)
        lost += [cell for cell in cells if cell[0] not in pairing.base_cases]
    return len(lost) > _MOST_LOST * len(cells)
