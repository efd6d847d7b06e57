"""Where the table lies in a file, and how it is written. Found from the first lines alone."""

import csv
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from fewfit.files import spelling
from fewfit.files.header import SAMPLE_COLUMNS, Row, Shape, usual_width
from fewfit.text import listed, quoted

# On a tie the earlier wins: a comma or a space is the likelier to be part of a cell.
_SEPARATORS = ["\t", ";", "|", ",", " "]
# Stands for the separator of a file with one column.
NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}

SAMPLE_LINES = 400
_TWO_CELLS = re.compile(r"[,;\t|]|\d\s+[-+]?\d")
_FRAGILE_NUMBER = re.compile(r"0\d+|\d{16,}")


@dataclass(frozen=True)
class Dialect:
    """The user's word on how a file is written; see `read_table`. None means "find out"."""

    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[str] = ()
    header: int | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    variables_in_rows: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ','; got {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise ValueError(f"--date-order must be dmy or mdy; got {self.date_order!r}.")
        if self.header is not None and self.header < 0:
            raise ValueError(f"--header must be a line number, or 0; got {self.header!r}.")
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise ValueError(
                    f"--separator must be one character, tab or space; got {self.separator!r}."
                )
            object.__setattr__(self, "separator", separator)


@dataclass(frozen=True)
class Layout:
    """All that parsing needs, so that the blocks of one file can be parsed apart."""

    # With the separator and the decimal mark that were found.
    dialect: Dialect
    names: tuple[str, ...]
    # The number of lines above the first row of data.
    skipped: int
    # The most cells that a line was seen to have, empty ones included.
    cells: int
    # Columns with such as 007, which would not survive being read as a number.
    fragile: frozenset[int]
    # Columns of two-letter codes, in which NA is one of them.
    coded: frozenset[int]


def find_layout(lines: Sequence[str], dialect: Dialect) -> Layout:
    """The layout of a text file that starts with `lines`."""
    separator = dialect.separator
    hint = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    if hint:
        separator, lines = separator or hint[1], ["\n", *lines[1:]]
    if dialect.header:
        lines = ["\n" if i < dialect.header - 1 else line for i, line in enumerate(lines)]
    dialect = replace(dialect, separator=separator or _find_separator(lines))
    return layout_of_rows(split(lines, dialect.separator or NO_SEPARATOR), dialect)


def split(lines: Sequence[str], separator: str) -> list[Row]:
    """The rows that hold something."""
    # NumPy writes its header as a comment. "# of runs" is a name.
    commented = [line.startswith("# ") and not line.startswith("# of ") for line in lines]
    lines = [line[2:] if mark else line for line, mark in zip(lines, commented, strict=True)]
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 0
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                rows.append(Row(line + 1, reader.line_num, cells, commented[line]))
            line = reader.line_num
    except csv.Error:
        # A cell too long for `csv`: the separator is wrong, or parsing will name the cause.
        pass
    if separator == " " and rows:
        # In aligned columns, a name may have single spaces in it.
        width = usual_width(rows)
        for i, row in enumerate(rows[:20]):
            spaced = re.split(r" {2,}", lines[row.first_line - 1].strip())
            if len(row.cells) > width == len(spaced):
                rows[i] = replace(row, cells=spaced)
    return rows


def layout_of_rows(rows: list[Row], dialect: Dialect) -> Layout:
    """Finds the header among the first rows of a text file or a sheet."""
    if not rows:
        raise ValueError("It holds no table.")
    shape = Shape(rows, dialect.separator)
    header = shape.header() if dialect.header is None else _chosen_header(rows, dialect.header)
    if header is None:
        skipped = 0 if dialect.header == 0 else shape.first_data_row().first_line - 1
        names = [f"x{j}" for j in range(shape.width)]
        if dialect.header is None:
            warnings.warn(
                f"Line {skipped + 1} holds values, not names, so the columns are called x0, x1, … "
                f"If it is the header, pass --header {skipped + 1}.",
                stacklevel=2,
            )
    else:
        skipped = header.last_line
        names = _names(header.cells, shape)
        below = [row for row in rows if row.first_line > skipped]
        if not dialect.variables_in_rows and len(below) > 1 and shape.is_units(below[0]):
            skipped = below[0].last_line
            warnings.warn(
                f"Left out line {below[0].first_line}, which holds units or labels, not values "
                f"({listed(map(quoted, filter(None, below[0].cells)), most=4)}). If it is the "
                f"header, pass --header {below[0].first_line}.",
                stacklevel=2,
            )
    data = [row for row in rows if row.first_line > skipped]
    seen = [{row.cell(j) for row in data} - {""} for j in range(min(len(names), SAMPLE_COLUMNS))]
    decimal = dialect.decimal or spelling.decimal_mark(cell for cells in seen for cell in cells)
    return Layout(
        replace(dialect, decimal=decimal),
        tuple(names),
        skipped,
        cells=max(len(names), *(len(row.cells) for row in data), 0),
        fragile=_columns_where((any(map(_FRAGILE_NUMBER.fullmatch, s))) for s in seen),
        coded=_columns_where(len(s) > 2 and all(map(_is_code, s)) for s in seen),
    )


def column_names(cells: Iterable[str]) -> list[str]:
    """Tidies names, gives one to a column that has none, and refuses two that are the same."""
    names = [
        unicodedata.normalize("NFC", spelling.unguarded(" ".join(cell.split()))) or f"column {j}"
        for j, cell in enumerate(cells, 1)
    ]
    for name, count in Counter(names).items():
        if count > 1:
            first = names.index(name)
            raise ValueError(
                f"Columns {first + 1} and {names.index(name, first + 1) + 1} are both named "
                f"{quoted(name)}. Rename one, or give the header's line with --header."
            )
    return names


def _find_separator(lines: Sequence[str]) -> str:
    scores = {}
    for separator in _SEPARATORS:
        if any(separator in line for line in lines):
            rows = split(lines, separator)
            if rows and usual_width(rows) > 1:
                scores[separator] = _fitness(rows, separator)
    best = max(scores, key=scores.__getitem__, default=NO_SEPARATOR)
    return best if scores.get(best, 0) > (0.7 if best == " " else 0) else NO_SEPARATOR


def _fitness(rows: list[Row], separator: str) -> float:
    """Near 1 if the rows are equally long and no cell looks like two."""
    width = usual_width(rows)
    start = next(i for i, row in enumerate(rows) if len(row.cells) == width)
    table = rows[start:]
    cells = [cell for row in table[:30] for cell in row.cells[:SAMPLE_COLUMNS] if cell]
    joined = sum(not spelling.is_value(cell) and bool(_TWO_CELLS.search(cell)) for cell in cells)
    if start > 0 and width == 2 and len(rows[start - 1].cells) == 1:
        # One name over cells such as 1,5 or 2021-03-04 10:00 is one column.
        whole = (separator.join(row.cells) for row in table)
        if all(map(spelling.is_value, whole)):
            return 0
    regular = sum(len(row.cells) == width for row in table) / len(table)
    # A few long lines at the end say little about the many above them.
    reach = min(1, 2 * len(table) / len(rows))
    return regular * reach * (1 - joined / max(len(cells), 1) * 0.9)


def _chosen_header(rows: list[Row], line: int) -> Row | None:
    found = next((row for row in rows if row.first_line == line), None)
    if line and found is None:
        raise ValueError(f"--header is {line}, but that line holds nothing.")
    return found


def _names(cells: list[str], shape: Shape) -> list[str]:
    if shape.lacks_corner(cells):
        cells = ["", *cells]
    named = max(j for j, cell in enumerate(cells) if cell) + 1
    return column_names(cells[: max(named, shape.width)])


def _is_code(cell: str) -> bool:
    return len(cell) == 2 and cell.isalpha() and cell.isupper()


def _columns_where(flags: Iterable[bool]) -> frozenset[int]:
    return frozenset(j for j, flag in enumerate(flags) if flag)
