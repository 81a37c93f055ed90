"""A run set against its baseline: the columns, the cases that changed, and what that rests on."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from promptopus.core.samples import Sampler
from promptopus.gate.decision import ColumnDecision, decide
from promptopus.gate.evidence import LiveEvidence
from promptopus.gate.findings import Findings
from promptopus.gate.gaps import align_graders, baseline_is_too_broken, check_new_errors
from promptopus.gate.pairing import Pairing, count_of, is_same
from promptopus.gate.statistics import Count, Pair, detectable_drop
from promptopus.report.records import tool_call_records
from promptopus.report.summary import summarize
from promptopus.report.types import BaselineAnswer, CaseChange, ColumnComparison, Tally

Pairs = Mapping[str, Pair]
"""A column's, by case id."""


@dataclass
class Comparison:
    columns: list[ColumnComparison]
    cases: list[CaseChange]
    findings: Findings
    is_empty: bool
    improved: bool


def compare(pairing: Pairing, gated: Collection[str], sampler: Sampler | None) -> Comparison:
    """With a sampler, this pays for fresh samples and for grading old answers again."""
    findings = Findings()
    evidence = LiveEvidence(sampler, pairing) if sampler else None
    align_graders(pairing, gated, evidence, findings)
    pairs = _pairs(pairing)
    watched = {name: own for name, own in pairs.items() if name in gated and own}
    shown = {name: own for name, own in pairs.items() if name not in watched}
    decisions = decide(watched, evidence) | decide(shown, None)
    columns = [
        _column(pairing, name, pairs[name], decisions[name], name in gated)
        for name in pairing.head_columns
        if name in pairs
    ]
    for name in watched:
        findings.add_confirmed(name, decisions[name])
        findings.add_unconfirmed(name, decisions[name], evidence.is_unchanged if evidence else None)
    check_new_errors(pairing, gated, evidence, findings)
    is_empty = baseline_is_too_broken(pairing, gated, findings) or not watched
    if not is_empty:
        findings.add_sensitivity(columns, is_live=sampler is not None)
    improved = any(decisions[name].change == "better" for name in watched)
    return Comparison(
        columns, list(_cases(pairing, pairs, decisions)), findings, is_empty, improved
    )


def baseline_answers(pairing: Pairing) -> Iterator[BaselineAnswer]:
    """Those that differ from this run's."""
    for (case_id, column), samples in pairing.before.items():
        answered = [sample for sample in samples if not sample.failure]
        shown = min(answered, key=lambda sample: sample.outcome != "pass", default=None)
        if shown is None or (old := shown.answer) is None:
            continue
        calls = tool_call_records(old)
        answers = filter(None, (sample.answer for sample in pairing.after[case_id, column]))
        if not all(
            is_same(old.text, new.text) and tool_call_records(new) == calls for new in answers
        ):
            answer: Any = {"caseId": case_id, "providerName": column, "text": old.text}
            answer["passed"] = shown.outcome == "pass"
            yield answer | ({"toolCalls": calls} if calls else {})


def _pairs(pairing: Pairing) -> dict[str, dict[str, Pair]]:
    pairs: dict[str, dict[str, Pair]] = {name: {} for name in pairing.base_columns}
    for (case_id, column), before in pairing.before.items():
        pair = Pair(count_of(before), count_of(pairing.after[case_id, column]))
        if pair.before.total and pair.after.total:
            pairs[column][case_id] = pair
    return pairs


def _cases(
    pairing: Pairing, pairs: Mapping[str, Pairs], decisions: Mapping[str, ColumnDecision]
) -> Iterator[CaseChange]:
    suspects = {s.cell: s for decision in decisions.values() for s in decision.suspects}
    for case_id, column in pairing.after:
        if not (pair := pairs.get(column, {}).get(case_id)):
            continue
        before, after = pair
        change: Any = {"caseId": case_id, "providerName": column}
        change |= {"before": _tally(before), "after": _tally(after)}
        if suspect := suspects.get((case_id, column)):
            fresh = {"freshBefore": suspect.before, "freshAfter": suspect.after}
            change["status"] = suspect.status
            yield change | {side: _tally(count) for side, count in fresh.items() if count.total}
        elif 0 < after.passed < after.total:
            yield change | {"status": "flaky"}
        elif after.rate == 1 and before.rate < 0.5:
            yield change | {"status": "fixed"}


def _column(
    pairing: Pairing, name: str, pairs: Pairs, decision: ColumnDecision, is_gated: bool
) -> ColumnComparison:
    then, now = pairing.base_columns[name], pairing.head_columns[name]
    return {
        "providerName": name,
        "baselineName": then.name,
        "gated": is_gated,
        "pairedCases": len(pairs),
        "before": summarize(then, [s for case in pairs for s in pairing.before[case, name]]),
        "after": summarize(now, [s for case in pairs for s in pairing.after[case, name]]),
        "pValue": decision.p_worse,
        "change": decision.change,
        "detectableDrop": detectable_drop(list(pairs.values()), decision.level),
    }


def _tally(count: Count) -> Tally:
    return {"passed": count.passed, "total": count.total}
