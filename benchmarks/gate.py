"""The share of simulated pull requests that the gate blocks: `python -m benchmarks.gate [TRIALS]`.

Each trial goes through `gate_run`, as a real run does. Only the answers are made up.
"""

import random
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from tabulate import tabulate

from promptopus.core.messages import Answer, Message, Request
from promptopus.core.samples import Column, Run, Sample, Score, Stage
from promptopus.core.spec import Spec
from promptopus.core.suites import Case
from promptopus.gate.estimate import SimulatedSampler
from promptopus.gate.options import GateOptions
from promptopus.gate.record import LENGTH
from promptopus.gate.verdict import gate_run

# Out of ten cases: the chance that a sample of each passes.
USUAL = (0.99,) * 7 + (0.8,) * 2 + (0.3,)
BROKEN, DRIFT, SLIDE, SLIDE_STEPS = 0.02, 0.15, 0.03, 10


class Setting(NamedTuple):
    cases: int
    checks: int
    asks_base: bool
    chances: Sequence[float] = USUAL
    columns: int = 1
    is_scored: bool = False
    """The first check gives a score: any from 0.7 up for a pass, and any below for a failure."""


@dataclass
class World(SimulatedSampler):
    """Stands in for the models. A version of the system is known by its system prompt."""

    setting: Setting
    rng: random.Random
    kept: dict[str, float] = field(default_factory=dict)
    """By version, the share of its passes that the first check keeps in the first column."""
    broken: str | None = None
    vendor: float = 1
    calls: int = 0

    def __post_init__(self) -> None:
        self.keys = [f"check {n}" for n in range(self.setting.checks)]
        self.graders = [Spec({"type": "contains", "value": key}) for key in self.keys]
        self.scores = {
            (key, passed): Score(key, "deterministic", passed, passed, "")
            for key, passed in product(self.keys, (False, True))
        }
        settings = {"model": "m"} if self.setting.asks_base else None
        self.columns = [
            Column(str(n), str(n), "", "m", "k", "e", settings) for n in range(self.setting.columns)
        ]

    def run(self, version: str, spares: int = 0) -> Run:
        cases = [
            Case(id, {"": Request([Message("user", (id,))], version)}, graders=self.graders)
            for id in map(str, range(self.setting.cases))
        ]
        wanted = [Sample(case, column, case.request) for case in cases for column in self.columns]
        return Run(cases, self.columns, self.draw(wanted), self.draw(wanted * spares))

    def blocks(self, run: Run, base: Run) -> bool:
        return gate_run(run, base, self).gate["outcome"] != "passed"

    def push(self, version: str, base: Run | None) -> tuple[Run, bool]:
        """A run of the base branch, and whether it went red."""
        run = self.run(version)
        gate, spares = gate_run(run, base, self, GateOptions(as_baseline=True))
        return replace(run, spares=spares), gate["outcome"] != "passed"

    def draw(self, samples: Sequence[Sample], stage: Stage = "run") -> list[Sample]:
        self.calls += len(samples)
        return [self._answered(sample) for sample in samples]

    def _answered(self, sample: Sample) -> Sample:
        index, version, chance = int(sample.case.id), sample.request.system_prompt, self.rng.random
        usual = self.setting.chances[index % len(self.setting.chances)]
        chances = [(usual * self.vendor) ** (1 / len(self.keys))] * len(self.keys)
        if sample.column.name == "0":
            chances[0] *= self.kept.get(str(version), 1)
            chances[0] = BROKEN if (version, index) == (self.broken, 0) else chances[0]
        scores = {k: self.scores[k, chance() < p] for k, p in zip(self.keys, chances, strict=True)}
        if self.setting.is_scored:
            first = scores[self.keys[0]]
            value = self.rng.uniform(*((0.7, 1) if first.passed else (0, 0.7)))
            scores[self.keys[0]] = replace(first, value=value)
        answer = Answer("assistant", (str(chance()),))
        return Sample(
            sample.case, sample.column, sample.request, sample.number, [answer], False, scores
        )


def pull_request(world: World, base: Run | None = None, **change: object) -> bool:
    world.vendor = 1
    base = base or world.run("base", LENGTH - 1)
    vars(world).update(change, calls=0)
    return world.blocks(world.run("head"), base)


