"""Values that are probably not measurements: marks for "missing", and wild targets."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewfit._core.gmdh import wild_targets
from fewfit.arrays import Flags, Floats
from fewfit.execution import on_threads
from fewfit.table.design import Design
from fewfit.text import cell, counted, listed, quoted

# Runs of nines or eights, the ends of 16-bit numbers, and the fills of well logs and netCDF.
_MARKER = re.compile(r"9{2,}(\.9+)?|8{4,}|999\.25|3276[78]|65535|(1|9\.9+\d*)e\+[23]\d")
# A marker lies this many times the span of the other values below them, or above them.
_GAP_BELOW, _GAP_ABOVE = 0.5, 2
# The core looks for wild values in up to this share of the rows.
_MOST_WILD = 0.1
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
        span = f"otherwise from {cell(rest.min())} to {cell(rest.max())}"
        found.append(Oddity(wild, f"{name} is {shown} in {counted(wild.sum(), 'row')}, and {span}"))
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


def _wild(values: Floats, inputs: pd.DataFrame) -> Flags:
    """The few rows that lie far from all others, for no reason that the inputs show."""
    wild, present = np.zeros(len(values), dtype=bool), np.flatnonzero(np.isfinite(values))
    if present.size:
        x = Design.of_table(inputs)[1] if inputs.shape[1] else np.empty((len(values), 0))
        x = x[present] if x.shape[1] else np.zeros((len(present), 1))
        wild[present[wild_targets(x, values[present], None, on_threads(1))]] = True
    return wild


def _is_long_tail(far: Floats, rest: Floats) -> bool:
    """Whether the gap is less, in logarithms, than the other values' own spread."""
    middle = np.median(rest)
    sizes = np.log(np.abs(rest[rest != middle] - middle))
    gap = np.log(np.abs(far - middle).min()) - sizes.max()
    return bool(gap < sizes.max() - np.median(sizes))
