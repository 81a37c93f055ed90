"""A comparison in the report's shape: its columns, and the cases and answers that changed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from promptopus.core.samples import Cell, Sample
from promptopus.gate.case_test import Fall, falls
from promptopus.gate.decision import ColumnDecision
from promptopus.gate.edited_checks import OR_OLD_FORM, without_old_forms
from promptopus.gate.evidence import CellSamples, Evidence, Sides, answer_of, count_of
from promptopus.gate.measures import Measure, compared_keys
from promptopus.gate.pairing import is_same
from promptopus.gate.regrading import Regraded
from promptopus.gate.statistics import LEAST_POINTS_LOST, Count, Pair, detectable_drop
from promptopus.gate.suite_test import LOOKS
from promptopus.report.records import result_record, tool_call_records
from promptopus.report.summary import summarize
from promptopus.report.types import (
    BaselineAnswer,
    CaseChange,
    ChangeStatus,
    CheckComparison,
    ColumnComparison,
    ProviderSummary,
    ScoreChange,
    Tally,
)

_BETTER_LEVEL = 0.01
_NOTABLE_DROP = 0.2
_NOTABLE_SCORE_CHANGE, _SCORE_CHANGES_KEPT = 0.1 - 1e-9, 20
_STATUSES: dict[str, ChangeStatus] = {"broken": "broken", "drifted": "drifted", "flaky": "flaky"}


def column_comparison(
    name: str,
    decision: ColumnDecision,
    measures: Sequence[Measure],
    evidence: Evidence,
    is_gated: bool,
) -> ColumnComparison:
    pairing, whole = evidence.pairing, decision.tests[0]
    # A suspect has more samples because it failed, so only those that every case has are fair.
    size = min(test.look.size for test in decision.fallen or [whole])
    sides = evidence.against_record(max(size, pairing.head.repeat))
    pairs = measures[0].pairs(sides)
    has_risen = whole.look.tails.better <= _BETTER_LEVEL and whole.look.net_fall < 0
    return {
        "providerName": name,
        "baselineName": pairing.base_columns[name].name,
        "gated": is_gated,
        "pairedCases": len(pairs),
        "before": _base_summary(name, list(pairs), evidence),
        "after": summarize(
            pairing.head_columns[name], [s for c in pairs for s in pairing.after[c]]
        ),
        "pValue": min(test.look.tails.worse for test in decision.fallen or [whole]),
        "change": "worse" if decision.fallen else "better" if has_risen else "same",
        "detectableDrop": _detectable_drop(list(pairs.values()), whole.level, evidence),
        "checks": list(_checks(measures, sides, decision)),
    }


def case_changes(
    decisions: Mapping[str, ColumnDecision],
    evidence: Evidence,
    regraded: Regraded,
    broken_new: Collection[Cell],
) -> list[CaseChange]:
    ranked: list[tuple[float, CaseChange]] = []
    for cell, samples in evidence.cells.items():
        if cell[1] not in decisions:
            continue
        status, fall = _status(cell, decisions[cell[1]], evidence, regraded)
        if status := "broken" if cell in broken_new else status:
            change = _case_change(cell, status, fall, samples, evidence.pairing.head.repeat)
            ranked.append((-fall.pair.drop if fall else 0, change))
    return [change for _, change in sorted(ranked, key=lambda item: item[0])]


def score_changes(name: str, measures: Sequence[Measure], evidence: Evidence) -> list[ScoreChange]:
    """The largest of a column, falls first."""
    found: list[ScoreChange] = []
    for measure in (one for one in measures if one.kind == "score"):
        for cell, sides in measure.scores(evidence.against_record()).items():
            before, after = map(fmean, sides)
            if abs(after - before) >= _NOTABLE_SCORE_CHANGE and cell not in evidence.replayed:
                names: Any = {"caseId": cell[0], "providerName": name, "check": measure.label}
                found.append(names | {"before": before, "after": after})
    found.sort(key=lambda one: -abs(one["after"] - one["before"]))
    return sorted(found[:_SCORE_CHANGES_KEPT], key=lambda one: one["after"] - one["before"])


def baseline_answers(evidence: Evidence) -> Iterator[BaselineAnswer]:
    """Those that differ from this run's, in what they say or in what they retrieved."""
    for cell, samples in evidence.cells.items():
        answered = [sample for sample in samples.record if not sample.failure]
        shown = min(answered, key=_failed_checks, default=None)
        if shown is None or (old := shown.answer) is None or cell in evidence.replayed:
            continue
        heads = [(sample, answer) for sample in samples.head if (answer := sample.answer)]
        new_context = any(not is_same(old.context, answer.context) for _, answer in heads)
        if new_context or not all(is_same(answer_of(shown), answer_of(s)) for s, _ in heads):
            record: Any = {"caseId": cell[0], "providerName": cell[1], "text": old.text}
            record["passed"] = shown.outcome == "pass"
            if calls := tool_call_records(old):
                record["toolCalls"] = calls
            if new_context and old.context is not None:
                record["context"] = list(old.context)
            yield record


