"""Dask arrays and frames, as blocks of rows that are never all in one place.

A method learns its schema and its structure from `Blocks.sample`, as it would from any table, and
then corrects it with `Blocks.sum`. Dask repeats the work of a worker that dies, and the order of
addition is fixed, so the result depends on the data and its blocks alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fewfit.arrays import Floats, Ints
from fewfit.blocks import drawing
from fewfit.table.sampling import class_quotas
from fewfit.table.schema import Schema, as_table, is_dask
from fewfit.table.targets import target_frame, weighted_rows

T = TypeVar("T")

# How many results one task adds up, which bounds a worker's memory however many blocks there are.
_FAN_IN = 16


@dataclass(frozen=True)
class Block:
    """Checked rows, without those of zero weight."""

    codes: Floats
    targets: pd.DataFrame | None
    weights: Floats | None


class Blocks:
    """`y` and `sample_weight` may be in Dask, cut like X, or in memory."""

    def __init__(self, X: Any, y: Any = None, sample_weight: Any = None) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have rows and columns, but it has {X.ndim} dimension(s).")
        self._X = X
        self._tables = _row_blocks(X)
        self._weighted = sample_weight is not None
        targets, weights = self._beside("y", y), self._beside("sample_weight", sample_weight)
        self._parts = list(zip(self._tables, targets, weights, strict=True))

    @cached_property
    def counts(self) -> Ints:
        """Each block's rows of weight above zero."""
        if not self._weighted:
            return self._lengths
        return np.array(_compute([_task(np.count_nonzero, weights) for *_, weights in self._parts]))

    def sample(self, rows: int, seed: int = 0) -> tuple[Any, Any, Floats | None]:
        """X, y and weights in memory: all rows, or that many, in order, however X is cut."""
        total = int(self.counts.sum())
        if not total:
            raise ValueError("The table needs at least 1 row, of weight above zero; it has none.")
        chosen = drawing.drawn(self.counts, min(rows, total), np.random.default_rng(seed))
        return self._take([{None: positions} for positions in chosen])

    def sample_by_class(self, rows: int, seed: int = 0) -> tuple[Any, Any, Floats | None, Floats]:
        """The same with enough of each class, and how many of the table's rows each stands for."""
        counts, random = self._class_counts, np.random.default_rng(seed)
        totals = counts.sum().to_numpy()
        quotas = class_quotas(totals, rows)
        chosen = [
            drawing.drawn(c, quota, random)
            for c, quota in zip(counts.T.values, quotas, strict=True)
        ]
        by_block = [dict(zip(counts, own, strict=True)) for own in zip(*chosen, strict=True)]
        X, y, weights = self._take(by_block)
        return X, y, weights, (totals / quotas)[counts.columns.get_indexer(drawing.labels_of(y))]

    def has_rare_class(self, rows: int) -> bool:
        """Whether a `sample` of that size would have too few rows of some class."""
        totals = self._class_counts.sum().to_numpy()
        return bool((class_quotas(totals, rows) * totals.sum() > totals * rows).any())

    def sum(self, function: Callable[[Block], T], schema: Schema, keep_float32: bool = False) -> T:
        """The total of `function` over the blocks: an array or a number, or a tuple of those.

        `function` is pickled, and should use one thread, as Dask runs a block on each core.
        """
        return self.reduce(function, _add, schema, keep_float32)

    def reduce(
        self,
        function: Callable[[Block], T],
        combine: Callable[[T, T], T],
        schema: Schema,
        keep_float32: bool = False,
    ) -> T:
        """Like `sum`, with `combine` in place of addition."""
        run = partial(_run, function, schema, keep_float32)
        results = [_task(partial(run, i), *part) for i, part in enumerate(self._parts)]
        while len(results) > 1:
            starts = range(0, len(results), _FAN_IN)
            results = [_task(partial(_fold, combine), *results[i : i + _FAN_IN]) for i in starts]
        return _compute(results)[0]

    def _take(self, by_block: list[dict[Any, Ints]]) -> tuple[Any, Any, Floats | None]:
        taken = [
            _task(partial(drawing.take, i, wanted), *part)
            for i, (wanted, part) in enumerate(zip(by_block, self._parts, strict=True))
            if any(map(len, wanted.values()))
        ]
        X, y, weights = zip(*_compute(taken), strict=True)
        return drawing.joined(X), drawing.joined(y), drawing.joined(weights)

    @cached_property
    def _class_counts(self) -> pd.DataFrame:
        """Blocks × labels."""
        counts = _compute(
            [_task(drawing.count_classes, y, weights) for _, y, weights in self._parts]
        )
        return pd.DataFrame(list(counts)).fillna(0).astype(np.int64)

    @cached_property
    def _lengths(self) -> Ints:
        if hasattr(self._X, "chunks") and not np.isnan(self._X.shape[0]):
            return np.array(self._X.chunks[0])
        return np.array(_compute([_task(len, table) for table in self._tables]))

    def _beside(self, name: str, values: Any) -> list[Any]:
        """One piece of `values` for each block."""
        if values is None:
            return [None] * len(self._tables)
        if is_dask(values) and not (hasattr(values, "chunks") and np.isfinite(values.shape[0])):
            pieces = _row_blocks(values)
            if len(pieces) != len(self._tables):
                raise ValueError(
                    f"X has {len(self._tables)} blocks of rows, but {name} has {len(pieces)}; "
                    "take both from one frame, or cut them alike."
                )
            return pieces
        if np.ndim(values) == 0 or len(values) != self._lengths.sum():
            raise ValueError(f"X has {self._lengths.sum()} rows, but {name} is {np.shape(values)}.")
        if is_dask(values):
            return _row_blocks(values.rechunk({0: tuple(self._lengths.tolist())}))
        by_row = values.iloc if hasattr(values, "iloc") else np.asarray(values)
        ends = np.cumsum(self._lengths)
        return [by_row[end - length : end] for length, end in zip(self._lengths, ends, strict=True)]


