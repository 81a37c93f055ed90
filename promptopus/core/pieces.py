"""Long texts, kept as the pieces that they were made from, so that a shared piece is held once."""

from collections.abc import Iterable, Sequence
from typing import TypeGuard, cast

ORDINARY_LENGTH = 10_000
"""A report holds a text of up to this many characters in full, but for a long list's."""
SHORTEST_SHARED = 100
_JOINED_LENGTH = 1_000


class Pieces:
    """`str()` gives the text."""

    __slots__ = ("pieces",)

    def __init__(self, pieces: Iterable[str]) -> None:
        self.pieces = tuple(filter(None, pieces))

    def __str__(self) -> str:
        return "".join(self.pieces)

    def __len__(self) -> int:
        return sum(map(len, self.pieces))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str | Pieces) or len(self) != len(other):
            return False
        return self.pieces == pieces_of(other) or str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        return repr(str(self))


Text = str | Pieces


def pieces_of(text: Text) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else text.pieces


def is_long_list(value: object) -> TypeGuard[list[str]]:
    """Texts that are long together, such as the chunks that a retriever found."""
    is_texts = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return is_texts and sum(map(len, cast(list[str], value))) > ORDINARY_LENGTH


def joined(pieces: Sequence[str]) -> Text:
    if sum(map(len, pieces)) <= _JOINED_LENGTH:
        return "".join(pieces)
    text = Pieces(pieces)
    return text.pieces[0] if len(text.pieces) == 1 else text


def split_on(text: str, known: Iterable[str]) -> Text:
    """The text, with each known piece that it quotes, in their order, as a piece of its own."""
    pieces, start = [], 0
    for piece in known:
        if len(piece) >= SHORTEST_SHARED and (at := text.find(piece, start)) >= 0:
            pieces += [text[start:at], piece]
            start = at + len(piece)
    return joined([*pieces, text[start:]])
