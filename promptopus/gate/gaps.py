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


def check_unmade_checks(
    evidence: Evidence, regraded: Regraded, gated: Sequence[Cell], findings: Findings
) -> None:
    """A plugin's old code or an old judge cannot grade the new answers. If both sides fail the new
    check, all is well only as long as the answers have not changed."""
    edits = {c: e.keys for c in gated if (e := regraded.edits.get(c)) and e.old_case is None}
    heads = {cell: count_of(evidence.cells[cell].head, keys) for cell, keys in edits.items()}
    gains = sum(
        heads[cell].passed > 0 and not count_of(evidence.cells[cell].record, keys).passed
        for cell, keys in edits.items()
    )
    was_adapted = gains >= max(_FEWEST_GAINS, _SHARE_OF_GAINS * len(edits))

    def has_new_answer(samples: CellSamples) -> bool:
        is_same_answer = is_same(answer_of(samples.record[0]), answer_of(samples.head[0]))
        return repeats_exactly(samples.record[:2]) and not is_same_answer

    failing = [cell for cell, count in heads.items() if count.total and not count.passed]
    if cells := [c for c in failing if was_adapted or has_new_answer(evidence.cells[c])]:
        findings.doubts.append(
            "These passed before, and now give other answers that fail a changed grader, whose old "
            f"form cannot be run on them: {named(cells)}."
        )
        findings.advice.append("Change a grader's code or the judge in a pull request of its own.")
        findings.blocking_cases += [case for case, _ in cells]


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
