"""Values that are probably not measurements: marks for "missing", and wild targets."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewfit.arrays import Flags, Floats
from fewfit.text import cell, counted, listed, quoted

# Runs of nines or eights, the ends of 16-bit numbers, and the fills of well logs and netCDF.
_MARKER = re.compile(r"9{2,}(\.9+)?|8{4,}|999\.25|3276[78]|65535|(1|9\.9+\d*)e\+[23]\d")
# A marker lies this many times the span of the other values below them, or above them.
_GAP_BELOW, _GAP_ABOVE = 0.5, 2
# Wild values are so few, among so many rows, and this many times further out than any other.
_MOST_WILD, _LEAST_ROWS, _WILD = 3, 20, 10
_MOST_NAMED = 5


@dataclass(frozen=True)
class Oddity:
    rows: Flags
    # What they hold, as a sentence without its full stop.
    finding: str


def odd_targets(target: pd.Series, inputs: pd.DataFrame) -> list[Oddity]:
    """Markers, and a few wild values that no input accounts for."""
    if target.dtype.kind not in "fiu":
        return []
    values, name, found = target.to_numpy(float, na_value=np.nan), quoted(str(target.name)), []
    for marker in markers(values):
        rows = values == marker
        if marker < 0 or not _explained(rows, inputs):
            finding = f"{name} is {marker:g} in {counted(int(rows.sum()), 'row')}"
            found.append(Oddity(rows, f"{finding}, which looks like a mark for a missing value"))
            values = np.where(rows, np.nan, values)
    if (rows := _wild(values)).any() and not _explained(rows, inputs):
        rest = values[~rows]
        span = f"from {cell(np.nanmin(rest))} to {cell(np.nanmax(rest))}"
        finding = f"{name} is {listed(map(cell, values[rows]))} in {counted(rows.sum(), 'row')}"
        found.append(Oddity(rows, f"{finding}, and otherwise {span}"))
    return found


def notes_on(inputs: pd.DataFrame, targets: pd.DataFrame) -> list[str]:
    """Sentences on the oddities of a table that is fitted as it is."""
    oddities = [oddity for _, y in targets.items() for oddity in odd_targets(y, inputs)]
    return [*(f"{oddity.finding}." for oddity in oddities), *marked_inputs(inputs)]


def marked_inputs(inputs: pd.DataFrame) -> list[str]:
    """A sentence on the columns that seem to hold a marker, if any do."""
    numbers = inputs.select_dtypes("number", exclude="timedelta")
    ends = zip(numbers.columns, numbers.min(), numbers.max(), strict=True)
    found = [
        (name, marker)
        for name, *both in ends
        if any(map(_looks_like_marker, both))
        for marker in markers(numbers[name].to_numpy(float, na_value=np.nan))
    ]
    if not found:
        return []
    places = listed((f"{marker:g} in {quoted(name)}" for name, marker in found), _MOST_NAMED)
    return [
        f"{places} {'looks' if len(found) == 1 else 'look'} like a mark for a missing value, but "
        f'was taken as a number. If it is one, read the table with `missing="{found[0][1]:g}"`.'
    ]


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


def _looks_like_marker(value: float) -> bool:
    return not pd.isna(value) and _MARKER.fullmatch(f"{abs(value):.10g}") is not None


def _wild(values: Floats) -> Flags:
    """A long tail is not wild, so a positive value must stand out among the logarithms too."""
    present = values[~np.isnan(values)]
    if len(present) >= _LEAST_ROWS:
        middle = np.median(present)
        distances = np.sort(np.abs(present - middle))[::-1]
        for count in range(_MOST_WILD, 0, -1):
            nearest, usual = distances[count - 1], distances[count]
            sizes = np.log(distances[count:][distances[count:] > 0])
            if 2 * len(sizes) < len(present) or nearest < _WILD * usual:
                continue
            if np.log(nearest / usual) > 0.75 * (sizes[0] - np.median(sizes)):
                return np.abs(values - middle) >= nearest
    return np.zeros(len(values), dtype=bool)


def _explained(rows: Flags, inputs: pd.DataFrame) -> bool:
    """Whether some input sets these rows far apart from all others, as a fault's cause would."""
    numbers = inputs.select_dtypes("number", exclude="timedelta").astype(float)
    own, rest = numbers[rows], numbers[~rows]
    low, high = rest.min(), rest.max()
    margin = (high - low) / 2
    if ((own.min() > high + margin) | (own.max() < low - margin)).any():
        return True
    labels = inputs.select_dtypes(exclude="number")
    return rows.sum() > 1 and any(
        values[rows].nunique() == 1 and not values[~rows].isin(values[rows]).any()
        for _, values in labels.items()
    )
