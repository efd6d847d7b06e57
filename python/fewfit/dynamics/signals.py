"""The user's recordings as one matrix of signals: the outputs, then the inputs, with NaN gaps."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fewfit._core.table import all_finite
from fewfit.arrays import Floats, Ints
from fewfit.table.clock import Clock, read_stamps
from fewfit.table.design import Design
from fewfit.table.order import as_stamps
from fewfit.table.schema import Column, Schema, as_table
from fewfit.text import counted, listed

# Rows and recordings are both lists of lists. Inner lists longer than this are recordings.
_MOST_COLUMNS_IN_LIST = 20
# A glitch lies this many times the middle 90% of the values beyond them.
_GLITCH_RANGES = 5


@dataclass(frozen=True)
class Channels:
    """The columns of u, or of y. Each category of a text column is a 0/1 signal."""

    design: Design
    # Whether the names are the user's, and whether the values came as a single vector.
    named: bool
    flat: bool

    def __post_init__(self) -> None:
        if any(regressor.kind == "missing" for regressor in self.design.regressors):
            raise ValueError("A missing value is a gap, not a signal.")

    @classmethod
    def infer(cls, recordings: list[Any], letter: str, numbers_only: bool = False) -> "Channels":
        first = _frame(recordings[0], letter)
        named = all(isinstance(name, str) for name in first.columns)
        count = first.shape[1]
        defaults = [letter] if count == 1 else [f"{letter}{j}" for j in range(count)]
        names = list(first.columns) if named else defaults
        schema = Schema(tuple(map(Column, names)), named=True)
        table = pd.concat([_matched(values, names, named, letter) for values in recordings])
        schema = schema if numbers_only else Schema.infer(table)
        codes = schema.encode(table)
        for column, values in zip(schema.columns, codes.T, strict=True):
            if column.kind in ("date", "identifier"):
                advice = "make it the index" if column.kind == "date" else "leave it out"
                raise ValueError(f"{column.name!r} holds {column.kind}s, not a signal; {advice}.")
            if np.isnan(values).all():
                raise ValueError(f"Column {column.name!r} has no values.")
        design = Design.infer(schema, codes)
        design = design.subset(i for i, r in enumerate(design.regressors) if r.kind != "missing")
        return cls(design, named, np.ndim(recordings[0]) == 1)

    @property
    def names(self) -> list[str]:
        return self.design.names

    @cached_property
    def count(self) -> int:
        return len(self.design.regressors)

    def encode(self, values: Any, letter: str) -> Floats:
        """A column for each signal, with NaN where a value is missing."""
        schema = self.design.schema
        numbers = values.to_numpy() if type(values) is pd.Series else values
        # Simulating a thousand steps takes less time than making one data frame.
        if self.design.is_plain and type(numbers) is np.ndarray and numbers.dtype == np.float64:
            matrix = numbers[:, None] if numbers.ndim == 1 else numbers
            if matrix.shape[1:] == (self.count,) and len(matrix) and np.isfinite(matrix).all():
                return matrix
        codes = schema.encode(_matched(values, schema.names, self.named, letter))
        return np.where(np.isnan(codes[:, self.design.sources]), np.nan, self.design.matrix(codes))

    def encode_complete(self, values: Any, letter: str) -> Floats:
        matrix = self.encode(values, letter)
        if np.isnan(matrix).any():
            row, j = np.argwhere(np.isnan(matrix))[0]
            raise ValueError(f"{self.names[j]!r} is missing (NaN) in row {row} of {letter}.")
        return matrix

    def as_rows(self, values: Any) -> Any:
        """Takes one value for each column, or a mapping by name, as a single row."""
        if isinstance(values, dict):
            return pd.DataFrame([values])
        columns = self.design.schema.names
        if isinstance(values, pd.Series) and list(values.index[:1]) == columns[:1]:
            return values.to_frame().T.infer_objects()
        if np.ndim(values) == 0:
            return [[values] * len(columns)]
        return [list(values)] if np.ndim(values) == 1 and len(columns) > 1 else values

    def shaped(self, matrix: Floats) -> Floats:
        return matrix[:, 0] if self.flat else matrix

    def labelled(self, matrix: Floats, like: Any) -> Any:
        """With these signals' names and the index of `like`, if that is a series or a frame."""
        if not isinstance(like, pd.Series | pd.DataFrame):
            return self.shaped(matrix)
        if self.flat:
            return pd.Series(matrix[:, 0], like.index, name=self.names[0])
        return pd.DataFrame(matrix, like.index, self.names)


@dataclass(frozen=True)
class Record:
    # One row of NaN stands for each break between recordings and each gap in the time stamps.
    signals: Floats
    # Where the caller's rows are, for each recording.
    rows: list[Ints]
    clock: Clock | None


def recordings(values: Any) -> list[Any] | None:
    """None unless `values` is a list of recordings."""
    if not isinstance(values, list | tuple) or not values:
        return None
    if all(isinstance(part, list | tuple) for part in values):
        return list(values) if len(values[0]) > _MOST_COLUMNS_IN_LIST else None
    return list(values) if all(getattr(part, "ndim", 0) > 0 for part in values) else None


def paired(u: Any, y: Any) -> tuple[list[Any], list[Any]]:
    us, ys = recordings(u) or [u], recordings(y) or [y]
    if len(us) != len(ys):
        raise ValueError(f"u has {len(us)} recordings, but y has {len(ys)}.")
    return us, ys


