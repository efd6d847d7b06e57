"""From text to a grid of cells, given a layout. It serves a whole file or one piece."""

import io
import re
import warnings
from collections.abc import Collection
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from fewfit.arrays import Flags, Ints
from fewfit.files import spelling
from fewfit.files.dialect import Dialect
from fewfit.files.grid import TEXT, Grid, texts_of
from fewfit.files.layout import COMMENT, NO_SEPARATOR, Layout
from fewfit.table.labels import MISSING
from fewfit.text import counted, quoted

_WIDE = 200
# Before 3.1, pandas drops the digits after the 17th decimal place unless it is told not to.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACT: dict[str, Any] = {} if _IS_EXACT else {"float_precision": "round_trip"}


def parse_text(content: bytes, layout: Layout, dialect: Dialect, first_line: int = 1) -> Grid:
    """`content` is UTF-8, and starts at that line of the file."""
    text = _Text(content, first_line, layout)
    roles, columns = layout.roles, range(layout.cells + 1)
    labels = roles.label_columns() | roles.spare
    named = {j for j, name in enumerate(layout.names) if name in labels}
    as_text = set(columns) if roles.keeps_cells else {*layout.text, *named}
    # pandas is slow to treat each column of a wide table in its own way.
    first = set() if len(columns) > _WIDE and not roles.keeps_cells else as_text
    frame = _parsed(text, layout, dialect, first)
    as_text = as_text | {j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "fi"}
    # What pandas makes of anything but numbers and whole text loses its spelling.
    if any(infer_dtype(frame[j]) != "string" or frame[j].hasnans for j in as_text - first):
        frame = _parsed(text, layout, dialect, as_text)
    else:
        for j in as_text - first:
            frame[j] = frame[j].astype(TEXT)
    frame.index = text.lines_of(frame)
    frame = named_columns(frame, layout)
    blank, empty = _check_short_rows(frame, text, layout)
    frame = frame.drop(index=blank) if len(blank) else frame
    return Grid(frame, roles, "text", layout.separator, layout.decimal, frozenset(empty.tolist()))


