"""What is measured, and the targets."""

from dataclasses import dataclass, field, replace

from benchmarks.vendor import Behaviour

JUDGE = "judge"


@dataclass(frozen=True)
class Workload:
    cases: int
    models: dict[str, Behaviour]
    concurrency: int | None = None
    reruns: bool = False
    """Run once more on the warm cache, and report that too."""
    tls: bool = False
    pattern: str | None = None
    kind: str = "openai-compat"
    with_peers: bool = True
    targets: dict[str, float] = field(default_factory=dict)
    """How many times faster than a peer we mean to be."""

    @property
    def columns(self) -> list[str]:
        return [name for name in self.models if name != JUDGE]

    @property
    def questions(self) -> list[str]:
        return [
            f"What is the status of order {n}, and when will it arrive?" for n in range(self.cases)
        ]


def _models(names: str, behaviour: Behaviour) -> dict[str, Behaviour]:
    return dict.fromkeys((f"model-{name}" for name in names), behaviour)


_BULK = Workload(5000, _models("ab", Behaviour()), concurrency=32)
_VARIED = Behaviour(0.4, sigma=0.7)

WORKLOADS = {
    "start": Workload(3, _models("ab", Behaviour()), targets={"promptfoo": 4}),
    "pr": Workload(
        100,
        _models("abc", Behaviour(0.4, in_flight=32)) | {JUDGE: Behaviour(0.4, in_flight=64)},
        reruns=True,
        targets={"inspect": 3},
    ),
    "bulk": replace(_BULK, targets={"promptfoo": 12}),
    "log-normal": Workload(100, _models("ab", _VARIED)),
    "rate-limit": Workload(150, _models("a", Behaviour(0.3, per_minute=1200))),
    "one-slow": Workload(40, _models("ab", Behaviour(0.1)) | _models("c", Behaviour(2))),
    "50kb": Workload(500, _models("ab", Behaviour(answer_bytes=50_000)), concurrency=32),
    "tls": Workload(300, _models("ab", Behaviour(0.05)), tls=True),
    "one-slot": Workload(40, _models("a", Behaviour(0.1, one_slot=True))),
    "start-priced": Workload(
        3, dict.fromkeys(("gpt-4o", "gpt-4o-mini"), Behaviour()), kind="openai", with_peers=False
    ),
    "bulk-regex": replace(_BULK, pattern=r"^(\w+[ :,-]*)+\?$", with_peers=False),
    "bulk-x10": replace(_BULK, cases=50_000, with_peers=False),
}
RERUN_TARGETS = {"promptfoo": 5.0}
