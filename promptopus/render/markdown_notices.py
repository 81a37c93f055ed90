"""The parts of a comment that are sentences: reasons, edits to the suite, and what is accepted."""

from collections.abc import Sequence

from promptopus.core.text import plural
from promptopus.render.accept_lines import INTRODUCTION, accept_lines
from promptopus.render.inert import block, prose, span
from promptopus.render.markdown_layout import LIST_ROOM, bullets, folded, paragraphs
from promptopus.render.wording import accepted_state
from promptopus.report.types import AcceptedCase, GateResult

_REASON_CHARS = 300


def sentences(lines: Sequence[str]) -> str:
    return bullets(lines, prose, LIST_ROOM)


def acceptance(gate: GateResult) -> str:
    if "acceptance" not in gate:
        return ""
    reason = span(gate["acceptance"]["reason"], _REASON_CHARS)
    title = f"**Accepted for this run:** {reason}. Without that, the gate would have failed."
    return _alert("WARNING", title, sentences(gate["acceptance"]["findings"]))


def edits_to_review(gate: GateResult) -> str:
    weakened = [c["detail"] for c in gate["suiteChanges"] if c["weakens"]]
    expected = [
        c["detail"] for c in gate["suiteChanges"] if c.get("changesExpected") and not c["weakens"]
    ]
    weakens = "**These edits weaken the suite, so a worse answer may pass.**"
    expects = "**These edits change which answer is right.**"
    return paragraphs(
        _alert("WARNING", weakens, sentences(weakened)) if weakened else "",
        _alert("NOTE", expects, sentences(expected)) if expected else "",
    )


def other_edits(gate: GateResult) -> str:
    others = [c for c in gate["suiteChanges"] if not (c["weakens"] or c.get("changesExpected"))]
    return folded("Changes to the suite", sentences([change["detail"] for change in others]))


def advice(gate: GateResult) -> str:
    yaml = "\n".join(accept_lines(gate.get("blockingCases", []), LIST_ROOM))
    body = paragraphs(
        sentences(gate.get("advice", [])), yaml and f"{INTRODUCTION}\n\n{block(yaml, 'yaml')}"
    )
    return body and f"#### What to do\n\n{body}"


def accepted(gate: GateResult) -> str:
    def line(entry: AcceptedCase) -> str:
        reason = span(entry["reason"], _REASON_CHARS)
        return f"**{span(entry['caseId'])}** · {accepted_state(entry)} · {reason}"

    entries = sorted(gate.get("acceptedCases", []), key=lambda e: (not e["isNew"], not e["passes"]))
    body = bullets(entries, line, LIST_ROOM)
    return body and f"#### Accepted: {plural(len(entries), 'case')}\n\n{body}"


def _alert(kind: str, title: str, body: str) -> str:
    text = f"[!{kind}]\n{paragraphs(title, body)}"
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))
