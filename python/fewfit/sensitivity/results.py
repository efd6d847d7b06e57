"""Reading the results of an outside simulator."""

import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fewfit.arrays import Floats, Ints
from fewfit.files.reader import read_table
from fewfit.sensitivity.design import POINT, SAMPLE
from fewfit.sensitivity.runs import Runs, names_of
from fewfit.table.names import Names
from fewfit.table.schema import category_text
from fewfit.table.targets import numeric_targets
from fewfit.text import listed

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Columns = str | Iterable[str] | None

# With fewer of the runs than this, the columns that tell the points apart must be the wrong ones.
_LEAST_SHARE = 0.25


def read_runs(
    results: Source,
    *,
    sample: str | None = None,
    point: Columns = None,
    outputs: Columns = None,
    time: str | None = None,
    design: Source | None = None,
) -> Runs:
    """Reads a file or frame of results, in any order of rows. `MissingRuns` names any gap.

    In long form each run has a row. In wide form each sample has one row, and each point a column;
    that is assumed if no sample is named twice and none of `point`, `outputs` and `time` is given.

    Parameters
    ----------
    sample : str, optional
        The column that names the sample. By default the first.
    point : str or list of str, optional
        The columns that tell the points apart. By default `point`, or else all other columns.
    outputs : str or list of str, optional
        The results. By default the columns that `design` lacks, or else the last.
    time : str, optional
        For a time series with a row for each step, the column of the steps.
    design : path or DataFrame, optional
        What `write_design` wrote. With it, a sample or point that has no run at all is noticed too.
    """
    table = _table(results)
    names = Names(table.columns)
    planned = None if design is None else _table(design)
    is_own_form = names.get(SAMPLE) is not None and names.get(POINT) is not None
    sample = names.find(sample or (SAMPLE if is_own_form else _first_column(table)))
    _require_keys(table, [sample])
    if not (point or outputs or time or is_own_form) and table[sample].is_unique:
        return _wide(table, sample, planned).complete()

    steps = names.find_all(time)
    point = names.find_all(point or names.get(POINT))
    rest = [name for name in table.columns if name not in (sample, *steps, *point)]
    if not outputs and planned is not None:
        outputs = [name for name in rest if Names(planned.columns).get(name) is None]
    outputs = names.find_all(outputs) or rest[-1:]
    if not outputs or not set(outputs) <= set(rest):
        raise ValueError("The outputs must be columns apart from the sample, point and time.")
    point = point or [name for name in rest if name not in outputs]
    if not point:
        raise ValueError("No column tells apart the points at which each sample was run.")
    _require_keys(table, [*point, *steps])
    return _long(table, [[sample], point, steps], outputs, planned).complete()


def _table(source: Source) -> pd.DataFrame:
    table = source if isinstance(source, pd.DataFrame) else read_table(source)
    if table.empty:
        raise ValueError("The table of runs is empty.")
    return table.set_axis(list(names_of(table.columns, "column")), axis=1)


def _first_column(table: pd.DataFrame) -> str:
    name, values = table.columns[0], table.iloc[:, 0]
    if values.dtype.kind == "f" and (values % 1 > 0).any():
        raise ValueError(
            f"The first column, {name!r}, holds measurements, not names of samples. Name the "
            "column of the samples with `sample=`."
        )
    return name


def _require_keys(table: pd.DataFrame, columns: list[str]) -> None:
    blank = np.argwhere(table[columns].isna().to_numpy())
    if len(blank):
        raise ValueError(f"Column {columns[blank[0, 1]]!r} is empty in row {blank[0, 0]}.")


def _numbers(table: pd.DataFrame) -> Floats:
    """An infinite result is a failed run, which is named as such."""
    # The copy joins pandas' blocks, whose number `replace` would take the square of in time.
    return numeric_targets(table.copy().replace([np.inf, -np.inf], np.nan))


def _planned_names(design: pd.DataFrame, column: str) -> list[str]:
    values = design[Names(design.columns).find(column)]
    return list(dict.fromkeys(map(category_text, values.unique())))


def _wide(table: pd.DataFrame, sample: str, design: pd.DataFrame | None) -> Runs:
    values = table.drop(columns=sample)
    if values.empty:
        raise ValueError(f"The table has no column of results beside {sample!r}.")
    frame = pd.DataFrame(_numbers(values), names_of(table[sample], "sample"), values.columns)
    if design is not None:
        points = len(_planned_names(design, POINT))
        if points != frame.shape[1]:
            raise ValueError(
                f"The design has {points} points, but the results have {frame.shape[1]} columns."
            )
        frame = frame.reindex(list(dict.fromkeys([*_planned_names(design, SAMPLE), *frame.index])))
    return Runs.of(frame)


def _axis(table: pd.DataFrame, columns: list[str], planned: list[str]) -> tuple[Ints, list[str]]:
    """Each row's position on the axis that `columns` define, and the names along it."""
    if not columns:
        return np.zeros(len(table), dtype=np.int64), [""]
    codes = table.groupby(columns, sort=True, observed=True).ngroup().to_numpy()
    keys = table[columns].iloc[np.unique(codes, return_index=True)[1]]
    found = [_key_name(columns, key) for key in keys.itertuples(index=False)]
    names = list(dict.fromkeys([*planned, *found]))
    return pd.Index(names).get_indexer(found)[codes], names


def _key_name(columns: list[str], key: Any) -> str:
    first, *others = map(category_text, key)
    rest = ", ".join(f"{column}={value}" for column, value in zip(columns[1:], others, strict=True))
    return f"{first} ({rest})" if others else first


def _long(
    table: pd.DataFrame, keys: list[list[str]], outputs: list[str], design: pd.DataFrame | None
) -> Runs:
    planned: list[list[str]] = [[], [], []]
    if design is not None:
        if len(keys[1]) > 1:
            raise ValueError(
                f"To be checked against a design, the results need its column {POINT!r}."
            )
        planned[:2] = _planned_names(design, SAMPLE), _planned_names(design, POINT)
    positions, (samples, points, steps) = zip(*map(_axis, [table] * 3, keys, planned), strict=True)
    shape = (len(samples), len(points), len(steps))
    if design is None and len(table) < _LEAST_SHARE * np.prod(shape, dtype=float):
        raise ValueError(
            "Each sample must be run at the same points, but by "
            f"{listed(map(repr, keys[1] + keys[2]))} there are {len(points) * len(steps):,} for "
            f"{len(samples):,} samples in {len(table):,} rows. Name the columns of the point and "
            "of the outputs."
        )
    repeated = np.flatnonzero(pd.Index(np.ravel_multi_index(positions, shape)).duplicated())
    if repeated.size:
        sample, point = samples[positions[0][repeated[0]]], points[positions[1][repeated[0]]]
        raise ValueError(
            f"Sample {sample} has more than one row at point {point}. If the rows are steps of a "
            "time series, name its column."
        )
    values = np.full((*shape, len(outputs)), np.nan)
    values[positions] = _numbers(table[outputs])
    labels = tuple(f"{output} {step}".strip() for output in outputs for step in steps)
    return Runs(
        values.swapaxes(2, 3).reshape(*shape[:2], -1), tuple(samples), tuple(points), labels
    )
