"""From a path to a file's bytes, its text, and the place in that where the rows start."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from fewfit.files.layout import SAMPLE_LINES, Dialect, Layout, find_layout

MAX_LINE_LENGTH = 64 * 2**20
_SAMPLE_LENGTH = 2**18
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}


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
