"""What each input column holds, and the matrix of numbers that stands for a table.

In that matrix a number is itself, a date counts days since 1970, and a category is its position in
`Column.categories`. A missing value is NaN, and a category not seen in training is `UNSEEN`.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from fewfit._core.table import all_finite
from fewfit.arrays import Flags, Floats
from fewfit.table import labels

UNSEEN = -1.0

# A checked table: a frame, or a two-dimensional array of numbers.
Table: TypeAlias = pd.DataFrame | np.ndarray

# Fewer rows than this cannot tell an identifier from a category.
_ROWS_TO_SPOT_IDENTIFIER = 20
_FLAG_NAMES = {"True": "1", "False": "0", "1": "True", "0": "False"}


@dataclass(frozen=True)
class Column:
    name: str
    # An identifier is text that hardly repeats. It is read as missing, so no model uses it.
    kind: Literal["number", "date", "category", "identifier"] = "number"
    categories: tuple[str, ...] = ()
    ordered: bool = False
    # Whether the number is a duration, in seconds.
    is_duration: bool = False
    # Whether the number is a boolean's 0 or 1.
    is_flag: bool = False

    def __post_init__(self) -> None:
        if self.categories and len(set(self.categories)) != len(self.categories):
            raise ValueError(f"Column {self.name!r} lists a category twice.")

    def spellings(self, category: str) -> tuple[str, ...]:
        """In a column of flags, False is also 0 and True also 1, and the other way round."""
        are_flags = category in _FLAG_NAMES and all(c in _FLAG_NAMES for c in self.categories)
        is_free = are_flags and _FLAG_NAMES[category] not in self.categories
        return (category, _FLAG_NAMES[category]) if is_free else (category,)


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    # Whether the names are the user's. Otherwise they are x0, x1, …
    named: bool

    def __post_init__(self) -> None:
        if len(set(names := self.names)) < len(names):
            repeated = next(name for name, count in Counter(names).items() if count > 1)
            raise ValueError(f"Two columns are named {repeated!r}; rename one of them.")

    @classmethod
    def infer(cls, table: Table, categorical: Collection[int] = ()) -> "Schema":
        """`categorical` lists the positions of columns whose numbers are category codes."""
        return cls._infer(_Reading(table), categorical)

    @classmethod
    def with_codes(
        cls, table: Table, categorical: Collection[int] = (), keep_float32: bool = False
    ) -> tuple["Schema", Floats]:
        """`infer` and then `encode`, which look at each column once between them."""
        schema = cls._infer(reading := _Reading(table), categorical)
        return schema, schema._encode(reading, keep_float32)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def encode(self, table: Table, keep_float32: bool = False) -> Floats:
        """The table as numbers. Plain numbers are not copied, so never write to the result."""
        return self._encode(_Reading(table), keep_float32)

    @classmethod
    def _infer(cls, reading: "_Reading", categorical: Collection[int]) -> "Schema":
        table = reading.table
        names = table.columns.tolist() if isinstance(table, pd.DataFrame) else [None]
        named = all(isinstance(name, str) for name in names)
        names = names if named else [f"x{j}" for j in range(table.shape[1])]
        columns = list(map(Column, map(str, names)))
        flags = [j for j, dtype in enumerate(reading.dtypes) if dtype.kind == "b"]
        if special := {*flags, *categorical, *reading.not_plain_numbers}:
            for j, cells in enumerate(reading.columns):
                if j in special:
                    columns[j] = _infer_column(columns[j].name, cells, j in categorical)
        return cls(tuple(columns), named)

    def _encode(self, reading: "_Reading", keep_float32: bool) -> Floats:
        if not reading.not_plain_numbers and all(c.kind == "number" for c in self.columns):
            matrix = np.asarray(reading.table)
            if not (keep_float32 and matrix.dtype == np.float32):
                matrix = matrix.astype(np.float64, copy=False)
        else:
            matrix = np.empty(reading.table.shape, order="F")
            for j, cells in enumerate(reading.columns):
                matrix[:, j] = _encode_column(self.columns[j], cells)
        refuse_infinity(matrix, self.columns)
        return matrix


class _Cells:
    """One column of a frame."""

    def __init__(self, values: pd.Series) -> None:
        self.values = values

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[Any]]:
        """Each row's position among the different values, or −1 if missing, and those values."""
        array = self.values.array
        is_coded = isinstance(array, pd.Categorical)
        positions, distinct = (array.codes, array.categories) if is_coded else array.factorize()
        return positions, distinct.tolist()


