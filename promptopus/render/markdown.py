"""The pull request's comment: the verdict first, then the evidence, then what the run cost."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from promptopus.core.text import as_text, plural, shorten
from promptopus.render import markdown_notices as notices
from promptopus.render.inert import block, prose, span
from promptopus.render.markdown_cases import Cases
from promptopus.render.markdown_evidence import folded_evidence, unfolded_evidence
from promptopus.render.markdown_layout import bullets, folded, paragraphs
from promptopus.render.markdown_tables import metrics_table, summary_table, tag_table
from promptopus.render.wording import spend_line
from promptopus.report.outcome import Exit, exit_code
from promptopus.report.summary import with_case_rates
from promptopus.report.types import Report
from promptopus.report.verdict import verdict_of

# In characters. GitHub accepts 65,536, and the cases get what the other parts leave of that.
_ROOM, _CASES_ROOM, _TABLE_ROOM, _COMMAND_ROOM = 64_000, 22_000, 4_000, 1_000
_ICONS = {"pass": "✅", "fail": "❌", "error": "⚠️", "warning": "⚠️", "neutral": "⚪"}
_AGES = (("day", 86400), ("hour", 3600), ("minute", 60))


@dataclass(frozen=True)
class Context:
    """What a report does not know about the job that made it."""

    label: str = ""
    notes: Sequence[str] = ()
    links: Sequence[tuple[str, str]] = ()
    """Our own words, each with its address."""
    commands: Sequence[str] = ()


def render(report: Report, context: Context | None = None) -> str:
    report, context = with_case_rates(report), context or Context()
    gate, cases, verdict = report.get("gate"), Cases(report), verdict_of(report)
    notes = gate["notes"] if gate else []
    has_failed = exit_code(report) == Exit.GATE_FAILED
    top = paragraphs(
        _heading(_ICONS[verdict["tone"]], verdict["headline"], report["suiteName"], context),
        " ".join(verdict["summary"]),
        notices.sentences(verdict["reasons"]),
        *([notices.acceptance(gate), notices.edits_to_review(gate)] if gate else []),
        summary_table(report, _TABLE_ROOM),
        _scope(report),
        # What a pass could have missed must not be folded away.
        notices.sentences([*context.notes, *([] if has_failed else notes)]),
    )
    bottom = paragraphs(
        *([notices.advice(gate), notices.accepted(gate)] if gate else []),
        folded_evidence(report, cases),
        notices.other_edits(gate) if gate else "",
        tag_table(report, _TABLE_ROOM),
        metrics_table(report, _TABLE_ROOM),
        folded("What the verdict rests on", notices.sentences(notes)) if has_failed else "",
        _footer(spend_line(report), context.commands or _command(report), context),
    )
    room = min(_CASES_ROOM, _ROOM - len(top) - len(bottom))
    return paragraphs(top, unfolded_evidence(report, cases, room), bottom) + "\n"


def render_absence(
    headline: str, suite: str, reasons: Sequence[str], context: Context, advice: str = ""
) -> str:
    """For a run that left no report. `headline` and `advice` are our own words."""
    parts = (
        _heading(_ICONS["error"], headline, suite, context),
        advice,
        bullets(reasons, prose, _CASES_ROOM),
        _footer(None, context.commands, context),
    )
    return paragraphs(*parts) + "\n"


def _heading(icon: str, headline: str, suite: str, context: Context) -> str:
    subject = " ".join(span(name) for name in (suite, context.label) if name)
    return f"### {icon} {headline} · {subject}"


def _scope(report: Report) -> str:
    meta = report["meta"]
    text = plural(meta["caseCount"], "case")
    text += f" × {meta['repeat']} samples" if meta.get("repeat", 1) > 1 else ""
    text += f", shard {meta['shard']['index']}/{meta['shard']['count']}" if "shard" in meta else ""
    text += " (a selection)" if meta.get("filtered") else ""
    text += f" at {span(meta['commit'][:7])}" if "commit" in meta else ""
    if baseline := report["gate"].get("baseline") if "gate" in report else None:
        is_compared = report["gate"]["verdict"] != "no-baseline"
        text += ", compared with the baseline" if is_compared else ". A baseline was found"
        text += f" at {span(baseline['commit'][:7])}" if "commit" in baseline else ""
        text += _age(baseline["generatedAt"], report["generatedAt"])
    return text + "."


def _age(then: str, now: str) -> str:
    try:
        seconds = (datetime.fromisoformat(now) - datetime.fromisoformat(then)).total_seconds()
    except (ValueError, TypeError):
        return ""
    for unit, length in _AGES:
        if seconds >= length:
            return f" ({plural(int(seconds // length), unit)} old)"
    return " (under a minute old)" if seconds >= 0 else ""


def _command(report: Report) -> list[str]:
    meta = report["meta"]
    if "suiteFile" not in meta:
        return []
    words = ["promptopus", "run", meta["suiteFile"]]
    selection = meta.get("selection", {})
    words += ["--providers", ",".join(selection["providers"])] if "providers" in selection else []
    words += [word for tag in selection.get("tags", ()) for word in ("--tag", tag)]
    words += [word for case in selection.get("cases", ()) for word in ("--case", case)]
    words += ["--repeat", str(meta["repeat"])] if meta.get("repeat", 1) > 1 else []
    if (least := report.get("gateRules", {}).get("minPassRate")) is not None:
        words += ["--min-pass-rate", as_text(least)]  # It may have come from the command line.
    words += ["--baseline", "BASELINE.json"] if "baseline" in report.get("gate", ()) else []
    return [shlex.join(words)]


def _footer(spend: str | None, commands: Sequence[str], context: Context) -> str:
    links = [f"[{words}]({quote(address, safe=':/?=&%')})" for words, address in context.links]
    script = shorten("\n".join(commands), _COMMAND_ROOM)
    facts = " · ".join(filter(None, [spend, *links]))
    footer = paragraphs(facts, f"To reproduce it:\n\n{block(script, 'sh')}" if script else "")
    return footer and f"---\n\n{footer}"
