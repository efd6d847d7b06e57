"""Dates of the year on which a daily series stands out, such as 25 December.

Waves are too smooth for those, and a season of 365 steps slips at each leap year. A date is
100·month + day.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fewfit.arrays import Floats, Ints
from fewfit.table.clock import Clock

_MOST_DATES = 20
# In spreads of the rest: how far out a date lies in every year, and in its mean over the years.
_LEAST_EACH_YEAR, _LEAST_MEAN = 2.0, 5.0
_LEAP_DAY = 229


def is_daily(clock: Clock | None) -> bool:
    return clock is not None and (clock.unit, clock.step) == ("day", 1)


def date_columns(dates: Sequence[int], clock: Clock | None, steps: Ints) -> Floats:
    """A 0/1 column for each date, at these numbers of steps after the clock's last."""
    if not dates or clock is None:
        return np.empty((len(steps), 0))
    return np.equal.outer(_dates_at(clock, steps), dates).astype(float)


def standing_out(rest: Floats, clock: Clock) -> list[int]:
    """The dates whose rests lie far to one side in two years or more, and in most years."""
    known = np.flatnonzero(~np.isnan(rest))
    dates, scaled = _dates_at(clock, known + 1 - len(rest)), rest[known] / spread(rest)
    years = np.bincount(dates)
    means = np.bincount(dates, scaled) / np.maximum(years, 1)
    far = np.bincount(dates, scaled * np.sign(means[dates]) > _LEAST_EACH_YEAR)
    evidence = np.abs(means) * np.sqrt(years) * ((far >= 2) & (far >= 0.75 * years))
    strongest = np.argsort(-evidence, kind="stable")[:_MOST_DATES]
    return sorted(int(d) for d in strongest if evidence[d] > _LEAST_MEAN and d != _LEAP_DAY)


def still_standing(dates: Sequence[int], slopes: Floats, rest: Floats) -> list[int]:
    """Without those that were only the echo of a neighbour, once all were fitted."""
    sizes = np.abs(slopes[len(slopes) - len(dates) :]) / spread(rest)
    return [date for date, size in zip(dates, sizes, strict=True) if size > _LEAST_EACH_YEAR]


def spread(rest: Floats) -> float:
    """The standard deviation of a normal distribution with this mean size."""
    return 1.25 * float(np.nanmean(np.abs(rest))) + 1e-150


def in_year_from_march(date: int) -> pd.Timestamp:
    """In the year after a leap day, from which a date recurs after floor(365.25·k) days."""
    return pd.Timestamp(2000 + (date < 300), *divmod(date, 100))


def _dates_at(clock: Clock, steps: Ints) -> Ints:
    days = pd.Timestamp(clock.last).to_datetime64().astype("M8[D]") + steps
    months = days.astype("M8[M]")
    return 100 * (months.astype(np.int64) % 12 + 1) + (days - months).astype(np.int64) + 1
