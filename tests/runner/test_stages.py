"""Each stage, called alone."""

from dataclasses import replace

from promptopus import resolve_suite
from promptopus.core.messages import Answer
from promptopus.core.samples import Score
from promptopus.gate.verdict import gate_run
from promptopus.report.restore import restore_run
from promptopus.report.summary import summarize
from promptopus.runner.converse import generate
from promptopus.runner.grade import grade
from promptopus.runner.options import RunOptions
from promptopus.runner.prepare import prepare
from tests.support.suites import compat, run, suite_data

HELLO = [{"type": "contains", "value": "hello", "name": "greets"}]


def prepared(server):
    suite = resolve_suite(suite_data([compat(server)], graders=HELLO))
    plan = prepare(suite, RunOptions())
    return plan, plan.samples(suite.cases)[0]


def test_generating_grades_nothing(serve):
    plan, sample = prepared(server := serve())
    assert server.requests == []
    answered = generate(sample, plan)
    assert (answered.answer.text, answered.scores, sample.replies) == ("question 0", {}, ())


def test_an_answer_from_elsewhere_is_graded_and_measured_with_no_call(serve):
    plan, sample = prepared(server := serve())
    graded = grade(replace(sample, replies=[Answer("assistant", ["hello"])]), plan)
    assert (graded.scores["greets"].passed, server.requests) == (True, [])
    assert summarize(graded.column, [graded])["passRate"] == 1


def test_the_gate_needs_only_runs_and_a_sampler():
    class OldRequestsPass:
        can_ask = staticmethod(lambda column: True)
        regrade = time = staticmethod(list)
        stopped_early = staticmethod(lambda: None)

        def draw(self, samples, stage):
            passes = [sample.request.prompt == "hello" for sample in samples]
            scores = [{"greets": Score("g", "deterministic", p, p, "")} for p in passes]
            return [sample.graded(own, None) for sample, own in zip(samples, scores, strict=True)]

    base, head = (
        restore_run(run(cases=[{"id": "a", "prompt": prompt}], graders=HELLO))
        for prompt in ("hello", "bye")
    )
    assert gate_run(head, base, None).gate["cases"][0]["status"] == "unconfirmed"
    assert gate_run(head, base, OldRequestsPass()).gate["verdict"] == "regression"
