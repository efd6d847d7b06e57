"""Reads a column of text: by what its cells show, or as a model's training column was read."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewfit.arrays import Flags, Floats
from fewfit.files import spelling
from fewfit.files.plan import Known
from fewfit.table import dates, labels
from fewfit.table.notation import ColumnNotation, DateOrder, DecimalMark
from fewfit.table.schema import category_text
from fewfit.text import listed, quoted

# So many different cells show whether a column may hold numbers or dates at all.
_PROBE = 200
_FLAG_SETS = [{"true"}, {"false"}, {"true", "false"}]
_NAMES = {"number": "numbers", "flag": "flags", "date": "dates", "duration": "times"}


class StrayError(ValueError):
    """A cell that is unlike its column."""

    row = 0


@dataclass(frozen=True)
class Context:
    """What is known beyond a column's own cells."""

    # From a column's name and a row's position to such as "line 7".
    place: Callable[[str, int], str]
    missing: Collection[str] = ()
    # What the user said.
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    # What the file's first rows show.
    shown_decimal: DecimalMark | None = None
    # The mark of the training table, and whether this file is written like that one.
    trained_decimal: DecimalMark | None = None
    is_alike: bool = False
    # Whether the training table's units are known, so that a column with none had bare numbers.
    knows_units: bool = False
    # Whether the file stores text as text.
    is_sheet: bool = False


