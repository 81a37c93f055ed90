"""The share of simulated pull requests that the gate blocks: `python -m benchmarks.gate`."""

import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from tabulate import tabulate

from promptopus.core.samples import Cell
from promptopus.gate.decision import Draw, decide
from promptopus.gate.spares import DEFAULT_SPARES
from promptopus.gate.statistics import Count, Pair

Change = Literal["none", "one broken", "10% worse"]
Baseline = Literal["replayed", "spares", "neither"]

# Out of ten cases: the chance that a sample of each passes.
CHANCES = (0.99,) * 7 + (0.8,) * 2 + (0.3,)
BROKEN = 0.02
MOST_FALSE_BLOCKS = 0.05
FEWEST_CAUGHT = {1: 0.88, 3: 0.97}


@dataclass
class _World:
    """Stands in for the models. The change is to the first column alone."""

    rng: random.Random
    change: Change
    baseline: Baseline
    calls: int = 0

    def sample(self, cell: Cell, side: str, count: int) -> Count:
        chance = CHANCES[int(cell[0]) % len(CHANCES)]
        if side == "head" and cell[1] == "0":
            chance *= 0.9 if self.change == "10% worse" else 1
            chance = BROKEN if (self.change, cell[0]) == ("one broken", "0") else chance
        return Count(sum(self.rng.random() < chance for _ in range(count)), count)

    def can_replay(self, cell: Cell) -> bool:
        return self.baseline == "replayed"

    def spares(self, cells: Sequence[Cell]) -> list[Count]:
        return [
            self.sample(cell, "base", DEFAULT_SPARES * (self.baseline == "spares"))
            for cell in cells
        ]

    def draw(self, draws: Sequence[Draw]) -> list[Count]:
        self.calls += sum(len(draw.samples) for draw in draws)
        return [self.sample(cell, side, len(samples)) for cell, side, samples in draws]


def simulate(
    cases: int, columns: int, repeat: int, change: Change, baseline: Baseline, trials: int
) -> tuple[float, float]:
    """The share blocked, and the extra calls for each cell."""
    world = _World(
        random.Random(f"{cases} {columns} {repeat} {change} {baseline}"), change, baseline
    )
    blocked = 0
    for _ in range(trials):
        pairs = {
            column: {
                case: Pair(
                    *(world.sample((case, column), side, repeat) for side in ("base", "head"))
                )
                for case in map(str, range(cases))
            }
            for column in map(str, range(columns))
        }
        # A suspect that can be neither confirmed nor cleared blocks too, with exit 4.
        blocked += any(
            decision.regressed
            or any((s.status, s.basis) == ("unconfirmed", "head-alone") for s in decision.suspects)
            for decision in decide(pairs, world).values()
        )
    return blocked / trials, world.calls / trials / cases / columns


def main(trials: int = 1000) -> None:
    baselines: tuple[Baseline, ...] = ("replayed", "spares", "neither")
    changes: tuple[Change, ...] = ("none", "one broken", "10% worse")
    rows, missed = [], False
    for cases, columns, repeat in product((20, 100, 500), (1, 3), (1, 3)):
        row: list[object] = [cases, columns, repeat]
        for baseline in baselines:
            (noise, calls), (broken, _), (worse, _) = (
                simulate(cases, columns, repeat, change, baseline, trials) for change in changes
            )
            missed |= noise > MOST_FALSE_BLOCKS
            missed |= baseline != "neither" and broken < FEWEST_CAUGHT[repeat]
            row.append(" / ".join(f"{100 * share:.1f}" for share in (noise, broken, worse)))
            row += [f"{calls:.2f}"] if baseline == "replayed" else []
        rows.append(row)
    headers = (
        "Cases",
        "Columns",
        "`repeat`",
        "Replayed",
        "Extra calls a cell",
        "Spares",
        "Neither",
    )
    print(f"Percent blocked: {' / '.join(changes)}\n")
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
