"""Which parts of a report caused its verdict, so that a format can put those first."""

from promptopus.report.types import CheckComparison, ColumnComparison, Report, ScoreChange

_SHARE_RULES = ("minPassRate", "minScore")
_LEAST_MOVE = 0.005  # Anything less is lost in rounding.


def is_broad_drop(report: Report) -> bool:
    """Whether the suite test found a fall, which the cases that got worse make up together."""
    return any(column["gated"] and column["change"] == "worse" for column in _columns(report))


def compared_columns(report: Report) -> set[str]:
    """In these, a case whose status is only `fail` failed on the base too."""
    return {column["providerName"] for column in _columns(report) if column["pairedCases"]}


def failures_broke_a_rule(report: Report) -> bool:
    """Only then does a case that failed on the base too have a part in the verdict."""
    rules = report["gate"]["rules"] if "gate" in report else []
    return any(r["outcome"] == "failed" and r["rule"].endswith(_SHARE_RULES) for r in rules)


def moved_checks(report: Report) -> list[tuple[str, CheckComparison]]:
    """Each with its column's name. Those that the suite test found worse come first."""
    moved = [
        (column["providerName"], check)
        for column in _columns(report)
        for check in column.get("checks", ())
        if check["worse"] or abs(_fall(check)) >= _LEAST_MOVE
    ]
    return sorted(moved, key=lambda item: (not item[1]["worse"], -_fall(item[1])))


def fallen_scores(report: Report) -> list[ScoreChange]:
    """The falls in the scores of checks that the suite test found worse, the largest first."""
    worse = {
        (column["providerName"], check["check"])
        for column in _columns(report)
        for check in column.get("checks", ())
        if column["gated"] and check["worse"]
    }
    changes = report["gate"].get("scoreChanges", []) if "gate" in report else []
    fallen = [
        c for c in changes if (c["providerName"], c["check"]) in worse and c["after"] < c["before"]
    ]
    return sorted(fallen, key=lambda change: change["after"] - change["before"])


def _columns(report: Report) -> list[ColumnComparison]:
    return report["gate"]["columns"] if "gate" in report else []


def _fall(check: CheckComparison) -> float:
    in_rate = check["passRateBefore"] - check["passRateAfter"]
    return max(in_rate, check.get("scoreBefore", 0) - check.get("scoreAfter", 0), key=abs)
