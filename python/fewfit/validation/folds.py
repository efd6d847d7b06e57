"""Which rows to hold out together."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate
from numbers import Integral, Real
from operator import mul
from typing import Any

import numpy as np
import pandas as pd

from fewfit._core.table import row_codes
from fewfit.arrays import Floats, Ints
from fewfit.settings import check_count
from fewfit.table.schema import Schema

# Training rows and test rows.
Split = tuple[Ints, Ints]

# Fewer copies than this share of the rows cannot flatter a score.
_LEAST_COPIED = 0.02
# Equal pairs of rows must be this many times as common as among independent columns.
_BEYOND_CHANCE = 8
_LEAST_DISTINCT = 10
# A discrete table has columns of few values, and holds this share of their combinations.
_FEW_VALUES, _LEAST_FILLED = 20, 0.1


def split_rows(
    cv: Any,
    rows: int,
    seed: int | np.random.Generator,
    *,
    strata: np.ndarray | None = None,
    groups: Any = None,
    X: Any = None,
    y: Any = None,
) -> Iterator[Split]:
    """The splits that `cv` asks for: a number of folds, a held-out share, a splitter or a list.

    Folds and shares keep `groups` whole, and are spread evenly over `strata`, which may be class
    codes or a quantity. A splitter is given `X`, `y` and `groups`.
    """
    if isinstance(cv, str) or not (isinstance(cv, Real | Iterable) or hasattr(cv, "split")):
        raise ValueError(f"cv must be a number of folds, a fraction or a splitter; got {cv!r}.")
    if not isinstance(cv, Real):
        given = cv.split(X, y, groups) if hasattr(cv, "split") else cv
        return ((_positions(train), _positions(test)) for train, test in given)
    units = np.arange(rows) if groups is None else checked_groups(groups, rows)
    count = int(units.max()) + 1
    if count < 2:
        what = "rows" if groups is None else "groups"
        raise ValueError(f"Holding {what} out needs at least 2 of them; got n_samples={count}.")
    keys = [np.random.default_rng(seed).random(count)]
    if strata is not None:
        keys.append(np.bincount(units, strata) / np.bincount(units))
    place = np.empty(count, dtype=np.int64)
    place[np.lexsort(keys)] = np.arange(count)
    place = place[units]
    if isinstance(cv, Integral):
        folds = min(check_count("cv", cv, minimum=2), count)
        tests = (place % folds == fold for fold in range(folds))
        return ((np.flatnonzero(~test), np.flatnonzero(test)) for test in tests)
    share = float(np.clip(check_share(cv), 1 / count, 1 - 1 / count))
    test = np.floor((place + 1) * share + 0.5) > np.floor(place * share + 0.5)
    return iter([(np.flatnonzero(~test), np.flatnonzero(test))])


def check_share(cv: Any) -> float:
    if not 0 < float(cv) < 1:
        raise ValueError(f"cv as a held-out fraction must be between 0 and 1; got {cv!r}.")
    return float(cv)


def copy_groups(schema: Schema, codes: Floats, targets: np.ndarray) -> Ints | None:
    """Groups of rows that are equal in inputs and targets, or None if chance explains them.

    A model that has seen one copy of a row gets the others right, whatever it has learnt. But in
    a discrete table new rows repeat old ones too, so there a fair test has them on both sides.
    """
    rows = len(codes)
    outputs = targets.reshape(rows, -1)
    if outputs.dtype.kind != "f":
        outputs = np.column_stack([_codes(values) for values in outputs.T]).astype(float)
    # A measured column or two tell most rows apart, at a fraction of the cost.
    for first in outputs, codes[:, :2]:
        if not _has_copies(row_codes(first)):
            return None
    of_inputs, of_targets = row_codes(codes), row_codes(outputs)
    groups = row_codes(np.column_stack([of_inputs, of_targets]).astype(float))
    if not _has_copies(groups):
        return None
    distinct = int(groups.max()) + 1

    # Replicates share their inputs, and only now and then their targets.
    equal, equal_targets = _share_of_equal_pairs(groups), _share_of_equal_pairs(of_targets)
    are_replicates = equal / _share_of_equal_pairs(of_inputs) < (1 + equal_targets) / 2

    @cache
    def column(j: int) -> Ints:
        return row_codes(codes[:, j : j + 1])

    # Each of these stops at the column that settles it.
    def is_chance() -> bool:
        shares = (_share_of_equal_pairs(column(j)) for j in range(codes.shape[1]))
        by_chance = accumulate(shares, mul, initial=equal_targets)
        return all(equal / _BEYOND_CHANCE < share for share in by_chance)

    def is_discrete() -> bool:
        combinations = 1
        for j, own in enumerate(schema.columns):
            combinations *= (values := int(column(j).max()) + 1)
            has_many = own.kind != "category" and values > _FEW_VALUES
            if has_many or combinations > distinct / _LEAST_FILLED:
                return False
        return bool(of_targets.max() < _FEW_VALUES)

    def is_look_up() -> bool:
        # A column's values are its categories, a new one and a gap.
        long = (j for j, c in enumerate(schema.columns) if len(c.categories) + 2 >= distinct)
        return any(column(j).max() + 1 == distinct for j in long)

    if distinct < _LEAST_DISTINCT or are_replicates:
        return None
    return None if is_discrete() or is_chance() or is_look_up() else groups


def _codes(values: np.ndarray) -> Ints:
    return pd.factorize(values, use_na_sentinel=False)[0]


def _has_copies(codes: Ints) -> bool:
    counts = np.bincount(codes)
    return len(codes) - int(np.count_nonzero(counts == 1)) > _LEAST_COPIED * len(codes)


def _share_of_equal_pairs(codes: Ints) -> float:
    counts = np.bincount(codes)
    return (int(counts @ counts) - len(codes)) / (len(codes) * (len(codes) - 1))


def checked_groups(groups: Any, rows: int) -> Ints:
    groups = np.asarray(groups)
    if groups.shape != (rows,):
        raise ValueError(f"groups has shape {groups.shape}; expected ({rows},).")
    return _codes(groups)


def _positions(rows: Any) -> Ints:
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
