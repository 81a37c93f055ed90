"""Limits and retries, on a virtual clock or held by events: none depends on the machine's speed."""

import itertools
import random
import threading

import pytest

from promptopus import Provider
from tests.support import suites
from tests.support.server import Reply, chat, echo
from tests.support.suites import compat, judge_at, numbered

THROTTLED = Reply({"error": {"message": "slow down"}}, 429, {"retry-after-ms": 20})
ROUNDING = 1e-9


@pytest.fixture
def run(clock):
    return lambda *args, **fields: suites.run(*args, clock=clock, **fields)


@pytest.fixture
def after(clock):
    return lambda seconds: lambda request: clock.sleep(seconds) or echo(request)


def statuses(report):
    return {result["status"] for result in report["results"]}


def test_the_cap_covers_every_call_in_flight(run, clock, serve):
    server = serve(lambda request: clock.sleep(0.03) or chat('{"score": 1}'))
    providers = [compat(server, name, model=name) for name in "ab"]
    run(
        providers,
        numbered(15),
        [{"type": "judge-quality"}],
        judge=judge_at(server),
        options={"concurrency": 3},
    )
    assert (server.peak, len(server.requests)) == (3, 60)


def test_a_provider_can_cap_itself(run, after, serve):
    server = serve(after(0.03))
    run([compat(server, maxConcurrency=2)], numbered(12))
    assert server.peak == 2


def test_requests_per_minute_spaces_calls(run, clock, serve):
    server = serve()
    started = clock.now()
    run([compat(server, requestsPerMinute=1200)], numbered(6))
    assert clock.now() - started >= 5 * 0.05 - ROUNDING


@pytest.mark.parametrize(("declared", "expected"), [(None, 4), (7, 7)])
def test_plugins_run_four_at_a_time_unless_they_say(declared, expected):
    together, active, seen = threading.Barrier(expected, timeout=20), [], []

    def generate(prompt, opts):
        active.append(prompt)
        seen.append(len(active))
        together.wait()
        return active.pop()

    report = suites.run(
        cases=numbered(expected * 3),
        options={"providers": [Provider("p", "m", generate, max_concurrency=declared)]},
    )
    assert (statuses(report), max(seen)) == ({"ok"}, expected)


@pytest.mark.parametrize("sigma", [0, 0.8])
def test_concurrency_grows_by_itself_however_latency_varies(run, clock, serve, sigma):
    rng = random.Random(3)
    server = serve(lambda request: clock.sleep(0.2 * rng.lognormvariate(0, sigma)) or echo(request))
    run([compat(server)], numbered(120))
    assert server.peak >= 16


@pytest.mark.parametrize("models", ["a", "abc"])
def test_a_one_slot_server_is_not_flooded(run, clock, after, serve, models):
    free_at, queues = [0], []

    def respond(request):
        queues.append(server.active)
        free_at[0] = max(free_at[0], clock.now()) + 0.1
        return after(free_at[0] - clock.now())(request)

    server = serve(respond)
    run([compat(server, name, model=name) for name in models], numbered(45 // len(models)))
    assert sorted(queues)[len(queues) // 2] <= 2


def test_a_stuck_provider_does_not_stall_the_others(serve):
    others_done = threading.Event()
    stuck = serve(lambda request: echo(request) if others_done.wait(30) else None)
    quick = serve(
        lambda request: (len(quick.requests) == 30 and others_done.set()) or echo(request)
    )
    assert statuses(
        suites.run(
            [compat(stuck, "stuck"), compat(quick, "quick")], numbered(30), options={"retries": 0}
        )
    ) == {"ok"}


def test_judging_overlaps_generation(serve):
    judging = threading.Event()
    model = serve(lambda r: echo(r) if r.prompt != "question 9" or judging.wait(30) else None)
    judge = serve(lambda request: judging.set() or chat('{"score": 1}'))
    report = suites.run(
        [compat(model)],
        numbered(10),
        [{"type": "judge-quality"}],
        judge=judge_at(judge),
        options={"retries": 0},
    )
    assert report["providers"][0]["passRate"] == 1


def test_throttling_costs_no_retries_while_the_endpoint_makes_progress(run, clock, serve):
    seats = threading.Semaphore(2)

    def respond(request):
        if not seats.acquire(blocking=False):
            return THROTTLED
        clock.sleep(0.05)
        seats.release()
        return echo(request)

    server = serve(respond)
    report = run([compat(server)], numbered(60), options={"retries": 0})
    assert statuses(report) == {"ok"}
    assert 60 < len(server.requests) < 75


def test_retry_after_is_obeyed_and_is_not_latency(run, clock, serve):
    times = []

    def respond(request):
        times.append(clock.now())
        return Reply({}, 429, {"Retry-After": 1}) if len(times) == 1 else echo(request)

    server, started = serve(respond), clock.now()
    (result,) = run([compat(server)])["results"]
    assert times[1] - times[0] >= 1
    assert result["output"]["latencyMs"] / 1000 <= clock.now() - started - 1


def test_a_spent_allowance_pauses_the_lane(run, clock, serve):
    headers, times = (
        {"x-ratelimit-remaining-requests": 0, "x-ratelimit-reset-requests": "200ms"},
        [],
    )
    server = serve(
        lambda request: times.append(clock.now()) or Reply(echo(request), headers=headers)
    )
    run([compat(server, maxConcurrency=1)], numbered(3))
    assert all(later - earlier >= 0.2 - ROUNDING for earlier, later in itertools.pairwise(times))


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
def test_a_dead_provider_fails_fast_and_alone(run, serve, reply, kind, most):
    dead = serve(lambda request: reply)
    report = run([compat(dead, "dead"), compat(serve(), "alive")], numbered(300))
    assert [summary["errorCount"] for summary in report["providers"]] == [300, 0]
    assert {result["error"]["kind"] for result in report["results"] if "error" in result} == {kind}
    assert len(dead.requests) <= most


def test_cases_that_always_fail_do_not_condemn_the_rest(run, serve):
    broken = {f"question {n}" for n in range(4)}
    failure = Reply({}, 500, {"retry-after-ms": 1})
    server = serve(
        lambda r: (
            failure if r.prompt in broken else THROTTLED if r.prompt == "question 9" else echo(r)
        )
    )
    assert run([compat(server)], numbered(30))["providers"][0]["errorCount"] == 5


def test_prompts_that_are_always_refused_give_up(run, after, serve):
    refused = {"question 5", "question 6"}
    server = serve(lambda r: THROTTLED if r.prompt in refused else after(0.05)(r))
    assert run([compat(server)], numbered(100))["providers"][0]["errorCount"] == 2
    assert len(server.requests) < 160
