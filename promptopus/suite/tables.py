"""CSV and TSV as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

from promptopus.core.errors import ConfigError, Issue, Place
from promptopus.core.files import MAX_FILE_BYTES
from promptopus.core.text import plural

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_TOTAL = re.compile(r" *(grand |sub)?totals?:? *", re.IGNORECASE)

Row = tuple[Place, list[str]]


def read_table(
    text: str, file: str, usual_delimiter: str, expected: Collection[str]
) -> Iterator[tuple[Place, dict[str, str]]]:
    """Each row by its headers. `expected` are the lower-case names that the suite could use."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    delimiters = dict.fromkeys(usual_delimiter + _DELIMITERS)
    if hint := _EXCEL_HINT.match(text):
        text, delimiters = text[hint.end() - 1 :], {hint[1]: None}
    delimiter, skip = _find_header(text, file, delimiters, expected)
    _, header_cells = next(islice(_rows(text, file, delimiter, strict=False), skip, None))
    # Typed as "a, b": the space belongs to the delimiter, in the header and below it.
    spaced = len(header_cells) > 1 and all(cell.startswith(" ") for cell in header_cells[1:])
    rows = islice(_rows(text, file, delimiter, spaced=spaced), skip, None)
    header_place, header_cells = next(rows)
    names = [_column_name(cell) for cell in header_cells]
    folded = [name.casefold() for name in names if name]
    if repeated := [name for name in folded if folded.count(name) > 1]:
        raise ConfigError(f'the header has two columns named "{repeated[0]}"', header_place)
    width = max(index for index, name in enumerate(names) if name) + 1
    issues = []
    for place, cells in rows:
        if cells == header_cells:
            continue  # Files that were joined end to end repeat their header.
        unnamed = [i for i, cell in enumerate(cells) if cell.strip() and not any(names[i : i + 1])]
        if _TOTAL.fullmatch(cells[0]) and not all(map(str.strip, cells[:width])):
            issues.append(Issue("this looks like a row of totals, not a case; remove it", place))
        elif len(cells) < width or any(index >= len(names) for index in unnamed):
            message = f"the row has {plural(len(cells), 'cell')}, but the header"
            advice = f"quote any cell that holds {delimiter!r}, and remove notes or totals"
            issues.append(
                Issue(f"{message} on line {header_place.line} has {width}; {advice}", place)
            )
        elif any(unnamed):  # A first column with no name is a data frame's index.
            issues.append(Issue(f"column {unnamed[-1] + 1} has a value but no header", place))
        else:
            yield place, {name: cell for name, cell in zip(names, cells, strict=False) if name}
    if issues:
        raise ConfigError(issues)


def _column_name(header: str) -> str:
    return "_".join(header.replace("\ufeff", "").split())


def _find_header(
    text: str, file: str, delimiters: Collection[str], expected: Collection[str]
) -> tuple[str, int]:
    """The delimiter, and the row, under which most of the expected names appear."""
    best, best_score = None, 0
    for delimiter in delimiters:
        top = islice(_rows(text, file, delimiter, strict=False), _HEADER_WITHIN)
        for index, (_, cells) in enumerate(top):
            score = len({_column_name(cell).casefold() for cell in cells}.intersection(expected))
            if score > best_score:
                best, best_score = (delimiter, index), score
    if best is None:
        names = ", ".join(sorted(expected))
        raise ConfigError(f"no header row: no column is named any of {names}", Place(file, 1))
    return best


def _rows(
    text: str, file: str, delimiter: str, strict: bool = True, spaced: bool = False
) -> Iterator[Row]:
    """The rows that hold anything. A row's number is the one that a spreadsheet shows."""
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, strict=strict, skipinitialspace=spaced
    )
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            if any(map(str.strip, cells)):
                yield Place(file, line, f"row {number}"), cells
            line = reader.line_num + 1
    except csv.Error as error:
        message = f'a quoted cell is not closed properly ({error}); inside quotes, write " as ""'
        raise ConfigError(message, Place(file, line)) from None