def slide(world: World) -> bool:
    base = world.run("base", LENGTH - 1)
    for step in range(1, SLIDE_STEPS + 1):
        world.kept[str(step)] = (1 - SLIDE) ** step
        if world.blocks(world.run(str(step)), base):
            return True
        base, is_red = world.push(str(step), base)
        if is_red:
            return True
    return False


def unchanged_push(world: World) -> bool:
    """After four earlier ones, so that the record is one that the gate itself has kept."""
    base, is_red = None, False
    for step in range(5):
        world.calls = 0
        base, is_red = world.push(str(step), base)
    return is_red


SCENARIOS: dict[str, Callable[[World], bool]] = {
    "No change": pull_request,
    "One broken": lambda world: pull_request(world, broken="head"),
    "10% worse": lambda world: pull_request(world, kept={"head": 0.9}),
    "20% worse, first baseline": lambda world: pull_request(
        world, world.push("base", None)[0], kept={"head": 0.8}
    ),
    "Vendor 15% worse": lambda world: pull_request(world, vendor=1 - DRIFT),
    "Ten slides of 3%": slide,
    "Unchanged push": unchanged_push,
}
_SEVERAL_RUNS = ("Ten slides of 3%", "Unchanged push")


def simulate(setting: Setting, scenario: str, trials: int) -> tuple[float, float]:
    """The share blocked, and the calls of the last run as a multiple of a plain run's."""
    rng, blocked, calls = random.Random(f"{setting} {scenario}"), 0, 0
    for _ in range(trials):
        world = World(setting, rng)
        blocked += SCENARIOS[scenario](world)
        calls += world.calls
    return blocked / trials, calls / trials / setting.cases / setting.columns


def is_on_target(setting: Setting, scenario: str, blocked: float, calls: float) -> bool:
    if scenario in ("No change", "Unchanged push"):
        is_usual = setting.cases == 100 and setting.chances == USUAL
        return blocked <= 0.05 and (calls <= 2 or not is_usual)
    if scenario == "Vendor 15% worse":
        return blocked <= 0.07 or not setting.asks_base
    fewest = {
        "One broken": 0.97,
        "10% worse": {20: 0.75, 50: 0.88, 100: 0.9}[setting.cases],
        "20% worse, first baseline": 0.9,
        "Ten slides of 3%": 0.9 * (setting.cases == 100),
    }
    return blocked >= fewest[scenario]


def main(trials: int = 1000) -> None:
    usual = [Setting(*one) for one in product((20, 50, 100), (1, 3), (False, True))]
    others = [Setting(100, 3, False, (chance,)) for chance in (0.9, 0.8, 0.5, 0.1)]
    others += [Setting(5, 3, False), Setting(100, 3, False, columns=3), Setting(1000, 3, False)]
    others += [Setting(cases, 3, False, is_scored=True) for cases in (20, 100)]
    jobs = [*product(usual, SCENARIOS), *product(others, ["No change"])]
    counts = [trials // 4 if s in _SEVERAL_RUNS or one.cases > 100 else trials for one, s in jobs]
    with ProcessPoolExecutor() as pool:
        results = dict(zip(jobs, pool.map(simulate, *zip(*jobs, strict=True), counts), strict=True))
    rows = [
        [
            *(one.cases, one.checks, "yes" if one.asks_base else "no"),
            *(f"{100 * results[one, scenario][0]:.1f}" for scenario in SCENARIOS),
            f"{results[one, 'No change'][1]:.1f} / {results[one, 'Unchanged push'][1]:.1f}",
        ]
        for one in usual
    ]
    headers = ["Cases", "Checks", "Base asked", *SCENARIOS, "Calls"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True), end="\n\n")
    rows = [
        [
            *(one.cases, one.columns, "usual" if one.chances == USUAL else one.chances[0]),
            "yes" if one.is_scored else "no",
            *(f"{100 * results[one, 'No change'][0]:.1f}", f"{results[one, 'No change'][1]:.1f}"),
        ]
        for one in others
    ]
    headers = ["Cases", "Columns", "Chances", "Scores", "No change", "Calls"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
    missed = [job for job, result in results.items() if not is_on_target(*job, *result)]
    sys.exit(f"Targets missed: {missed}" if missed else 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
