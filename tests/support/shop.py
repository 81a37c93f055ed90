"""Real runs of scripted providers: reports that hold every outcome, for the output formats."""

import copy
import itertools
from collections import defaultdict
from functools import cache

from hypothesis import strategies as st

from promptopus import GenerateResult, Provider, ProviderError
from promptopus.report.build import tally_up
from tests.support.suites import run

REFUND_BEFORE = "You can return it within 30 days, ok."
REFUND_AFTER = "You can return it within two weeks."

_AWKWARD = [*"<>&\"',;=+-@ \t\r\n\0\x1b\ufeff\uffff\ud800＝", "]]>", "</script>", "<!--", "$style"]
awkward_text = st.lists(st.sampled_from(_AWKWARD) | st.text(max_size=4), max_size=8).map("".join)


def scripted(answers, cases, options=None, **top):
    """`answers` maps each provider's name to a function of the prompt."""
    providers = [
        Provider(name=name, model=f"{name}-1", generate=lambda prompt, _, say=say: say(prompt))
        for name, say in answers.items()
    ]
    specs = [{"name": name, "kind": "scripted"} for name in answers]
    options = {"providers": providers, "retries": 0} | (options or {})
    graders = [{"type": "contains", "value": "ok"}, {"type": "max-length", "chars": 60}]
    return run(specs, cases, top.pop("graders", graders), options=options, **top)


def answer(text, ms=100, usd=0.001, **fields):
    return GenerateResult(text, tokens_in=12, tokens_out=5, latency_ms=ms, cost_usd=usd, **fields)


CASES = [
    {
        "id": "refund",
        "prompt": "Can I return it?",
        "source": "Returns: 30 days.",
        "reference": "Yes, for 30 days.",
        "tags": ["returns"],
    },
    {"id": "order", "prompt": "Where is my order?", "tags": ["shipping"]},
    {"id": "invoice", "prompt": "Send an invoice.", "tags": ["billing"]},
    {"id": "gift", "prompt": "Do gift cards expire?", "tags": ["billing"]},
    {"id": "essay", "prompt": "Tell me everything."},
]


def _shop(refund, **options):
    turns = defaultdict(itertools.count)

    def bot(prompt):
        if "return" in prompt:
            return answer(refund)
        if "order" in prompt:
            calls = [{"name": "find_order", "arguments": {"id": 7}}]
            return answer("ok, it is on its way", tool_calls=calls, context=["Order 7: sent"])
        return answer("ok")

    def rival(prompt):
        if "invoice" in prompt:
            raise ProviderError("the index is down", kind="server")
        if "gift" in prompt and next(turns[prompt]) % 2:
            return answer("never", 900, None)
        return answer("ok " * 30 if "everything" in prompt else "ok", 900, None)

    gate = {"exclude": ["rival"]}
    defaults = {"repeat": 2, "systemPrompt": "Be brief."}
    return scripted({"bot": bot, "rival": rival}, CASES, options, gate=gate, defaults=defaults)


@cache
def _runs():
    baseline = _shop(REFUND_BEFORE, as_baseline=True)
    return baseline, _shop(REFUND_AFTER, baseline=baseline)


def baseline_report():
    return copy.deepcopy(_runs()[0])


def regressed_report():
    """`bot` broke refund. `rival` has no price, errs on invoice, is flaky on gift, fails essay."""
    return copy.deepcopy(_runs()[1])


def stopped_report():
    """One case passed, one could not be graded, and one was never run."""
    cases = [{"id": name, "prompt": name} for name in ("passed", "ungraded", "unrun")]
    cases[1]["graders"] = [{"type": "cost-budget", "maxUsd": 1}]
    report = scripted({"bot": lambda prompt: answer("ok", usd=None)}, cases)
    report["results"][2] = {
        "caseId": "unrun",
        "providerName": "bot",
        "status": "error",
        "graderResults": [],
        "error": {"kind": "not_run", "message": "not run: interrupted"},
    }
    report["meta"]["partial"] = "interrupted"
    tally_up(report)
    return report


def saying(text):
    """A report with `text` wherever a user or a model can write."""
    report = regressed_report()
    prose = {"suiteName", "model", "prompt", "source", "reference", "systemPrompt", "text"}
    prose |= {"graderId", "detail", "message", "context", "tags", "reasons", "notes"}
    names = {"id", "caseId", "providerName", "baselineName", "name"}

    def replaced(value, key=None):
        if isinstance(value, dict):
            return {name: replaced(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [replaced(item, key) for item in value]
        if isinstance(value, str) and key in prose | names:
            return text if key in prose else text + value
        return value

    return replaced(report)


def without_case_rates(report):
    """As a release wrote it that counted only checks."""
    compared = [c[side] for c in report["gate"]["columns"] for side in ("before", "after")]
    for summary in (*report["providers"], *compared):
        for key in ("casePassRate", "casePassRateInterval", "casesByTag"):
            summary.pop(key, None)
    return report
