"""Values that are probably not measurements: marks for "missing", and wild values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewfit._core.gmdh import wild_targets
from fewfit.arrays import Flags, Floats, Ints
from fewfit.execution import on_threads
from fewfit.table.design import Design
from fewfit.text import cell, counted, listed, quoted, span

# Runs of nines or eights, the ends of 16-bit numbers, and the fills of well logs and netCDF.
_MARKER = re.compile(r"9{2,}(\.9+)?|8{4,}|999\.25|3276[78]|65535|(1|9\.9+\d*)e\+[23]\d")
# A marker lies this many times the span of the other values below them, or above them.
_GAP_BELOW, _GAP_ABOVE = 0.5, 2
# The core looks for wild values in up to this share of the rows.
_MOST_WILD = 0.1
_MOST_NAMED = 5
# A value stands apart if it lies this many times the span of the others beyond them.
_APART = 5
# In standard errors.
_CLEAR_TREND = 2.5


@dataclass(frozen=True)
class Oddity:
    rows: Flags
    # What they hold, as a sentence without its full stop.
    finding: str


def odd_targets(target: pd.Series, inputs: pd.DataFrame) -> list[Oddity]:
    """Markers, and a few wild values that no input accounts for."""
    if target.dtype.kind not in "fiu":
        return []
    values, name = target.to_numpy(float, na_value=np.nan), quoted(str(target.name))
    found, wild = [], _wild(values, inputs)
    for marker in markers(values):
        rows = values == marker
        # A large number may be a real one, which the inputs then account for.
        if marker < 0 or wild[rows].any() or rows.mean() > _MOST_WILD:
            finding = f"{name} is {marker:g} in {counted(rows.sum(), 'row')}"
            found.append(Oddity(rows, f"{finding}, which looks like a mark for a missing value"))
            values = np.where(rows, np.nan, values)
    wild = _wild(values, inputs) if found else wild
    if wild.any() and not _is_long_tail(values[wild], rest := values[~wild & ~np.isnan(values)]):
        shown = listed(map(cell, np.unique(values[wild])), _MOST_NAMED)
        ends = f"otherwise from {span(rest.min(), rest.max())}"
        found.append(Oddity(wild, f"{name} is {shown} in {counted(wild.sum(), 'row')}, and {ends}"))
    return found


def notes_on(inputs: pd.DataFrame, targets: pd.DataFrame) -> list[str]:
    """Sentences on the oddities of a table that is fitted as it is."""
    oddities = [oddity for _, y in targets.items() for oddity in odd_targets(y, inputs)]
    return [*(f"{oddity.finding}." for oddity in oddities), *marked_inputs(inputs)]


def marked_inputs(inputs: pd.DataFrame) -> list[str]:
    """A sentence on the columns that seem to hold a marker, if any do."""
    found = [(name, marker) for name, _, own in _marked_columns(inputs) for marker in own]
    if not found:
        return []
    places = listed((f"{marker:g} in {quoted(name)}" for name, marker in found), _MOST_NAMED)
    return [
        f"{places} {'looks' if len(found) == 1 else 'look'} like a mark for a missing value, but "
        f'was taken as a number. If it is one, read the table with `missing="{found[0][1]:g}"`.'
    ]


def sure_markers(inputs: pd.DataFrame) -> dict[str, tuple[float, ...]]:
    """By column, the markers that are beyond doubt. A positive one may be a price or a ceiling."""
    found: dict[str, tuple[float, ...]] = {}
    for name, values, own in _marked_columns(inputs):
        rest = values[~np.isnan(values)]
        while sure := [m for m in own if m < 0 or _stands_apart(m, rest[~np.isin(rest, own)])]:
            found[name] = (*found.get(name, ()), *sure)
            # One marker may hide another, as -9999 does -999.
            own = markers(rest := rest[~np.isin(rest, sure)])
    return found


def lone_row(inputs: pd.DataFrame) -> tuple[int, str] | None:
    """The position of the only row with a number that stands apart, if any, and that column."""
    numbers = inputs.select_dtypes("number", exclude="timedelta")
    x = numbers.to_numpy(float, na_value=np.nan)
    found: dict[int, str] = {}
    for signed in x, -x:
        largest = -np.sort(-signed, axis=0)[:2]
        span = largest[-1] - np.fmin.reduce(signed)
        for j in np.flatnonzero(largest[0] - largest[-1] > _APART * span):
            values = signed[:, j]
            if _stands_apart(largest[0, j], values[values < largest[0, j]]):
                found.setdefault(int(np.nanargmax(values)), str(numbers.columns[j]))
    return found.popitem() if len(found) == 1 else None


def markers(values: Floats) -> list[float]:
    """The least or greatest value, if it is a customary marker and far from all the others."""
    present = values[~np.isnan(values)]
    ends = {float(present.min()), float(present.max())} if present.size else set()
    suspects = sorted(filter(_looks_like_marker, ends))
    rest = present[~np.isin(present, suspects)]
    if not suspects or 2 * len(rest) <= len(present) or not (span := np.ptp(rest)):
        return []
    low, high = rest.min() - _GAP_BELOW * span, rest.max() + _GAP_ABOVE * span
    return [value for value in suspects if value < min(low, 0) or value > high]


def _marked_columns(inputs: pd.DataFrame) -> Iterator[tuple[str, Floats, list[float]]]:
    numbers = inputs.select_dtypes("number", exclude="timedelta")
    for name, *ends in zip(numbers.columns, numbers.min(), numbers.max(), strict=True):
        if any(map(_looks_like_marker, ends)):
            values = numbers[name].to_numpy(float, na_value=np.nan)
            yield name, values, markers(values)


def _stands_apart(value: float, rest: Floats) -> bool:
    gap = max(rest.min() - value, value - rest.max())
    return bool(0 < _APART * np.ptp(rest) < gap) and not _is_long_tail(np.array([value]), rest)


def _looks_like_marker(value: float) -> bool:
    return not pd.isna(value) and _MARKER.fullmatch(f"{abs(value):.10g}") is not None


def _wild(values: Floats, inputs: pd.DataFrame) -> Flags:
    """The few rows that lie far from all others, for no reason that the inputs show."""
    wild, present = np.zeros(len(values), dtype=bool), np.flatnonzero(np.isfinite(values))
    if present.size:
        x = Design.of_table(inputs)[1] if inputs.shape[1] else np.empty((len(values), 0))
        x = x[present] if x.shape[1] else np.zeros((len(present), 1))
        rows = np.asarray(wild_targets(x, values[present], None, on_threads(1)), dtype=np.int64)
        wild[present[rows[~_follow_an_input(x, values[present], rows)]]] = True
    return wild


def _follow_an_input(x: Floats, y: Floats, rows: Ints) -> Flags:
    """Which of `rows` are far out in a column too, on the side to which the others' trend leads."""
    if not rows.size:
        return np.zeros(0, dtype=bool)
    rest, own = np.delete(x, rows, axis=0), np.delete(y, rows)
    low, high = rest.min(axis=0), rest.max(axis=0)
    margin = _GAP_BELOW * (high - low)
    sides = (x[rows] > high + margin).astype(int) - (x[rows] < low - margin)
    rest, own, above = rest - rest.mean(axis=0), own - own.mean(), y[rows] > own.mean()
    trends = own @ rest
    by_luck = np.linalg.norm(rest, axis=0) * np.linalg.norm(own) / np.sqrt(len(own))
    return (np.where(above, 1, -1)[:, None] * sides * trends > _CLEAR_TREND * by_luck).any(axis=1)


def _is_long_tail(far: Floats, rest: Floats) -> bool:
    """Whether the gap is less, in logarithms, than the other values' own spread."""
    middle = np.median(rest)
    sizes = np.log(np.abs(rest[rest != middle] - middle))
    gap = np.log(np.abs(far - middle).min()) - sizes.max()
    return bool(gap < sizes.max() - np.median(sizes))
