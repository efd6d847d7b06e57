"""The one table reader: text in any common dialect, Excel and Parquet."""

import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import pandas as pd

from fewfit.files import parsing
from fewfit.files.layout import Dialect, Layout
from fewfit.files.parquet import read_parquet
from fewfit.files.parsing import Roles
from fewfit.files.streams import as_text, open_bytes, text_layout
from fewfit.files.workbook import read_sheet
from fewfit.table.names import Names

# From a table's column names to their roles.
Plan = Callable[[Sequence[str]], Roles]


def read_table(
    path: str | os.PathLike[str],
    *,
    categorical: str | Iterable[str] = (),
    variables_in_rows: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: str | Iterable[str] = (),
    header: int | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Reads a table as people save it: CSV in any common dialect, Excel or Parquet.

    The separator, decimal mark and header are found from the file. Titles, blank rows, a row of
    units and a row of totals are left out. Where a file can be read in two ways, or a column of
    numbers holds a stray word, a `ValueError` names the place and the option that settles it.

    Parameters
    ----------
    path
        A file, or "-" for standard input. Text may be compressed with gzip, bzip2 or xz.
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
        The name or number, from 1, of a workbook's sheet. By default the first that holds cells.
    """
    marks = (missing,) if isinstance(missing, str) else tuple(map(str, missing))
    dialect = Dialect(
        separator, decimal, date_order, marks, header, encoding, sheet, variables_in_rows
    )
    return read_planned(
        path, dialect, lambda names: Roles(labels=frozenset(Names(names).find_all(categorical)))
    )


def read_planned(path: str | os.PathLike[str], dialect: Dialect, plan: Plan) -> pd.DataFrame:
    """`read_table`, for a caller that says what it needs of each column once it has the names."""
    with naming_the_file(path, dialect):
        with open_bytes(path) as source:
            start = source.read(8)
            source.seek(0)
            if start.startswith(b"\xd0\xcf\x11\xe0"):
                raise ValueError("It is an old or encrypted workbook; save it as .xlsx or CSV.")
            if dialect.sheet is not None and not start.startswith(b"PK\x03\x04"):
                raise ValueError("It is not an Excel workbook, so it has no --sheet.")
            if start.startswith(b"PAR1"):
                return _finished(read_parquet(source), dialect, plan, "row")
            if start.startswith(b"PK\x03\x04"):
                frame, layout = read_sheet(source, dialect)
            else:
                frame, layout = _read_text(source, dialect, plan)
        if not dialect.variables_in_rows:
            frame = parsing.without_totals(frame, layout.dialect)
        return _finished(frame, layout.dialect, plan, "line", layout.coded)


@contextmanager
def naming_the_file(path: str | os.PathLike[str], dialect: Dialect) -> Iterator[None]:
    """Turns whatever is wrong with a file's content into one `ValueError`."""
    try:
        yield
        return
    except UnicodeError:
        problem = (
            f"It is not {dialect.encoding or 'UTF-8'} text. Name its encoding with --encoding, "
            "such as cp1252 for Excel on Windows, or utf-16 for Excel's Unicode text."
        )
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        problem = f"It is damaged or cut short ({error})."
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"{'Standard input' if str(path) == '-' else path}: {problem}")


def _read_text(source: IO[bytes], dialect: Dialect, plan: Plan) -> tuple[pd.DataFrame, Layout]:
    with as_text(source, dialect) as text:
        layout = text_layout(text, dialect)
        roles = Roles() if dialect.variables_in_rows else plan(layout.names)
        return parsing.parse_text(text, layout, roles, layout.skipped + 1), layout


def _finished(
    frame: pd.DataFrame,
    dialect: Dialect,
    plan: Plan,
    unit: str,
    coded: frozenset[int] = frozenset(),
) -> pd.DataFrame:
    if frame.empty:
        raise ValueError("It has no rows of data.")
    if not dialect.variables_in_rows:
        roles = plan(list(frame.columns))
        return parsing.typed(frame, dialect, roles, lambda _, line: f"{unit} {line}", coded)
    if frame.shape[1] < 2:
        raise ValueError("It has the names of variables, but no samples.")
    frame, lines = parsing.transposed(frame)
    roles = plan(list(frame.columns))
    return parsing.typed(frame, dialect, roles, lambda name, _: f"{unit} {lines.get(name, 1)}")
