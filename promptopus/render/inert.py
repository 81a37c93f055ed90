"""Untrusted text in GitHub's markdown, where it must not link, mention, load or break out.

GitHub finds mentions and references after parsing, so escaping does not stop them. Code does.
"""

import re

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
# A name may hold quotes itself, so it ends only at a quote that also ends a word.
_QUOTED = re.compile(r'(\(*)"(.+?)"((?:\'s)?[).,;:?]*)(?!\S)')
_WORD = re.compile(rf"{_QUOTED.pattern}|`[^`]+`[).,;:?]*(?!\S)|\S+")
_OPENS_A_LIST = re.compile(r"\d+[.)]")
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


def prose(sentence: str, limit: int = 500) -> str:
    """A sentence of ours that quotes untrusted text: only plain words stay outside code.

    What stands in double quotes is a name, and is set as code even when it is a plain word.
    """
    line = " ".join(printable(shorten(sentence, limit)).split())
    return " ".join(_word(found[0], is_first=not found.start()) for found in _WORD.finditer(line))


def _word(word: str, is_first: bool) -> str:
    if quoted := _QUOTED.fullmatch(word):
        opening, name, closing = quoted.groups()
        return opening + span(name, len(name)) + closing
    parts = _PUNCTUATED.fullmatch(word)
    opening, core, closing = parts.groups() if parts else ("", word, "")
    if core in _SPELLED:
        return opening + _SPELLED[core] + closing
    if _PLAIN_WORD.fullmatch(core) and not (is_first and _OPENS_A_LIST.fullmatch(word)):
        return word
    if len(core) > 2 and core[0] == core[-1] == "`":
        core = core[1:-1]
    return opening + span(core, len(core)) + closing


def _breakable(text: str) -> str:
    return _LONG_RUN.sub("\\1\u200b", text)


def _longer_than_any_run(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