def stamps_of(*parts: Any) -> pd.Index | None:
    """The time stamps that the parts' indexes share."""
    indexes = [part.index for part in parts if isinstance(part, pd.Series | pd.DataFrame)]
    indexes = [index for index in indexes if not index.equals(pd.RangeIndex(len(index)))]
    if any(not index.equals(indexes[0]) for index in indexes[1:]):
        raise ValueError("u and y have different indexes, so their rows may not belong together.")
    return as_stamps(indexes[0]) if indexes else None


def read_record(
    us: list[Any], ys: list[Any], inputs: Channels, outputs: Channels, clock: Clock | None = None
) -> Record:
    blocks, rows, start = [], [], 0
    for u, y in zip(us, ys, strict=True):
        measured, driven = outputs.encode(y, "y"), inputs.encode(u, "u")
        if len(measured) != len(driven):
            raise ValueError(f"u has {len(driven)} rows, but y has {len(measured)}.")
        places = np.arange(len(measured))
        if (stamps := stamps_of(u, y)) is not None:
            own, positions = read_stamps(stamps)
            clock = clock or own
            clock.check_same_step(own if len(places) > 1 else None)
            places[1:] = np.cumsum(np.minimum(np.diff(positions), 2))
        block = np.full((places[-1] + 2, outputs.count + inputs.count), np.nan)
        block[places] = np.hstack([measured, driven])
        blocks.append(block)
        rows.append(start + places)
        start += len(block)
    return Record(np.vstack(blocks)[:-1], rows, clock)


def without_glitches(signals: Floats, names: Sequence[str]) -> Floats:
    """With gaps for the few values that leap far out of an output's range and straight back.

    Leaps that come at even intervals, or while some input leaps too, may be real, and stay.
    """
    low, high = np.nanquantile(signals, [0.05, 0.95], axis=0)
    reach = np.where(high > low, _GLITCH_RANGES * (high - low), np.inf)
    remote = (signals < low - reach) | (signals > high + reach)
    inputs = signals[:, len(names) :]
    is_pulsed = (np.nanmax(inputs, axis=0) > np.nanmin(inputs, axis=0)) & (high == low)[
        len(names) :
    ]
    if not remote.any() or remote[:, len(names) :].any() or is_pulsed.any():
        return signals
    signals = signals.copy()
    for j, name in enumerate(names):
        rows = np.flatnonzero(remote[:, j])
        is_brief = not np.isin(rows + 2, rows).any()
        is_regular = len(rows) > 2 and np.ptp(np.diff(rows)) <= 1
        if 0 < len(rows) <= 0.03 * len(signals) and is_brief and not is_regular:
            warnings.warn(
                f"{name!r} leaps far out of its range in {counted(len(rows), 'row')}, first to "
                f"{signals[rows[0], j]:g}. Such a glitch is fitted as a missing value.",
                stacklevel=3,
            )
            signals[rows, j] = np.nan
    return signals


def stretches(signals: Floats, outputs: int) -> Ints:
    """The first and last-plus-one row of each stretch in which no input is missing."""
    if len(signals) and all_finite(signals):
        return np.array([[0, len(signals)]])
    driven = np.isfinite(signals[:, outputs:]).all(axis=1)
    return np.flatnonzero(np.diff(driven, prepend=False, append=False)).reshape(-1, 2)


def starts(signals: Floats, order: int) -> Ints:
    """The rows that are complete, and have `order` complete rows before them."""
    rows = np.arange(order, len(signals))
    if all_finite(signals):
        return rows
    gaps = np.concatenate([[0], np.cumsum(np.isnan(signals).any(axis=1))])
    return rows[gaps[rows + 1] == gaps[rows - order]]


def runs(signals: Floats, outputs: int, first_rows: Ints, horizon: int, offset: int = 0) -> Ints:
    """Runs (first, last) of about `horizon` rows. Each begins at one of `first_rows`."""
    spans = stretches(signals, outputs)
    first_rows = first_rows[offset:] if offset < len(first_rows) else first_rows
    span = np.searchsorted(spans[:, 0], first_rows, side="right") - 1
    tile = (first_rows - first_rows[0]) // horizon
    begins = (np.diff(span, prepend=-1) != 0) | (np.diff(tile, prepend=-1) != 0)
    firsts = first_rows[begins]
    lasts = np.minimum(np.append(firsts[1:], len(signals)), spans[span[begins], 1])
    return np.column_stack([firsts, lasts])


def _frame(values: Any, letter: str) -> pd.DataFrame:
    if values is None:
        raise ValueError(f"{letter} is required, but is None.")
    if not isinstance(values, pd.Series | pd.DataFrame) and np.ndim(values) == 1:
        values = pd.Series(values).infer_objects()
    return pd.DataFrame(as_table(values.to_frame() if isinstance(values, pd.Series) else values))


def _matched(values: Any, names: list[str], named: bool, letter: str) -> pd.DataFrame:
    frame = _frame(values, letter)
    if named and np.ndim(values) == 2 and all(isinstance(name, str) for name in frame.columns):
        if absent := [name for name in names if name not in frame.columns]:
            raise ValueError(f"{letter} lacks {listed(map(repr, absent))}.")
        frame = frame[names]
    if frame.shape[1] != len(names):
        raise ValueError(f"{letter} has {frame.shape[1]} columns, but the model has {len(names)}.")
    return frame.set_axis(names, axis=1)
