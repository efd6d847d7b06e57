"""From a grid of cells to a typed table, which carries its `Notation`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewfit.files import spelling
from fewfit.files.cells import Cells, Context, StrayError
from fewfit.files.dialect import Dialect
from fewfit.files.grid import TEXT, Grid, texts_of
from fewfit.files.layout import column_names
from fewfit.files.plan import Known, Plan
from fewfit.table.notation import ColumnNotation, Notation
from fewfit.table.roles import spelt_as_trained
from fewfit.table.schema import category_text
from fewfit.text import quoted

_SHORTEST_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?(e[-+]\d+)?$"


def typed(
    grid: Grid, dialect: Dialect, place: Callable[[str, int], str] | None = None
) -> pd.DataFrame:
    """Gives every column its type, and numbers the rows from 0."""
    context = context_of(grid, dialect, place)
    frame, roles = grid.cells.reset_index(drop=True), grid.roles
    changed, notations = {}, []
    for name, dtype in frame.dtypes.items():
        if dtype.kind in "OU" or name in roles.labels or name in roles.known:
            try:
                changed[name], notation = _column(frame[name], grid, context)
            except StrayError as error:
                raise ValueError(f"{error}{_header_hint(grid, error.row)}") from None
            if notation and notation != ColumnNotation(name) and notation.kind != "label":
                notations.append(notation)
    if changed:
        frame = _with(frame, pd.DataFrame(changed, frame.index, copy=False))
    decimal = context.decimal or context.shown_decimal or context.trained_decimal
    if context.missing:
        marks = pa.array(context.missing, pa.large_string())
        marks = np.fmin(spelling.numbers(marks, decimal or "."), spelling.numbers(marks, "."))
        numbers = frame.select_dtypes("number", exclude="timedelta")
        if (marked := numbers.isin(marks)).any(axis=None):
            frame = _with(frame, numbers.mask(marked))
    if grid.medium != "store":
        frame = _narrowed(frame)
    if grid.medium == "text" and decimal is None and _has_fractions(frame):
        decimal = "."
    if grid.medium != "store" or context.missing:
        Notation(grid.separator, decimal, tuple(context.missing), tuple(notations)).attach(frame)
    return frame


def context_of(
    grid: Grid, dialect: Dialect, place: Callable[[str, int], str] | None = None
) -> Context:
    before = grid.roles.notation or Notation()
    word = "row" if grid.medium == "store" else "line"
    return Context(
        place or (lambda _, row: f"{word} {grid.cells.index[row]}"),
        tuple(dict.fromkeys([*dialect.missing, *before.missing])),
        dialect.decimal,
        dialect.date_order,
        shown_decimal=grid.decimal,
        trained_decimal=(before.decimal or ".") if grid.roles.known else None,
        is_alike=before.decimal is not None and before.separator == grid.separator,
        knows_units=grid.roles.notation is not None,
        is_sheet=grid.medium == "sheet",
    )


def transposed(grid: Grid, plan: Plan) -> tuple[Grid, dict[str, int]]:
    """A column for each row, after one of the samples' names; and the line of each column."""
    cells = grid.cells.drop(index=list(grid.empty), errors="ignore")
    if cells.shape[1] < 2:
        raise ValueError("It has the names of variables, but no samples.")
    texts = [_as_texts(column) for _, column in cells.items()]
    names, samples = column_names(texts[0].to_pylist()), cells.shape[1] - 1
    label = "sample" if "sample" not in names else "sample name"
    roles, flat = plan.roles([label, *names]), pa.concat_arrays(texts[1:])
    # Rows of plain numbers become columns all at once.
    values = spelling.numbers(flat, grid.decimal or ".")
    plain = ~np.isnan(values) if grid.decimal else ~np.isnan(values) & ~spelling.matches(flat, ",")
    plain[~plain] = spelling.matches(pc.filter(flat, ~plain), "^(NA|NaN|)$")
    plain = np.asarray(plain.reshape(samples, -1).all(axis=0))
    plain &= ~np.isin(names, [*roles.labels, *roles.known]) & (not roles.keeps_cells)
    numbers = pd.DataFrame(values.reshape(samples, -1)[:, plain], columns=np.array(names)[plain])
    others = {label: pd.array(cells.columns[1:], TEXT)}
    for i in np.flatnonzero(~plain):
        others[names[i]] = pd.array(flat[i :: len(names)], TEXT)
    frame = pd.concat([pd.DataFrame(others), numbers], axis=1)[[label, *names]]
    turned = replace(grid, cells=frame, roles=roles, empty=frozenset())
    return turned, dict(zip(names, cells.index, strict=True))


