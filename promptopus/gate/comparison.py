"""A run set against its baseline: the columns, the cases that changed, and what that rests on."""

from collections.abc import Collection, Iterator
from typing import Any

from promptopus.gate.decision import decide
from promptopus.gate.evidence import LiveEvidence
from promptopus.gate.findings import Findings
from promptopus.gate.gaps import align_graders, baseline_is_too_broken, check_new_errors
from promptopus.gate.pairing import Pairing, count_of
from promptopus.gate.rules import providers_by_column
from promptopus.gate.statistics import Count, Pair, detectable_drop
from promptopus.report.outcome import outcome
from promptopus.report.summary import summarize
from promptopus.report.types import BaselineAnswer, CaseChange, ColumnComparison, Tally
from promptopus.runner.sampler import Session


class Comparison:
    def __init__(self, pairing: Pairing, gated: Collection[str], session: Session | None) -> None:
        self._pairing, self._gated = pairing, gated
        self.findings = Findings()
        self._evidence = LiveEvidence(session, pairing) if session else None
        align_graders(pairing, gated, self._evidence, self.findings)
        self._pairs: dict[str, dict[str, Pair]] = {name: {} for name in pairing.base_name}
        for cell, before in pairing.before.items():
            pair = Pair(count_of(before), count_of(pairing.after[cell]))
            if pair.before.total and pair.after.total:
                self._pairs[cell[1]][cell[0]] = pair
        watched = {name: pairs for name, pairs in self._pairs.items() if name in gated and pairs}
        shown = {name: pairs for name, pairs in self._pairs.items() if name not in watched}
        self._decisions = decide(watched, self._evidence) | decide(shown, None)
        self.is_empty = not watched
        self.improved = any(self._decisions[name].change == "better" for name in watched)
        self.columns = [
            self._column(name) for name in providers_by_column(pairing.head) if name in self._pairs
        ]
        is_unchanged = self._evidence.is_unchanged if self._evidence else None
        for name in watched:
            self.findings.add_confirmed(name, self._decisions[name])
            self.findings.add_unconfirmed(name, self._decisions[name], is_unchanged)
        check_new_errors(pairing, gated, self._evidence, self.findings)
        self.is_empty |= baseline_is_too_broken(pairing, gated, self.findings)
        if not self.is_empty:
            self.findings.add_sensitivity(self.columns, is_live=session is not None)

    def cases(self) -> Iterator[CaseChange]:
        suspects = {s.cell: s for decision in self._decisions.values() for s in decision.suspects}
        for case_id, column in self._pairing.after:
            if not (pair := self._pairs.get(column, {}).get(case_id)):
                continue
            before, after = pair
            change: Any = {"caseId": case_id, "providerName": column}
            change |= {"before": _tally(before), "after": _tally(after)}
            if suspect := suspects.get((case_id, column)):
                fresh = {"freshBefore": suspect.before, "freshAfter": suspect.after}
                yield (
                    change
                    | {"status": suspect.status}
                    | {k: _tally(v) for k, v in fresh.items() if v.total}
                )
            elif 0 < after.passed < after.total:
                yield change | {"status": "flaky"}
            elif after.rate == 1 and before.rate < 0.5:
                yield change | {"status": "fixed"}

    def baseline_answers(self) -> Iterator[BaselineAnswer]:
        for (case_id, column), samples in self._pairing.before.items():
            answered = [result for result in samples if result["status"] == "ok"]
            if not answered:
                continue
            result = next((r for r in answered if outcome(r) == "pass"), answered[0])
            text, calls = result["output"]["text"], result["output"].get("toolCalls")
            outputs = [r["output"] for r in self._pairing.after[case_id, column] if "output" in r]
            if any(
                (output["text"], output.get("toolCalls")) != (text, calls) for output in outputs
            ):
                passed = outcome(result) == "pass"
                answer: BaselineAnswer = {
                    "caseId": case_id,
                    "providerName": column,
                    "text": text,
                    "passed": passed,
                }
                if calls:
                    answer["toolCalls"] = calls
                yield answer

    def _column(self, name: str) -> ColumnComparison:
        pairing, pairs, decision = self._pairing, self._pairs[name], self._decisions[name]
        summaries = [
            summarize(
                label,
                next(s["model"] for s in report["providers"] if s["providerName"] == label),
                [result for case in pairs for result in results[case, name]],
                {},
            )
            for report, results, label in (
                (pairing.base, pairing.before, pairing.base_name[name]),
                (pairing.head, pairing.after, name),
            )
        ]
        return {
            "providerName": name,
            "baselineName": pairing.base_name[name],
            "gated": name in self._gated,
            "pairedCases": len(pairs),
            "before": summaries[0],
            "after": summaries[1],
            "pValue": decision.p_worse,
            "change": decision.change,
            "detectableDrop": detectable_drop(list(pairs.values()), decision.level),
        }


def _tally(count: Count) -> Tally:
    return {"passed": count.passed, "total": count.total}
