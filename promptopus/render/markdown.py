"""The pull request's comment: the verdict first, then the evidence, then what the run cost."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from promptopus.core.text import plural, shorten
from promptopus.render.inert import block, prose, span
from promptopus.render.markdown_cases import Cases
from promptopus.render.markdown_layout import bullets, folded, paragraphs
from promptopus.render.markdown_tables import metrics_table, summary_table, tag_table
from promptopus.render.wording import spend_line
from promptopus.report.outcome import Exit, exit_code
from promptopus.report.types import Report
from promptopus.report.verdict import verdict_of

# Characters for each part. With the fixed text, they stay under the 65,000 that GitHub accepts.
_LIST_ROOM, _TABLE_ROOM, _CASES_ROOM, _FOLDED_ROOM = 2_500, 4_000, 22_000, 8_000
_COMMAND_ROOM = 1_000
_IN_FULL = {
    "broken": "Broken",
    "critical": "Critical and failing",
    "unconfirmed": "Worse, but not confirmed",
    "error": "Errors",
}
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
    context, gate, cases = context or Context(), report.get("gate"), Cases(report)
    names = {s["providerName"] for s in report["providers"]} | {c["id"] for c in report["cases"]}
    changes = gate["suiteChanges"] if gate else []
    weakened = [change["detail"] for change in changes if change["weakens"]]
    harmless = [change["detail"] for change in changes if not change["weakens"]]
    verdict = verdict_of(report)
    fixed, flaky = cases.having("fixed"), cases.having("flaky")
    notes = gate["notes"] if gate else []
    has_failed = exit_code(report) == Exit.GATE_FAILED
    parts = (
        _heading(_ICONS[verdict["tone"]], verdict["headline"], report["suiteName"], context),
        _sentences(verdict["reasons"], names),
        _warning(_sentences(weakened, names)),
        summary_table(report, _TABLE_ROOM),
        _scope(report),
        # What a pass could have missed must not be folded away.
        _sentences([*context.notes, *([] if has_failed else notes)], names),
        *_failures(report, cases),
        folded(f"Fixed: {plural(len(fixed), 'case')}", cases.in_brief(fixed, _LIST_ROOM)),
        folded(f"Flaky: {plural(len(flaky), 'case')}", cases.in_brief(flaky, _LIST_ROOM)),
        folded("Changes to the suite", _sentences(harmless, names)),
        tag_table(report, _TABLE_ROOM),
        metrics_table(report, _TABLE_ROOM),
        folded("What the verdict rests on", _sentences(notes, names)) if has_failed else "",
        _footer(spend_line(report), context.commands or _command(report), context),
    )
    return paragraphs(*parts) + "\n"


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


def _sentences(lines: Sequence[str], names: Collection[str]) -> str:
    return bullets(lines, lambda line: prose(line, names), _LIST_ROOM)


def _warning(weakened: str) -> str:
    if not weakened:
        return ""
    text = (
        f"[!WARNING]\n**These edits weaken the suite, so a worse answer may pass.**\n\n{weakened}"
    )
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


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


def _failures(report: Report, cases: Cases) -> list[str]:
    """Cases that only fail are folded away, unless they are what failed the gate."""
    groups = {title: found for status, title in _IN_FULL.items() if (found := cases.having(status))}
    failing = cases.having("fail")
    if failing and not groups and exit_code(report) == Exit.GATE_FAILED:
        groups, failing = {"Failing": failing}, []
    parts = [
        f"#### {title}: {plural(len(found), 'case')}\n\n"
        + cases.in_full(found, _CASES_ROOM // len(groups))
        for title, found in groups.items()
    ]
    compared = "gate" in report and "baseline" in report["gate"]
    title = "Failing already, or new" if compared else "Failing"
    body = cases.in_full(failing, _FOLDED_ROOM)
    return [*parts, folded(f"{title}: {plural(len(failing), 'case')}", body)]


def _command(report: Report) -> list[str]:
    meta = report["meta"]
    if "suiteFile" not in meta:
        return []
    words = ["promptopus", "run", meta["suiteFile"]]
    words += ["--repeat", str(meta["repeat"])] if meta.get("repeat", 1) > 1 else []
    words += ["--baseline", "BASELINE.json"] if "baseline" in report.get("gate", ()) else []
    return [shlex.join(words)]


def _footer(spend: str | None, commands: Sequence[str], context: Context) -> str:
    links = [f"[{words}]({quote(address, safe=':/?=&%')})" for words, address in context.links]
    script = shorten("\n".join(commands), _COMMAND_ROOM)
    facts = " · ".join(filter(None, [spend, *links]))
    footer = paragraphs(facts, f"To reproduce it:\n\n{block(script, 'sh')}" if script else "")
    return footer and f"---\n\n{footer}"