class Cells:
    """`notation` says how they were read, once they are."""

    def __init__(self, name: str, texts: pa.Array, context: Context) -> None:
        self.notation, self._rows, self._context = ColumnNotation(name), texts, context

    def guessed(self) -> Any:
        if not self._context.is_sheet and (values := self._plain_numbers()) is not None:
            return values
        if (values := dates.iso_dates(self._marked)) is not None:
            return self._as("date", values)
        probe = pc.filter(self._texts, self._present)[:_PROBE].to_pylist()
        if not probe:
            return np.full(len(self._rows), np.nan)
        if {text.lower() for text in probe if not labels.means_no_value(text)} in _FLAG_SETS:
            return self._flags()
        kinds: list[tuple[Callable[[str], Any], Callable[[], Any]]] = [
            (dates.is_date, self._dates),
            (dates.is_duration, self._durations),
            (spelling.is_number, self._numbers_or_labels),
            (spelling.unit_of, lambda: self._quantities(probe)),
        ]
        for looks_right, read in kinds:
            if any(map(looks_right, probe)) and (values := read()) is not None:
                return values
        # Among such as EU and APAC, NA is a code.
        codes = len(probe) < _PROBE and all(re.fullmatch("[A-Z]{2,5}", text) for text in probe)
        self._note_case(probe)
        return self.text(["NA"] if codes or self._context.is_sheet else [])

    def known(self, known: Known) -> Any:
        """Refuses a cell that contradicts it."""
        self.notation = notation = replace(known.notation, name=self.notation.name)
        if notation.decimal:
            self._context = replace(
                self._context, trained_decimal=notation.decimal, shown_decimal=None
            )
        if notation.kind == "label":
            return self.text(known.labels)
        if notation.kind == "date":
            values = dates.iso_dates(self._marked)
            return self._dates(sure=True) if values is None else values
        if notation.kind != "number":
            return self._flags() if notation.kind == "flag" else self._durations(sure=True)
        if notation.unit != "%" and (values := self._plain_numbers()) is not None:
            return values
        probe = pc.filter(self._texts, self._present)[:_PROBE].to_pylist()
        if not self._context.knows_units and not any(map(spelling.is_number, probe)):
            if any(map(dates.is_duration, probe)):
                return self._durations(sure=True)
            if unit := _usual_unit(probe):
                self._note_unit(unit)
                self.notation = notation = replace(notation, unit=unit)
        values = self._numbers(self._bare(notation.unit, required=notation.unit == "%"))
        for word, value in [("true", 1), ("false", 0)]:
            values[spelling.matches(self._texts, f"(?i)^{word}$")] = value
        return self._all_read(values / 100 if notation.unit == "%" else values)

    def categories(self) -> pd.Categorical:
        """Numbers, in their order, if that changes no label, and otherwise text."""
        texts = pc.filter(self._texts, self._present).to_pylist()
        values = spelling.numbers(self._texts, ".")
        numbers = values[self._present].tolist()
        plain = all(t in (repr(n), category_text(n)) for t, n in zip(texts, numbers, strict=True))
        if plain and len(set(numbers)) == len(texts) and max(map(abs, numbers), default=0) < 2**53:
            result = pd.Categorical(self._as("label", self._spread(values)))
            return result.rename_categories(int) if all(map(float.is_integer, numbers)) else result
        has_words = not any(map(spelling.is_number, texts)) and len(texts) > 0
        return pd.Categorical(self.text(["NA"] if has_words else []))

    def text(self, kept: Collection[str] = ()) -> Any:
        """`kept` are labels even if they look like marks for a missing value."""
        texts = pc.if_else(self._is_mark(self._texts, kept), None, self._texts)
        if spelling.matches(self._texts, r"^'|[^\x00-\x7f]").any():
            texts = pa.array([text and _normal(text) for text in texts.to_pylist()], texts.type)
        return self._as("label", texts.take(self._codes).to_pandas().array)

    def numbers_or_nan(self, notation: ColumnNotation) -> Floats:
        texts = self._bare(notation.unit, required=False)
        values = self._spread(spelling.numbers(texts, notation.decimal or self._decimal))
        return values / 100 if notation.unit == "%" else values

    @cached_property
    def _marked(self) -> pa.Array:
        """Each row's text, or null for a mark of a missing value."""
        is_mark = self._is_mark(self._rows)
        return pc.if_else(is_mark, None, self._rows) if pc.any(is_mark).as_py() else self._rows

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        """Each different cell is looked at once, however often it occurs."""
        return pc.utf8_trim_whitespace(self._rows).dictionary_encode()

    @property
    def _texts(self) -> pa.Array:
        return self._encoded.dictionary

    @cached_property
    def _codes(self) -> np.ndarray:
        return self._encoded.indices.to_numpy()

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self._codes, minlength=len(self._texts))

    @cached_property
    def _present(self) -> Flags:
        return ~self._is_mark(self._texts).to_numpy(zero_copy_only=False)

    def _is_mark(self, texts: pa.Array, kept: Collection[str] = ()) -> pa.Array:
        marks = labels.MISSING.difference(kept).union(self._context.missing)
        return pc.is_in(texts, pa.array(marks, texts.type))

    @property
    def _decimal(self) -> DecimalMark:
        context = self._context
        return context.decimal or context.shown_decimal or context.trained_decimal or "."

    def _plain_numbers(self) -> np.ndarray | None:
        context = self._context
        agrees = context.decimal or context.trained_decimal in (None, self._decimal)
        return spelling.plain_numbers(self._marked, self._decimal) if agrees else None

    def _numbers(self, texts: pa.Array) -> Floats:
        """A value or NaN for each different cell, under the decimal mark that suits the column."""
        context = self._context
        has = {mark: spelling.matches(texts, f"[{mark}]") for mark in ".,"}
        if self._decimal == "." and not has[","].any() and context.trained_decimal != ",":
            return self._with_decimal(".", spelling.numbers(texts, "."))
        point, comma = spelling.numbers(texts, "."), spelling.numbers(texts, ",")
        either = ~np.isnan(point) & ~np.isnan(comma) & (point != comma) & self._present
        gain = np.isnan(point[self._present]).sum() - np.isnan(comma[self._present]).sum()
        own: DecimalMark | None = None if gain == 0 else "," if gain > 0 else "."
        shown = context.decimal or context.shown_decimal
        # One mistyped cell must not turn the decimals of the others into thousands.
        if own and (shown in (None, own) or has[own][either].all()):
            shown = own
        usual = context.trained_decimal or "."
        if shown is None:
            doubtful = either & ~has[usual] & (not context.is_alike)
        elif context.trained_decimal in (None, shown) or context.decimal:
            doubtful = np.zeros_like(either)
        else:
            # Alone in a file, these would be read the other way.
            doubtful = either & (has[usual] | context.is_alike)
        if doubtful.any():
            raise ValueError(
                f"{self._first(doubtful)}, where the mark could be for decimals or for thousands. "
                'Pass `decimal=","` or `decimal="."` to say which is for decimals.'
            )
        return self._with_decimal(shown or usual, comma if (shown or usual) == "," else point)

    def _with_decimal(self, decimal: DecimalMark, values: Floats) -> Floats:
        if decimal != self._decimal:
            self.notation = replace(self.notation, decimal=decimal)
        return values

    def _bare(self, unit: str, required: bool) -> pa.Array:
        texts = self._texts
        if unit:
            texts, had_it = spelling.without_unit(texts, unit)
            texts = pc.if_else(had_it, texts, "") if required else texts
        return spelling.with_minus_first(texts)

    def _numbers_or_labels(self) -> Any:
        values = self._numbers(self._texts)
        is_number = ~np.isnan(values) & self._present
        words, numbers = self._unread(np.isnan(values)), values[is_number]
        if not words.any():
            is_code = self._context.is_sheet and labels.lose_by_numbers(self._list(), values)
            return self.text() if is_code else self._spread(values)
        # A few such as 1, 1- and 2 are grades.
        if self._present.sum() > labels.MOST_LEVELS and not (numbers < 0).any():
            signed = self._numbers(spelling.with_minus_first(self._texts))
            if (signed < 0).sum() > self._unread(np.isnan(signed)).sum():
                self._note(f"is read with such as {quoted(self._list(words)[0])} as negative")
                return self._all_read(signed)
        counts = self._counts[words], numbers, self._counts[is_number].sum()
        if not labels.holds_labels(self._list(words), *counts):
            return self._all_read(values)
        if len(numbers) < words.sum() and counts[0].sum() > counts[2]:
            return self.text()
        if self._present.sum() > 2 * labels.MOST_LEVELS:
            code = quoted(self._list(words)[0])
            self._note(f"mixes numbers with codes such as {code}, so it is read as text")
        else:
            levels = listed(map(quoted, sorted(self._list(self._present))))
            self._note(f"mixes numbers and words, so it is read as the categories {levels}")
        return self.categories()

    def _quantities(self, probe: list[str]) -> Any:
        """Numbers that all have the same unit or currency sign."""
        if not (unit := _usual_unit(probe)):
            return None
        values = self._numbers(self._bare(unit, required=True))
        others = self._unread(np.isnan(values)).sum()
        if others and (~np.isnan(values)).sum() <= max(labels.MOST_LEVELS, others - 1):
            if all(map(spelling.unit_of, probe)):
                self._note("holds numbers in several units, so it is read as text")
            return None
        self.notation = replace(self.notation, unit=unit)
        values = self._all_read(values / 100 if unit == "%" else values)
        self._note_unit(unit)
        return values

    def _flags(self) -> Any:
        self.notation = replace(self.notation, kind="flag")
        true = spelling.matches(self._texts, r"(?i)^(true|1(\.0)?)$")
        false = spelling.matches(self._texts, r"(?i)^(false|0(\.0)?)$")
        values = self._all_read(np.where(true | false, true, np.nan))
        return pd.array(values, "boolean") if np.isnan(values).any() else values.astype(bool)

    def _dates(self, sure: bool = False) -> Any:
        stamps = dates.Stamps(self._texts)
        order = self._context.date_order or self.notation.date_order or stamps.shown_order()
        values = stamps.read(order, self.notation.name)
        # Dates that contradict the user's order are dates all the same.
        shown = stamps.shown_order()
        as_shown = values if shown in (None, order) else stamps.read(shown, self.notation.name)
        if not sure and (self._mostly(as_shown.isna()) or stamps.lack_years()):
            return None
        if order is None and stamps.need_order().any():
            raise ValueError(
                f"{self._first(stamps.need_order())}, and no row shows whether the day or the "
                'month comes first. Pass `date_order="dmy"` or `date_order="mdy"`.'
            )
        self.notation = replace(self.notation, kind="date", date_order=order)
        return self._all_read(values)

    def _durations(self, sure: bool = False) -> Any:
        values = dates.durations(self._texts)
        if not sure and self._mostly(values.isna()):
            return None
        return self._all_read(self._as("duration", values))

    def _mostly(self, failed: Flags) -> bool:
        return bool(
            2 * self._counts[self._unread(failed)].sum() > self._counts[self._present].sum()
        )

    def _all_read(self, values: Any) -> Any:
        """A value for each row, having checked that no cell is left unread."""
        if (stray := self._unread(np.asarray(pd.isna(values)))).any():
            notation, context = self.notation, self._context
            kind = _NAMES[notation.kind] + (f" in {notation.unit}" if notation.unit else "")
            kind += f" in the order {notation.date_order}" if notation.date_order else ""
            error = StrayError(
                f"{self._first(stray)}, but the column was read as {kind} before. Write it in "
                "that way, or pass it to `missing=` if it means no value."
                if context.trained_decimal
                else f"{self._first(stray)} among {kind}. Correct it, pass it to `missing=` if it "
                "means no value, or name the column in `categorical=` if it holds labels."
            )
            error.row = int(stray[self._codes].argmax())
            raise error
        return self._spread(values)

    def _unread(self, failed: Flags) -> Flags:
        """Which of the cells that `failed` are not marks for a missing value."""
        unread = failed & self._present
        unread[unread] = [not labels.means_no_value(text) for text in self._list(unread)]
        return unread

    def _list(self, which: Flags | None = None) -> list[str]:
        return (self._texts if which is None else pc.filter(self._texts, which)).to_pylist()

    def _spread(self, distinct: Any) -> Any:
        """From a value for each different cell to a value for each row."""
        codes = np.where(self._present[self._codes], self._codes, -1)
        return pd.api.extensions.take(getattr(distinct, "array", distinct), codes, allow_fill=True)

    def _as(self, kind: Any, values: Any) -> Any:
        self.notation = ColumnNotation(self.notation.name, kind)
        return values

    def _first(self, which: Flags) -> str:
        row, name = int(which[self._codes].argmax()), self.notation.name
        text = self._texts[self._codes[row]].as_py()
        return f"Column {quoted(name)}, {self._context.place(name, row)}, has {quoted(text)}"

    def _note_unit(self, unit: str) -> None:
        self._note(f"is read as {'fractions: 5% is 0.05' if unit == '%' else f'numbers in {unit}'}")

    def _note_case(self, probe: list[str]) -> None:
        counts = Counter(map(labels.likeness, probe))
        if len(probe) < _PROBE and (alike := [t for t in probe if counts[labels.likeness(t)] > 1]):
            alike.sort(key=labels.likeness)
            self._note(f"has {listed(map(quoted, alike), most=4)}, which are kept apart")

    def _note(self, remark: str) -> None:
        warnings.warn(f"Column {quoted(self.notation.name)} {remark}.", stacklevel=2)


def _usual_unit(probe: list[str]) -> str:
    units = Counter(filter(None, map(spelling.unit_of, probe)))
    return units.most_common(1)[0][0] if 0 < len(units) < 9 else ""


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", spelling.unguarded(text))
