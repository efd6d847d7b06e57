"""How numbers, dates and missing values are spelt in a cell."""

import re
from collections.abc import Iterable

# Missing in any column.
MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "NaT"]
) | {f"#{error}" for error in ["N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"]}
# Missing among numbers or dates, in any letter case. Elsewhere these are labels.
MISSING_NUMBER = {mark.casefold() for mark in MISSING} | {"-", "--", "–", "—", ".", "n.a.", "-nan"}

# What a spreadsheet would run as a formula. A bare sign or a signed number is not one.
FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d.,]*(?:[eE][+-]?\d+)?\Z))")

_SPACES = " \u00a0\u202f'’"


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d\d)*(?:[{thousands}{_SPACES}]\d{{3}})+"
    digits = rf"(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[-+−]?(?:{digits}(?:(?:e[-+−]?|d[-+])\d+)?|inf(?:inity)?)", re.IGNORECASE)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("−dD", "-ee", "," + _SPACES),
    ",": str.maketrans("−,dD", "-.ee", "." + _SPACES),
}

_ACCOUNTING = re.compile(r"\(([\d.,]+)\)|([\d.,]+)[-−]")

# A number with a currency sign or a unit.
QUANTITY = re.compile(
    r"(?P<sign>[-+−]?)(?P<before>[$€£¥]?) ?(?P<number>[-+−]?[\d.,]*\d)"
    r"(?P<after>\s?[%$€£¥°][CF]?|\s?[^\W\d][^\d\s]{0,7}|)"
)

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?"
_TIME = rf"(?:(?:T|,? +){_CLOCK} ?(?:[ap]m)? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
CLOCK = re.compile(r"\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?")
YEAR_LAST = re.compile(
    rf"(?!\d\.\d\d?\.\d\d$)(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)({_TIME})", re.IGNORECASE
)
DATE = re.compile(
    rf"\d{{4}}(?:[-/.]\d\d?[-/.]\d\d?{_TIME}|-0[1-9]|-1[0-2]|-?Q[1-4])"
    rf"|(?:\d\d?\.?[- ]{_MONTH}[- ](?:\d\d){{1,2}}|{_MONTH}[- ](?:\d\d?,? )?\d{{4}}){_TIME}",
    re.IGNORECASE,
)


def number(text: str, decimal: str) -> float | None:
    """The value of `text` if `decimal` is the decimal mark, and the other one groups thousands."""
    return float(text.translate(_TO_PYTHON[decimal])) if _NUMBER[decimal].fullmatch(text) else None


def with_minus_first(text: str) -> str:
    """Accounts write −5 as (5) or 5-."""
    found = _ACCOUNTING.fullmatch(text)
    return f"-{found[1] or found[2]}" if found else text


def is_number(text: str) -> bool:
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def is_date(text: str) -> bool:
    return bool(DATE.fullmatch(text) or YEAR_LAST.fullmatch(text))


def is_value(text: str) -> bool:
    """Whether a cell is a number, a date or a time of day, as opposed to a word."""
    return is_number(text) or is_date(text) or bool(CLOCK.fullmatch(text))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells call for, of those that can be read only one way."""
    votes = sum(bool(_NUMBER["."].fullmatch(c)) - bool(_NUMBER[","].fullmatch(c)) for c in cells)
    return None if votes == 0 else "." if votes > 0 else ","


def unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    return text[1:] if text.startswith("'") and FORMULA.match(text, 1) else text
