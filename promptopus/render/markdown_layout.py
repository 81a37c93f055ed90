"""Markdown structure that keeps to a size, by leaving out whole items."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
LIST_ROOM = 2_500
"""The characters that a list may take."""


def fitted(items: Sequence[T], show: Callable[[T], str], room: int, gap: str = "\n") -> str:
    """As many items as fit in `room` characters, then how many are left."""
    shown = _fitting(items, show, room, gap)
    left = len(items) - len(shown)
    return paragraphs(gap.join(shown), f"_And {left:,} more._" if left else "")


def in_full_then_brief(
    items: Sequence[T], in_full: Callable[[T], str], in_brief: Callable[[T], str], room: int
) -> str:
    """A fifth of the room is kept for naming the items that do not fit in full."""
    shown = _fitting(items, in_full, room * 4 // 5, "\n\n")
    return paragraphs(*shown, bullets(items[len(shown) :], in_brief, room // 5))


def _fitting(items: Sequence[T], show: Callable[[T], str], room: int, gap: str) -> list[str]:
    shown: list[str] = []
    for text in map(show, items):
        room -= len(text) + len(gap)
        if room < 0:
            break
        shown.append(text)
    return shown


def bullets(items: Sequence[T], show: Callable[[T], str], room: int) -> str:
    return fitted(items, lambda item: f"- {show(item)}", room)


def table(headers: Sequence[str], rows: Sequence[Sequence[str]], room: int) -> str:
    """A name, then figures. Unpadded, since padding would count against the size limit."""

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    head = f"{line(headers)}\n{line([':--', *['--:'] * (len(headers) - 1)])}\n"
    return head + fitted(rows, line, room - len(head))


def folded(summary: str, body: str) -> str:
    """`summary` must be our own words: code does not protect text there."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
