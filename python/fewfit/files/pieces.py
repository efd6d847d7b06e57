"""Cutting a table's file into pieces that can be read apart, on any worker."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import pandas as pd

from fewfit.files import stored
from fewfit.files.columns import typed
from fewfit.files.dialect import Dialect
from fewfit.files.ending import Sums, finished
from fewfit.files.formats import Source, as_utf8
from fewfit.files.grid import Grid
from fewfit.files.layout import Layout, find_layout
from fewfit.files.parsing import parse_text
from fewfit.files.plan import Plan, Roles
from fewfit.files.reader import naming_the_file, read_planned

# Parsing a piece takes several times its size.
BYTES = 8 * 2**20
# A table of this size in memory is never worth cutting.
ALWAYS_FITS = 200 * 10**6


@dataclass(frozen=True)
class TextPiece:
    path: Path
    dialect: Dialect
    layout: Layout
    start: int
    length: int
    # Of the byte at `start`, from 1.
    line: int
    is_last: bool

    def read(self, roles: Roles, above: Sums | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Its cells and its typed rows. The last piece needs the sums of those above."""
        with self.path.open("rb") as file:
            file.seek(self.start)
            content = as_utf8(file.read(self.length), self.dialect)
        grid = parse_text(content, replace(self.layout, roles=roles), self.dialect, self.line)
        if self.is_last:
            grid, table = finished(grid, self.dialect, above)
            return grid.cells.reset_index(drop=True), table
        return grid.cells.reset_index(drop=True), typed(grid, self.dialect)

    @property
    def place(self) -> str:
        return f"line {self.line}"


@dataclass(frozen=True)
class ParquetPiece:
    dialect: Dialect
    parts: tuple[stored.Part, ...]
    # From 1.
    row: int

    def read(self, roles: Roles, above: Sums | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
        cells = stored.frame_of(self.parts)
        grid = Grid(cells.set_axis(cells.index + self.row), roles, "store")
        return cells, typed(grid, self.dialect)

    @property
    def place(self) -> str:
        return f"row {self.row}"


Piece = TextPiece | ParquetPiece


def read_in_turn(
    path: str | os.PathLike[str], dialect: Dialect, plan: Plan
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """As `read_planned` for a model, but a long file comes in pieces, to save memory."""
    with naming_the_file(path, dialect):
        if size_in_memory(path, dialect) > ALWAYS_FITS and not why_not_in_pieces(path, dialect):
            parts, roles = cut(path, dialect, plan)
            above = None
            for part in parts:
                cells, table = part.read(roles, above)
                above = Sums.of(table) if above is None else above + Sums.of(table)
                if len(table):
                    yield cells, table
            return
    yield read_planned(path, dialect, plan)


def why_not_in_pieces(path: str | os.PathLike[str], dialect: Dialect) -> str | None:
    source = Source.of(path, dialect)
    if source.compression:
        return "it is compressed"
    if str(path) == "-" or (source.path.exists() and not source.is_on_disk):
        return "it is not a regular file"
    if dialect.variables_in_rows:
        return "its variables are in rows"
    if source.format not in ("text", "parquet"):
        return "it is neither text nor Parquet"
    return (
        None if "a\n".encode(dialect.codec).endswith(b"a\n") else f"it is {dialect.encoding} text"
    )


def size_in_memory(path: str | os.PathLike[str], dialect: Dialect) -> int:
    """Roughly, in bytes. A short number as text is smaller than the eight bytes that it becomes."""
    source = Source.of(path, dialect)
    if source.format == "parquet" and source.is_on_disk:
        return sum(part.size for part in stored.parquet_parts(source.path))
    return 2 * source.path.stat().st_size if source.path.is_file() else 0


def cut(
    path: str | os.PathLike[str], dialect: Dialect, plan: Plan, size: int = BYTES
) -> tuple[list[Piece], Roles]:
    """Pieces of about `size` bytes, but never less than a Parquet file's row group."""
    source = Source.of(path, dialect)
    path = source.path.resolve()
    if source.format == "parquet":
        parts = stored.parquet_parts(path)
        roles = plan.roles(list(stored.frame_of(parts[:1])))
        return list(_parquet_pieces(parts, dialect, size)), roles
    with path.open("rb") as file:
        head = file.read(BYTES)
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 or None]
        layout = find_layout(as_utf8(head, dialect), dialect, plan)
        file.seek(0)
        spans = _text_spans(file, size)
        return [TextPiece(path, dialect, layout, *span) for span in spans], layout.roles


def _parquet_pieces(
    parts: list[stored.Part], dialect: Dialect, size: int
) -> Iterator[ParquetPiece]:
    first, row, held = 0, 1, 0
    for end, part in enumerate(parts, 1):
        if (held := held + part.size) >= size or end == len(parts):
            yield ParquetPiece(dialect, tuple(parts[first:end]), row)
            first, row, held = end, row + sum(each.rows for each in parts[first:end]), 0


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