class _Reading:
    """Keeps what pandas takes long to give."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.dtypes = [] if isinstance(table, np.ndarray) else table.dtypes.tolist()
        self.not_plain_numbers = [j for j, dtype in enumerate(self.dtypes) if not _is_plain(dtype)]

    @cached_property
    def columns(self) -> list[_Cells]:
        table = self.table
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table, copy=False)
        return [_Cells(values) for _, values in frame.items()]


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and hasattr(X, "to_delayed")


def as_table(X: Any, estimator: Any = None) -> Table:
    """Checks the shape of a frame or of anything array-like."""
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"The table needs at least 1 row and 1 column; it is {X.shape}.")
        return X
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X
    if is_dask(X):
        raise TypeError(
            "Only GMDHRegressor, GMDHClassifier, PDDP and mdl_scores work through Dask blocks. "
            "Call .compute() to load the table, or take a sample of it."
        )
    if hasattr(X, "columns") and hasattr(X, "to_pandas"):
        return as_table(X.to_pandas())
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    from sklearn.utils import check_array

    array = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
    return array if array.dtype.kind in "fiub" else pd.DataFrame(array)


def refuse_infinity(matrix: np.ndarray, columns: Sequence[Column]) -> None:
    if not all_finite(matrix) and np.isinf(matrix).any():
        row, j = np.argwhere(np.isinf(matrix))[0]
        raise ValueError(f"Column {columns[j].name!r} holds infinity, first in row {row}.")


def category_text(value: Any) -> str:
    """A category's name, the same whether a code arrives as 2, 2.0 or "2"."""
    if isinstance(value, (float, np.floating)) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _infer_column(name: str, cells: _Cells, categorical: bool) -> Column:
    values = cells.values
    if isinstance(values.dtype, pd.CategoricalDtype):
        positions, distinct = cells.distinct
        seen = list(compress(distinct, _frequencies(positions, len(distinct)).tolist()))
        ordered = bool(values.dtype.ordered)
        # Otherwise their order is an accident of the library that made the frame.
        return Column(name, "category", _names_of(seen if ordered else _sorted(seen)), ordered)
    content = types.infer_dtype(values, skipna=True)
    if content == "complex":
        raise ValueError(f"Column {name!r} holds complex numbers, which are not supported.")
    if not categorical:
        if content in ("datetime64", "datetime", "date", "period"):
            return Column(name, "date")
        if content == "boolean":
            return Column(name, is_flag=True)
        if types.is_numeric_dtype(values) or content in ("timedelta64", "timedelta"):
            return Column(name, is_duration=content.startswith("timedelta"))
    try:
        positions, distinct = cells.distinct
    except TypeError as error:
        raise TypeError(
            f"Column {name!r}: each argument must be a string or a number ({error})."
        ) from None
    if not categorical:
        numbers = _numbers(distinct)
        frequencies, is_word = _frequencies(positions, len(distinct)), _words(distinct, numbers)
        is_number = ~np.isnan(numbers)
        words = list(map(str, compress(distinct, is_word)))
        counts = frequencies[is_word], numbers[is_number], frequencies[is_number].sum()
        # Of a column of numbers, encoding names any stray word.
        if not labels.holds_labels(words, *counts) and not labels.lose_by_numbers(
            distinct, numbers
        ):
            return Column(name)
        rows = frequencies.sum()
        if rows >= _ROWS_TO_SPOT_IDENTIFIER and len(distinct) > 0.8 * rows:
            return Column(name, "identifier")
    return Column(name, "category", _names_of(_sorted(distinct)))


def _numbers(values: list[Any]) -> Floats:
    return pd.to_numeric(np.fromiter(values, dtype=object), errors="coerce").astype(float)


def _sorted(values: list[Any]) -> list[Any]:
    """Numbers in their order, and then words."""
    if all(type(v) is str and v.isalpha() and v[:3].lower() != "inf" for v in values):
        return sorted(values)
    order = np.lexsort((np.array(list(map(str, values)), dtype=str), _numbers(values)))
    return [values[i] for i in order]


def _words(values: Sequence[Any], numbers: Floats) -> Flags:
    """Which are neither numbers nor marks for a missing one."""
    words = np.isnan(numbers)
    if not words.all():
        words[words] = [not labels.means_no_value(str(v).strip()) for v in compress(values, words)]
    return words


def _frequencies(positions: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(np.add(positions, 1, dtype=np.intp), minlength=count + 1)[1:]


def _names_of(categories: Iterable[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(category_text, categories)))


def _encode_column(column: Column, cells: _Cells) -> Floats | float:
    values = cells.values
    if column.kind == "category":
        rows, distinct = cells.distinct
        known = enumerate(column.categories)
        position = {text: float(i) for i, name in known for text in column.spellings(name)}
        codes = [position.get(category_text(value), UNSEEN) for value in distinct]
        return np.array([*codes, np.nan]).take(rows)
    if column.kind == "number" and _is_plain(values.dtype):
        return values.to_numpy()
    if column.kind == "identifier" or values.isna().all():
        return np.nan
    if column.kind == "date":
        if types.is_numeric_dtype(values):
            raise ValueError(f"Column {column.name!r} held dates in training, but now numbers.")
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        dates = pd.to_datetime(values, utc=True, format="ISO8601")
        return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float)
    if types.infer_dtype(values, skipna=True) in ("timedelta64", "timedelta"):
        return pd.to_timedelta(values).dt.total_seconds().to_numpy(float)
    if types.is_datetime64_any_dtype(values) or types.is_complex_dtype(values):
        raise ValueError(f"Column {column.name!r} should hold numbers, not {values.dtype}.")
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    unread = np.isnan(numbers) & values.notna().to_numpy()
    for text in values[unread].map(str).unique():
        if not labels.means_no_value(text.strip()):
            row = np.argmax(unread & (values.map(str) == text).to_numpy())
            raise ValueError(
                f"Column {column.name!r} holds numbers, but row {row} is {values.iloc[row]!r}. "
                "Correct it, or give the column the category dtype."
            )
    return numbers
