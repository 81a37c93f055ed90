"""The middle of a comment. What caused the verdict is unfolded, and the other changes are not."""

from promptopus.core.text import plural
from promptopus.render import causes
from promptopus.render.markdown_cases import Cases, Entry
from promptopus.render.markdown_layout import LIST_ROOM, folded, paragraphs
from promptopus.render.markdown_tables import checks_table
from promptopus.report.types import Report

_FOLDED_ROOM = 5_000
_TITLE_ROOM = 100
_SCORES_SHOWN = 3


def unfolded_evidence(report: Report, cases: Cases, room: int) -> str:
    checks = checks_table(report, LIST_ROOM) if causes.is_broad_drop(report) else ""
    groups = {
        title: found
        for status, title in _titles(report).items()
        if (found := _parted(report, cases, status)[0])
    }
    # A case that is shown as failing needs no second place for its score.
    shown = {entry.case_id for found in groups.values() for entry in found}
    fallen = [change for change in causes.fallen_scores(report) if change["caseId"] not in shown]
    room -= len(checks)
    scores = cases.scores_in_full(fallen[:_SCORES_SHOWN], room // (len(groups) + 1))
    scores = scores and f"#### Scores that fell the most\n\n{scores}"
    return paragraphs(checks, *_sections(cases, groups, room - len(scores)), scores)


def folded_evidence(report: Report, cases: Cases) -> str:
    def section(status: str, title: str, is_brief: bool = True) -> str:
        found = _parted(report, cases, status)[1]
        body = cases.in_brief(found, LIST_ROOM) if is_brief else cases.in_full(found, _FOLDED_ROOM)
        return folded(f"{title}: {plural(len(found), 'case')}", body)

    failing = {column for entry in cases.having("fail") for column in entry.columns}
    is_compared = failing <= causes.compared_columns(report)
    checks = "" if causes.is_broad_drop(report) else checks_table(report, LIST_ROOM)
    scores = report["gate"].get("scoreChanges", []) if "gate" in report else []
    return paragraphs(
        section("accepted", "Accepted, and failing", is_brief=False),
        section("fail", "Failing already" if is_compared else "Failing", is_brief=False),
        section("fixed", "Fixed"),
        section("flaky", "Flaky"),
        folded("Checks that moved", checks),
        folded("Scores that moved the most", cases.scores_in_brief(scores, LIST_ROOM)),
    )


def _titles(report: Report) -> dict[str, str]:
    """By status, the cases that may be unfolded."""
    return {
        "broken": "Broken",
        "critical": "Critical and failing",
        "unconfirmed": "Got worse" if causes.is_broad_drop(report) else "Worse, but not confirmed",
        "newly-failing": "Newly failing",
        "error": "Errors",
        "fail": "Failing",
        "flaky": "Flaky",
        "drifted": "Fell on the base too",
    }


def _parted(report: Report, cases: Cases, status: str) -> tuple[list[Entry], list[Entry]]:
    """The cases of a status that are unfolded, and those that are folded."""
    found = cases.having(status)
    if status not in ("fail", "flaky"):
        return (found, []) if status in _titles(report) else ([], found)
    causing = causes.cases_that_broke_a_rule(report)
    return [e for e in found if e.case_id in causing], [
        e for e in found if e.case_id not in causing
    ]


def _sections(cases: Cases, groups: dict[str, list[Entry]], room: int) -> list[str]:
    """Small groups are written first, so that the room they leave goes to the large ones."""
    sections: dict[str, str] = {}
    for title in sorted(groups, key=lambda title: len(groups[title])):
        share = room // (len(groups) - len(sections)) - _TITLE_ROOM
        heading = f"#### {title}: {plural(len(groups[title]), 'case')}"
        sections[title] = paragraphs(heading, cases.in_full(groups[title], share))
        room -= len(sections[title])
    return [sections[title] for title in groups]
