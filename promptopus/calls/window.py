"""How many calls an endpoint can take at once, learned from its answers.

Latency that rises with load is queueing only if answers also come back in the order asked. A
vendor whose latency merely varies lets later calls overtake earlier ones, which a queue does not.
"""

import math
from collections import deque
from statistics import median

LOCAL_START = 3
HOSTED_START = 16
DEFAULT_MOST = 128

_QUEUEING_RATIO = 1.45
_NOISE_FLOOR_S = 0.004
_SAMPLES = 15
_PROBE_AFTER = 24


class Window:
    """Not thread-safe, and has no clock: its limiter calls it under a lock."""

    def __init__(self, start: int, most: int) -> None:
        self.most = most
        self.limit = min(start, most)
        self._ceiling = most
        self._probe_step = 1
        self._until_probe = self._floor = 0
        self._latencies: dict[int, deque[float]] = {}
        self._typical: dict[int, float] = {}
        self._overtaking = deque[bool](maxlen=32)

    def answered(self, load: int, latency_s: float, overtook: bool) -> None:
        """A call sent with `load` in flight, itself included, came back."""
        level = _level(load)
        samples = self._latencies.setdefault(level, deque(maxlen=_SAMPLES))
        samples.append(latency_s)
        self._typical[level] = median(samples)
        if load > 1:
            self._overtaking.append(overtook)
        if (slots := self._slots_if_queueing(level, load)) is not None:
            # Twice the slots would double latency; a quarter more keeps them all busy.
            self._hold_at(min(self.limit, int(slots * 1.25)))
            return
        self._until_probe -= 1
        if self._until_probe <= 0 and self._ceiling < self.most and load >= self._ceiling:
            self._probe()
        # One answer proves nothing. Growth slows as overshooting a limit gets dearer.
        is_alone = load == 1 or (len(self._latencies) == 1 and len(samples) == 1)
        self.raise_to(2 if is_alone else min(4 * load, 8 + 3 * load // 2))

    def raise_to(self, limit: int) -> None:
        self.limit = min(max(self.limit, limit), self._ceiling)

    def refused(self, load: int, is_first: bool) -> None:
        """A call sent with `load` in flight got a 429, the first of a spell or a later one."""
        # A limit on rate refuses at any load for a while, which says little about concurrency.
        if is_first:
            self._floor = load * 2 // 3
        self._hold_at(min(self.limit, max(load - 1, self._floor)))

    def _hold_at(self, limit: int) -> None:
        self.limit = self._ceiling = max(1, limit)
        self._probe_step = max(1, self.limit // 16)
        self._until_probe = max(_PROBE_AFTER, 4 * self.limit)

    def _probe(self) -> None:
        """Limits change, and a verdict can be wrong: try more, faster each time it goes well."""
        for level in [level for level in self._typical if level > _level(self._ceiling)]:
            del self._latencies[level], self._typical[level]
        self._ceiling = min(self.most, self._ceiling + self._probe_step)
        self._probe_step *= 2
        self._until_probe = self._ceiling

    def _slots_if_queueing(self, level: int, load: int) -> float | None:
        # Where overtaking is common, only a large and well-sampled rise counts.
        varies = sum(self._overtaking) > len(self._overtaking) / 4
        enough, ratio = (_SAMPLES, 2.5) if varies else (1, _QUEUEING_RATIO)
        unloaded = min(
            (
                typical
                for lower, typical in self._typical.items()
                if lower < level and len(self._latencies[lower]) >= enough
            ),
            default=math.inf,
        )
        loaded = self._typical[level]
        if len(self._latencies[level]) < enough or loaded < unloaded * ratio + _NOISE_FLOOR_S:
            return None
        return load * unloaded / loaded  # Little's law


def _level(load: int) -> int:
    """Loads are compared in bands: 1, 2, 3 to 4, 5 to 8 and so on."""
    return (load - 1).bit_length()
