"""How numbers are spelt in a cell. Each pattern serves both `re` and Arrow."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewfit.arrays import Flags, Floats
from fewfit.table import dates
from fewfit.table.notation import DecimalMark

_SPACES = " \u00a0\u202f'’"
_CURRENCIES = "$€£¥"


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d\d)*(?:[{thousands}{_SPACES}]\d{{3}})+"
    digits = rf"(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    number = rf"[-+−]?(?:{digits}(?:(?:[eE][-+−]?|[dD][-+])\d+)?|[iI](?:nf|NF)(?:inity)?)"
    return re.compile(f"^{number}$", re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_QUANTITY = re.compile(
    rf"[-+−]?([{_CURRENCIES}]?) ?[-+−]?[\d.,{_SPACES}]*\d(?:e[-+]?\d+)?"
    rf"\s?([%{_CURRENCIES}°][CF]?|[^\W\d_][^\d\s]{{0,7}}|)"
)


def matches(texts: pa.Array, pattern: str) -> Flags:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def plain_numbers(texts: pa.Array, decimal: DecimalMark) -> np.ndarray | None:
    """In one quick pass, if each is null or a number as a program writes it."""
    if decimal == ",":
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")
    with suppress(pa.ArrowInvalid):
        # A cast is slow to fail.
        texts[:100].cast(pa.float64())
        values = texts.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
        if np.count_nonzero(np.isnan(values)) == texts.null_count:
            too_long = not texts.null_count and np.abs(values).max(initial=0) >= 2**53
            with suppress(pa.ArrowInvalid):
                return texts.cast(pa.int64()).to_numpy() if too_long else values
            return values
    return None


def numbers(texts: pa.Array, decimal: DecimalMark) -> Floats:
    """NaN for what is no number, if that is the decimal mark and the other groups thousands."""
    if (plain := plain_numbers(texts, decimal)) is not None:
        return plain.astype(np.float64, copy=False)
    texts = pc.if_else(matches(texts, _NUMBER[decimal].pattern), texts, None)
    grouping = f"[{',' if decimal == '.' else '.'}{_SPACES}]"
    for pattern, replacement in [(grouping, ""), (",", "."), ("−", "-"), ("[dD]", "e")]:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def with_minus_first(texts: pa.Array) -> pa.Array:
    """Accounts write −5 as (5) or 5-."""
    return pc.replace_substring_regex(texts, r"^(?:\(([\d.,]+)\)|([\d.,]+)[-−])$", r"-\1\2")


def unit_of(text: str) -> str:
    """The currency sign or unit beside a number, or nothing."""
    found = _QUANTITY.fullmatch(text)
    return found[1] + found[2] if found else ""


def without_unit(texts: pa.Array, unit: str) -> tuple[pa.Array, Flags]:
    """The texts less that unit, and which had it."""
    before, after = (unit[0], unit[1:]) if unit[0] in _CURRENCIES else ("", unit)
    before, after = re.escape(before), re.escape(after)
    number = rf"(.+?)[\s{_SPACES}]?"
    pattern = rf"^(?:([-+−]?){before} ?{number}{after}|{number}{before}{after})$"
    return pc.replace_substring_regex(texts, pattern, r"\1\2\3"), matches(texts, pattern)


def is_number(text: str) -> bool:
    return bool(_NUMBER["."].match(text) or _NUMBER[","].match(text))


@lru_cache(maxsize=2**14)
def is_value(text: str) -> bool:
    """Whether a cell is a number, a date or a time of day, as opposed to a word."""
    if is_number(text):
        return True
    return (
        len(text) < 60 and not text.isalpha() and (dates.is_duration(text) or dates.is_date(text))
    )


def decimal_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The mark that most cells call for, of those that can be read only one way."""
    point, comma, cells = _NUMBER["."].match, _NUMBER[","].match, set(cells)
    marked = (cell for cell in cells if "," in cell or cell.count(".") > 1)
    commas = sum(1 for cell in marked if comma(cell) and not point(cell))
    points = (cell for cell in cells if point(cell) and not comma(cell))
    votes = len(list(islice(points, commas + 1))) - commas
    return None if votes == 0 else "." if votes > 0 else ","


def unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    return text[1:] if text[:1] == "'" and text[1:].lstrip()[:1] in tuple("-+=@") else text
