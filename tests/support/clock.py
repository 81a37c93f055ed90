"""Virtual time for whole runs, so that a test neither waits nor depends on the machine's speed.

One thread runs at a time, and time moves only when all are waiting. A loopback server takes
part: while it answers, the thread that called it is blocked, so the handler has its turn.
"""

import heapq
import itertools
import random
import threading
from collections import deque


class _Waiter:
    def __init__(self):
        self.turn = threading.Semaphore(0)
        self.is_woken = self.was_notified = False


class VirtualClock:
    def __init__(self, seed=0):
        self._now = 1000.0
        self._ready, self._timers, self._order = deque(), [], itertools.count()
        self.uniform = random.Random(seed).uniform

    def now(self):
        return self._now

    def sleep(self, seconds, stop=None):
        self.wait(_Waiter(), seconds)

    def condition(self):
        return _Condition(self)

    def semaphore(self, value):
        return _Semaphore(self, value)

    def start_thread(self, work):
        waiter = _Waiter()

        def run():
            waiter.turn.acquire()
            try:
                work()
            finally:
                self._pass_turn()

        threading.Thread(target=run, daemon=True).start()
        self.wake(waiter)

    def wait(self, waiter, seconds):
        if seconds is not None:
            heapq.heappush(self._timers, (self._now + seconds, next(self._order), waiter))
        self._pass_turn()
        waiter.turn.acquire()

    def wake(self, waiter):
        waiter.is_woken = True
        self._ready.append(waiter)

    def _pass_turn(self):
        while not self._ready:
            at, _, waiter = heapq.heappop(self._timers)
            if not waiter.is_woken:
                self._now = max(self._now, at)
                self.wake(waiter)
        self._ready.popleft().turn.release()


class _Condition:
    def __init__(self, clock):
        self._clock, self._waiters = clock, deque()

    def __enter__(self):
        pass

    def __exit__(self, *exception):
        pass

    def wait(self, timeout=None):
        self._waiters.append(waiter := _Waiter())
        self._clock.wait(waiter, timeout)
        return waiter.was_notified

    def wait_for(self, is_met):
        while not is_met():
            self.wait()

    def notify(self, count=1):
        while self._waiters and count:
            if not (waiter := self._waiters.popleft()).is_woken:
                waiter.was_notified, count = True, count - 1
                self._clock.wake(waiter)

    def notify_all(self):
        self.notify(len(self._waiters))


class _Semaphore:
    def __init__(self, clock, value):
        self._changed, self._value = _Condition(clock), value

    def acquire(self, timeout=None):
        while not self._value:
            if not self._changed.wait(timeout):
                return False
        self._value -= 1
        return True

    def release(self, *exception):
        self._value += 1
        self._changed.notify()

    __enter__, __exit__ = acquire, release
