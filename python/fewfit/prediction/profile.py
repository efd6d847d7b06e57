"""What a model remembers of its training rows. It holds no row."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewfit._core.table import extremes
from fewfit.arrays import Flags, Floats, Ints
from fewfit.prediction.intervals import Errors, conformal_width
from fewfit.table.schema import Schema

_ROWS_FOR_TYPICAL, _CELLS_FOR_TYPICAL = (250, 2000), 60_000
_REFIT = "This model was saved without {}; fit it again to have them."


class Range(NamedTuple):
    """One column in training, as `Schema.encode` gives it. The defaults say nothing is known."""

    column: int
    low: float = -math.inf
    high: float = math.inf
    # The median, or the commonest category.
    typical: float | None = None
    has_gaps: bool = True


def ranges_of(schema: Schema, codes: Floats, columns: Ints) -> tuple[Range, ...]:
    low, high = extremes(codes)[:, columns]
    gaps = np.isnan(low)
    least, most = _ROWS_FOR_TYPICAL
    rows = min(max(_CELLS_FOR_TYPICAL // max(len(columns), 1), least), most)
    ordered = np.ascontiguousarray(codes[:: 1 + len(codes) // rows].T[columns])
    ordered.sort()
    typical = ordered[:, ordered.shape[1] // 2].astype(np.float64)
    for i in gaps.nonzero()[0]:
        values = codes[:, columns[i]]
        low[i], high[i] = np.fmin.reduce(values), np.fmax.reduce(values)
        known = ordered[i].searchsorted(np.nan)
        typical[i] = ordered[i, known // 2] if known else low[i]
        if math.isnan(low[i]):
            low[i] = high[i] = 0
    for i, j in enumerate(positions := columns.tolist()):
        if schema.columns[j].kind == "category" and not math.isnan(typical[i]):
            typical[i] = _commonest(codes[:, j])
    return tuple(map(Range, positions, *(part.tolist() for part in (low, high, typical, gaps))))


def _commonest(codes: Floats) -> float:
    return float(np.bincount(codes[codes >= 0].astype(np.int64), minlength=1).argmax())


@dataclass(frozen=True)
class Profile:
    ranges: tuple[Range, ...]
    # For each numeric target.
    errors: tuple[Errors, ...] = ()
    # A network of format version 1 has these instead: for each target, the ascending absolute
    # held-out errors of each network that is averaged.
    absolute_errors: tuple[tuple[Floats, ...], ...] = ()

    def check(self, schema: Schema, targets: int) -> None:
        """Refuses a profile that cannot be that of a model with so many numeric targets."""
        if not all(0 <= each.column < len(schema.columns) for each in self.ranges):
            raise ValueError("A training range is of a column that is absent.")
        if {len(self.errors), len(self.absolute_errors)} - {0, targets}:
            raise ValueError(f"Expected the errors of {targets} targets.")

    def of_columns(self, used: Flags) -> "Profile":
        """With a range for each of the `used` columns, and no other."""
        known, wanted = {each.column: each for each in self.ranges}, used.nonzero()[0].tolist()
        if list(known) == wanted:
            return self
        return replace(self, ranges=tuple(known.get(j) or Range(j) for j in wanted))

    def typical_row(self) -> dict[int, float]:
        row = {each.column: each.typical for each in self.ranges if each.typical is not None}
        if len(row) < len(self.ranges):
            raise ValueError(_REFIT.format("the ranges of its training rows"))
        return row

    def outside(self, schema: Schema, codes: Floats) -> Flags:
        """Whether each row has a value beyond its column's range, or a new category."""
        self.typical_row()
        outside = np.zeros(len(codes), dtype=bool)
        for each in self.ranges:
            values = codes[:, each.column]
            if schema.columns[each.column].kind == "category":
                outside |= values < 0
            else:
                outside |= (values < each.low) | (values > each.high)
        return outside

    def interval(self, predicted: Floats, coverage: float) -> tuple[Floats, Floats]:
        """Lower and upper bounds, in the shape of `predicted`: rows, or rows × targets."""
        if self.absolute_errors:
            widths = [conformal_width(members, coverage) for members in self.absolute_errors]
            return predicted - widths, predicted + widths
        if not self.errors:
            raise ValueError(_REFIT.format("the errors that intervals need"))
        targets = zip(self.errors, predicted.reshape(len(predicted), -1).T, strict=True)
        low, high = np.stack([errors.bounds(own, coverage) for errors, own in targets], axis=-1)
        return low.reshape(predicted.shape), high.reshape(predicted.shape)
