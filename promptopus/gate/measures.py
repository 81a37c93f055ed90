"""What a column is tested on: whole cases, each check that its cases share, and each score."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from promptopus.core.samples import Cell, Sample
from promptopus.gate.evidence import CellSamples, Sides, count_of
from promptopus.gate.statistics import Pair

FEWEST_SHARING = 3


@dataclass
class Measure:
    kind: Literal["cases", "check", "score"]
    label: str
    keys: Mapping[Cell, Sequence[str]]
    """The checks that count in each cell."""

    def pairs(self, sides: Sides) -> dict[Cell, Pair]:
        pairs = {}
        for cell, keys in self.keys.items():
            before, after = sides(cell)
            if self.kind == "cases":
                keys = ever_passed(keys, [*before, *after])
            pair = Pair(count_of(before, keys), count_of(after, keys))
            if pair.before.total and pair.after.total:
                pairs[cell] = pair
        return pairs

    def scores(self, sides: Sides) -> dict[Cell, tuple[list[float], list[float]]]:
        scores = {}
        for cell, keys in self.keys.items():
            before, after = (list(_mean_scores(side, keys)) for side in sides(cell))
            if before and after:
                scores[cell] = before, after
        return scores


def compared_keys(samples: CellSamples) -> list[str]:
    """The checks that the record has a verdict of."""
    known = (key for one in samples.record for key, score in one.scores.items() if not score.error)
    return list(dict.fromkeys(known))


def ever_passed(keys: Sequence[str], samples: Sequence[Sample]) -> Sequence[str]:
    """A check that always fails would hide the others. Both sides choose, so tests stay valid."""
    if len(keys) == 1:
        return keys
    passing = [k for k in keys if any(k in s.scores and s.scores[k].passed for s in samples)]
    return passing or keys


def measures_of(cells: Mapping[Cell, CellSamples]) -> list[Measure]:
    """Whole cases first. Checks that few cases share, as with their own values, go by type."""
    whole = {cell: keys for cell, samples in cells.items() if (keys := compared_keys(samples))}
    uses = Counter(key for keys in whole.values() for key in keys)
    groups: dict[str, dict[Cell, list[str]]] = {}
    labels: dict[str, set[str]] = {}
    graded: set[str] = set()
    for cell, keys in whole.items():
        samples = cells[cell]
        head = next((sample for sample in samples.head if sample.scores), samples.head[0])
        specs = head.case.graders
        for place, (key, score) in enumerate(head.scores.items()):
            if key in keys:
                kind = str(specs[place].get("type")) if place < len(specs) else score.grader_id
                group = key if score.name or uses[key] >= FEWEST_SHARING else kind
                groups.setdefault(group, {}).setdefault(cell, []).append(key)
                labels.setdefault(group, set()).add(score.name or score.grader_id)
                scores = (s.scores[key] for s in (*samples.record, head) if key in s.scores)
                # A budget's score is latency or cost, which have rules of their own.
                if score.family != "benchmark" and any(0 < one.value < 1 for one in scores):
                    graded.add(group)
    names = {g: min(own) if len(own) == 1 else g.partition(":")[0] for g, own in labels.items()}
    return [
        Measure("cases", "", whole),
        *(Measure("check", names[group], keys) for group, keys in groups.items()),
        *(
            Measure("score", names[group], keys)
            for group, keys in groups.items()
            if group in graded
        ),
    ]


def _mean_scores(samples: Sequence[Sample], keys: Sequence[str]) -> Iterator[float]:
    for sample in samples:
        scores = [score for key in keys if (score := sample.scores.get(key)) and not score.error]
        if len(scores) == len(keys):
            yield fmean([score.value for score in scores])
