"""Extra samples of a baseline, for the columns that a later run could not ask again."""

from promptopus.core.samples import Run, Sample, Sampler, by_cell
from promptopus.gate.pairing import count_of
from promptopus.gate.rules import is_gated

DEFAULT_SPARES = 12
# Sample numbers are part of the cache key; this range keeps spares apart from other samples.
_FIRST_SPARE = 2000


def spare_counts(run: Run) -> dict[str, int]:
    """By column, how many each passing case gets."""
    rules = run.rules or {}
    return {
        column.name: int(rules.get("spareSamples", DEFAULT_SPARES))
        for column in run.columns
        if is_gated(rules, column) and ("spareSamples" in rules or column.settings is None)
    }


def draw_spares(run: Run, sampler: Sampler) -> list[Sample]:
    counts = spare_counts(run)
    passing = [cell[0] for cell in by_cell(run.samples).values() if count_of(cell).passed]
    wanted = [
        Sample(sample.case, sample.column, sample.request, _FIRST_SPARE + number)
        for sample in passing
        for number in range(counts.get(sample.column.name, 0))
    ]
    return sampler.draw(wanted, "spares")