def named_columns(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Names the columns, having checked that nothing lies beyond the last name."""
    width = len(layout.names)
    for _, column in frame.iloc[:, width:].items():
        if not (nothing := _is_missing(column)).all():
            raise ValueError(_too_long(frame.index[nothing.argmin()], width))
    return frame.iloc[:, :width].set_axis(layout.names, axis=1)


class _Text:
    """The lines of data, without comments, and their numbers in the file."""

    def __init__(self, content: bytes, first_line: int, layout: Layout) -> None:
        ends = re.finditer(rb"\r\n|\r|\n|\Z", content)
        skipped = list(islice(ends, max(0, layout.skipped + 1 - first_line)))
        self.content, self.start = content, skipped[-1].end() if skipped else 0
        self._first = first_line + len(skipped)
        self._kept: Ints | None = None
        if content.find(b"#", self.start) >= 0 and (b"\n#" in content or content[:1] == b"#"):
            self._drop_comments(layout)

    def lines(self) -> list[bytes]:
        return self.content[self.start :].splitlines(keepends=True)

    def line(self, position: Any) -> Any:
        return self._first + (position if self._kept is None else self._kept[position])

    def position(self, lines: Ints) -> Ints:
        at = lines - self._first
        return at if self._kept is None else np.searchsorted(self._kept, at)

    def lines_of(self, frame: pd.DataFrame) -> pd.Index:
        """A cell in quotation marks may hold line breaks."""
        breaks: Any = 0
        if self.content.find(b'"', self.start) >= 0:
            for j in np.flatnonzero(frame.dtypes == TEXT):
                texts = texts_of(frame.iloc[:, j])
                if any(end in bytes(texts.buffers()[2] or b"") for end in b"\r\n"):
                    breaks += pc.count_substring_regex(texts, "\r\n|\r|\n").to_numpy()
        if self._kept is None and not np.any(breaks):
            return pd.RangeIndex(self._first, self._first + len(frame))
        return pd.Index(self.line(np.arange(len(frame)) + np.cumsum(breaks) - breaks))

    def _drop_comments(self, layout: Layout) -> None:
        lines = self.lines()
        texts = pa.array(lines, pa.large_string())
        comments = spelling.matches(texts, COMMENT)
        quotes = pc.count_substring(texts, '"').to_numpy()
        if not layout.has_comments:
            # A label may start with #, too. Its row may go on in the next line.
            is_row = _cell_counts(texts, layout) == len(layout.names)
            spaced = spelling.matches(texts, "^# ")
            is_row |= (quotes % 2 == 1) & (~spaced | (0 in layout.text))
            comments &= ~is_row | (spaced & (layout.separator == " " or 0 not in layout.text))
        comments &= (np.cumsum(quotes * ~comments) - quotes * ~comments) % 2 == 0
        if comments.any():
            count, first = counted(int(comments.sum()), "comment"), self.line(comments.argmax())
            warnings.warn(f"Left out {count} among the rows, from line {first}.", stacklevel=2)
            self.content, self.start = b"".join(compress(lines, ~comments)), 0
            self._kept = np.flatnonzero(np.append(~comments, True))


def _parsed(
    text: _Text, layout: Layout, dialect: Dialect, as_text: Collection[int]
) -> pd.DataFrame:
    # One column more than expected, so that a row that is too long shows up in it.
    columns, marks = range(layout.cells + 1), [*MISSING, *dialect.missing]
    separator, source = layout.separator or NO_SEPARATOR, io.BytesIO(text.content)
    source.seek(text.start)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(
                source,
                sep=r"\s+" if separator == " " else separator,
                decimal=layout.decimal or ".",
                names=columns,
                index_col=False,
                dtype=dict.fromkeys(as_text, TEXT) or None,
                na_filter=len(as_text) < len(columns),
                na_values={j: marks for j in columns if j not in as_text} if as_text else marks,
                keep_default_na=False,
                skipinitialspace=not layout.roles.keeps_cells or _has_spaced_quote(text, separator),
                skip_blank_lines=False,
                **_EXACT,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise ValueError(_parser_message(str(error), text, len(layout.names))) from None
    except OverflowError:
        raise ValueError("It holds a whole number too large to compute with.") from None
    # pandas parses into a block a column, which slows each later step. A copy joins them.
    return frame.copy() if len(columns) - len(as_text) > _WIDE else frame


def _has_spaced_quote(text: _Text, separator: str) -> bool:
    pattern = re.compile(re.escape(separator.encode()) + b' +"')
    found = (text.content.find(mark, text.start) >= 0 for mark in (b'"', b" "))
    return all(found) and pattern.search(text.content, text.start) is not None


def _is_missing(column: pd.Series) -> Flags:
    if column.dtype != TEXT:
        return column.isna().to_numpy()
    texts = pa.array(column)
    nothing = pc.or_(pc.equal(pc.binary_length(texts), 0), pc.ascii_is_space(texts))
    return np.asarray(nothing.fill_null(True))


def _cell_counts(lines: pa.Array, layout: Layout) -> Ints:
    if layout.separator == " ":
        return pc.count_substring_regex(lines, r'"[^"]*"|\S+').to_numpy()
    if pc.any(pc.match_substring(lines, '"')).as_py():
        lines = pc.replace_substring_regex(lines, '"[^"]*"', "")
    return pc.count_substring(lines, layout.separator or NO_SEPARATOR).to_numpy() + 1


def _check_short_rows(frame: pd.DataFrame, text: _Text, layout: Layout) -> tuple[Ints, Ints]:
    """The lines that are blank, and so no rows; and those of rows whose cells are all empty."""
    suspects = frame.index[_is_missing(frame.iloc[:, -1])].to_numpy()
    if not len(suspects):
        return suspects, suspects
    separator, width = layout.separator or NO_SEPARATOR, len(layout.names)
    lines = pa.array(text.lines(), pa.large_string()).take(text.position(suspects))
    empty = pc.equal(pc.utf8_trim(lines, f'{separator} \t\r\n"'), "").to_numpy(zero_copy_only=False)
    cells = _cell_counts(lines, layout)
    # A line with no separator that is no value is a footnote, or will be named as a stray word.
    short = ~empty & (cells < width) & (pc.count_substring(lines, '"').to_numpy() % 2 == 0)
    if separator != " ":
        short &= (cells > 1) | spelling.matches(lines, r"^\s*[-+]?[\d.]")
    # LabVIEW, for one, names a last column that no row fills.
    if short.any() and not (len(suspects) == len(frame) and (cells[~empty] == width - 1).all()):
        at = short.argmax()
        problem = f"Line {suspects[at]} has only {cells[at]} of {width} cells"
        if separator == " " and spelling.matches(lines, r"(^|\s)[-+]?[\d.]+(\s|$)")[short].any():
            raise ValueError(f"{problem}. Between spaces, write NA for a missing value.")
        warnings.warn(f"{problem}; a short row's last cells are missing.", stacklevel=2)
    blank = empty & (cells <= 1) & (width > 1)
    return suspects[blank], suspects[empty & ~blank]


def _parser_message(error: str, text: _Text, width: int) -> str:
    if found := re.search(r"fields in line (\d+)", error):
        return _too_long(text.line(int(found[1]) - 1), width)
    if found := re.search(r"EOF inside string starting at row (\d+)", error):
        return f"A quotation mark opens on line {text.line(int(found[1]))} and never closes."
    return f"Its rows cannot be told apart: {quoted(error.strip(), 120)}."


def _too_long(line: int, width: int) -> str:
    return (
        f"Line {line} has more cells than the {width} that the header names. Put quotes round a "
        "cell that holds the separator, or set `separator=` or `header=`."
    )
