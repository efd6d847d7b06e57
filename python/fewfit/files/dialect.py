"""The user's word on how a file is written."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from fewfit.table.notation import DateOrder, DecimalMark

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Dialect:
    """The arguments of `read_table`. None means "find out"."""

    separator: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing: Sequence[str] = ()
    header: int | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    variables_in_rows: bool = False
    format: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"`decimal=` must be '.' or ','; got {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise ValueError(f"`date_order=` must be dmy or mdy; got {self.date_order!r}.")
        if self.header is not None and self.header < 0:
            raise ValueError(f"`header=` must be a line number, or 0; got {self.header!r}.")
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise ValueError(
                    f"`separator=` must be one character, tab or space; got {self.separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        marks = self.missing if isinstance(self.missing, list | tuple | set) else [self.missing]
        object.__setattr__(self, "missing", tuple(map(str, marks)))
        try:
            "".encode(self.codec)
        except LookupError:
            raise ValueError(f"`encoding=` is {self.encoding!r}, which is not known.") from None

    @property
    def codec(self) -> str:
        return codecs.lookup(self.encoding or "utf-8").name
