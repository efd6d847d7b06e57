"""Finds a table's time, and cuts the table into recordings in time order."""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewfit.arrays import Flags
from fewfit.table.calendars import repeated_hour
from fewfit.table.clock import on_grid
from fewfit.table.dates import dates_in
from fewfit.table.names import Names
from fewfit.table.order import (
    compact_dates,
    group_codes,
    in_time_order,
    looks_like_time,
    time_stamps,
)
from fewfit.text import listed, quoted

# As the name of the time column, this says that there is none, and the rows are in order.
NO_TIME = "none"

_UNIT = r"\s*($|[(\[_/])"
_TIME_NAME = re.compile(rf"(?i)(time|date|datetime|timestamp|time.stamp|year){_UNIT}")
# These are as often an input, so the values have to agree.
_MAYBE_TIME_NAME = re.compile(rf"(?i)(t|ds|yr|quarter|month|week|day|hour|period){_UNIT}")
_PARTS = {
    part: re.compile(rf"(?i){spellings}")
    for part, spellings in {
        "year": "year|yr",
        "quarter": "quarter|qtr",
        "month": "month|mon?|mnth",
        "week": "week|wk",
        "day": "day",
        "hour": "hour|hr",
        "minute": "minute",
    }.items()
}
# A shorter rising column is as likely a setting as a clock.
_ROWS_TO_SPOT_CLOCK = 10


@dataclass(frozen=True)
class Time:
    # Empty if the table has no time. Several are a date and a time of day, or parts of a date.
    columns: tuple[str, ...]
    # With NaT or NaN where a row has none.
    stamps: pd.Index | None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        name: str | None,
        taken: Collection[str],
        first: Flags | slice = slice(None),
    ) -> "Time":
        """`name` is the user's choice, if any. The columns `taken` have other roles.

        Where there are several recordings, `first` marks the rows of one.
        """
        names = Names(table.columns)
        if name == NO_TIME and names.get(name) is None:
            return cls((), None)
        free = [column for column in table if column not in taken]
        column = names.find(name) if name else _time_column(table.loc[first, free])
        if column in taken:
            raise ValueError(f"{column!r} has another role, so it cannot be the time.")
        if column is None:
            return cls((), None)
        time = cls((column,), time_stamps(table[column], complete=False))
        if table.loc[first, column].dropna().duplicated().any():
            time = _joined(table, time, free) or time
        if not name:
            which = "is the column" if len(time.columns) == 1 else "is in the columns"
            _note(f"The time {which} {listed(map(repr, time.columns))}; `time=` chooses another.")
        return time


@dataclass(frozen=True)
class Timeline:
    """A table's recordings, each sorted and indexed by time."""

    parts: list[pd.DataFrame]
    time_columns: tuple[str, ...]
    group: str | None

    @classmethod
    def of(
        cls, table: pd.DataFrame, time: str | None, group: str | None, signals: Collection[str]
    ) -> "Timeline":
        """`signals` names columns that cannot be the time.

        A row with none of them, and no other number but its own, goes if it is off the grid.
        """
        group = group and Names(table.columns).find(group)
        if group in signals:
            raise ValueError(f"{group!r} has another role, so it cannot be a signal.")
        groups = group_codes(table[group]) if group else np.zeros(len(table), dtype=np.int64)
        found = Time.of(table, time, [*signals, *([group] if group else [])], groups == 0)
        others = table.drop(columns=[*found.columns, *([group] if group else [])])
        numbers = others.select_dtypes("number", exclude="timedelta")
        row_numbers = (numbers.diff().iloc[1:] == 1).all()
        readings = table[[*signals, *numbers.columns[~row_numbers.to_numpy(bool)]]]
        measured = readings.notna().any(axis=1).to_numpy() | readings.empty
        parts = []
        for rows, index in in_time_order(len(table), found.stamps, groups):
            kept = on_grid(index, measured[rows])
            rows, index = rows[kept], index[kept]
            check_each_has_its_time(index)
            if (np.diff(rows) < 0).any():
                _note(f"Sorted the rows by {found.columns[0]!r}.")
            parts.append(table.take(rows).set_axis(index))
        return cls(parts, found.columns, group)

    @property
    def time(self) -> str | None:
        return self.time_columns[0] if self.time_columns else None

    def alike(self, table: pd.DataFrame) -> "Timeline":
        """Another file's recordings, with its columns spelt as they are here."""
        names = Names(table.columns)
        spellings = {names.get(name): name for name in self.parts[0]}
        return self.of(table.rename(columns=spellings), self.time or NO_TIME, self.group, ())


