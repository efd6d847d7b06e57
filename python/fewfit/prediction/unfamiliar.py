"""Notes on rows unlike those of training: new categories, far values, and new gaps."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from fewfit._core.table import strays
from fewfit.arrays import Floats
from fewfit.prediction.profile import Profile, Range
from fewfit.table.schema import Schema
from fewfit.text import counted, quoted, span

# A value is far out if it is beyond the training range by this share of the range,
_FAR = 0.5
# or this factor below it, where a positive column spreads so far each way from its median.
_DECADE = 10
_MOST_NOTES = 8
_LARGEST = sys.float_info.max


class UnfamiliarInputWarning(UserWarning):
    """Rows to predict are unlike those that the model was fitted on."""


@contextmanager
def without_notes() -> Iterator[None]:
    """For rows that are made up or held out, of which the user need not hear."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnfamiliarInputWarning)
        yield


def finite_bounds(columns: int) -> tuple[Floats, Floats]:
    return np.full(columns, -_LARGEST), np.full(columns, _LARGEST)


def familiar_bounds(schema: Schema, profile: Profile) -> tuple[Floats, Floats]:
    """For every column, finite bounds within which a code needs no note."""
    low, high = [-_LARGEST] * len(schema.columns), [_LARGEST] * len(schema.columns)
    for each in profile.ranges:
        is_category = schema.columns[each.column].kind == "category"
        low[each.column], high[each.column] = (0, _LARGEST) if is_category else _near(each)
    return np.maximum(low, -_LARGEST), np.minimum(high, _LARGEST)


class Unfamiliar:
    """Counts what is unfamiliar in encoded rows, which may come in several parts."""

    def __init__(self, schema: Schema, profile: Profile) -> None:
        self._schema, self._profile = schema, profile
        self._beyond: Counter[int] = Counter()
        self._gaps: Counter[int] = Counter()

    def add(self, codes: Floats) -> "Unfamiliar":
        return self.count(strays(codes, *familiar_bounds(self._schema, self._profile)))

    def count(self, found: Iterable[tuple[int, int, int]]) -> "Unfamiliar":
        """Takes what `strays` found within the `familiar_bounds`."""
        for column, beyond, gaps in found:
            self._beyond[column] += beyond
            self._gaps[column] += gaps
        return self

    def notes(self) -> list[str]:
        notes = []
        for each in self._profile.ranges:
            column = self._schema.columns[each.column]
            name = quoted(column.name)
            if rows := self._beyond[each.column]:
                ends = f" of {span(each.low, each.high)}" if column.kind != "date" else ""
                what = (
                    "holds a category not seen in training"
                    if column.kind == "category"
                    else f"is far outside the training range{ends}"
                )
                notes.append(f"In {counted(rows, 'row')}, {name} {what}.")
            if not each.has_gaps and (rows := self._gaps[each.column]):
                notes.append(
                    f"In {counted(rows, 'row')}, {name} is missing; in training it never was."
                )
        if (more := len(notes) - _MOST_NOTES) > 1:
            notes[_MOST_NOTES:] = [f"There are {more:,} more such notes."]
        return notes

    def warn(self) -> None:
        """Each note, as from the line that called into fewfit."""
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("fewfit."):
            frame, level = frame.f_back, level + 1
        for note in self.notes():
            warnings.warn(note, UnfamiliarInputWarning, stacklevel=level)


def _near(each: Range) -> tuple[float, float]:
    margin = _FAR * (each.high - each.low)
    spans_decades = 0 < _DECADE * each.low < (each.typical or 0) < each.high / _DECADE
    return each.low / _DECADE if spans_decades else each.low - margin, each.high + margin
