"""A baseline's record: the last samples of each case on the base branch."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from promptopus.core.samples import Cell, Run, Sample, Sampler
from promptopus.gate.case_test import ENOUGH_TO_NAME, SUSPICIOUS_DROP, falls, next_size
from promptopus.gate.edited_checks import without_old_forms
from promptopus.gate.evidence import Evidence, Wants, answer_of, count_of, repeats_exactly
from promptopus.gate.measures import compared_keys, measures_of
from promptopus.gate.pairing import Pairing
from promptopus.gate.rules import is_gated
from promptopus.gate.statistics import break_evidence
from promptopus.gate.suite_test import look_at

LENGTH, FIRST_LENGTH, _REPEATED_LENGTH = 12, 4, 2
# Starting again by mistake costs calls and some power, but blocks nothing.
_CASE_CHANGED, _COLUMN_ROSE = 20, 0.002
_CLEAR_RISE = 0.75


def carry_on(
    evidence: Evidence, columns: Collection[str], restarted: Collection[str]
) -> list[Sample]:
    """The record of each cell in these columns, less the run's own samples. The newest come first.

    A record starts again where the base is no longer what it shows: in the `restarted` columns,
    in one that clearly rose, and in a case that changed either way. Never in a replayed case.
    """
    cells = [cell for cell in evidence.cells if cell[1] in columns]
    changed: set[Cell] = set()
    for name in columns if evidence.sampler else ():
        own = [
            c
            for c in cells
            if c[1] == name and c not in evidence.replayed and evidence.cells[c].record
        ]
        is_new = name in restarted or _has_risen(evidence, own)
        changed.update(own if is_new else _changed_cases(evidence, own))
    changed |= evidence.pairing.unspared
    _fill(evidence, cells, changed)
    repeat, spares = evidence.pairing.head.repeat, []
    rules = evidence.pairing.head.rules or {}
    room = max(LENGTH - repeat, int(rules.get("spareSamples", 0)))
    for cell in cells:
        fresh = [s for s in evidence.cells[cell].head[repeat:] if s.outcome in ("pass", "fail")]
        spares += [
            replace(
                without_old_forms(sample), number=repeat + place, cached=False, judge_usage=None
            )
            for place, sample in enumerate(
                [*fresh, *_earlier(evidence, cell, changed)][: max(0, room)]
            )
        ]
    return spares


def first_record(run: Run, sampler: Sampler) -> list[Sample]:
    if run.why_not_evaluated():
        return []
    gated = [column.name for column in run.columns if is_gated(run.rules or {}, column)]
    return carry_on(Evidence(Pairing(Run((), ()), run), {}, sampler, False), gated, ())


def _earlier(evidence: Evidence, cell: Cell, changed: Collection[Cell]) -> list[Sample]:
    """The samples to carry on. One that this run replayed must not count twice.

    An answer that always repeats has its verdict from the cache, though it is not cached itself.
    """
    samples, kept = evidence.cells[cell], []
    is_judged = any(score.family == "judge" for score in samples.head[0].scores.values())
    is_copy = is_judged and repeats_exactly([samples.head[0], *samples.record])
    replayed = Counter(answer_of(sample) for sample in samples.head if sample.cached or is_copy)
    for sample in map(without_old_forms, () if cell in changed else samples.record):
        if len(sample.scores) == len(sample.case.graders) and sample.outcome in ("pass", "fail"):
            replayed[answer_of(sample)] -= 1
            kept += [sample] if replayed[answer_of(sample)] < 0 else []
    return kept


def _has_risen(evidence: Evidence, cells: Sequence[Cell]) -> bool:
    own = {cell: evidence.cells[cell] for cell in cells if cell not in evidence.pairing.unspared}
    measures = measures_of(own)
    looks = (look_at(m, evidence.against_record()) for m in measures)
    return any(look.tails.better <= _COLUMN_ROSE and look.net_fall < 0 for look in looks)


def _changed_cases(evidence: Evidence, cells: Sequence[Cell]) -> Iterator[Cell]:
    while cells:
        wants: Wants = {}
        for cell in cells:
            samples = evidence.cells[cell]
            strengths = [
                break_evidence(*(pair if pair.drop > 0 else (side.inverted() for side in pair)))
                for _, _, pair in falls(samples.record, samples.head, compared_keys(samples))
                if pair.drop >= SUSPICIOUS_DROP or pair.drop <= -_CLEAR_RISE
            ]
            if strengths and len(samples.head) > 2 and max(strengths) >= _CASE_CHANGED:
                yield cell
            elif strengths and len(samples.head) < ENOUGH_TO_NAME:
                wants[cell, "head"] = next_size(samples.head, count_of(samples.record))
            elif strengths and repeats_exactly(samples.head):  # As after a record of one.
                yield cell
        evidence.draw(wants, "spares")
        cells = [cell for cell, _ in wants]


def _fill(evidence: Evidence, cells: Sequence[Cell], changed: Collection[Cell]) -> None:
    """Brings short records up to their first length, unless a column's answers all repeat."""
    head = evidence.pairing.head
    cells = [cell for cell in cells if not evidence.cells[cell].head[0].failure]
    earlier = {cell: _earlier(evidence, cell, changed) for cell in cells}

    def draw_up_to(length: int, short: Sequence[Cell]) -> None:
        evidence.draw({(cell, "head"): length - len(earlier[cell]) for cell in short}, "spares")

    if "spareSamples" in (rules := head.rules or {}):
        new = [cell for cell in cells if not earlier[cell]]
        return draw_up_to(head.repeat + int(rules["spareSamples"]), new)
    draw_up_to(_REPEATED_LENGTH, cells)
    noisy = set()
    for cell in cells:
        record = [*evidence.cells[cell].head, *earlier[cell]]
        if len(record) < FIRST_LENGTH and len(set(map(answer_of, record))) == len(record):
            noisy.add(cell[1])
    return draw_up_to(FIRST_LENGTH, [cell for cell in cells if cell[1] in noisy])
