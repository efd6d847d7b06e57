"""Which columns of a raw table can serve as inputs, and which of a new table feed a model."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Flags
from fewfit.table.labels import likeness
from fewfit.table.names import Names
from fewfit.table.schema import Column, Schema, category_text
from fewfit.text import listed

# price_index is a quantity, and NO a gas.
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|row|rownames|nr|serial|key)\.?$|^id[\W_]|^#$|^unnamed|^column 1$"
    r"|^(row[\W_]*)?(index|idx)$|^(sample|record|case|obs|patient|subject|run)([\W_]*number)?$)"
    r"|[a-z](Id|ID)$|(^|[\W_])[Nn]o\.?$|^[A-Z]{4,}[\W_]NO$|NO\.$"
)
# In a shorter table, 1, 2, 3, … is as likely a setting as a row number.
_ROWS_TO_SPOT_COUNTER = 10
_MANY_LABELS = 30

DATE = "a date"
ROW_NUMBER = "a row number"


def usable_inputs(
    table: pd.DataFrame, keep: Collection[str] = (), required: bool = True
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns worth modelling with, and for each of the others what it is.

    If one is `required`, it is an error that there is none.
    """
    if table.shape[1] == 0:
        if required:
            raise ValueError("No column is left to use as an input.")
        return table, {}
    schema = Schema.infer(table)
    codes = schema.encode(table, keep_float32=True)
    low, high = np.fmin.reduce(codes), np.fmax.reduce(codes)
    complete = ~np.isnan(codes.min(axis=0))
    left_out = {}
    for j, (name, column) in enumerate(zip(table.columns, schema.columns, strict=True)):
        labels = len(column.categories)
        hardly_repeats = labels == len(table) > 2 or labels > max(len(table) / 2, _MANY_LABELS)
        if column.kind == "identifier" or hardly_repeats:
            left_out[name] = "an identifier"
        elif np.isnan(low[j]):
            left_out[name] = "empty"
        elif name in keep:
            continue
        elif low[j] == high[j] and complete[j]:
            left_out[name] = "constant"
        elif column.kind == "date":
            left_out[name] = DATE
        elif column.kind == "number" and complete[j]:
            counts_rows = low[j] in (0, 1) and high[j] - low[j] == len(codes) - 1
            if reason := _numbering(column.name, codes[:, j], counts_rows):
                left_out[name] = reason
    if required and len(left_out) == table.shape[1]:
        # With nothing else to go by, the trend is what the user is after.
        left_out = {name: why for name, why in left_out.items() if why not in (DATE, ROW_NUMBER)}
    if required and len(left_out) == table.shape[1]:
        raise ValueError(f"No column can serve as an input: {reasons(left_out)}.")
    return table.drop(columns=list(left_out)), left_out


def reasons(left_out: dict[str, str]) -> str:
    """Such as "'id' (a row number); 'a' and 'b' (constant)"."""
    return "; ".join(
        f"{listed(repr(name) for name in left_out if left_out[name] == why)} ({why})"
        for why in dict.fromkeys(left_out.values())
    )


def match_columns(table: pd.DataFrame, schema: Schema, used: Flags | None = None) -> pd.DataFrame:
    """The schema's columns, found by name. Those not `used` may be absent, and come back empty."""
    needed = np.ones(len(schema.columns), dtype=bool) if used is None else used
    columns = [column for column, is_used in zip(schema.columns, needed, strict=True) if is_used]
    found = source_columns(list(table.columns), schema, columns)
    matched = table[found].set_axis([column.name for column in columns], axis=1)
    for column in columns:
        if column.kind == "category":
            matched[column.name] = spelt_as_trained(matched[column.name], column.categories)
    matched = matched.reindex(columns=schema.names)
    return matched if schema.named else matched.set_axis(range(len(schema.names)), axis=1)


def source_columns(offered: Sequence[str], schema: Schema, columns: Sequence[Column]) -> list[str]:
    """For each of the schema's `columns`, the one of a table's that holds it."""
    names = Names(offered)
    own = set(schema.names)
    found = [names.get(column.name) for column in columns]
    # A model with both `t` and `T` must not read one for the other.
    absent = [
        column.name
        for column, name in zip(columns, found, strict=True)
        if name is None or (name != column.name and name in own)
    ]
    if not absent:
        return [name for name in found if name is not None]
    if not schema.named and len(offered) == len(own):
        position = dict(zip(schema.names, offered, strict=True))
        return [position[column.name] for column in columns]
    unnamed = f" It was fitted without names, so {len(own)} columns in order would do."
    raise ValueError(
        f"The model needs {listed(map(repr, absent))}, which the table lacks."
        + ("" if schema.named else unnamed)
    )


def spelt_as_trained(values: pd.Series, categories: Sequence[str]) -> pd.Series:
    """Gives a label that a program has respelt the model's spelling, if only one can be meant.

    Programs write 2 as 2.0, True as TRUE or 1, and 007 as 7. Short labels that differ in letter
    case, such as CO and Co, stay apart, as do 1.1 and 1.10.
    """
    known, meant = set(categories), defaultdict(list)
    unknown = [value for value in values.dropna().unique() if category_text(value) not in known]
    for name in categories if unknown else ():
        for key in _keys(name, is_known=True):
            meant[key].append(name)
    respelt = {}
    for value in unknown:
        if len(names := meant.get(_keys(value)[0], [])) == 1:
            respelt[value] = names[0]
    if words := [value for value in respelt if isinstance(_keys(value)[0], str)]:
        pairs = listed((f"{word!r} as {respelt[word]!r}" for word in words), most=3)
        warnings.warn(f"Column {values.name!r} is read with {pairs}.", stacklevel=2)
    if not respelt:
        return values
    codes, distinct = pd.factorize(values)
    labels = np.array([*(respelt.get(value, value) for value in distinct), None], dtype=object)
    return pd.Series(labels[codes], values.index, object, values.name)


def _keys(value: Any, is_known: bool = False) -> list[str | float]:
    """A new label has one. The model's may have the number that a typed file would make of it."""
    if isinstance(value, Real | np.bool_):
        return [float(value)]
    text = unicodedata.normalize("NFC", str(value)).strip()
    if text.casefold() in ("true", "false"):
        return [float(text.casefold() == "true")]
    if re.fullmatch(r"-?\d{1,15}(\.\d*)?" if is_known else r"-?(0|[1-9]\d{0,14})(\.0+)?", text):
        return [float(text), text]
    return [likeness(text)]


def _numbering(name: str, values: np.ndarray, counts_rows: bool) -> str | None:
    named_so = _IDENTIFIER_NAME.search(name) is not None
    long_enough = len(values) >= _ROWS_TO_SPOT_COUNTER
    if counts_rows and (named_so or long_enough) and (np.diff(values) == 1).all():
        return ROW_NUMBER
    whole = named_so and long_enough and (values == np.round(values)).all()
    return "an identifier" if whole and len(np.unique(values)) > 0.95 * len(values) else None
