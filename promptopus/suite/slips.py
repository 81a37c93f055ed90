"""Common slips behind a syntax error, which parsers name poorly."""

import re
from collections.abc import Mapping

_SLIPS = {
    r"^\s*```": "remove the Markdown fence",
    r"\xa0": "there is a no-break space here; retype it as a plain space",
}
JSON_SLIPS = _SLIPS | {
    r"^\s*(//|/\*|#)": "JSON has no comments",
    r",\s*[\]}]": "remove the comma before the closing bracket",
    r"\A\s*\Z": "it is empty",
}
YAML_SLIPS = _SLIPS | {r"^ *\t": "indent with spaces, not tabs"}


def likely_slip(text: str, line: int, slips: Mapping[str, str]) -> str:
    """The end of a message about a syntax error, from its line and the one before."""
    near = "\n".join(text.split("\n", line)[max(0, line - 2) : line])[:2000]
    return next((f"; {fix}" for slip, fix in slips.items() if re.search(slip, near, re.M)), "")
