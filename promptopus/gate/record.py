"""A baseline's record: the last samples of each case on the base branch."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from promptopus.core.samples import Cell, Run, Sample, Sampler
from promptopus.gate.case_test import ENOUGH_TO_NAME, SUSPICIOUS_DROP, falls, next_size
from promptopus.gate.evidence import Evidence, Wants, count_of, repeats_exactly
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
    in one that clearly rose, and in a case that changed either way.
    """
    kept: dict[Cell, Sequence[Sample]] = {}
    by_column = {name: [cell for cell in evidence.cells if cell[1] == name] for name in columns}
    for name, cells in by_column.items():
        if name not in restarted and not _has_risen(evidence, cells):
            kept |= {cell: own for cell in cells if (own := _earlier(evidence, cell))}
    for cell in _changed_cases(evidence, [cell for cell in kept if cell not in evidence.replayed]):
        del kept[cell]
    cells = [cell for own in by_column.values() for cell in own]
    _start(evidence, [cell for cell in cells if cell not in kept and cell not in evidence.replayed])
    repeat, spares = evidence.pairing.head.repeat, []
    rules = evidence.pairing.head.rules or {}
    room = max(LENGTH - repeat, int(rules.get("spareSamples", 0)))
    for cell in cells:
        fresh = [s for s in evidence.cells[cell].head[repeat:] if s.outcome in ("pass", "fail")]
        spares += [
            replace(sample, number=repeat + place, cached=False, judge_usage=None)
            for place, sample in enumerate([*fresh, *kept.get(cell, ())][: max(0, room)])
        ]
    return spares


def first_record(run: Run, sampler: Sampler) -> list[Sample]:
    if run.why_not_evaluated():
        return []
    gated = [column.name for column in run.columns if is_gated(run.rules or {}, column)]
    return carry_on(Evidence(Pairing(Run((), ()), run), {}, sampler, False), gated, ())


def _earlier(evidence: Evidence, cell: Cell) -> list[Sample]:
    samples = evidence.cells[cell]
    record = samples.record
    if cell in evidence.replayed:  # Those answers are this run's own, and must not count twice.
        record = record[min(len(evidence.pairing.results[cell]), evidence.pairing.head.repeat) :]
    checks = len(samples.head[0].case.graders)
    return [s for s in record if len(s.scores) == checks and s.outcome in ("pass", "fail")]


def _has_risen(evidence: Evidence, cells: Sequence[Cell]) -> bool:
    own = {cell: evidence.cells[cell] for cell in cells if cell not in evidence.replayed}
    measures = measures_of(own)
    looks = (look_at(m, lambda cell: (own[cell].record, own[cell].head)) for m in measures)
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


def _start(evidence: Evidence, cells: Sequence[Cell]) -> None:
    """Where every answer of a column repeats exactly, more samples would tell nothing."""
    head = evidence.pairing.head
    answered = [cell for cell in cells if not evidence.cells[cell].head[0].failure]
    if "spareSamples" in (rules := head.rules or {}):
        size = head.repeat + int(rules["spareSamples"])
        evidence.draw({(cell, "head"): size for cell in answered}, "spares")
        return
    evidence.draw({(cell, "head"): _REPEATED_LENGTH for cell in answered}, "spares")
    noisy = {cell[1] for cell in answered if not repeats_exactly(evidence.cells[cell].head)}
    evidence.draw({(cell, "head"): FIRST_LENGTH for cell in answered if cell[1] in noisy}, "spares")
