"""A real run with a gate's findings written in, so that no test of the formats rests on chance."""

import copy
from functools import cache

from promptopus.report.verdict import conclude
from tests.support import shop

REGRESSION = {"verdict": "regression", "outcome": "failed"}
_ANSWERS = {"old": "no", "points": "no", "long": "no " * 30, "lucky": "ok", "fine": "ok then"}


@cache
def _unchanged():
    cases = [{"id": name, "prompt": name} for name in _ANSWERS]
    answers = {"bot": lambda prompt: shop.answer(_ANSWERS[prompt], context=["Terms", "Rex"])}
    return shop.scripted(answers, cases, {"baseline": shop.scripted(answers, cases)})


def found(column=None, **gate):
    """`old`, `points` and `long` fail, as they did on the baseline. `lucky` and `fine` pass."""
    report = copy.deepcopy(_unchanged())
    report["gate"] |= gate
    report["gate"]["columns"][0] |= column or {}
    return conclude(report)


def change(case_id, status, before=(12, 12), after=(0, 8), **fields):
    tallies = {"before": before, "after": after}
    counts = {side: {"passed": passed, "total": n} for side, (passed, n) in tallies.items()}
    return {"caseId": case_id, "providerName": "bot", "status": status} | counts | fields


def accepted(case_id, reason="Known gap", **flags):
    return {"caseId": case_id, "reason": reason, "isNew": False, "passes": False} | flags


def baseline_answer(case_id, text, **fields):
    return {"caseId": case_id, "providerName": "bot", "text": text, "passed": True} | fields


def fallen_score():
    check = {"check": 'contains("ok")', "cases": 5, "passRateBefore": 1, "passRateAfter": 1}
    score = {"caseId": "fine", "providerName": "bot", "check": check["check"]}
    return found(
        {
            "change": "worse",
            "checks": [check | {"scoreBefore": 0.95, "scoreAfter": 0.72, "worse": True}],
        },
        **REGRESSION,
        scoreChanges=[score | {"before": 0.9, "after": 0.6}],
        baselineAnswers=[baseline_answer("fine", "ok, gladly")],
    )
