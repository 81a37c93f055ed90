"""Time, chance and waits for the pools, limiters and retries. A simulation can replace it."""

import random
import threading
import time
from collections.abc import Callable


class Clock:
    def now(self) -> float:
        """Seconds, from an arbitrary start."""
        return time.perf_counter()

    def sleep(self, seconds: float, stop: threading.Event) -> None:
        """Returns early once `stop` is set."""
        stop.wait(seconds)

    def uniform(self, low: float, high: float) -> float:
        return random.uniform(low, high)

    def condition(self) -> threading.Condition:
        return threading.Condition(threading.Lock())

    def semaphore(self, value: int) -> threading.Semaphore:
        return threading.Semaphore(value)

    def start_thread(self, work: Callable[[], None]) -> None:
        # A daemon, so that an interrupted run does not wait for calls in flight.
        threading.Thread(target=work, daemon=True).start()
