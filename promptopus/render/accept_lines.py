"""The lines of YAML that accept the cases which block a run."""

import re
from collections.abc import Sequence

INTRODUCTION = (
    "To let these cases fail without blocking, add this to the suite, with your reasons. Put it "
    "into the gate block, if there is one already:"
)
_REASON = "why it may fail"
_PLAIN_KEY = re.compile(r"(?!(?i:true|false|null|yes|no|on|off|y|n)$)[A-Za-z][A-Za-z0-9_./-]*")
_LONGEST_SIMPLE_KEY = 1_000  # Past 1,024 characters, YAML needs `?` before a key.


def accept_lines(case_ids: Sequence[str], room: int) -> list[str]:
    """As many whole entries as fit in `room` characters. Safe in a log and in a code block."""
    entries: list[str] = []
    for key in map(_key, case_ids):
        is_simple = len(key) <= _LONGEST_SIMPLE_KEY
        entry = f"    {key}: {_REASON}" if is_simple else f"    ? {key}\n    : {_REASON}"
        if len(entry) < room:
            room -= len(entry) + 1
            entries.append(entry)
    if left := len(case_ids) - len(entries):
        entries.append(f"    # and {left:,} more: see gate.blockingCases in the report")
    return ["gate:", "  accept:", *entries] if entries else []


def _key(case_id: str) -> str:
    if _PLAIN_KEY.fullmatch(case_id):
        return case_id
    # A runner obeys `##[` anywhere in a log.
    return '"' + "".join(map(_escaped, case_id)).replace("##[", "##\\x5b") + '"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    if character.isprintable() and character != "`":
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
