"""A column's decision, in words."""

from collections.abc import Sequence

from promptopus.core.samples import Cell, Sample
from promptopus.core.text import plural
from promptopus.gate.decision import ColumnDecision
from promptopus.gate.edited_checks import OR_OLD_FORM
from promptopus.gate.evidence import Evidence, count_of
from promptopus.gate.findings import Findings, about, named
from promptopus.gate.suite_test import Look, SuiteTest, look_at
from promptopus.report.types import ColumnComparison

_TESTS_NAMED = 3
_TOO_SHORT = (
    "Make the baseline with `--as-baseline`, which stores enough samples to tell a broken case "
    "from a lucky one."
)


def explain(
    name: str,
    decision: ColumnDecision,
    evidence: Evidence,
    findings: Findings,
    is_drift_noted: bool,
) -> None:
    run = evidence.pairing.head

    def having(state: str) -> list[Cell]:
        return [cell for cell, one in decision.cases.suspects.items() if one.state == state]

    def say(where: list[str], clause: str) -> None:
        where.append(about(run, name, clause))

    if broken := having("broken"):
        clause = f"{plural(len(broken), 'case')} broke: {named(broken)}"
        if decision.cases_block:
            say(findings.regressions, clause)
        else:
            say(findings.notes, f"{clause}. With `brokenCases: report`, that alone does not block")
    # A check says more than whole cases do, which would only repeat it.
    checks = [test for test in decision.fallen if test.measure.kind == "check"]
    scores = [test for test in decision.fallen if test.measure.kind == "score"]
    for test in (checks + scores if checks else decision.fallen)[:_TESTS_NAMED]:
        fall = _fall(test, test.look)
        each = "one sample" if test.look.size == 1 else f"{test.look.size} samples"
        fall += f", over {plural(test.look.cells, 'case')} with {each} each"
        say(findings.regressions, f"{fall}. Noise does not explain that ({_p(test)})")
    for test in decision.suspected[:1] if not decision.fallen else ():
        say(
            findings.notes,
            f"{_fall(test, test.look)}. That is too close to noise to block ({_p(test)})",
        )
    if decision.cases_block and _is_due_to(set(broken), decision.fallen, evidence):
        findings.blocking_cases += [case for case, _ in broken]
    for test in [test for test in decision.tests if test.state == "drifted"][:1]:
        assert test.fall
        is_drift_noted = True
        now = _figure(test, test.look.before)
        say(
            findings.notes,
            f"{_fall(test, test.fall)}. Asked again, the base fell too, to {now}, so this change "
            "is not the cause",
        )
    if not is_drift_noted and (drifted := having("drifted")):
        say(
            findings.notes,
            f"the base now fails {named(drifted)} too, so this change is not the cause",
        )
    if unproven := having("unproven"):
        say(
            findings.doubts,
            f"{named(unproven)} passed in the baseline and now keeps failing, but the baseline "
            "has too few samples to rule out luck",
        )
        findings.advice.append(_TOO_SHORT)
        findings.blocking_cases += [case for case, _ in unproven]
    if errored := having("errored"):
        say(findings.unknowns, f"errors kept {named(errored)} from being confirmed or cleared")
    if any(test.state == "errored" for test in decision.tests):
        say(findings.unknowns, "too many of the gate's fresh samples had errors to finish its test")
    if evidence.sampler is None and (worse := having("unconfirmed")) and not decision.fallen:
        clause = f"{plural(len(worse), 'case')} got worse, unconfirmed: {named(worse)}"
        say(findings.notes, f"{clause}. `run --baseline` tests them on fresh samples")


def sensitivity(
    columns: Sequence[ColumnComparison], cells: Sequence[Cell], evidence: Evidence
) -> list[str]:
    drops = [c["detectableDrop"] for c in columns if c["gated"] and c["pairedCases"]]
    if not (drops and any(count_of(evidence.cells[cell].record).passed for cell in cells)):
        return []
    missed = "With so few cases, a drop of any size spread across them"
    if None not in drops:
        points = max(1, round(100 * max(filter(None, drops))))
        missed = f"A drop of under {plural(points, 'point')} in the share of passing cases"
    single = "; a case that breaks outright is tested on its own" if evidence.sampler else ""
    notes = [f"{missed} could have been missed{single}."]
    if all(len(evidence.cells[c].record) < 2 and not evidence.can_ask_base(c) for c in cells):
        notes.append("A baseline made with `--as-baseline` stores more samples, and misses less.")
    return notes


def _is_due_to(broken: set[Cell], fallen: Sequence[SuiteTest], evidence: Evidence) -> bool:
    """Whether the column would pass without these cases."""

    def others(cell: Cell) -> tuple[list[Sample], list[Sample]]:
        samples = evidence.cells[cell]
        return ([], []) if cell in broken else (samples.record, samples.head)

    looks = (look_at(test.measure, others) for test in fallen)
    return all(look.tails.worse > 0.1 or look.net_fall <= 0 for look in looks)


def _fall(test: SuiteTest, look: Look) -> str:
    name, old_form, _ = test.measure.label.partition(OR_OLD_FORM)
    label = f"`{name}`{old_form}"  # It often holds double quotes.
    change = f"from {_figure(test, look.before)} to {_figure(test, look.after)}"
    if test.measure.kind == "score":
        return f"the mean score of {label} fell {change}"
    if test.measure.kind == "check":
        return f"the share of answers that pass {label} fell {change}"
    aside = ", leaving out checks that never pass," if test.leaves_out_checks() else ""
    return f"the share of answers that pass{aside} fell {change}"


def _figure(test: SuiteTest, value: float) -> str:
    return f"{value:.2f}" if test.measure.kind == "score" else f"{value:.0%}"


def _p(test: SuiteTest) -> str:
    chance = test.look.tails.worse
    return "p < 0.001" if chance < 0.001 else f"p = {chance:.3f}"
