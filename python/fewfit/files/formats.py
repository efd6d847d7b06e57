"""A file's format and compression, which its name gives, and its content."""

import bz2
import gzip
import io
import lzma
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewfit.files.dialect import Dialect
from fewfit.text import listed

WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
_FORMATS = {
    **dict.fromkeys(["text", "csv", "tsv", "txt"], "text"),
    **{name: name for name in [*WORKBOOKS, "parquet", "arff", "mat"]},
    **dict.fromkeys(["pq", "parq"], "parquet"),
    "excel": "xlsx",
}
_HEAD = 2**16
_COMPRESSIONS: dict[str, Any] = {"gz": gzip, "bz2": bz2, "xz": lzma}


@dataclass(frozen=True)
class Source:
    path: Path
    format: str
    compression: str | None

    @classmethod
    def of(cls, path: str | os.PathLike[str], dialect: Dialect) -> "Source":
        path = Path(path).expanduser()
        endings = path.name.lower().split(".")[1:]
        given = dialect.format.lower().lstrip(".").split(".") if dialect.format else []
        compressions = [e.pop() for e in (given, endings) if e and e[-1] in _COMPRESSIONS]
        if given and (len(given) > 1 or given[0] not in _FORMATS):
            raise ValueError(
                f"`format=` must be one of {listed(_FORMATS, most=20)}, with .gz, .bz2 or .xz "
                f"after it if the file is compressed; got {dialect.format!r}."
            )
        name = "parquet" if path.is_dir() else _FORMATS.get(["", *endings, *given][-1], "text")
        if dialect.sheet is not None and name not in (*WORKBOOKS, "mat"):
            raise ValueError("It is not a workbook, so `sheet=` does not apply.")
        return cls(path, name, next(iter(compressions), None))

    @property
    def is_on_disk(self) -> bool:
        """Whether any part of it can be read without the rest."""
        exists = str(self.path) != "-" and (self.path.is_file() or self.path.is_dir())
        return exists and not self.compression

    def content(self) -> bytes:
        with io.BytesIO(sys.stdin.buffer.read()) if str(self.path) == "-" else self._file() as file:
            if self.compression:
                return bytes(_COMPRESSIONS[self.compression].decompress(file.read()))
            return file.read()

    def _file(self) -> io.BufferedReader:
        if self.path.is_char_device() and not str(self.path).startswith("/dev/std"):
            raise ValueError("It is a device, not a file.")
        return self.path.open("rb")


def as_utf8(content: bytes, dialect: Dialect) -> bytes:
    if dialect.codec != "utf-8":
        content = content.decode(dialect.codec).encode()
    elif not content.isascii():
        content.decode()
    # Loggers pad their files, and DOS marked their end.
    content = content.removeprefix("\ufeff".encode()).rstrip(b"\0\x1a")
    # Python's csv module ends lines so on Windows, which would put a gap after each value.
    if b"\r\r\n" in content[:_HEAD]:
        content = content.replace(b"\r\r\n", b"\r\n")
    if (at := content.find(b"\0")) >= 0:
        raise ValueError(
            f"Line {len(content[: at + 1].splitlines())} holds a NUL byte. If this is Excel's "
            'Unicode text, pass `encoding="utf-16"`; if it is no text, give its `format=`.'
        )
    return content
