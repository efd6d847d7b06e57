"""Checks of targets: numbers or classes, and which of the two a column holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Floats, Ints
from fewfit.settings import check_choice
from fewfit.table.schema import Column, Schema, Table
from fewfit.table.weights import check_weights
from fewfit.text import listed

Label = bool | int | float | str
# Whole numbers with more different values than these are a quantity: always, and unless their name
# says otherwise. A rating from 1 to 5 has an order that classes would lose.
MOST_NUMBERED_CLASSES, _MOST_UNANNOUNCED_CLASSES = 30, 4
_CLASS_NAME = re.compile(r"class|label|category|type|species|cluster|digit", re.IGNORECASE)
_UNNAMED = pd.Index(["y"], dtype=object)


@dataclass(frozen=True)
class Classes:
    """A class target's name and its sorted labels."""

    name: str
    labels: tuple[Label, ...]

    def __post_init__(self) -> None:
        if not self.labels:
            raise ValueError("A classifier needs at least one class.")

    def array(self) -> np.ndarray:
        return np.array(self.labels, dtype=object if isinstance(self.labels[0], str) else None)

    def factors(self, class_weight: Any, codes: Ints, weights: Floats | None) -> Floats | None:
        """By class, what scikit-learn's `class_weight` multiplies the row weights by."""
        if class_weight is None:
            return None
        if isinstance(class_weight, str) and class_weight == "balanced":
            totals = np.bincount(codes, weights, len(self.labels))
            return totals.mean() / totals
        if not isinstance(class_weight, Mapping):
            raise ValueError(f'class_weight must be "balanced" or a dict; got {class_weight!r}.')
        unweighted = [label for label in self.labels if label not in class_weight]
        # A fold may lack a class, but a key of no class beside a class with no key is a slip.
        if unweighted and len(self.labels) - len(unweighted) < len(class_weight):
            raise ValueError(
                f"The classes {listed(map(repr, unweighted))} are not in class_weight, which has "
                f"{listed(map(repr, class_weight))}."
            )
        factors = np.array([class_weight.get(label, 1) for label in self.labels], dtype=np.float64)
        check_weights(factors[codes], len(codes))
        return factors


def target_frame(y: Any, rows: int) -> pd.DataFrame:
    """One named column for each target, in which nothing is missing."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    is_vector = type(y) is np.ndarray and y.shape == (rows,) and y.dtype.kind in "fiub"
    if is_vector and not np.isnan(y).any():
        # The common case, without the checks below, which cost more than a small fit.
        return pd.DataFrame(y[:, None], columns=_UNNAMED, copy=False)
    if hasattr(y, "to_pandas"):
        y = y.to_pandas()
    if isinstance(y, pd.Series):
        y = y.to_frame("y" if y.name in (None, "") else y.name)
    elif not isinstance(y, pd.DataFrame):
        # A list of text with a NaN in it would otherwise turn that NaN into the text "nan".
        y = pd.DataFrame(y) if isinstance(y, list | tuple) else _array_frame(y)
    if not all(isinstance(name, str) for name in y.columns):
        y = y.set_axis(["y"] if y.shape[1] == 1 else [f"y{j}" for j in range(y.shape[1])], axis=1)
    if len(y) != rows or y.shape[1] == 0:
        raise ValueError(f"X has {rows} rows, but y has the inconsistent shape {y.shape}.")
    missing = y.isna().to_numpy()
    if missing.any():
        row, j = np.argwhere(missing)[0]
        raise ValueError(f"The target {y.columns[j]!r} is missing (NaN), first in row {row}.")
    return y


def weighted_rows(
    table: Table, targets: pd.DataFrame | None, sample_weight: Any
) -> tuple[Table, pd.DataFrame | None, Floats | None, Ints | None]:
    """All three without the rows of zero weight, and which rows are left if not all."""
    weights = check_weights(sample_weight, len(table))
    if weights is None or weights.all():
        return table, targets, weights, None
    rows = np.flatnonzero(weights)
    targets = None if targets is None else targets.take(rows)
    return table.take(rows, axis=0), targets, weights[rows], rows


def holds_classes(target: pd.Series, task: str) -> bool:
    """The one rule for "class or quantity", unless `task` settles it.

    Classes are text, flags, or a few whole numbers that repeat. More of those are allowed under a
    name such as `class`, and for integers with no name, which is how scikit-learn codes classes.
    """
    if check_choice("task", task, ["auto", "classification", "regression"]) != "auto":
        return task == "classification"
    target = target.infer_objects()
    if target.dtype.kind not in "fiu":
        return True
    unnamed_codes = target.name in (None, "") and target.dtype.kind != "f"
    announced = unnamed_codes or _CLASS_NAME.search(str(target.name))
    most = MOST_NUMBERED_CLASSES if announced else _MOST_UNANNOUNCED_CLASSES
    # The first rows of a long column of quantities show as much.
    start = target.iloc[:1000].unique()
    distinct = np.asarray(start if len(start) > most else target.unique(), dtype=np.float64)
    few = len(distinct) <= min(most, max(2, len(target) / 3))
    return few and bool((distinct == distinct.round()).all())


def with_own_name(targets: pd.DataFrame, y: Any) -> pd.Series:
    """The first column of `y`'s `target_frame`, without a name if the user gave it none."""
    named = hasattr(y, "columns") or getattr(y, "name", None) not in (None, "")
    return targets.iloc[:, 0] if named else targets.iloc[:, 0].rename(None)


def numeric_targets(targets: pd.DataFrame) -> Floats:
    """A `target_frame` as rows × targets."""
    values = targets.to_numpy()
    if values.dtype == float and not np.isinf(values).any() and targets.columns.is_unique:
        return values
    return Schema(tuple(map(Column, targets.columns)), named=True).encode(targets)


def class_target(targets: pd.DataFrame, warn_if_column: bool = False) -> tuple[Classes, Ints]:
    """A `target_frame`'s classes, and each row's position among them."""
    from sklearn.utils import column_or_1d
    from sklearn.utils.multiclass import check_classification_targets

    values = targets.to_numpy()
    if values.dtype == object:
        values = pd.DataFrame(targets.infer_objects().to_numpy()).infer_objects().to_numpy()
    if values.dtype.kind == "f":
        numeric_targets(targets)
    is_usual = values.shape[1] == 1 and values.dtype.kind in "iubO" and not warn_if_column
    values = values[:, 0] if is_usual else column_or_1d(values, warn=warn_if_column)
    codes, labels = pd.factorize(values, sort=True)
    if labels.dtype.kind not in "iub" and not all(isinstance(label, str) for label in labels):
        check_classification_targets(values)
    return Classes(targets.columns[0], tuple(labels.tolist())), codes.astype(np.int64)


def _array_frame(y: Any) -> pd.DataFrame:
    from sklearn.utils import check_array

    return pd.DataFrame(check_array(y, dtype=None, ensure_2d=False, ensure_all_finite=False))
