import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from promptopus import Provider
from tests.support.server import Reply, chat, echo
from tests.support.suites import compat, judge_at, numbered, run

THROTTLED = Reply({"error": {"message": "slow down"}}, 429, {"retry-after-ms": 20})


def after(seconds):
    return lambda request: time.sleep(seconds) or echo(request)


def statuses(report):
    return {result["status"] for result in report["results"]}


def test_the_cap_covers_every_call_in_flight(serve):
    server = serve(lambda request: time.sleep(0.03) or chat('{"score": 1}'))
    providers = [compat(server, name, model=name) for name in "ab"]
    run(
        providers,
        numbered(15),
        [{"type": "judge-quality"}],
        judge=judge_at(server),
        options={"concurrency": 3},
    )
    assert (server.peak, len(server.requests)) == (3, 60)


def test_a_provider_can_cap_itself(serve):
    server = serve(after(0.03))
    run([compat(server, maxConcurrency=2)], numbered(12))
    assert server.peak == 2


def test_requests_per_minute_spaces_calls(serve):
    server = serve()
    started = time.monotonic()
    run([compat(server, requestsPerMinute=1200)], numbered(6))
    assert time.monotonic() - started >= 5 * 0.05


@pytest.mark.parametrize(("declared", "expected"), [(None, 4), (7, 7)])
def test_plugins_run_four_at_a_time_unless_they_say(declared, expected):
    together, active, seen = threading.Barrier(expected, timeout=20), [], []

    def generate(prompt, opts):
        active.append(prompt)
        seen.append(len(active))
        together.wait()
        return active.pop()

    report = run(
        cases=numbered(expected * 3),
        options={"providers": [Provider("p", "m", generate, max_concurrency=declared)]},
    )
    assert (statuses(report), max(seen)) == ({"ok"}, expected)


@pytest.mark.parametrize("sigma", [0, 0.8])
def test_concurrency_grows_by_itself_however_latency_varies(serve, sigma):
    rng = random.Random(3)
    server = serve(lambda request: time.sleep(0.2 * rng.lognormvariate(0, sigma)) or echo(request))
    run([compat(server)], numbered(120))
    assert server.peak >= 16


@pytest.mark.parametrize("models", ["a", "abc"])
def test_a_one_slot_server_is_not_flooded(serve, models):
    def median_queue():
        slot, queues = ThreadPoolExecutor(1), []

        def respond(request):
            queues.append(server.active)
            return slot.submit(after(0.1), request).result()

        server = serve(respond)
        run([compat(server, name, model=name) for name in models], numbered(45 // len(models)))
        slot.shutdown()
        return sorted(queues)[len(queues) // 2]

    # The limiter reads the order and timing of answers, which a starved machine can scramble.
    assert any(median_queue() <= 2 for _ in range(5))


def test_a_stuck_provider_does_not_stall_the_others(serve):
    others_done = threading.Event()
    stuck = serve(lambda request: echo(request) if others_done.wait(30) else None)
    quick = serve(
        lambda request: (len(quick.requests) == 30 and others_done.set()) or echo(request)
    )
    assert statuses(
        run([compat(stuck, "stuck"), compat(quick, "quick")], numbered(30), options={"retries": 0})
    ) == {"ok"}


def test_judging_overlaps_generation(serve):
    judging = threading.Event()
    model = serve(lambda r: echo(r) if r.prompt != "question 9" or judging.wait(30) else None)
    judge = serve(lambda request: judging.set() or chat('{"score": 1}'))
    report = run(
        [compat(model)],
        numbered(10),
        [{"type": "judge-quality"}],
        judge=judge_at(judge),
        options={"retries": 0},
    )
    assert report["providers"][0]["passRate"] == 1


def test_throttling_costs_no_retries_while_the_endpoint_makes_progress(serve):
    seats = threading.Semaphore(2)

    def respond(request):
        if not seats.acquire(blocking=False):
            return THROTTLED
        time.sleep(0.05)
        seats.release()
        return echo(request)

    server = serve(respond)
    report = run([compat(server)], numbered(60), options={"retries": 0})
    assert statuses(report) == {"ok"}
    assert 60 < len(server.requests) < 75


def test_retry_after_is_obeyed_and_is_not_latency(serve):
    times = []

    def respond(request):
        times.append(time.perf_counter())
        return Reply({}, 429, {"Retry-After": 1}) if len(times) == 1 else echo(request)

    server, started = serve(respond), time.perf_counter()
    (result,) = run([compat(server)])["results"]
    assert times[1] - times[0] >= 1
    assert result["output"]["latencyMs"] / 1000 <= time.perf_counter() - started - 1


def test_a_spent_allowance_pauses_the_lane(serve):
    headers, times = (
        {"x-ratelimit-remaining-requests": 0, "x-ratelimit-reset-requests": "200ms"},
        [],
    )
    server = serve(
        lambda request: times.append(time.monotonic()) or Reply(echo(request), headers=headers)
    )
    run([compat(server, maxConcurrency=1)], numbered(3))
    assert all(later - earlier >= 0.2 for earlier, later in itertools.pairwise(times))


@pytest.mark.parametrize(
    ("reply", "kind", "most"),
    [
        (Reply({"error": {"message": "bad key"}}, 401), "auth", 10),
        (Reply({"error": {"code": "insufficient_quota"}}, 429), "quota", 10),
        (Reply({}, 429, {"Retry-After": 3600}), "quota", 10),
        (Reply({}, 503, {"retry-after-ms": 1}), "server", 40),
        (THROTTLED, "rate_limit", 150),
        (None, "network", 20),
    ],
)
def test_a_dead_provider_fails_fast_and_alone(serve, reply, kind, most):
    dead = serve(lambda request: reply)
    report = run([compat(dead, "dead"), compat(serve(), "alive")], numbered(300))
    assert [summary["errorCount"] for summary in report["providers"]] == [300, 0]
    assert {result["error"]["kind"] for result in report["results"] if "error" in result} == {kind}
    assert len(dead.requests) <= most


def test_cases_that_always_fail_do_not_condemn_the_rest(serve):
    broken = {f"question {n}" for n in range(4)}
    failure = Reply({}, 500, {"retry-after-ms": 1})
    server = serve(
        lambda r: (
            failure if r.prompt in broken else THROTTLED if r.prompt == "question 9" else echo(r)
        )
    )
    assert run([compat(server)], numbered(30))["providers"][0]["errorCount"] == 5


def test_prompts_that_are_always_refused_give_up(serve):
    refused = {"question 5", "question 6"}
    server = serve(lambda r: THROTTLED if r.prompt in refused else after(0.05)(r))
    assert run([compat(server)], numbered(100))["providers"][0]["errorCount"] == 2
    assert len(server.requests) < 160
