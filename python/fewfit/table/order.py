"""Columns that put a table's rows in order: groups or recordings, and time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.api import types

from fewfit.arrays import Ints
from fewfit.text import quoted


def group_codes(values: pd.Series) -> Ints:
    """Groups are numbered as they first appear."""
    if values.hasnans:
        raise ValueError(f"The group column {quoted(values.name)} has empty cells.")
    return pd.factorize(values)[0].astype(np.int64)


def as_stamps(index: pd.Index) -> pd.Index | None:
    """None if the index holds labels, not times."""
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex):
        return index
    if isinstance(index, pd.MultiIndex):
        raise ValueError("The index has several levels; pass each recording as one of a list.")
    if types.is_numeric_dtype(index):
        return index
    dates = pd.to_datetime(index, format="ISO8601", errors="coerce")
    return dates if dates.notna().mean() > 0.5 else None


def time_stamps(values: pd.Series) -> pd.Index:
    stamps = as_stamps(pd.Index(values))
    if stamps is None or stamps.hasnans:
        raise ValueError(
            f"The time column {quoted(values.name)} needs a number or date in every row."
        )
    return stamps


def in_time_order(
    count: int, stamps: pd.Index | None, groups: Ints | None
) -> Iterator[tuple[Ints, pd.Index]]:
    """Each recording's rows in time order, and their times."""
    groups = np.zeros(count, dtype=np.int64) if groups is None else groups
    for rows in pd.Series(groups).groupby(groups).indices.values():
        if stamps is None:
            yield rows, pd.RangeIndex(len(rows))
        else:
            rows = rows[stamps[rows].argsort(kind="stable")]
            yield rows, stamps[rows]