def as_values(table: pd.DataFrame) -> pd.DataFrame:
    """The typed table, in which a column left as text becomes numbers if that loses nothing."""
    table = table.copy(deep=False)
    for name in table.columns[table.dtypes == TEXT]:
        texts = texts_of(table[name])
        texts = pc.if_else(pc.equal(texts, ""), None, texts)
        is_plain = pc.all(pc.match_substring_regex(texts, _SHORTEST_NUMBER), min_count=0).as_py()
        table[name] = (texts.cast(pa.float64()) if is_plain else texts).to_pandas()
        if is_plain:
            table[name] = _narrowed(table[[name]])[name]
    return table


def _column(values: pd.Series, grid: Grid, context: Context) -> tuple[Any, ColumnNotation | None]:
    name, roles = values.name, grid.roles
    known = roles.known.get(name)
    is_text = values.dtype == TEXT or (
        known is not None
        and known.notation.kind != "label"
        and pd.api.types.infer_dtype(values) == "string"
    )
    if name in roles.spare and (roles.for_model or not is_text):
        return values, None
    if not is_text:
        return _stored(values, known, grid, context), None
    cells = Cells(name, texts_of(values), context)
    if known is not None:
        read = pd.Series(cells.known(known), name=name, copy=False)
        return _as_known(read, known, grid), cells.notation
    if name in roles.labels or name in roles.spare:
        return cells.categories() if name in roles.labels else cells.text(), None
    cells = Cells(name, texts_of(values), replace(context, trained_decimal=None, is_alike=False))
    try:
        return cells.guessed(), cells.notation
    except ValueError:
        # A model's command finds its time and groups among these, and has no use for the rest.
        if roles.for_model:
            return cells.text(), None
        raise


def _stored(values: pd.Series, known: Known | None, grid: Grid, context: Context) -> Any:
    """A column that came with its type."""
    if values.dtype == object and any(map(pd.api.types.is_list_like, values.dropna()[:100])):
        raise ValueError(f"Column {quoted(values.name)} holds lists or records.")
    if context.missing and values.dtype.kind in "OU":
        values = values.mask(values.isin(context.missing))
    if known is None:
        if values.name not in grid.roles.labels:
            return values
        return (
            Cells(values.name, _as_texts(values), context).categories()
            if (values.dtype.kind == "f")
            else values.astype("category")
        )
    notation = known.notation
    if values.dtype.kind in "fiu" and (notation.unit == "%" or notation.kind == "duration"):
        Cells(values.name, _as_texts(values), context).known(known)
    return _as_known(values, known, grid)


def _as_known(values: pd.Series, known: Known, grid: Grid) -> pd.Series:
    if grid.roles.for_model and known.labels:
        return spelt_as_trained(values, known.labels)
    return values.astype("category") if values.name in grid.roles.labels else values


def _as_texts(values: pd.Series) -> pa.Array:
    if values.dtype != TEXT:
        values = values.astype(object).map(category_text, na_action="ignore").astype(object)
    return texts_of(values)


def _header_hint(grid: Grid, row: int) -> str:
    cells = [str(cell).strip() for cell in grid.cells.iloc[row].dropna()]
    if len(list(filter(None, cells))) < 2 or any(map(spelling.is_value, cells)):
        return ""
    return f" If a table starts there, pass `header={grid.cells.index[row]}`."


def _has_fractions(frame: pd.DataFrame) -> bool:
    values = frame.iloc[:1000].select_dtypes(np.float64).to_numpy()
    return bool((values > np.floor(values)).any())


def _narrowed(frame: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers as integers, whether or not they were written 12.0 or had a blank row."""
    floats = frame.select_dtypes(np.float64)
    for rows in (slice(100), slice(None)):
        values = floats.iloc[rows].to_numpy(float, na_value=np.nan)
        floats = floats.loc[:, ((np.abs(values) < 2**53) & (values == np.floor(values))).all(0)]
    return frame if floats.empty else _with(frame, floats.astype(np.int64))


def _with(frame: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    """Replaces many columns in one step, as each step takes longer the wider the table."""
    return pd.concat([frame.drop(columns=columns.columns), columns], axis=1)[frame.columns]
