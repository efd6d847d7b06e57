"""The one table reader: text in any common dialect, workbooks, Parquet, ARFF and MATLAB files."""

import lzma
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from fewfit.files import columns, stored
from fewfit.files.dialect import Dialect
from fewfit.files.ending import finished
from fewfit.files.formats import WORKBOOKS, Source, as_utf8
from fewfit.files.grid import Grid
from fewfit.files.layout import find_layout
from fewfit.files.parsing import parse_text
from fewfit.files.plan import Plan, Roles
from fewfit.files.workbook import read_sheet
from fewfit.table.notation import DateOrder, DecimalMark


def read_table(
    path: str | os.PathLike[str],
    *,
    like: Any = None,
    categorical: str | Iterable[str] = (),
    variables_in_rows: bool = False,
    separator: str | None = None,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    missing: str | Iterable[str] = (),
    header: int | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    format: str | None = None,
) -> pd.DataFrame:
    """Reads a table as people and instruments save it: as text, a workbook, Parquet, ARFF or MAT.

    The separator, decimal mark and header are found from the file. Titles, comments, rows of units
    and labelled totals are left out. Where a file can be read in two ways, or a column of numbers
    holds a stray word, a `ValueError` names the place and the argument that settles it.

    A model that is fitted on the result remembers how its columns were written.

    Parameters
    ----------
    path
        A file, a folder of Parquet parts, or "-" for standard input.
    like
        A fitted model. Its columns are read as they were in training, and a cell that contradicts
        that, such as one in another unit, is refused.
    categorical
        Columns whose values are labels, even if they look like numbers.
    variables_in_rows
        Each row is a variable, named by its first cell. The header becomes a column `sample`.
    separator
        One character, "tab" or "space".
    decimal
        The decimal mark, "." or ",". The other may group thousands.
    date_order
        "dmy" or "mdy", for dates such as 03/04/2021.
    missing
        Further marks for a missing value, such as "-999".
    header
        The line of the column names, counted from 1; 0 if there is none.
    encoding
        The encoding of text that is not UTF-8.
    sheet
        The name or number, from 1, of a workbook's sheet, or of a MATLAB file's variable. By
        default the first sheet that holds cells.
    format
        The ending that the file's name should have had, such as "xlsx", "parquet" or "csv.gz".
        An unknown ending, and standard input, are read as text.
    """
    marks: Any = list(missing) if pd.api.types.is_list_like(missing) else missing
    dialect = Dialect(
        separator, decimal, date_order, marks, header, encoding, sheet, variables_in_rows, format
    )
    return read_planned(path, dialect, plan_for(like, categorical))[1]


def plan_for(model: Any, categorical: str | Iterable[str] | None = None) -> Plan:
    if model is None:
        return Plan(categorical)
    return Plan(categorical, columns=model.columns_read(), notation=model.notation_)


def read_planned(
    path: str | os.PathLike[str], dialect: Dialect, plan: Plan
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells and the typed table, row for row. The plan says if cells must be as written."""
    with naming_the_file(path, dialect):
        grid = _grid(Source.of(path, dialect), dialect, plan)
        if dialect.variables_in_rows and len(grid.cells):
            grid, lines = columns.transposed(grid, plan)
            table = columns.typed(grid, dialect, lambda name, _: f"line {lines.get(name, 1)}")
        else:
            grid, table = finished(grid, dialect)
        if table.empty:
            raise ValueError("It has no rows of data.")
        return grid.cells.reset_index(drop=True), table


@contextmanager
def naming_the_file(path: str | os.PathLike[str], dialect: Dialect) -> Iterator[None]:
    """Turns whatever is wrong with a file's content into one `ValueError`."""
    try:
        yield
        return
    except UnicodeError:
        problem = (
            f"It is not {dialect.encoding or 'UTF-8'} text. Name its encoding with `encoding=`, "
            "such as cp1252 for Excel on Windows, or utf-16 for Excel's Unicode text. If it is no "
            "text, or is compressed, give its usual ending with `format=`, such as xlsx or csv.gz."
        )
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        problem = f"It is damaged or cut short ({error})."
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"{'Standard input' if str(path) == '-' else path}: {problem}")


def _grid(source: Source, dialect: Dialect, plan: Plan) -> Grid:
    if source.format == "text":
        content = as_utf8(source.content(), dialect)
        return parse_text(content, find_layout(content, dialect, plan), dialect)
    if source.format in WORKBOOKS:
        return read_sheet(source.content(), dialect, plan, has_merges=source.format != "ods")
    if source.format == "parquet":
        file = source.path if source.is_on_disk else source.content()
        frame = stored.frame_of(stored.parquet_parts(file))
    elif source.format == "arff":
        frame = stored.read_arff(as_utf8(source.content(), dialect).decode())
    else:
        frame = stored.read_mat(source.content(), dialect.sheet)
    frame.index += 1
    return Grid(frame, Roles() if dialect.variables_in_rows else plan.roles(list(frame)), "store")
