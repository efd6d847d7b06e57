"""Notes on rows unlike those of training: new categories, far values, and new gaps."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fewfit.arrays import Floats
from fewfit.prediction.profile import Profile, Range
from fewfit.table.schema import Schema
from fewfit.text import cell, counted, quoted

# A value is far out if it is beyond the training range by this share of the range,
_FAR = 0.5
# or this factor below it, where a positive column spreads so far each way from its median.
_DECADE = 10
_MOST_NOTES = 8


class UnfamiliarInputWarning(UserWarning):
    """Rows to predict are unlike those that the model was fitted on."""


@contextmanager
def without_notes() -> Iterator[None]:
    """For rows that are made up or held out, of which the user need not hear."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnfamiliarInputWarning)
        yield


def familiar_bounds(schema: Schema, profile: Profile) -> tuple[Floats, Floats]:
    """For every column, finite bounds within which a code needs no note."""
    largest = np.finfo(float).max
    low, high = np.full(len(schema.columns), -largest), np.full(len(schema.columns), largest)
    for each in profile.ranges:
        is_category = schema.columns[each.column].kind == "category"
        low[each.column], high[each.column] = (0, largest) if is_category else _near(each)
    return low.clip(-largest), high.clip(None, largest)


class Unfamiliar:
    """Counts what is unfamiliar in encoded rows, which may come in several parts."""

    def __init__(self, schema: Schema, profile: Profile) -> None:
        self._schema, self._ranges = schema, profile.ranges
        self._low, self._high = familiar_bounds(schema, profile)
        self._beyond: Counter[Range] = Counter()
        self._gaps: Counter[Range] = Counter()

    def add(self, codes: Floats) -> "Unfamiliar":
        for each in self._ranges:
            values, low, high = (
                array[..., each.column] for array in (codes, self._low, self._high)
            )
            self._beyond[each] += int(np.count_nonzero((values < low) | (values > high)))
            self._gaps[each] += 0 if each.has_gaps else int(np.count_nonzero(np.isnan(values)))
        return self

    def notes(self) -> list[str]:
        notes = []
        for each in self._ranges:
            column = self._schema.columns[each.column]
            name = quoted(column.name)
            if rows := self._beyond[each]:
                span = f" of {cell(each.low)} to {cell(each.high)}" if column.kind != "date" else ""
                what = (
                    "holds a category not seen in training"
                    if column.kind == "category"
                    else f"is far outside the training range{span}"
                )
                notes.append(f"In {counted(rows, 'row')}, {name} {what}.")
            if rows := self._gaps[each]:
                notes.append(
                    f"In {counted(rows, 'row')}, {name} is missing; in training it never was."
                )
        if (more := len(notes) - _MOST_NOTES) > 1:
            notes[_MOST_NOTES:] = [f"There are {more:,} more such notes."]
        return notes


def _near(each: Range) -> tuple[float, float]:
    margin = _FAR * (each.high - each.low)
    spans_decades = 0 < _DECADE * each.low < (each.typical or 0) < each.high / _DECADE
    return each.low / _DECADE if spans_decades else each.low - margin, each.high + margin