def _detectable_drop(pairs: Sequence[Pair], level: float, evidence: Evidence) -> float | None:
    """With fresh samples, the test looks on until it has ruled out a drop of about ten points."""
    now = detectable_drop(pairs, level)
    if evidence.sampler is None:
        return now
    at_last_look = detectable_drop(pairs, level, max(LOOKS))
    return at_last_look and max(at_last_look, min(now or 1, LEAST_POINTS_LOST))


def _failed_checks(sample: Sample) -> int:
    return len(sample.case.graders) - sum(score.passed for score in sample.scores.values())


def _base_summary(name: str, cells: Sequence[Cell], evidence: Evidence) -> ProviderSummary:
    """Of the baseline's own run, but with the record's share of passing cases, as tested."""
    results, rates = [], []
    for cell in cells:
        record = evidence.cells[cell].record
        results += (own := evidence.baseline_results(cell))
        count = count_of(own if cell in evidence.replayed else record, list(own[0].scores) or None)
        rates += [count.rate] if count.total and cell not in evidence.pairing.unspared else []
    summary = summarize(evidence.pairing.base_columns[name], list(map(without_old_forms, results)))
    return summary | {"casePassRate": fmean(rates)} if rates else summary


def _checks(
    measures: Sequence[Measure], sides: Sides, decision: ColumnDecision
) -> Iterator[CheckComparison]:
    scored = {one.label: one for one in measures if one.kind == "score"}
    checks = [one for one in measures if one.kind == "check"]
    fallen = {test.measure.label for test in decision.fallen}
    for measure in checks:
        if not (pairs := measure.pairs(sides).values()):
            continue
        check: CheckComparison = {
            "check": measure.label,
            "cases": len(pairs),
            "passRateBefore": fmean(pair.before.rate for pair in pairs),
            "passRateAfter": fmean(pair.after.rate for pair in pairs),
            "worse": measure.label in fallen or (len(checks) == 1 and bool(fallen)),
        }
        if measure.label in scored and (scores := measure.scores(sides).values()):
            check["scoreBefore"] = fmean(fmean(before) for before, _ in scores)
            check["scoreAfter"] = fmean(fmean(after) for _, after in scores)
        yield check


def _status(
    cell: Cell, decision: ColumnDecision, evidence: Evidence, regraded: Regraded
) -> tuple[ChangeStatus | None, Fall | None]:
    samples, pairing = evidence.cells[cell], evidence.pairing
    now = count_of(samples.head)
    is_lower = decision.fallen or decision.suspected
    if suspect := decision.cases.suspects.get(cell):
        status = _STATUSES.get(suspect.state, "unconfirmed")
        return "unconfirmed" if is_lower and status == "flaky" else status, suspect.fall
    if is_lower and now.failed and not evidence.is_exempt(cell):
        found = falls(samples.record, samples.head, compared_keys(samples))
        worst = max(found, key=lambda fall: fall.pair.drop, default=None)
        if worst and worst.pair.drop >= _NOTABLE_DROP:
            return "unconfirmed", worst
    if now.passed and now.failed:
        return "flaky", None
    stored = count_of(pairing.records.get(cell, ()))
    if now.failed:
        changed = regraded.changed.get(cell[0], ())
        fails_changed = bool(changed) and count_of(samples.head, changed).failed > 0
        is_new = not stored.total or (fails_changed and stored.passed)
        return "newly-failing" if is_new else None, None
    before = count_of(samples.record)
    # Not if the old answer was right until another was expected, or the question is another.
    is_edited = (
        cell in regraded.edits or cell in regraded.replaced or cell[0] in pairing.asks_another
    )
    is_comparable = not (is_edited or evidence.is_exempt(cell) or cell in pairing.unspared)
    is_fixed = now.passed and before.total and not before.passed and is_comparable
    return "fixed" if is_fixed else None, None


def _case_change(
    cell: Cell, status: ChangeStatus, fall: Fall | None, samples: CellSamples, repeat: int
) -> CaseChange:
    keys = fall.keys if fall else None
    own, fresh = samples.head[:repeat], samples.head[repeat:]
    pair = Pair(count_of(samples.record, keys), count_of(own, keys))
    change: CaseChange = {
        "caseId": cell[0],
        "providerName": cell[1],
        "status": status,
        "before": _tally(pair.before),
        "after": _tally(pair.after),
    }
    if (count := count_of(samples.base or samples.base_settings, keys)).total:
        change["freshBefore"] = _tally(count)
    if (count := count_of(fresh, keys)).total:
        change["freshAfter"] = _tally(count)
    if fall and fall.key:
        change["check"] = fall.key
    # The run's own results do not show why the old form of a check failed.
    if fall and (not pair.after.failed or OR_OLD_FORM in (fall.key or "")):
        change["example"] = result_record(
            next(s for s in samples.head if count_of([s], keys).failed)
        )
    return change


def _tally(count: Count) -> Tally:
    return {"passed": count.passed, "total": count.total}
