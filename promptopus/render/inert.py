"""Untrusted text in GitHub's markdown, where it must not link, mention, load or break out.

GitHub finds mentions and references after parsing, so escaping does not stop them. Code does.
"""

import re
from collections.abc import Collection

from promptopus.core.text import shorten, well_formed

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_BACKTICKS = re.compile("`+")
# GitHub's parser gives up on delimiters of more than 80 backticks.
_LONG_RUN = re.compile("(`{32})(?=`)")
_PUNCTUATED = re.compile(r"([(\"]*)(.*?)([)\".,;:?]*)")
_PLAIN_WORD = re.compile(
    r"(?![a-fA-F]{7})(?!(?i:www))[A-Za-z]+('s)?"  # Hex could name a commit.
    r"|[+]?\d{1,3}(,\d{3})*(\.\d{1,6})?%?|p\d\d|=|…|"
)
_SPELLED = {"<": "&lt;"}


def printable(text: str) -> str:
    return _CONTROL.sub(" ", well_formed(text).replace("\r\n", "\n"))


def span(text: str, limit: int = 80) -> str:
    """One line of code."""
    line = _breakable(" ".join(printable(shorten(text, limit)).split())) or " "
    delimiter = _longer_than_any_run(line, 1)
    padding = " " if "`" in line else ""
    return f"{delimiter}{padding}{line}{padding}{delimiter}"


def cell(text: str, limit: int = 60) -> str:
    """A table splits its rows at pipes even inside code."""
    return span(text, limit).replace("|", "\\|")


def block(text: str, language: str = "text") -> str:
    """To be placed unindented, with a blank line on each side."""
    body = _breakable(printable(text))
    fence = _longer_than_any_run(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def prose(sentence: str, names: Collection[str] = (), limit: int = 500) -> str:
    """A sentence of ours that quotes untrusted text: only plain words stay outside code.

    `names` are set as code even when they are plain words.
    """
    line = " ".join(printable(shorten(sentence, limit)).split())
    present = sorted((name for name in names if name.strip() and name in line), key=len)
    known = "".join(rf"[(\"]*{re.escape(name)}[)\".,;:?]*(?!\S)|" for name in reversed(present))
    words = re.findall(rf"{known}`[^`]+`[).,;:?]*(?!\S)|\S+", line)
    # A number and a full stop at the start of a line would open a list.
    return " ".join(
        _word(word, present, force=not index and word[0].isdigit())
        for index, word in enumerate(words)
    )


def _word(word: str, names: Collection[str], force: bool) -> str:
    parts = _PUNCTUATED.fullmatch(word)
    opening, core, closing = parts.groups() if parts else ("", word, "")
    if core in _SPELLED:
        return opening + _SPELLED[core] + closing
    if not force and core not in names and _PLAIN_WORD.fullmatch(core):
        return word
    if opening.endswith('"') and closing.startswith('"'):
        opening, closing = opening[:-1], closing[1:]
    if len(core) > 2 and core[0] == core[-1] == "`":
        core = core[1:-1]
    return opening + span(core, len(core)) + closing


def _breakable(text: str) -> str:
    return _LONG_RUN.sub("\\1\u200b", text)


def _longer_than_any_run(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
