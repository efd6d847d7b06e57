"""Numbers, lists and tables as people read them."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 8) -> str:
    """Such as "a, b and c", or "a, b and 12 more"."""
    words = list(items)
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def cell(value: Any) -> str:
    """A number with four significant digits, or anything else as it prints."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return "" if value is None else str(value)
    if isinstance(value, Integral):
        return f"{int(value):,}"
    number = float(value) + 0.0
    if math.isnan(number):
        return ""
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e9 else f"{number:.4g}"


def span(low: float, high: float) -> str:
    """Such as "1970 to 2016": four digits, or more if the width would not show in two."""
    size, width = max(abs(low), abs(high)), high - low
    if 0 < 100 * width < size:
        digits = min(math.floor(math.log10(size)) - math.floor(math.log10(width)) + 2, 17)
        digits = max(digits, 4, len(f"{size:.0f}") if size < 1e12 else 0)
        return f"{low:.{digits}g} to {high:.{digits}g}"
    ends = f"{cell(low)} to {cell(high)}"
    # These may be years.
    return ends.replace(",", "") if size < 1e4 else ends


def with_error(value: float, error: float | None, percent: bool = False) -> str:
    """Such as "0.512 ± 0.023": the error to two digits, and the value to the same place."""
    scale, sign = (100, "%") if percent else (1, "")
    value = scale * value
    if not error or not math.isfinite(error + value):
        return f"{value:.1f}%" if percent else cell(value)
    error = scale * error
    size = max(abs(value), error)
    place = max(math.floor(math.log10(error)) - 1, math.floor(math.log10(size)) - 4)
    place = max(place, -1) if percent and abs(value) >= 1 else place
    error = max(error, 10.0**place)
    if -6 <= place <= 6:
        return " ± ".join(
            f"{round(x, -place) + 0.0:,.{max(-place, 0)}f}{sign}" for x in (value, error)
        )
    power = math.floor(math.log10(size))
    return f"({with_error(value / 10.0**power, error / 10.0**power)})e{power:+03}"


def aligned(frame: "pd.DataFrame") -> str:
    """The frame's columns, with numbers to the right and text to the left."""
    columns = []
    for name, values in frame.items():
        cells = [printable(text) for text in [str(name), *map(cell, values)]]
        pad = str.rjust if values.dtype.kind in "fiu" else str.ljust
        width = max(map(len, cells))
        columns.append([pad(text, width) for text in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def printable(text: str) -> str:
    """Line ends, terminal escapes and other invisible characters are spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(text: str, longest: int = 60) -> str:
    """A name or a cell for a message, cut short if it is very long."""
    return repr(text if len(text) <= longest else f"{text[:longest]}…")
