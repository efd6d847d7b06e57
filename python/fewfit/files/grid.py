"""A table's cells as the file has them, before any is interpreted."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd
import pyarrow as pa

from fewfit.files.plan import Roles
from fewfit.table.notation import DecimalMark

TEXT = pd.ArrowDtype(pa.large_string())


@dataclass(frozen=True)
class Grid:
    # Indexed by line. A column has the type that the file gives it, or else is `TEXT`.
    cells: pd.DataFrame
    roles: Roles
    # A text file says nothing of types, a sheet knows text from numbers, and a store knows all.
    medium: Literal["text", "sheet", "store"]
    separator: str | None = None
    # As the first rows show it.
    decimal: DecimalMark | None = None
    # The lines whose cells are all empty, as opposed to marked as missing.
    empty: frozenset[int] = frozenset()


def texts_of(column: pd.Series) -> pa.Array:
    """A column of text as one array, with "" for nothing."""
    return as_one_array(pa.array(column, from_pandas=True))


def as_one_array(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    return texts.cast(pa.large_string()).fill_null("")
