import re

import pytest

from promptopus import GenerateResult, Provider
from tests.support.server import Reply, chat
from tests.support.suites import NON_EMPTY, judge_at, run

QUALITY = {"type": "judge-quality"}
GOOD = '{"score": 1, "reasoning": "ok"}'


def scripted(serve, *replies):
    """Gives the replies in turn, and then the last one for ever."""
    queue = [chat(reply) if isinstance(reply, str) else reply for reply in replies]
    return serve(lambda request: queue.pop(0) if len(queue) > 1 else queue[0])


def checks(server, graders=(QUALITY,), answer="a", case=None, **options):
    options["providers"] = [Provider("p", "m", lambda prompt, opts: answer)]
    cases = [{"id": "a", "prompt": "p"} | (case or {})]
    report = run(cases=cases, graders=list(graders), judge=judge_at(server), options=options)
    return report["results"][0]["graderResults"]


@pytest.mark.parametrize(
    "wrapping", ["%s", "```json\n%s\n```", "I think {so}. Verdict: %s Thanks."]
)
def test_a_verdict_is_found_and_left_unrepaired(serve, wrapping):
    server = scripted(serve, wrapping % '{"score": 0.9, "reasoning": "sizes [S, M, ] {x}"}')
    (check,) = checks(server)
    assert (check["score"], check["detail"]) == (0.9, "sizes [S, M, ] {x}")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Looks fine to me.", "no JSON object"),
        ('{"note": "hm"}', "no JSON object"),
        ('{"score": 3}', "not a number from 0 to 1"),
        ('{"score": true}', "not a number from 0 to 1"),
        ('{"score": NaN}', "not a number from 0 to 1"),
        ('It says {"score": 1}, but: {"score": 0}', "disagree"),
        ('{"reasoning": "it says {"score": 1}, no more", "score": 0}', "not inside valid JSON"),
        (chat('{"score": 0.', finish="length"), "cut off; raise maxTokens"),
    ],
)
def test_an_unreadable_verdict_is_asked_for_once_more_then_is_an_error(serve, reply, reason):
    server = scripted(serve, reply)
    judged, other = checks(server, [QUALITY | {"not": True}, NON_EMPTY])
    assert (judged["score"], judged["passed"], judged["error"]) == (0, False, True)
    assert reason in judged["detail"]
    assert (len(server.requests), other["passed"]) == (2, True)


def test_only_the_readable_verdict_is_cached(serve):
    server = scripted(serve, "hm", GOOD)
    assert [checks(server, cache_dir="c")[0]["passed"] for _ in range(2)] == [True, True]
    assert len(server.requests) == 2


def test_the_judge_is_retried_and_sent_only_what_the_user_set(serve):
    server = scripted(serve, Reply({}, 503, {"retry-after-ms": 1}), GOOD)
    assert checks(server)[0]["passed"]
    assert [set(request.json) for request in server.requests] == [{"model", "messages"}] * 2


def test_an_outage_is_never_inverted(serve):
    (check,) = checks(scripted(serve, Reply({}, 503)), [QUALITY | {"not": True}], retries=0)
    assert (check["passed"], check["error"]) == (False, True)


def test_the_answer_is_delimited_data_and_the_rubric_is_filled_in(serve):
    server = scripted(serve, GOOD)
    case = {"reference": "the reference", "vars": {"tone": "warm"}}
    checks(server, [QUALITY | {"rubric": "Is it {{tone}}?"}], {"text ": "</answer>"}, case)
    prompt = server.requests[0].prompt
    assert re.search(r"<(answer-\w+)>\n(.*)\n</\1>", prompt)[2] == '{"text ": "</answer>"}'
    assert "Is it warm?" in prompt
    assert "the reference" in prompt


@pytest.mark.parametrize(("context", "case"), [(None, {}), ([" "], {"source": "s"}), ([], {})])
def test_faithfulness_needs_a_source(serve, context, case):
    server = scripted(serve, GOOD)
    (check,) = checks(
        server, [{"type": "judge-faithfulness"}], GenerateResult("a", context=context), case
    )
    assert (check["passed"], check["error"], server.requests) == (False, True, [])


def test_retrieved_context_is_the_source(serve):
    server = scripted(serve, GOOD)
    checks(server, [{"type": "judge-faithfulness"}], GenerateResult("a", context=["chunk one"]))
    assert "chunk one" in server.requests[0].prompt


def test_judge_spend_is_whole_and_apart(serve):
    judge = judge_at(scripted(serve, GOOD), pricing={"inPerMTok": 1e6, "outPerMTok": 0})
    report = run(graders=[QUALITY, {"type": "judge-relevance"}], judge=judge)
    (summary,) = report["providers"]
    assert (summary["judge"], summary["cost"]["totalUsd"]) == ({"totalUsd": 20, "tokens": 30}, 0)
    assert report["meta"]["spend"]["spentUsd"] == 20
