"""A sheet of an Excel workbook as rows of cells."""

import warnings
import zipfile
from typing import IO

import pandas as pd

from fewfit.files import parsing
from fewfit.files.header import Row
from fewfit.files.layout import SAMPLE_LINES, Dialect, Layout, layout_of_rows
from fewfit.optional import require
from fewfit.table.names import Names
from fewfit.text import listed


def read_sheet(source: IO[bytes], dialect: Dialect) -> tuple[pd.DataFrame, Layout]:
    require("openpyxl", "Reading Excel files")
    try:
        with warnings.catch_warnings():
            # openpyxl remarks on styles and extensions, which hold no data.
            warnings.simplefilter("ignore")
            with pd.ExcelFile(source, engine="openpyxl") as book:
                sheets = book.sheet_names
                for sheet in _sheets_to_try(sheets, dialect.sheet):
                    grid = book.parse(sheet, header=None, dtype=object, keep_default_na=False)
                    if not grid.empty:
                        break
    # openpyxl lets the errors of its zip and XML readers through.
    except (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, OSError, RuntimeError) as e:
        raise ValueError(f"It is not a readable .xlsx workbook ({e}).") from None
    if len(sheets) > 1 and dialect.sheet is None:
        warnings.warn(f"Read the sheet {sheet!r}; --sheet chooses another.", stacklevel=2)
    grid = grid.mask(grid == "").dropna(how="all").dropna(how="all", axis=1)
    grid.index += 1
    sample = grid.iloc[: (dialect.header or 0) + SAMPLE_LINES].fillna("")
    rows = [Row(n, n, [str(cell).strip() for cell in cells]) for n, *cells in sample.itertuples()]
    layout = layout_of_rows([row for row in rows if any(row.cells)], dialect)
    frame = parsing.named_columns(grid[grid.index > layout.skipped], layout)
    return frame.infer_objects(), layout


def _sheets_to_try(sheets: list[str], wanted: str | int | None) -> list[str]:
    if not sheets:
        raise ValueError("It holds no sheet.")
    if wanted is None:
        return sheets
    numbered = {str(number): name for number, name in enumerate(sheets, 1)}
    found = Names(sheets).get(str(wanted)) or numbered.get(str(wanted))
    if found is None:
        raise ValueError(f"It has no sheet {wanted!r}, only {listed(map(repr, sheets))}.")
    return [found]
