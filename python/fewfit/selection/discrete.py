"""Which columns hold names, not quantities."""

from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Flags
from fewfit.table.schema import Schema, Table


def declared_discrete(discrete_features: Any, table: Table) -> list[int]:
    """The positions that the setting names: "auto", a flag, a mask, positions or names."""
    width = table.shape[1]
    if isinstance(discrete_features, bool | np.bool_):
        return list(range(width)) if discrete_features else []
    if isinstance(discrete_features, str) and discrete_features == "auto":
        return []
    listed = np.asarray(discrete_features)
    if listed.ndim == 1:
        if listed.dtype == bool:
            if len(listed) == width:
                return np.flatnonzero(listed).tolist()
        elif listed.dtype.kind in "iu" or not len(listed):
            if all(-width <= position < width for position in listed):
                return sorted({int(position) % width for position in listed})
        elif isinstance(table, pd.DataFrame) and np.isin(listed, table.columns).all():
            return np.flatnonzero(table.columns.isin(listed)).tolist()
    raise ValueError(
        f"discrete_features must be 'auto', True, False, a mask of the {width} columns, or a list "
        f"of their positions or names; got {discrete_features!r}."
    )


def nominal_columns(schema: Schema) -> Flags:
    """An ordered category is cut like a number."""
    return np.array([column.kind == "category" and not column.ordered for column in schema.columns])
