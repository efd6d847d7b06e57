"""How a table's cells were written, so that new rows are read as the training rows were.

`read_table` leaves a `Notation` in its frame's `attrs`, which pandas carries into any rows and
columns taken from it. A model's `fit` picks it up from there, and the model file keeps it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec
import pandas as pd

_KEY = "fewfit"

Kind = Literal["number", "flag", "date", "duration", "label"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ColumnNotation:
    name: str
    kind: Kind = "number"
    # What stood beside each number, such as "kg" or "$". With "%" the numbers became fractions.
    unit: str = ""
    # Only where it is not the table's.
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None


@dataclass(frozen=True)
class Notation:
    """It holds no cell. A model's labels are in its `Schema`."""

    # None where the file did not show it.
    separator: str | None = None
    decimal: DecimalMark | None = None
    # The user's further marks for a missing value.
    missing: tuple[str, ...] = ()
    # Those that are neither bare numbers nor labels.
    columns: tuple[ColumnNotation, ...] = ()

    def attach(self, table: pd.DataFrame) -> None:
        # As text, since pandas copies `attrs` at every step and writes them to Parquet as JSON.
        table.attrs[_KEY] = msgspec.json.encode(self).decode()


def notation_of(*tables: Any) -> Notation | None:
    """That of the columns of frames, series or lists of them. None if no file gave any."""
    read = [table for table in _pandas_objects(tables) if _KEY in table.attrs]
    if not read:
        return None
    texts = dict.fromkeys(table.attrs[_KEY] for table in read)
    notations = [msgspec.json.decode(text, type=Notation) for text in texts]
    columns = {column.name: column for notation in notations for column in notation.columns}
    names = {name for table in read for name in _names(table)} if columns else set()
    return replace(
        notations[0],
        missing=tuple(dict.fromkeys(mark for each in notations for mark in each.missing)),
        columns=tuple(column for name, column in columns.items() if name in names),
    )


def _pandas_objects(values: Any) -> Iterator[Any]:
    for value in values:
        # A Dask collection has an empty frame that stands for its blocks.
        value = getattr(value, "_meta", value) if hasattr(type(value), "dask") else value
        if isinstance(value, pd.DataFrame | pd.Series):
            yield value
        elif isinstance(value, list | tuple) and any(hasattr(v, "attrs") for v in value[:1]):
            yield from _pandas_objects(value)


def _names(table: pd.DataFrame | pd.Series) -> list[Any]:
    return [*table.index.names, *(table.columns if table.ndim == 2 else [table.name])]
