"""A sheet of a workbook as a grid of cells."""

import datetime
import io
import warnings
from typing import Any

import numpy as np
import pandas as pd

from fewfit.files import parsing, spelling
from fewfit.files.dialect import Dialect
from fewfit.files.grid import TEXT, Grid
from fewfit.files.header import Row, Shape
from fewfit.files.layout import SAMPLE_LINES, layout_of
from fewfit.files.plan import Plan
from fewfit.optional import require
from fewfit.table.names import Names
from fewfit.table.schema import category_text
from fewfit.text import listed


def read_sheet(content: bytes, dialect: Dialect, plan: Plan, has_merges: bool) -> Grid:
    require("python_calamine", "Reading workbooks", "python-calamine")
    import python_calamine as calamine

    # Its releases for Python 3.10 have no such argument, and always load them.
    options: Any = (
        {"load_merged_cells": has_merges} if hasattr(calamine, "MergedCellsNotLoaded") else {}
    )
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        found = None
        for name in chosen(book.sheet_names, dialect.sheet):
            sheet = book.get_sheet_by_name(name, **options)
            if sheet.start is not None:
                cells = np.array(sheet.to_python(), dtype=object)
                # A column of words alone is a sheet of notes, if a table follows.
                is_table = sheet.width > 1 or not all(isinstance(cell, str) for cell in cells[:, 0])
                found = (name, sheet, cells) if is_table or not found else found
                if is_table:
                    break
        if found is None:
            raise ValueError("It holds no table.")
        name, sheet, cells = found
        merges = (has_merges and sheet.merged_cell_ranges) or []
    except calamine.CalamineError as error:
        raise ValueError(f"It is not a readable workbook ({error}).") from None
    if len(book.sheet_names) > 1 and dialect.sheet is None:
        warnings.warn(f"Read the sheet {name!r}; `sheet=` chooses another.", stacklevel=2)
    corner = np.array(sheet.start)
    return _grid(cells, np.reshape(merges, (-1, 2, 2)) - corner, int(corner[0]), dialect, plan)


def chosen(sheets: list[str], wanted: str | int | None) -> list[str]:
    """The one with that name or number, or else all."""
    if wanted is None:
        return sheets
    numbered = {str(number): name for number, name in enumerate(sheets, 1)}
    found = Names(sheets).get(str(wanted)) or numbered.get(str(wanted))
    if found is None:
        raise ValueError(f"It has no sheet {wanted!r}, only {listed(map(repr, sheets))}.")
    return [found]


def _grid(cells: np.ndarray, merges: np.ndarray, top: int, dialect: Dialect, plan: Plan) -> Grid:
    merges = merges[((merges[:, 0] >= 0) & (merges[:, 0] < cells.shape)).all(axis=1)]
    used = np.flatnonzero((cells != "").any(axis=0))
    for (row, column), (last_row, _) in merges:
        cells[row : last_row + 1, column] = cells[row, column]
    sample = enumerate(cells[: (dialect.header or 0) + SAMPLE_LINES[1], used], top + 1)
    rows = [Row(n, n, [_text(cell).strip() for cell in row]) for n, row in sample]
    rows = [row for row in rows if any(row.cells) and row.first_line >= (dialect.header or 0)]
    if not rows:
        raise ValueError("It holds no table.")
    layout = layout_of([Shape(rows, None)], dialect, plan)
    # Not titles or footnotes, which would pass for rows of the table.
    for (row, column), (last_row, last_column) in merges:
        if row + top >= layout.skipped and (column > used[0] or 2 * last_column < used[-1]):
            cells[row : last_row + 1, column : last_column + 1] = cells[row, column]
    first = max(layout.skipped - top, 0)
    cells, lines = cells[first:, used], pd.RangeIndex(top + first + 1, top + len(cells) + 1)
    # Only text shows the mark that people typed.
    typed = (cell for cell in cells[:100].ravel() if isinstance(cell, str))
    decimal = dialect.decimal or spelling.decimal_mark(typed)
    columns = {j: _column(values, decimal or ".") for j, values in enumerate(cells.T)}
    frame = parsing.named_columns(pd.DataFrame(columns).set_axis(lines), layout)
    empty = frozenset(lines[(cells == "").all(axis=1)])
    return Grid(frame, layout.roles, "sheet", None, decimal, empty)


def _column(cells: np.ndarray, decimal: str) -> pd.Series:
    column = pd.Series(np.where(cells == "", np.nan, cells), dtype=object)
    if pd.api.types.infer_dtype(column) in ("floating", "integer", "mixed-integer-float", "empty"):
        return column.astype(float)
    return pd.Series([_text(cell, decimal) for cell in cells], dtype=TEXT)


def _text(cell: Any, decimal: str = ".") -> str:
    if isinstance(cell, float):
        return category_text(cell).replace(".", decimal)
    return str(pd.Timedelta(cell)) if isinstance(cell, datetime.timedelta) else str(cell)
