"""Tells the header from titles, units and data, among a table's first rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from fewfit.files import spelling

SAMPLE_COLUMNS = 60
_UNIT = re.compile(
    r"[nuµmckMG]?([msglLVAWNJKC]|Pa|Hz|bar|mol|Nm|Wh)|h|min|days|years|rpm|ppm|psi|deg"
)


@dataclass(frozen=True)
class Row:
    first_line: int
    last_line: int
    cells: list[str]
    commented: bool = False

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Shape:
    """What a row of data looks like, judged by the later rows, which no title reaches."""

    def __init__(self, rows: list[Row], separator: str | None) -> None:
        self.rows = rows
        usual = usual_width(rows)
        self.later = [row for row in rows[len(rows) // 2 :] if len(row.cells) == usual]
        ends = sorted(max(j for j, c in enumerate(row.cells) if c) + 1 for row in self.later)
        self.width = ends[len(ends) // 2]
        self.separator = separator
        columns = range(min(self.width, SAMPLE_COLUMNS))
        self.used = [j for j in columns if any(row.cell(j) for row in self.later)]
        self.numeric = [j for j in self.used if _mostly_values(r.cell(j) for r in self.later)]

    def header(self) -> Row | None:
        full = [row for row in self.rows if self._is_full(row)] or self.rows
        if not self.numeric:
            named = (row for row in full[:5] if self._filled(row) >= len(self.used) - 1)
            return next(named, full[0])
        first = self.first_data_row()
        labels = [row for row in full if row.first_line < first.first_line and self._is_label(row)]
        labels = [row for row in labels if not row.commented] or labels[-1:]
        if not labels:
            return first if self._is_header_of_numbers(first) else None
        most = max(map(self._filled, labels))
        labels = [row for row in labels if self._filled(row) == most]
        # Of equals the first is the header and the next its units, unless the first is a title.
        after_title = [b for a, b in pairwise(labels) if self._is_title_of(a, b)]
        return after_title[-1] if after_title else labels[0]

    def _is_title_of(self, above: Row, row: Row) -> bool:
        is_prose = self.separator == " " or " " in "".join(above.cells)
        names = all(cell.isidentifier() and not _UNIT.fullmatch(cell) for cell in row.cells)
        return row.first_line > above.last_line + 1 or (
            is_prose and names and len(self.numeric) > 1
        )

    def first_data_row(self) -> Row:
        full = [row for row in self.rows if self._is_full(row)] or self.rows
        start = next((i for i, row in enumerate(full) if not self._is_label(row)), 0)
        # Details such as "Rate, 100" can pass for data until a header follows them.
        if start == 0 or self.width <= 3:
            for i, row in enumerate(full[start : len(full) // 2], start):
                if self._is_label(row):
                    return next((r for r in full[i:] if not self._is_label(r)), row)
                if spelling.is_value(row.cells[0]) or 0 not in self.numeric:
                    break
        return full[start]

    def is_units(self, row: Row) -> bool:
        cells = [(j, row.cell(j)) for j in self.used if row.cell(j)]
        others = [other for other in self.rows if other.first_line > row.first_line]
        return all(not cell.strip("-=_ ") for _, cell in cells) or (
            self._is_label(row)
            and not any(spelling.is_value(cell) for _, cell in cells)
            and not any(other.cell(j) == cell for j, cell in cells for other in others)
        )

    def _filled(self, row: Row) -> int:
        # The corner is often left empty.
        return sum(bool(row.cell(j)) for j in self.used if j > 0)

    def _is_full(self, row: Row) -> bool:
        if self.separator == " ":
            return len(row.cells) == self.width or self.lacks_corner(row.cells)
        filled = self._filled(row) + bool(row.cells[0])
        return 2 * filled > len(self.used) or (len(self.used) == 2 and self._filled(row) == 1)

    def lacks_corner(self, cells: list[str]) -> bool:
        """Whether this is a header as R writes it, with no name over the rows' own names."""
        firsts = [row.cells[0] for row in self.later]
        counting = all(map(str.isdecimal, firsts)) and all(
            float(b) == float(a) + 1 for a, b in pairwise(firsts)
        )
        names_rows = len(set(firsts)) == len(firsts) > 1 and (counting or 0 not in self.numeric)
        return self.separator != "," and names_rows and 1 < len(cells) == self.width - 1

    def _is_label(self, row: Row) -> bool:
        cells = [row.cell(j) for j in self.numeric]
        return sum(map(_is_word, cells)) > sum(map(spelling.is_value, cells))

    def _is_header_of_numbers(self, row: Row) -> bool:
        """Columns may be named by wavelengths or years."""
        if any(_is_word(row.cell(j)) for j in self.numeric) or _is_word(row.cells[-1]) > _is_word(
            self.later[-1].cell(len(row.cells) - 1)
        ):
            return True
        below = [other for other in self.rows if other.first_line > row.first_line]
        words = [j for j in self.used if j not in self.numeric]
        if any(other.cell(j) == row.cell(j) for j in words for other in below):
            return False
        if row.cells == [str(j) for j in range(max(2, self.width))] or not row.cells[0]:
            return True
        if self._rises(row) and (words or len(self.numeric) > 4):
            return not all(map(self._rises, below[:3])) or bool(words)
        if words:
            raise ValueError(
                f"Line {row.first_line} could be names or values. Pass --header {row.first_line} "
                "if it is the header, or --header 0 if there is none."
            )
        return False

    def _rises(self, row: Row) -> bool:
        cells = [row.cell(j) for j in self.numeric]
        if all(map(spelling.is_date, cells)):
            return True
        values = [spelling.number(cell.replace(",", "."), ".") or 0 for cell in cells]
        return len(values) > 1 and all(a < b for a, b in pairwise(values))


def usual_width(rows: list[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    later = {len(row.cells) for row in rows[len(rows) // 2 :]}
    return max(later, key=lambda width: (counts[width] * min(width, 4), width))


def _is_word(cell: str) -> bool:
    return cell.casefold() not in spelling.MISSING_NUMBER and not spelling.is_value(cell)


def _mostly_values(cells: Iterable[str]) -> bool:
    counts = Counter(cell for cell in cells if cell.casefold() not in spelling.MISSING_NUMBER)
    words = [count for cell, count in counts.items() if not spelling.is_value(cell)]
    # A word that recurs is one of the column's levels, as in 2, 4, more.
    return bool(counts) and 2 * sum(words) <= counts.total() and max(words, default=0) < 3
