"""Gives a column of cells its type: numbers, dates, flags or text."""

import datetime
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Flags, Floats
from fewfit.files import spelling
from fewfit.files.layout import Dialect
from fewfit.table.schema import category_text
from fewfit.text import listed, quoted

# So many distinct cells show whether a column may hold numbers or dates at all.
_PROBE = 200
# Whole numbers beside a recurring word are levels (2, 4, more) if there are no more than this.
_MOST_LEVELS = 12
# So many different words among numbers are no slips: the column holds serial numbers or the like.
_LEAST_CODES = 30
_CODE = re.compile(r"[^\W\d]")


@dataclass(frozen=True)
class Origin:
    """For messages."""

    name: str
    # From a label of the column's index to such as "line 7".
    place: Callable[[Any], str]


class Cells:
    """A column's distinct cells. Each is looked at once, however often it occurs."""

    def __init__(
        self, values: pd.Series, origin: Origin, dialect: Dialect, na_is_label: bool = False
    ) -> None:
        self.index, self.origin, self.dialect = values.index, origin, dialect
        try:
            self.codes, distinct = pd.factorize(values)
        except TypeError:
            raise ValueError(f"Column {quoted(origin.name)} holds lists or records.") from None
        self.cells = distinct.tolist()
        self.texts = [c.strip() if isinstance(c, str) else _text(c) for c in self.cells]
        self.counts = np.bincount(self.codes + 1, minlength=len(self.cells) + 1)[1:]
        marks = {*spelling.MISSING - ({"NA"} if na_is_label else set()), *dialect.missing}
        self.present = np.array([text not in marks for text in self.texts], dtype=bool)

    def typed(self) -> pd.Series:
        probe = [self.texts[i] for i in np.flatnonzero(self.present)[:_PROBE]]
        if not probe:
            return self._spread(np.full(len(self.cells), np.nan))
        if all(text.casefold() in ("true", "false") for text in probe) and len(probe) < _PROBE:
            flags = self._spread(pd.array([t.casefold() == "true" for t in self.texts], "boolean"))
            return flags if flags.hasnans else flags.astype(bool)
        kinds: list[tuple[Callable[[str], Any], Callable[[], pd.Series | None]]] = [
            (spelling.is_date, self._dates),
            (spelling.CLOCK.fullmatch, self._durations),
            (_may_be_number, self._numbers),
        ]
        for looks_right, read in kinds:
            if any(map(looks_right, probe)) and (values := read()) is not None:
                return values
        return self._text(unify=True)

    def labels(self) -> pd.Series:
        """As categories: numbers, in their order, if that changes no label, and otherwise text."""
        numbers = self.numbers_or_nan(strict=False)[self.present]
        texts = [text for text, present in zip(self.texts, self.present, strict=True) if present]
        if np.isnan(numbers).any() or any(re.match(r"0\d|\d{16}", text) for text in texts):
            return self._text().astype("category")
        values = self._spread(self.numbers_or_nan(strict=False)).astype("category")
        whole = (np.abs(numbers) < 2**53).all() and (numbers % 1 == 0).all()
        return values.cat.rename_categories(int) if whole else values

    def verbatim(self) -> pd.Series:
        return self._text()

    def numbers_or_nan(self, texts: list[str] | None = None, strict: bool = True) -> Floats:
        """A value for each distinct cell, under the decimal mark that suits the column."""
        texts = texts or self.texts
        point = self._read_numbers(texts, ".")
        known = self.dialect.decimal
        with_comma = np.array(["," in text for text in texts], dtype=bool)
        if known != "," and not with_comma.any():
            return point
        comma = self._read_numbers(texts, ",")
        readings = {".": point, ",": comma}
        either = ~np.isnan(point) & ~np.isnan(comma) & (point != comma)
        gain = int(np.isnan(point).sum() - np.isnan(comma).sum())
        own = None if gain == 0 else "," if gain > 0 else "."
        # One mistyped cell must not turn the decimals of the others into thousands.
        if own and (known in (None, own) or all(own in texts[i] for i in np.flatnonzero(either))):
            return readings[own]
        if known is None and strict and (either & with_comma).any():
            raise ValueError(
                f"{self._first(either & with_comma)}, where the comma could mark decimals or "
                "thousands. Pass --decimal , or --decimal . to say which mark is for decimals."
            )
        return readings[known or "."]

    def _read_numbers(self, texts: list[str], decimal: str) -> Floats:
        values = np.full(len(texts), np.nan)
        for i, (cell, text) in enumerate(zip(self.cells, texts, strict=True)):
            if isinstance(cell, str):
                values[i] = spelling.number(text, decimal)
            elif isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
                values[i] = float(text)
        return values

    def _numbers(self) -> pd.Series | None:
        values = self.numbers_or_nan()
        if np.isnan(values[self.present]).all():
            return self._quantities()
        words = self._unread(np.isnan(values))
        if not words.any():
            return self._spread(values)
        numbers = values[~np.isnan(values)]
        # A few such as 1, 1- and 2 are grades.
        if self.present.sum() > _MOST_LEVELS and not (numbers < 0).any():
            signed = self.numbers_or_nan(list(map(spelling.with_minus_first, self.texts)))
            if (signed < 0).sum() > self._unread(np.isnan(signed)).sum():
                return self._signed(signed, words)
        share = self.counts[words].sum() / self.counts[self.present].sum()
        few_numbers = len(numbers) <= _MOST_LEVELS
        if share > 0.5 and (few_numbers or len(numbers) < words.sum()):
            if len(numbers) >= words.sum():
                self._note_levels()
            return self._text()
        recurring = share >= 0.05 and self.counts[words].min() > 2
        if few_numbers and recurring and all(map(float.is_integer, numbers)):
            self._note_levels()
            return self.labels()
        codes = [text for text in compress(self.texts, words) if _CODE.match(text)]
        if share >= 0.1 and len(codes) >= _LEAST_CODES:
            self._note(
                f"mixes numbers with codes such as {quoted(codes[0])}, so it is read as text"
            )
            return self.labels()
        raise ValueError(self._stray(words, "numbers"))

    def _signed(self, values: Floats, respelt: Flags) -> pd.Series:
        if (words := self._unread(np.isnan(values))).any():
            raise ValueError(self._stray(words, "numbers"))
        self._note(f"is read with such as {quoted(self.texts[respelt.argmax()])} as negative")
        return self._spread(values)

    def _note_levels(self) -> None:
        levels = listed(map(quoted, sorted(np.array(self.texts, dtype=object)[self.present])))
        self._note(f"mixes numbers and words, so it is read as the categories {levels}")

    def _quantities(self) -> pd.Series | None:
        """Numbers that all have the same unit or currency sign."""
        found = [spelling.QUANTITY.fullmatch(text) for text in self.texts]
        units = [(f["before"] + f["after"]).strip() if f else "" for f in found]
        unit = max(set(units) - {""}, key=units.count, default="") if len(set(units)) < 9 else ""
        texts = [
            f["sign"] + f["number"] if f and u == unit else ""
            for f, u in zip(found, units, strict=True)
        ]
        values = self.numbers_or_nan(texts)
        others = self._unread(np.isnan(values))
        usual = (~np.isnan(values)).sum()
        if not unit or (others.any() and usual <= max(_MOST_LEVELS, others.sum() - 1)):
            return None
        if others.any():
            raise ValueError(self._stray(others, f"numbers in {unit}"))
        self._note(f"is read as {'fractions: 5% is 0.05' if unit == '%' else f'numbers in {unit}'}")
        return self._spread(values / 100 if unit == "%" else values)

    def _dates(self) -> pd.Series | None:
        texts = pd.Series(self._year_first(), dtype=object)
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        if dates.hasnans:
            dates = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
        zoned = re.search(r":\d\d.*(Z|UTC|GMT|[+-]\d+(:\d\d)?)$", texts.dropna().iloc[0])
        return self._mostly(dates if zoned else dates.dt.tz_localize(None), "dates")

    def _year_first(self) -> list[str | None]:
        found = [spelling.YEAR_LAST.fullmatch(text) for text in self.texts]
        day, month = (1, 3) if self._day_comes_first(found) else (3, 1)
        return [
            f"{_full_year(f[4])}-{f[month]:0>2}-{f[day]:0>2}{f[5]}"
            if f
            else (text if spelling.DATE.fullmatch(text) else None)
            for f, text in zip(found, self.texts, strict=True)
        ]

    def _day_comes_first(self, found: list[re.Match[str] | None]) -> bool:
        if self.dialect.date_order:
            return self.dialect.date_order == "dmy"
        dates = [f for f in found if f]
        if any(int(f[1]) > 12 for f in dates) or all(f[2] == "." for f in dates):
            return True
        open_to_both = np.array([f is not None and int(f[1]) != int(f[3]) for f in found])
        if any(int(f[3]) > 12 for f in dates) or not open_to_both.any():
            return False
        raise ValueError(
            f"{self._first(open_to_both)}, and no row shows whether the day or the month comes "
            "first. Pass --date-order dmy or --date-order mdy."
        )

    def _durations(self) -> pd.Series | None:
        texts = [
            (text if text.count(":") == 2 else f"{text}:00")
            if spelling.CLOCK.fullmatch(text)
            else None
            for text in self.texts
        ]
        return self._mostly(pd.to_timedelta(pd.Series(texts), errors="coerce"), "times")

    def _mostly(self, values: pd.Series, kind: str) -> pd.Series | None:
        others = self._unread(values.isna().to_numpy())
        if 2 * self.counts[others].sum() > self.counts[self.present].sum():
            return None
        if others.any():
            raise ValueError(self._stray(others, kind))
        return self._spread(values.array)

    def _text(self, unify: bool = False) -> pd.Series:
        texts = [unicodedata.normalize("NFC", spelling.unguarded(text)) for text in self.texts]
        if unify and 2 * len(texts) <= max(len(self.codes), 100):
            self._unify_case(texts)
        return self._spread(np.array(texts, dtype=object)).infer_objects()

    def _unify_case(self, texts: list[str]) -> None:
        """Yes, yes and YES are one label. AA, Aa and aa are not."""
        spellings = defaultdict(list)
        for i, text in enumerate(texts):
            word = unicodedata.normalize("NFKC", text).removesuffix(".")
            plain = word in (word.lower(), word.upper(), word.title(), word.capitalize())
            if plain and len(set(filter(str.isalpha, word.lower()))) > 1 and self.present[i]:
                spellings[word.lower()].append(i)
        changed = []
        for alike in spellings.values():
            usual = texts[max(alike, key=lambda i: (self.counts[i], texts[i]))]
            changed += [
                f"{quoted(texts[i])} as {quoted(usual)}" for i in alike if texts[i] != usual
            ]
            for i in alike:
                texts[i] = usual
        if changed:
            self._note(f"is read with {listed(changed, most=3)}; --categorical keeps them apart")

    def _unread(self, failed: Flags) -> Flags:
        """Which of the cells that `failed` are not marks for a missing value."""
        unread = failed & self.present
        for i in np.flatnonzero(unread):
            text = self.texts[i]
            unread[i] = text != "None" and text.casefold() not in spelling.MISSING_NUMBER
        return unread

    def _spread(self, distinct: Any) -> pd.Series:
        """From a value for each distinct cell to a value for each row."""
        codes = np.where(np.append(self.present, False)[self.codes], self.codes, -1)
        return pd.Series(pd.api.extensions.take(distinct, codes, allow_fill=True), self.index)

    def _first(self, which: Flags) -> str:
        row = int(np.argmax(np.append(which, False)[self.codes]))
        place, text = self.origin.place(self.index[row]), self.texts[self.codes[row]]
        return f"Column {quoted(self.origin.name)}, {place}, has {quoted(text)}"

    def _stray(self, which: Flags, kind: str) -> str:
        return (
            f"{self._first(which)} among {kind}. Correct it, pass it to --missing if it means "
            "no value, or name the column in --categorical if it holds labels."
        )

    def _note(self, remark: str) -> None:
        warnings.warn(f"Column {quoted(self.origin.name)} {remark}.", stacklevel=2)


def _text(cell: Any) -> str:
    return cell.isoformat() if isinstance(cell, datetime.date) else category_text(cell)


def _may_be_number(text: str) -> bool:
    return spelling.is_number(text) or bool(spelling.QUANTITY.fullmatch(text))


def _full_year(year: str) -> str:
    # The pivot of POSIX strptime.
    return year if len(year) == 4 else f"19{year}" if int(year) >= 69 else f"20{year}"
