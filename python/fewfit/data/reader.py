"""The one table reader: text in any common dialect, Excel and Parquet."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, TextIO

import pandas as pd

from fewfit.data import parsing
from fewfit.data.header import Row
from fewfit.data.layout import (
    SAMPLE_LINES,
    Dialect,
    Layout,
    column_names,
    find_layout,
    layout_of_rows,
)
from fewfit.data.names import Names
from fewfit.data.parsing import Roles
from fewfit.text import listed

MAX_LINE_LENGTH = 64 * 2**20
_SAMPLE_LENGTH = 2**18
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}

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
                return _finished(_read_parquet(source), dialect, plan, "row")
            if start.startswith(b"PK\x03\x04"):
                frame, layout = _read_sheet(source, dialect)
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


@contextmanager
def open_bytes(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A seekable stream of the file's content, uncompressed."""
    with ExitStack() as stack:
        source: IO[bytes]
        if str(path) == "-":
            source = io.BytesIO(sys.stdin.buffer.read())
        else:
            source = stack.enter_context(Path(path).expanduser().open("rb"))
        if not source.seekable():
            source = io.BytesIO(source.read())
        start = source.read(8)
        source.seek(0)
        for signature, library in _COMPRESSIONS.items():
            if start.startswith(signature):
                source = stack.enter_context(library.open(source))
        yield source


def as_text(source: IO[bytes], dialect: Dialect) -> TextIO:
    try:
        encoding = codecs.lookup(dialect.encoding or "utf-8").name
        return io.TextIOWrapper(source, "utf-8-sig" if encoding == "utf-8" else encoding)
    except LookupError:
        raise ValueError(f"--encoding {dialect.encoding!r} is not a known encoding.") from None


def text_layout(text: TextIO, dialect: Dialect) -> Layout:
    """Finds the layout from the start of `text`, and leaves that at the first row of data."""
    lines: list[str] = []
    length, title = 0, dialect.header or 0
    while len(lines) < title + (SAMPLE_LINES if length < _SAMPLE_LENGTH else 8):
        line = text.readline(MAX_LINE_LENGTH)
        if not line:
            break
        if len(line) == MAX_LINE_LENGTH:
            raise ValueError(f"Line {len(lines) + 1} is over {MAX_LINE_LENGTH:,} characters long.")
        if "\0" in line:
            raise ValueError(
                f"Line {len(lines) + 1} holds a NUL byte, so this is not a table as text, or it "
                "needs --encoding utf-16."
            )
        lines.append(line.removeprefix("\ufeff"))
        length += len(line)
    layout = find_layout(lines, dialect)
    text.seek(0)
    for _ in range(layout.skipped):
        text.readline()
    return layout


def _read_text(source: IO[bytes], dialect: Dialect, plan: Plan) -> tuple[pd.DataFrame, Layout]:
    with as_text(source, dialect) as text:
        layout = text_layout(text, dialect)
        roles = Roles() if dialect.variables_in_rows else plan(layout.names)
        return parsing.parse_text(text, layout, roles, layout.skipped + 1), layout


def _read_sheet(source: IO[bytes], dialect: Dialect) -> tuple[pd.DataFrame, Layout]:
    _require("openpyxl", "Excel")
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


def _read_parquet(source: IO[bytes]) -> pd.DataFrame:
    _require("pyarrow", "Parquet")
    import pyarrow

    try:
        frame = pd.read_parquet(source, engine="pyarrow")
    except (pyarrow.ArrowException, OSError, LookupError, TypeError) as error:
        raise ValueError(f"It is not a readable Parquet file ({error}).") from None
    return parquet_columns(frame)


def parquet_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that holds data becomes a column, and rows count from 1."""
    is_data = any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex)
    frame = frame.reset_index(drop=not is_data)
    frame.index += 1
    return frame.set_axis(column_names(map(str, frame.columns)), axis=1)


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


def _require(package: str, kind: str) -> None:
    if find_spec(package) is None:
        raise ModuleNotFoundError(f"Reading {kind} files needs {package}: pip install {package}")
