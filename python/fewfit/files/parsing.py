"""From rows of cells to a typed table, given a layout. It serves a whole file or one block."""

import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TextIO

import numpy as np
import pandas as pd

from fewfit.files import spelling
from fewfit.files.cells import Cells, Origin
from fewfit.files.layout import Dialect, Layout, column_names, split
from fewfit.text import quoted

_TOTAL = re.compile(r"(grand |sub)?totals?|sum(me)?|gesamt(summe)?|totale|totaal|σ", re.IGNORECASE)
_MEAN = re.compile(r"mean|average|avg|mittelwert|moyenne", re.IGNORECASE)
_FENCES = (["```"], ["~~~"])
_COLUMNS_TO_SPOT_TOTALS = 30
_FOOTNOTE_LINES = 10
_WIDE = 200


@dataclass(frozen=True)
class Roles:
    """Columns, by name, that are not simply given the type of their cells."""

    # Read as categories, whatever they hold.
    labels: frozenset[str] = field(default_factory=frozenset)
    # Not needed, so they stay as text rather than cause an error.
    spare: frozenset[str] = field(default_factory=frozenset)


def parse_text(text: TextIO, layout: Layout, roles: Roles, first_line: int) -> pd.DataFrame:
    """The rest of a seekable stream as columns that are numbers or untyped, indexed by line."""
    dialect, names = layout.dialect, layout.names
    start = text.tell()
    marks = [*spelling.MISSING, *dialect.missing]
    # One column more than expected, so that a row that is too long shows up in it.
    columns = range(layout.cells + 1)
    missing: list[str] | Mapping[int, list[str]] = marks
    if layout.coded:
        missing = {j: [""] if j in layout.coded else marks for j in columns}
    as_written = roles.labels | roles.spare
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(
                text,
                sep=r"\s+" if dialect.separator == " " else dialect.separator,
                decimal=dialect.decimal or ".",
                names=columns,
                index_col=False,
                dtype={j: object for j in layout.fragile if names[j] in as_written} or None,
                na_values=missing,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise ValueError(_parser_message(str(error), first_line, len(names))) from None
    except OverflowError:
        raise ValueError("It holds a whole number too large to compute with.") from None
    if len(names) > _WIDE:
        # pandas parses into a block a column, which slows each later step. A copy joins them.
        frame = frame.copy()
    frame.index += first_line
    frame = named_columns(frame, layout)
    text.seek(start)
    return frame.drop(index=_blank_lines(frame, text, layout, first_line))


def named_columns(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Names the columns, having checked that nothing lies beyond the last name."""
    width = len(layout.names)
    beyond = frame.iloc[:, width:].notna().any(axis=1)
    if beyond.any():
        raise ValueError(_too_long(beyond.idxmax(), width))
    return frame.iloc[:, :width].set_axis(layout.names, axis=1)


def without_totals(frame: pd.DataFrame, dialect: Dialect) -> pd.DataFrame:
    """Drops the end of a Markdown fence, a footnote, and last rows that sum up the others."""
    if frame.size and [str(cell).strip() for cell in frame.iloc[-1].dropna()] in _FENCES:
        frame = frame.iloc[:-1]
    gaps = np.flatnonzero(np.diff(frame.index[-_FOOTNOTE_LINES - 1 :]) > 1)
    footnote = frame.iloc[-_FOOTNOTE_LINES - 1 :].iloc[gaps[-1] + 1 :] if gaps.size else frame[:0]
    only_words = not any(spelling.is_value(str(cell).strip()) for cell in footnote.iloc[:, 0])
    if footnote.iloc[:, 1:].size and footnote.iloc[:, 1:].isna().all(axis=None) and only_words:
        warnings.warn(f"Left out the text from line {footnote.index[0]} on.", stacklevel=2)
        frame = frame.iloc[: -len(footnote)]
    while len(frame) > 2 and _sums_up(frame.iloc[:, :_COLUMNS_TO_SPOT_TOTALS], dialect):
        warnings.warn(f"Left out line {frame.index[-1]}, a row of totals or means.", stacklevel=2)
        frame = frame.iloc[:-1]
    return frame


def transposed(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A column for each row, after one of the samples' names; and the line of each column."""
    names = column_names(frame.iloc[:, 0].astype(object).fillna("").map(str))
    values = frame.iloc[:, 1:].to_numpy().T
    turned = pd.DataFrame(values, columns=names, dtype=values.dtype)
    label = "sample" if "sample" not in names else "sample name"
    samples = pd.Series(frame.columns[1:], name=label, dtype=object)
    return pd.concat([samples, turned], axis=1), dict(zip(names, frame.index, strict=True))


def typed(
    frame: pd.DataFrame,
    dialect: Dialect,
    roles: Roles,
    place: Callable[[str, Any], str] = lambda name, line: f"line {line}",
    coded: frozenset[int] = frozenset(),
) -> pd.DataFrame:
    """Gives every column its type, and numbers the rows from 0."""
    frame = frame.copy(deep=False)
    for j, (name, dtype) in enumerate(frame.dtypes.items()):
        if name in roles.labels or dtype.kind == "O":
            origin = Origin(name, partial(place, name))
            frame.isetitem(j, _typed_cells(frame.iloc[:, j], origin, dialect, roles, j in coded))
    if dialect.missing:
        marks = [spelling.number(mark, dialect.decimal or ".") for mark in dialect.missing]
        frame = frame.mask(frame.isin(marks) & [dtype.kind in "fiu" for dtype in frame.dtypes])
    return _narrowed(frame).reset_index(drop=True)


def _typed_cells(
    values: pd.Series, origin: Origin, dialect: Dialect, roles: Roles, coded: bool
) -> pd.Series:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values
    if origin.name not in roles.spare:
        if origin.name not in roles.labels and (dates := _plain_dates(values)) is not None:
            return dates
        cells = Cells(values, origin, dialect, coded)
        return cells.labels() if origin.name in roles.labels else cells.typed()
    try:
        return Cells(values, origin, dialect, coded).verbatim()
    except ValueError:
        return values.map(str)


def _plain_dates(values: pd.Series) -> pd.Series | None:
    """A long log's stamps, all in one ISO form, need no look at each cell."""
    first = str(values.iloc[0])
    if not re.fullmatch(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d", first):
        return None
    dates = pd.to_datetime(values, format=f"%Y-%m-%d{first[10]}%H:%M:%S", errors="coerce")
    return None if dates.hasnans else dates


def _narrowed(frame: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers as integers, whether or not they were written 12.0 or had a blank row."""
    floats = frame.select_dtypes(np.float64)
    for rows in (slice(100), slice(None)):
        values = floats.iloc[rows].to_numpy(float, na_value=np.nan)
        floats = floats.loc[:, ((np.abs(values) < 2**53) & (values == np.floor(values))).all(0)]
    if floats.empty:
        return frame
    parts = [frame.drop(columns=floats.columns), floats.astype(np.int64)]
    return pd.concat(parts, axis=1)[frame.columns]


def _blank_lines(frame: pd.DataFrame, text: TextIO, layout: Layout, first_line: int) -> list[int]:
    """Tells blank lines from rows of missing values, and checks lines that may be too short."""
    last = frame.iloc[:, -1]
    suspects = frame.index[last.isna().to_numpy()]
    if suspects.empty:
        return []
    empty = frame.loc[suspects].isna().all(axis=1)
    separator, width = layout.dialect.separator or "", len(layout.names)
    wanted, lines, number = set(suspects), {}, 0
    for number, line in enumerate(text, first_line):
        if number in wanted:
            lines[number] = line
    if number != frame.index[-1]:
        # Some cell holds a line break, so rows and lines do not pair up.
        return list(empty.index[empty])
    blank = [n for n in empty.index[empty] if not lines[n].strip(f'{separator} \t\n"\x1a')]
    for n in empty.index[~empty]:
        short = (
            len(lines[n].split()) if separator == " " else lines[n].count(separator) + 1
        ) < width
        if short and (rows := split([lines[n]], separator)):
            problem = f"Line {n} has only {len(rows[0].cells)} of {width} cells"
            if separator == " ":
                raise ValueError(f"{problem}. Between spaces, write NA for a missing value.")
            if len(rows[0].cells) > 1 or spelling.is_value(rows[0].cells[0]):
                warnings.warn(f"{problem}; a short row's last cells are missing.", stacklevel=2)
                break
    return blank


def _sums_up(frame: pd.DataFrame, dialect: Dialect) -> bool:
    sums, means, label = [], [], ""
    for name, values in frame.items():
        last = values.iloc[-1]
        if pd.isna(last) or values.dtype.kind in "bmM":
            continue
        if values.dtype.kind == "O":
            if not spelling.is_number(str(last).strip()):
                label = label or ("-" if (values.iloc[:-1] == last).any() else str(last))
                continue
            cells = Cells(values, Origin(name, str), dialect)
            numbers = np.append(cells.numbers_or_nan(strict=False), np.nan)[cells.codes]
        else:
            numbers = values.to_numpy(float, na_value=np.nan)
        above = numbers[:-1][np.isfinite(numbers[:-1])]
        # A column that is zero but for one row equals its sum by chance.
        if np.count_nonzero(above) > 1:
            with np.errstate(all="ignore"):
                sums.append(np.isclose(numbers[-1], above.sum(), rtol=1e-4, atol=0))
                means.append(np.isclose(numbers[-1], above.mean(), rtol=1e-2, atol=0))
    label = label.strip().removesuffix(":")
    if _TOTAL.fullmatch(label) or (_MEAN.fullmatch(label) and means and all(means)):
        return True
    unlabelled = frame.iloc[-1].isna().any() or label not in ("", "-")
    enough = len(sums) > 1 or (len(sums) == 1 and unlabelled)
    return len(frame) > 4 and label != "-" and enough and all(sums)


def _parser_message(error: str, first_line: int, width: int) -> str:
    if found := re.search(r"fields in line (\d+)", error):
        return _too_long(int(found[1]) + first_line - 1, width)
    if found := re.search(r"EOF inside string starting at row (\d+)", error):
        return f"A quotation mark opens on line {int(found[1]) + first_line} and never closes."
    return f"Its rows cannot be told apart: {quoted(error.strip(), 120)}."


def _too_long(line: int, width: int) -> str:
    return (
        f"Line {line} has more cells than the {width} that the header names. Put quotes round a "
        "cell that holds the separator, or set --separator or --header."
    )
