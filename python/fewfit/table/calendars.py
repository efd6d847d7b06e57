"""Calendars whose steps are not equal lengths of time: days of the month, and opening hours.

Each counts ticks, which do step evenly. Stamps here are local times without a zone.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from fewfit.arrays import Flags, Floats, Ints

HOUR, DAY, WEEK = 3600, 86_400, 604_800
MONTH_END = "31"

_SECOND = np.timedelta64(1, "s")
_MONDAY = np.datetime64("1970-01-05")
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_MOST_DAYS_A_MONTH = 3
# Rows that holidays move stay this close to their day of the month.
_MOST_DAYS_OFF = 6


@dataclass(frozen=True)
class MonthDays:
    # Each is a day, which a shorter month brings forward, or a pandas offset such as "BMS".
    anchors: tuple[str, ...]

    @classmethod
    def exact(cls, stamps: np.ndarray) -> "MonthDays | None":
        """If all are on one day of the month, or on its last day where that comes first."""
        days, is_last = _days_of_month(stamps)
        if is_last.all():
            return cls((MONTH_END,))
        return (
            cls((str(days.max()),))
            if ((days == days.max()) | is_last & (days < days.max())).all()
            else None
        )

    @classmethod
    def likely(cls, stamps: np.ndarray) -> "MonthDays | None":
        """A few days of each month, or the one rule that most rows keep."""
        months, (days, is_last) = stamps.astype("M8[M]"), _days_of_month(stamps)
        if len(np.unique(months)) < len(months):
            anchors = np.unique(np.where(is_last, 31, days))
            fits = len(anchors) <= min(_MOST_DAYS_A_MONTH, len(stamps) / 3)
            return cls(tuple(map(str, anchors))) if fits else None
        day, dates = np.bincount(days).argmax(), stamps.astype("M8[D]")
        weekday = _WEEKDAYS[np.bincount((dates - _MONDAY).astype(int) % 7).argmax()]
        weeks = [f"WOM-{week}{weekday}" for week in range(1, 5)]
        rules = [str(day), MONTH_END, "BMS", "BME", *weeks, f"LWOM-{weekday}"]
        misses = np.abs([(_dates(rule, months) - dates).astype(int) for rule in rules])
        best = np.minimum(misses, 1).sum(axis=1).argmin()
        return cls((rules[best],)) if misses[best].max() <= _MOST_DAYS_OFF else None

    def ticks(self, stamps: np.ndarray) -> Floats:
        months = stamps.astype("M8[M]")
        if len(self.anchors) == 1:
            return months.astype(float)
        misses = [np.abs(_dates(rule, months) - stamps.astype("M8[D]")) for rule in self.anchors]
        return months.astype(float) * len(self.anchors) + np.argmin(misses, axis=0)

    def dates(self, ticks: Ints) -> np.ndarray:
        months, which = np.divmod(ticks, len(self.anchors))
        dates = np.array([_dates(rule, months.astype("M8[M]")) for rule in self.anchors])
        return dates[which, np.arange(len(ticks))]


@dataclass(frozen=True)
class Opening:
    # The times of the week that have a row, in seconds from the start of Monday, ascending.
    times: Floats

    @classmethod
    def likely(cls, stamps: np.ndarray, empty_steps: float) -> "Opening | None":
        """The plainest week that accounts for most of the steps that have no row."""
        times = _seconds_since_monday(stamps) % WEEK
        span, chosen = (stamps[-1] - stamps[0]) / _SECOND, None
        for opening in map(cls, _plain_weeks(np.unique(times), span)):
            empty = np.ptp(opening.ticks(stamps)) + 1 - len(stamps)
            if empty <= min(empty_steps / 2, len(stamps) / 2) and empty < empty_steps:
                chosen, empty_steps = opening, empty
        return chosen

    @property
    def per_day(self) -> int | None:
        """None if the open days differ in length."""
        counts = np.unique(self.times // DAY, return_counts=True)[1]
        return int(counts[0]) if np.ptp(counts) == 0 else None

    @property
    def has_pauses(self) -> bool:
        """Whether it is other than a working week of whole days."""
        steps = np.diff(self.times)
        evenly = (steps == DAY / (self.per_day or 1)).sum() >= len(steps) - 1
        return not evenly or len(np.unique(self.times // DAY)) < (5 if self.per_day == 1 else 7)

    def ticks(self, stamps: np.ndarray) -> Floats:
        """A time that is closed lies halfway between two ticks."""
        weeks, times = np.divmod(_seconds_since_monday(stamps), WEEK)
        return (
            weeks * len(self.times)
            + np.searchsorted(self.times, times)
            - 0.5 * ~np.isin(times, self.times)
        )

    def stamps(self, ticks: Ints) -> np.ndarray:
        weeks, which = np.divmod(ticks, len(self.times))
        return _MONDAY + (weeks * WEEK + self.times[which]).astype("m8[s]")


def repeated_hour(index: pd.Index) -> Flags:
    """The rows of a log in local time that pass through an hour again, as the clocks go back."""
    again = np.zeros(len(index), dtype=bool)
    if not isinstance(index, pd.DatetimeIndex) or index.tz or index.is_unique or index.hasnans:
        return again
    repeats, distinct = index[index.duplicated()].sort_values(), np.unique(index)
    hours = repeats.floor("h").value_counts(sort=False)
    step = np.median(np.diff(distinct) / _SECOND) if len(distinct) > 1 else np.inf
    is_change = (
        repeats.is_unique
        and len(distinct) > 2 * len(repeats)
        and (hours * step == HOUR).all()
        and (repeats.day_of_week == 6).all()
        and (repeats.hour < 4).all()
        and repeats.month.isin([3, 4, 9, 10, 11]).all()
        and (np.diff(hours.index) > np.timedelta64(300, "D")).all()
    )
    return index.duplicated() if is_change else again


def clock_gains(index: pd.Index) -> Floats:
    """The seconds by which the local clock has been put forward since the first row."""
    if getattr(index, "tz", None) is not None:
        offsets = (index.tz_localize(None).to_numpy() - index.tz_convert(None).to_numpy()) / _SECOND
        return offsets - offsets[0]
    changes = np.diff(repeated_hour(index).astype(int), prepend=0) > 0
    return np.cumsum(-HOUR * changes, dtype=np.float64)


def _days_of_month(stamps: np.ndarray) -> tuple[Ints, Flags]:
    """Each one's day, and whether that is the month's last."""
    dates, months = stamps.astype("M8[D]"), stamps.astype("M8[M]")
    return (dates - months).astype(np.int64) + 1, dates + 1 == months + 1


def _dates(rule: str, months: np.ndarray) -> np.ndarray:
    firsts = months.astype("M8[D]")
    if rule.isdecimal():
        return np.minimum(firsts + int(rule), (months + 1).astype("M8[D]")) - 1
    offset = to_offset(rule)
    return np.array([offset.rollforward(day) for day in pd.DatetimeIndex(firsts)], "M8[D]")


def _seconds_since_monday(stamps: np.ndarray) -> Floats:
    return (stamps - _MONDAY) / _SECOND


def _plain_weeks(times: Floats, span: float) -> Iterator[Floats]:
    """The same hours on every day, then on some days, then each day's own."""
    if (times % 1).any() or span < 2 * DAY:
        return
    days, hours = np.unique(times // DAY), np.unique(times % DAY)
    yield np.add.outer(DAY * np.arange(7), hours).ravel()
    # One weekend shows a working week. Any other has to be seen again.
    is_long = span >= 2.5 * WEEK
    if is_long or (days.tolist() == [0, 1, 2, 3, 4] and span >= WEEK):
        yield np.add.outer(DAY * days, hours).ravel()
    if is_long:
        yield times
