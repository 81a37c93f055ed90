"""The case test: has one case broken, on any check that the base passes?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from promptopus.core.samples import Cell, Sample
from promptopus.gate.evidence import CellSamples, Evidence, Wants, count_of
from promptopus.gate.measures import compared_keys
from promptopus.gate.statistics import Count, Pair, break_evidence, fisher_worse

SUSPICIOUS_DROP = 0.5 - 1e-9
SIZES = (3, 6, 12, 24, 48, 96)
"""The samples that a suspect has after each round."""
ENOUGH_TO_NAME, MOST_WITH_BASE, _MOST_IF_HOPELESS = 6, 24, 48
_STRAY_PASSES, _WORTH_NOTING = 3, 0.015
MOST_NAMED = 25
"""Once a column has failed, how many of its suspects are still sampled."""

State = Literal["open", "broken", "unconfirmed", "unproven", "errored", "drifted", "flaky"]
_WHEN_EXEMPT: dict[State, State] = {"broken": "drifted", "unconfirmed": "flaky"}


class Fall(NamedTuple):
    key: str | None
    """The check that fell, or None for the whole case."""
    keys: Sequence[str]
    pair: Pair


@dataclass
class Suspect:
    cell: Cell
    fall: Fall
    """Against the record."""
    state: State = "open"
    asks_base: bool = False


def falls(before: Sequence[Sample], after: Sequence[Sample], keys: Sequence[str]) -> Iterator[Fall]:
    """The whole case and each of its checks, where both sides have an outcome."""
    for key in (None, *keys) if len(keys) > 1 else (None,):
        own = keys if key is None else [key]
        pair = Pair(count_of(before, own), count_of(after, own))
        if pair.before.total and pair.after.total:
            yield Fall(key, own, pair)


def next_size(samples: Sequence[Sample], record: Count) -> int:
    """One pass is enough to clear a case whose record is mixed."""
    if len(samples) == 1 and min(record.passed, record.failed) > 1:
        return 2
    return next((size for size in SIZES if size > len(samples)), len(samples))


def sample_budget(cases: int) -> int:
    """The most fresh samples that the case test of one column draws."""
    return MOST_NAMED * SIZES[-1] + 2 * cases if cases > MOST_NAMED else cases * SIZES[-1]


class CaseTest:
    """Of one column. It decides afresh from all the samples there are, whichever test drew them."""

    def __init__(self, cells: Mapping[Cell, CellSamples], evidence: Evidence, level: float) -> None:
        self.suspects: dict[Cell, Suspect] = {}
        self._cells, self._evidence, self._level = cells, evidence, level
        self._keys = {cell: compared_keys(samples) for cell, samples in cells.items()}
        self._seen = dict.fromkeys(cells, 0)
        self._budget = sample_budget(len(cells))
        self._named: set[Cell] = set()
        # A check that is hard may pass on the base by luck, and then keep failing. The base's
        # failures show how many hard ones there are, apart from those whose answer repeats.
        self._hard = 0
        for cell, samples in cells.items():
            failing = sum(count_of(samples.record, [key]).failed > 0 for key in self._keys[cell])
            self._hard += failing if failing and not samples.is_steady() else 0

    def update(self, only_names: bool) -> Wants:
        """`only_names`: the verdict does not rest on this test, so few samples will do."""
        self._find_suspects()
        ranked = sorted(self.suspects.values(), key=lambda s: -break_evidence(*s.fall.pair))
        only_names |= sum(suspect.state == "broken" for suspect in ranked) >= MOST_NAMED
        wants: Wants = {}
        for suspect in (suspect for suspect in ranked if suspect.state != "broken"):
            is_exempt = self._evidence.is_exempt(suspect.cell)
            is_named = only_names or is_exempt
            state = self._name(suspect) if is_named else self._test(suspect)
            if state == "open" and not self._add_wants(suspect, is_named, wants):
                is_undecided = self._evidence.sampler and not (
                    is_named or suspect.fall.pair.after.passed
                )
                state = "unproven" if is_undecided else "unconfirmed"
            suspect.state = _WHEN_EXEMPT.get(state, state) if is_exempt else state
        return wants

    def _add_wants(self, suspect: Suspect, is_named: bool, wants: Wants) -> bool:
        """False if it can have no more samples."""
        cell, samples = suspect.cell, self._cells[suspect.cell]
        if is_named and len(self._named) < MOST_NAMED:
            self._named.add(cell)
        if self._evidence.sampler is None or (is_named and cell not in self._named):
            return False
        size = next_size(samples.head, suspect.fall.pair.before)
        own: Wants = {(cell, "head"): size}
        if suspect.asks_base and size >= ENOUGH_TO_NAME:
            size = next(n for n in SIZES if n >= ENOUGH_TO_NAME and n > len(samples.base))
            size = size if len(samples.head) >= ENOUGH_TO_NAME else ENOUGH_TO_NAME
            own = {(cell, "head"): size, (cell, "base"): size}
        cost = sum(max(0, goal - len(samples.of(side))) for (_, side), goal in own.items())
        if cost > self._budget:
            return False
        self._budget -= cost
        wants |= own
        return True

    def _find_suspects(self) -> None:
        for cell, samples in self._cells.items():
            if self._seen[cell] < len(samples.head):
                self._seen[cell] = len(samples.head)
                self.suspects.pop(cell, None)
                if fall := self._worst_fall(samples.record, cell):
                    self.suspects[cell] = Suspect(cell, fall)

    def _worst_fall(self, before: Sequence[Sample], cell: Cell) -> Fall | None:
        head = self._cells[cell].head
        if all(score.passed for sample in head for score in sample.scores.values()):
            return None
        found = (f for f in falls(before, head, self._keys[cell]) if f.pair.drop >= SUSPICIOUS_DROP)
        return max(found, key=lambda fall: break_evidence(*fall.pair), default=None)

    def _name(self, suspect: Suspect) -> State:
        suspect.asks_base = False
        before, after = suspect.fall.pair
        if len(self._cells[suspect.cell].head) < ENOUGH_TO_NAME:
            return "open"
        is_plain = not after.passed and after.total > 1 and before.failed <= before.total // 6
        return "broken" if is_plain else "unconfirmed"

    def _test(self, suspect: Suspect) -> State:
        samples, (before, after) = self._cells[suspect.cell], suspect.fall.pair
        asked = len(samples.head)
        if asked >= ENOUGH_TO_NAME and after.total < asked / 2:
            return "errored"
        is_unanswered = len(samples.base) >= ENOUGH_TO_NAME and not count_of(samples.base).total
        suspect.asks_base = self._evidence.can_ask_base(suspect.cell) and not is_unanswered
        if suspect.asks_base:
            return self._test_against_base(suspect, samples)
        needed = (1 + self._hard) / self._level
        if break_evidence(before, after) >= needed:
            return "broken"
        # Would the most samples settle it, at this rate less a stray pass or two?
        left = max(0, SIZES[-1] - asked)
        passes = after.passed + max(0, after.passed - 2) * left // after.total
        if left and break_evidence(before, Count(passes, after.total + left)) >= needed:
            return "open"
        if before.failed or after.passed > _STRAY_PASSES:
            return "unconfirmed" if fisher_worse(before, after) <= _WORTH_NOTING else "flaky"
        return "open" if asked < _MOST_IF_HOPELESS else "unproven"

    def _test_against_base(self, suspect: Suspect, samples: CellSamples) -> State:
        if min(len(samples.base), len(samples.head)) < ENOUGH_TO_NAME:
            return "open"
        if not (fall := self._worst_fall(samples.base, suspect.cell)):
            # A short record may have been lucky, so only a base that never passes has drifted.
            never_passes = not count_of(samples.base, suspect.fall.keys).passed
            is_clear = never_passes and not suspect.fall.pair.after.passed
            return "drifted" if is_clear and not suspect.fall.pair.before.failed else "flaky"
        if break_evidence(*fall.pair) >= (self._hard + len(self.suspects)) / self._level:
            return "broken"
        if len(samples.base) < MOST_WITH_BASE:
            return "open"
        return "errored" if fall.pair.before.total < len(samples.base) / 2 else "unconfirmed"
