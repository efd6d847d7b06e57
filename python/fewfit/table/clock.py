"""Time stamps as whole steps, and their continuation into the future."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from fewfit.arrays import Floats, Ints
from fewfit.text import counted

Unit = Literal["count", "number", "duration", "second", "day", "weekday", "month", "period"]

# Steps that differ by more than the first share are reported, and by more than the second refused.
_NOTED_JITTER, _MOST_JITTER = 0.01, 0.15
_DAY = 86_400
_CYCLES = {"second": (_DAY,), "duration": (_DAY,), "day": (7, 365.25), "weekday": (5,)}


@dataclass(frozen=True)
class Clock:
    # "count" is for whole numbers. A duration counts seconds, as "second" does between dates.
    unit: Unit
    step: float
    last: str
    name: str | None = None
    # A time zone, a period's frequency, or "end" for the last days of months.
    detail: str = ""

    def __post_init__(self) -> None:
        if not 0 < self.step < np.inf:
            raise ValueError("A time step must be positive.")

    def seasons(self) -> list[int]:
        """The numbers of steps in the calendar's cycles."""
        if self.unit == "period":
            dates = self.following(14).to_timestamp()
            return read_stamps(dates)[0].seasons()
        # Fractions such as 1949.083 are parts of a year.
        cycles = _CYCLES.get(self.unit, {"month": (12,), "number": (1,)}.get(self.unit, ()))
        lengths = [cycle / self.step for cycle in cycles]
        return [round(n) for n in lengths if n > 1.5 and abs(n - round(n)) < 0.01 * n]

    def following(self, steps: int) -> pd.Index:
        return self.at(np.arange(1, steps + 1))

    def at(self, steps: Ints) -> pd.Index:
        """The stamps that lie these numbers of steps after the last."""
        try:
            return self._stamps(steps)
        except OverflowError:
            raise ValueError(f"Steps of {self.step:g} lead past the last time stamp.") from None

    def _stamps(self, steps: Ints) -> pd.Index:
        ahead: Any = steps * self.step
        if self.unit in ("count", "number"):
            whole = self.unit == "count"
            stamps = int(self.last) + ahead.astype(int) if whole else float(self.last) + ahead
        elif self.unit == "period":
            stamps = pd.PeriodIndex([self.last], freq=self.detail).repeat(
                len(steps)
            ) + ahead.astype(int)
        elif self.unit == "duration":
            stamps = pd.Timedelta(self.last) + _durations(ahead)
        else:
            stamps = self._dates(pd.Timestamp(self.last), ahead)
        return pd.Index(stamps, name=self.name)

    def check_same_step(self, other: "Clock | None") -> None:
        # Rows numbered 0, 1, 2, … say nothing about time.
        if other is None or (1, "count") in ((self.step, self.unit), (other.step, other.unit)):
            return
        (own, own_unit), (new, new_unit) = self._length(), other._length()
        if own_unit == new_unit and abs(new / own - 1) > _NOTED_JITTER:
            raise ValueError(
                f"The time step is {new:.6g}{new_unit}, but the model's is {own:.6g}{own_unit}. "
                "Resample to one step."
            )

    def _length(self) -> tuple[float, str]:
        seconds = {"duration": 1, "second": 1, "day": _DAY, "weekday": _DAY, "month": 30.44 * _DAY}
        return (self.step * seconds[self.unit], " s") if self.unit in seconds else (self.step, "")

    def _dates(self, last: pd.Timestamp, ahead: Floats) -> pd.DatetimeIndex:
        if self.unit == "second":
            dates = last + _durations(ahead)
            return dates.tz_localize("UTC").tz_convert(self.detail) if self.detail else dates
        if self.unit == "month":
            dates = pd.DatetimeIndex([last + pd.DateOffset(months=int(k)) for k in ahead])
            return dates + pd.offsets.MonthEnd(0) if self.detail == "end" else self._local(dates)
        if self.unit == "weekday":
            day = np.datetime64(last.date())
            ahead = (np.busday_offset(day, ahead.astype(int)) - day).astype(float)
        return self._local(last + pd.to_timedelta(ahead, unit="D"))

    def _local(self, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
        if not self.detail:
            return dates
        first = np.ones(len(dates), dtype=bool)
        try:
            return dates.tz_localize(self.detail, ambiguous=first, nonexistent="shift_forward")
        except KeyError:
            raise ValueError(f"The time zone {self.detail!r} is not known here.") from None


def read_stamps(index: pd.Index) -> tuple[Clock, Ints]:
    """The clock, and each row's number of steps from the first."""
    if index.hasnans:
        raise ValueError(f"The time stamp of row {np.flatnonzero(index.isna())[0]} is missing.")
    unit, ticks, last, detail = _ticks(index)
    lengths = np.diff(ticks)
    if not (lengths > 0).all():
        row = np.flatnonzero(~(lengths > 0))[0] + 1
        fault = "repeats" if lengths[row - 1] == 0 else f"comes after {index[row - 1]}"
        raise ValueError(
            f"The time stamps must increase, but {index[row]} in row {row} {fault}. Sort the rows, "
            "and keep separate recordings apart."
        )
    step = np.quantile(lengths, 0.5, method="lower") if len(lengths) else 1.0
    single = np.abs(lengths / step - 1) <= _MOST_JITTER
    step = (
        lengths[single].mean()
        if unit in ("number", "duration", "second") and single.any()
        else step
    )
    counts = np.maximum(np.round(lengths / step), 1)
    jitter = np.abs(lengths / step - counts)
    # Nothing is carried far across a long pause, so that need not last whole steps.
    jitter[counts > 10] = 0
    if jitter.max(initial=0) > _MOST_JITTER:
        row = np.flatnonzero(jitter > _MOST_JITTER)[0] + 1
        raise ValueError(
            f"The time steps are uneven: from {index[row - 1]} to {index[row]} (row {row}) is "
            f"{lengths[row - 1] / step:.3g} times the usual step. Resample to even steps."
        )
    if jitter.max(initial=0) > _NOTED_JITTER:
        warnings.warn(
            f"The time steps vary by up to {jitter.max():.0%}, and are taken as even.", stacklevel=2
        )
    if (counts > 1).any():
        row = np.flatnonzero(counts > 1)[0]
        gaps = counted(int((counts > 1).sum()), "gap")
        warnings.warn(f"The time stamps have {gaps}, first after {index[row]}.", stacklevel=2)
    if unit == "number" and step < 1 and abs(step * round(1 / step) - 1) * counts.sum() < 0.02:
        # Such as months in decimal years, whose stamps are rounded.
        step = 1 / round(1 / step)
        place = float(last) / step
        last = repr(round(place) / round(1 / step)) if abs(place - round(place)) < 0.05 else last
    name = None if index.name is None else str(index.name)
    positions = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
    return Clock(unit, float(step), last, name, detail), positions


def _ticks(index: pd.Index) -> tuple[Unit, Floats, str, str]:
    """The unit in which the steps are most even, the stamps in that unit, the last, and detail."""
    if isinstance(index, pd.PeriodIndex):
        return "period", index.asi8 / index.freq.n, str(index[-1]), index.freqstr
    if isinstance(index, pd.TimedeltaIndex):
        return "duration", _seconds(index), str(index[-1]), ""
    if types.is_integer_dtype(index):
        values = index.to_numpy(np.int64)
        return "count", (values - values[0]).astype(float), str(values[-1]), ""
    if not isinstance(index, pd.DatetimeIndex):
        return "number", index.to_numpy(float), repr(float(index[-1])), ""

    zone = "" if index.tz is None else str(getattr(index.tz, "zone", None) or index.tz)
    local = index.tz_localize(None)
    if (local - local.normalize()).nunique() > 1:
        return "second", _seconds(index), str((index.tz_convert(None) if zone else index)[-1]), zone
    days = local.to_numpy().astype("datetime64[D]")
    if local.is_month_end.all() or local.day.nunique() == 1:
        months = days.astype("datetime64[M]").astype(float)
        return "month", months, str(local[-1]), "end" if local.is_month_end.all() else zone
    if len(days) > 5 and np.is_busday(days).all() and np.median(np.diff(days).astype(float)) == 1:
        return "weekday", np.busday_count(days[0], days).astype(float), str(local[-1]), zone
    return "day", days.astype(float), str(local[-1]), zone


def _seconds(index: pd.Index) -> Floats:
    return ((index - index[0]) / pd.Timedelta(seconds=1)).to_numpy(float)


def _durations(seconds: Floats) -> pd.TimedeltaIndex:
    return pd.to_timedelta(seconds, unit="s").round("us" if np.abs(seconds).max() > 1 else "ns")