def check_each_has_its_time(index: pd.Index) -> None:
    name = f"The time column {quoted(str(index.name))}"
    if index.hasnans:
        raise ValueError(f"{name} needs a number or date in every row that has a reading.")
    if index.has_duplicates and not repeated_hour(index).any():
        raise ValueError(
            f"{name} holds {index[index.duplicated()][0]} more than once. Each row needs its own "
            "time; for separate recordings or series, name their column with `group=`."
        )


def _time_column(table: pd.DataFrame) -> str | None:
    kinds = {name: dtype.kind for name, dtype in table.dtypes.items()}
    labels = [name for name, kind in kinds.items() if kind in "OT"]
    found = [name for kind in "Mm" for name in table if kinds[name] == kind]
    found += [name for name in labels if isinstance(table[name].dtype, pd.PeriodDtype)]
    found += [name for name in table if _TIME_NAME.match(str(name))]
    if found:
        return found[0]
    for position, name in enumerate(table):
        values, is_named = table[name].dropna(), _MAYBE_TIME_NAME.match(str(name)) is not None
        if name in labels:
            # A column that only looks like time is found too, and then refused.
            is_likely = is_named or values.is_unique or (position == 0 and values.nunique() > 5)
            if is_likely and looks_like_time(values):
                return name
        elif kinds[name] in "fiu" and len(values) > 1:
            is_clock = (is_named or position == 0) and _is_clock(values, is_named)
            if is_clock or (is_named and _restarts(table, name, labels)):
                return name
    return None


def _is_clock(values: pd.Series, is_named: bool) -> bool:
    if compact_dates(pd.Index(values)) is not None:
        return True
    steps = np.diff(values.to_numpy(float))
    if steps.max() < 0 and ((is_named and values.name != "T") or values.between(1700, 2200).all()):
        steps = -steps
    if steps.min() <= 0 or len(values) < _ROWS_TO_SPOT_CLOCK:
        return False
    return is_named or bool((np.abs(steps / np.median(steps) - 1) < 0.15).mean() > 0.5)


def _restarts(table: pd.DataFrame, name: str, labels: list[str]) -> bool:
    """Whether each label of another column has every value of this one once."""
    return any(
        1 < table[label].nunique() < table[name].nunique()
        and table[label].nunique() * table[name].nunique() == len(table)
        and not table.duplicated([label, name]).any()
        for label in labels
    )


def _joined(table: pd.DataFrame, time: Time, free: list[str]) -> Time | None:
    """A date with its time of day, or a year with its month, where those have their own columns."""
    assert time.stamps is not None
    columns, stamps = list(time.columns), time.stamps
    named = {part: n for n in free for part, form in _PARTS.items() if form.fullmatch(str(n))}
    if named.get("year") == columns[0] and stamps.dtype.kind in "fiu":
        within = next((part for part in ("month", "quarter", "week") if part in named), None)
        if within is None:
            return None
        day = [named["day"]] if within == "month" and "day" in named else []
        day = [name for name in day if table[name].dtype.kind in "fiu"]
        columns += [named[within], *day]
        stamps = _from_parts(table[columns], within)
    if (
        not isinstance(stamps, pd.DatetimeIndex)
        or (stamps != stamps.normalize())[stamps.notna()].any()
    ):
        return None
    clocks = [name for name in free if table[name].dtype.kind == "m"][:1]
    lengths = {name: table[name] for name in clocks} or {
        named[part]: pd.to_timedelta(table[named[part]], unit=part)
        for part in ("hour", "minute")
        if part in named and table[named[part]].dtype.kind in "fiu"
    }
    for length in lengths.values():
        stamps = stamps + pd.TimedeltaIndex(length)
    return Time((*columns, *lengths), stamps.rename(columns[0]))


def _from_parts(parts: pd.DataFrame, within: str) -> pd.DatetimeIndex:
    year, part, *day = (
        parts[name].astype("Int64" if parts[name].dtype.kind == "f" else "string").astype("string")
        for name in parts
    )
    if within == "week":
        dates = pd.to_datetime(year + "-" + part + "-1", format="%G-%V-%u", errors="coerce")
    elif within == "quarter":
        dates = dates_in(year + "Q" + part.str.lstrip("Qq"), parts.columns[1])
    else:
        dates = dates_in(year + "-" + part + "-" + (day[0] if day else "1"), parts.columns[1])
    if dates is None:
        raise ValueError(f"The columns {listed(map(repr, parts))} cannot be read as dates.")
    return pd.DatetimeIndex(dates)


def _note(text: str) -> None:
    warnings.warn(text, stacklevel=4)