def map_rows(method: Callable[[Any], np.ndarray], X: Any, like: np.ndarray) -> Any:
    """`method`, such as a model's `predict`, of each block, as a lazy Dask array.

    `like` has the result's dtype, and its shape after the first axis.
    """
    import dask.array

    tables = _row_blocks(X)
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(tables)
    empty = like[:0]
    results = [
        dask.array.from_delayed(
            _task(partial(_unless_empty, method, empty), table), (n, *like.shape[1:]), meta=empty
        )
        for n, table in zip(lengths, tables, strict=True)
    ]
    return dask.array.concatenate(results)


def _row_blocks(collection: Any) -> list[Any]:
    if hasattr(collection, "chunks") and collection.ndim > 1:
        collection = collection.rechunk({1: -1})
    # Optimised apart, X and y from one file would each read it.
    return list(np.ravel(collection.to_delayed(optimize_graph=False)))


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    import dask

    return dask.delayed(function, pure=False, traverse=False)(*arguments)


def _compute(tasks: list[Any]) -> Sequence[Any]:
    import dask

    return dask.compute(*tasks)


def _unless_empty(method: Callable[[Any], np.ndarray], empty: np.ndarray, table: Any) -> np.ndarray:
    return method(table) if len(table) else empty


def _run(
    function: Callable[[Block], T],
    schema: Schema,
    keep_float32: bool,
    index: int,
    table: Any,
    y: Any,
    weights: Any,
) -> T | None:
    if not len(table) or (weights is not None and not np.any(weights)):
        return None
    try:
        targets = None if y is None else target_frame(y, len(table))
        table, targets, weights, _ = weighted_rows(table, targets, weights)
        return function(Block(schema.encode(as_table(table), keep_float32), targets, weights))
    except ValueError as error:
        raise ValueError(f"In block {index}, counting its rows from 0: {error}") from None


def _fold(combine: Callable[[T, T], T], *results: T | None) -> T | None:
    present = [result for result in results if result is not None]
    return reduce(combine, present) if present else None


def _add(a: Any, b: Any) -> Any:
    return tuple(map(_add, a, b)) if isinstance(a, tuple) else a + b
