"""Cutting a table's file into pieces that can be read apart, on any worker."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pandas as pd

from fewfit.files import parsing
from fewfit.files.layout import Dialect, Layout
from fewfit.files.parquet import parquet_columns
from fewfit.files.parsing import Roles
from fewfit.files.streams import as_text, open_bytes, text_layout

# Parsing a piece takes several times its size.
BYTES = 8 * 2**20
# A table of this size in memory is never worth cutting.
ALWAYS_FITS = 200 * 10**6


@dataclass(frozen=True)
class TextPiece:
    path: Path
    layout: Layout
    start: int
    length: int
    # Of the byte at `start`, from 1.
    line: int
    is_last: bool

    def read(self, roles: Roles) -> pd.DataFrame:
        with self.path.open("rb") as file:
            file.seek(self.start)
            content = io.BytesIO(file.read(self.length))
        dialect = self.layout.dialect
        first_line = max(self.line, self.layout.skipped + 1)
        with as_text(content, dialect) as text:
            for _ in range(first_line - self.line):
                text.readline()
            frame = parsing.parse_text(text, self.layout, roles, first_line)
        if self.is_last:
            frame = parsing.without_totals(frame, dialect)
        return parsing.typed(frame, dialect, roles, coded=self.layout.coded)

    @property
    def names(self) -> list[str]:
        return list(self.layout.names)

    @property
    def place(self) -> str:
        return f"line {self.line}"


@dataclass(frozen=True)
class ParquetPiece:
    path: Path
    dialect: Dialect
    row_groups: tuple[int, ...]
    # From 1.
    row: int

    def read(self, roles: Roles) -> pd.DataFrame:
        frame = self._frame(self.row_groups)
        frame.index += self.row - 1
        return parsing.typed(frame, self.dialect, roles, lambda _, row: f"row {row}")

    @property
    def names(self) -> list[str]:
        return list(self._frame(()).columns)

    @property
    def place(self) -> str:
        return f"row {self.row}"

    def _frame(self, row_groups: tuple[int, ...]) -> pd.DataFrame:
        from pyarrow.parquet import ParquetFile

        with ParquetFile(self.path) as file:
            table = file.read_row_groups(row_groups, use_threads=False, use_pandas_metadata=True)
        return parquet_columns(table.to_pandas(self_destruct=True))


Piece = TextPiece | ParquetPiece


def why_not_in_pieces(path: Path, dialect: Dialect) -> str | None:
    if str(path) == "-" or (path.exists() and not path.is_file()):
        return "it is not a regular file"
    if dialect.variables_in_rows:
        return "its variables are in rows"
    with path.open("rb") as file, open_bytes(path) as content:
        start = file.read(8)
        if start != content.read(8):
            return "it is compressed"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or dialect.sheet is not None:
        return "it is a workbook"
    with as_text(io.BytesIO(), dialect) as text:
        line_end = codecs.encode("a\n", text.encoding)
    return None if line_end.endswith(b"a\n") else f"it is {dialect.encoding} text"


def size_in_memory(path: Path) -> int:
    """Roughly, in bytes. A short number as text is smaller than the eight bytes that it becomes."""
    if not _is_parquet(path):
        return 2 * path.stat().st_size
    from pyarrow.parquet import read_metadata

    metadata = read_metadata(path)
    return 8 * metadata.num_rows * metadata.num_columns


def cut(path: Path, dialect: Dialect, size: int = BYTES) -> list[Piece]:
    """Pieces of about `size` bytes, but never less than a Parquet file's row group."""
    path = path.resolve()
    if _is_parquet(path):
        return list(_parquet_pieces(path, dialect, size))
    with path.open("rb") as file, as_text(file, dialect) as text:
        layout = text_layout(text, dialect)
    with path.open("rb") as file:
        return [TextPiece(path, layout, *span) for span in _text_spans(file, size)]


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _parquet_pieces(path: Path, dialect: Dialect, size: int) -> Iterator[ParquetPiece]:
    from pyarrow.parquet import read_metadata

    metadata = read_metadata(path)
    first_group, first_row, rows = 0, 1, 0
    for group in range(metadata.num_row_groups):
        rows += metadata.row_group(group).num_rows
        if 8 * rows * metadata.num_columns >= size or group == metadata.num_row_groups - 1:
            yield ParquetPiece(path, dialect, tuple(range(first_group, group + 1)), first_row)
            first_group, first_row, rows = group + 1, first_row + rows, 0


def _text_spans(file: IO[bytes], size: int) -> Iterator[tuple[int, int, int, bool]]:
    """The fields of each `TextPiece`, from its start on."""
    start, line = 0, 1
    while content := file.read(size):
        line_end = b"\n" if b"\n" in content else b"\r"
        is_last = not file.read(1)
        length = len(content) if is_last else _last_row_end(content, line_end)
        if not length:
            raise ValueError(
                f"Line {line} is over {size:,} bytes long, too long to read in pieces."
            )
        yield start, length, line, is_last
        start, line = start + length, line + content.count(line_end, 0, length)
        file.seek(start)


def _last_row_end(content: bytes, line_end: bytes) -> int:
    last = end = content.rfind(line_end) + 1
    quotes = content.count(b'"', 0, end)
    while quotes % 2 and end > last // 2:
        before = content.rfind(line_end, 0, end - 1) + 1
        quotes, end = quotes - content.count(b'"', before, end), before
    # A quote that never closes is an inch mark. If it was not, parsing the piece says so.
    return last if quotes % 2 or not end else end
