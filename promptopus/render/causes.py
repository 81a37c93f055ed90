"""Which parts of a report caused its verdict, so that a format can put those first."""

from promptopus.report.types import CheckComparison, ColumnComparison, Report, ScoreChange

_SHARE_RULES = ("minPassRate", "minScore")
LEAST_MOVE = 0.005  # Anything less is lost in rounding.


def is_broad_drop(report: Report) -> bool:
    """Whether the suite test found a fall, which the cases that got worse make up together."""
    return any(column["gated"] and column["change"] == "worse" for column in _columns(report))


def compared_columns(report: Report) -> set[str]:
    """In these, a case whose status is only `fail` failed on the base too."""
    return {column["providerName"] for column in _columns(report) if column["pairedCases"]}


def cases_that_broke_a_rule(report: Report) -> set[str]:
    """Only these have a part in the verdict although they may have failed on the base too."""
    rules = report["gate"]["rules"] if "gate" in report else []
    failed = [
        rule for rule in rules if rule["outcome"] == "failed" and rule["rule"] in _SHARE_RULES
    ]
    tags = {case["id"]: case.get("tags", ()) for case in report["cases"]} if failed else {}
    return {
        result["caseId"]
        for rule in failed
        for result in report["results"]
        if result["providerName"] == rule["providerName"]
        and ("tag" not in rule or rule["tag"] in tags[result["caseId"]])
        and any(
            not check["passed"] and rule.get("check") in (None, check.get("name"))
            for check in result["graderResults"]
        )
    }


def moved_checks(report: Report) -> list[tuple[str, CheckComparison]]:
    """Each with its column's name. Those that the suite test found worse come first."""
    moved = [
        (column["providerName"], check)
        for column in _columns(report)
        for check in column.get("checks", ())
        if check["worse"] or abs(_fall(check)) >= LEAST_MOVE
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
