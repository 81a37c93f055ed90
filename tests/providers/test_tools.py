import json

import pytest

from tests.providers.vendors import FORMATS, TEXT, VENDORS, cell, in_turn
from tests.support.server import chat
from tests.support.suites import compat

WEATHER = {"name": "weather", "result": "sunny"}


def calling(*calls):
    made = [
        {"id": f"call-{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(calls)
    ]
    return chat(None, finish="tool_calls", tool_calls=made)


@pytest.mark.parametrize("name", FORMATS)
def test_a_loop_replayed_from_the_cache_sends_the_same_turn_back(serve, name):
    vendor = VENDORS[name]
    server = serve(in_turn(vendor.reply(calls=True), vendor.reply()))
    for result in ("sunny", "rainy"):
        tools = [{"name": "weather", "result": result}]
        done = cell(vendor.at(server), defaults={"tools": tools}, options={"cache_dir": "cache"})
        assert done["output"]["text"] == TEXT
    _, sunny, rainy = server.requests
    assert json.loads(sunny.body.replace(b"sunny", b"rainy")) == rainy.json
    assert name == "chat" or b"c2ln" in rainy.body


def test_a_call_with_no_canned_result_ends_the_answer(serve):
    server = serve(in_turn(calling(("weather", "{}"), ("book", '{"seats": 2}'))))
    output = cell(compat(server), defaults={"tools": [WEATHER, {"name": "book"}]})["output"]
    assert output["toolCalls"][1] == {"name": "book", "arguments": {"seats": 2}}
    (request,) = server.requests
    empty = {"type": "object", "properties": {}}
    assert request.json["tools"][0]["function"] == {"name": "weather", "parameters": empty}


def test_a_loop_that_never_ends_is_cut_at_max_steps(serve):
    server = serve(in_turn(calling(("weather", ""))))
    output = cell(compat(server), defaults={"tools": [WEATHER], "maxSteps": 3})["output"]
    assert (output["finish"], len(output["toolCalls"]), len(server.requests)) == ("truncated", 3, 3)


@pytest.mark.parametrize(("made", "passed"), [(2, True), (1, False)])
def test_equal_calls_are_each_answered_and_each_counted(serve, made, passed):
    server = serve(in_turn(calling(*[("poll_order", '{"id": 1}')] * made), chat("Done")))
    result = cell(
        compat(server),
        defaults={"tools": [{"name": "poll_order", "result": {"ready": False}}]},
        graders=[{"type": "tool-called", "calls": [{"name": "poll_order"}] * 2}],
    )
    assert result["graderResults"][0]["passed"] is passed
    answered = [turn["tool_call_id"] for turn in server.requests[1].json["messages"][2:]]
    assert answered == ["call-0", "call-1"][:made]


@pytest.mark.parametrize(("arguments", "read"), [('{"id": ', '{"id": '), ("[1]", [1])])
def test_arguments_that_are_no_object_fail_the_check_and_raise_nothing(serve, arguments, read):
    grader = {"type": "tool-called", "name": "find", "arguments": {"id": 1}}
    result = cell(compat(serve(in_turn(calling(("find", arguments))))), graders=[grader])
    assert result["output"]["toolCalls"] == [{"name": "find", "arguments": read}]
    (check,) = result["graderResults"]
    assert not check["passed"] and "error" not in check


def test_null_where_an_object_is_expected_is_a_plain_failure(serve):
    grader = {"type": "json-match", "value": {"total": 4}}
    (check,) = cell(compat(serve(in_turn(chat("null")))), graders=[grader])["graderResults"]
    assert not check["passed"] and "error" not in check


def test_gemini_gets_an_object_for_a_plain_result_and_no_id_that_it_did_not_give(serve):
    vendor = VENDORS["gemini"]
    first = vendor.reply(calls=True)
    first["candidates"][0]["content"]["parts"] = [{"functionCall": {"name": "weather"}}]
    server = serve(in_turn(first, vendor.reply()))
    cell(vendor.at(server), defaults={"tools": [WEATHER]})
    (part,) = server.requests[1].json["contents"][-1]["parts"]
    assert part == {"functionResponse": {"name": "weather", "response": {"output": "sunny"}}}
