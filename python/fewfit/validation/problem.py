"""A table with a target, and the rows to hold out of it."""

import math
import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from fewfit.arrays import Floats, Ints
from fewfit.prediction.unfamiliar import without_notes
from fewfit.table.design import Design
from fewfit.table.effects import supervised_design
from fewfit.table.knowledge import Loss
from fewfit.table.schema import Schema, category_text
from fewfit.table.targets import holds_classes
from fewfit.text import counted, quoted
from fewfit.validation.folds import Split, copy_groups, split_rows

FOLDS = 5
LEAST_ROWS = 5
# Up to so many rows, each is held out alone.
_MOST_LEFT_OUT_SINGLY = 10
MOST_CLASSES = 100
# Folds are scored until so many rows have been, which gives RMSE to a few percent, and so
# many of the rarest of a few classes.
_ENOUGH_SCORED, _ENOUGH_OF_CLASS, _FEW_CLASSES = 1500, 100, 5
# With more classes each fold costs a model for each, and this gives accuracy to 2 points.
_ENOUGH_IF_DEAR = 600


@dataclass(frozen=True)
class Supervised:
    inputs: pd.DataFrame
    # A frame for several targets.
    target: pd.Series | pd.DataFrame
    # The sorted labels of a class target.
    classes: pd.Index | None = None
    weights: Floats | None = None
    groups: Ints | None = None
    # Whether the rows are in time order, so that only later ones may test earlier ones.
    in_time_order: bool = False
    loss: Loss = field(default_factory=Loss)

    @classmethod
    def of(
        cls, inputs: pd.DataFrame, targets: pd.DataFrame, task: str, **rest: Any
    ) -> "Supervised":
        """`task` is "regression", "classification" or "auto"."""
        inputs, loss = with_categories(inputs), rest.get("loss", Loss())
        if loss.name != "squared_error":
            if task == "classification":
                raise ValueError(f'`loss="{loss.name}"` is for a quantity, not for classes.')
            task = "regression"
        if targets.shape[1] > 1:
            if task == "classification" or any(dtype.kind not in "fiu" for dtype in targets.dtypes):
                raise ValueError("Several targets must all be numbers; fit each class on its own.")
            return cls(inputs, targets, **rest)
        target = targets.iloc[:, 0]
        if target.dtype.kind in "mM":
            raise ValueError(f"The target {quoted(target.name)} holds dates or times, not numbers.")
        if not _predicts_classes(target, task):
            if target.dtype.kind not in "fiub":
                raise ValueError(f"The target {quoted(target.name)} holds labels, not numbers.")
            loss.check_target(target.to_numpy(float), str(target.name))
            return cls(inputs, target.astype(float), **rest)
        target = _as_labels(target)
        classes = pd.Index(target.unique()).sort_values()
        if len(classes) > min(MOST_CLASSES, max(2, 0.8 * len(target))):
            raise ValueError(
                f"The target {quoted(target.name)} has {len(classes):,} different labels in "
                f"{counted(len(target), 'row')}, too many to learn. Is it the right column?"
            )
        return cls(inputs, target, classes, **rest)

    @cached_property
    def copies(self) -> Ints | None:
        """Groups of rows that are copies of each other, if there are more than chance explains."""
        target = self.actual() if self.classes is None else self.classes.get_indexer(self.target)
        return copy_groups(*Schema.with_codes(self.inputs), target)

    def regressors(self) -> tuple[Design, Floats]:
        """The inputs as numbers for a linear model, and the design that gives them for new rows."""
        (schema, codes), actual = Schema.with_codes(self.inputs), self.actual()
        is_binary = self.classes is not None and len(self.classes) == 2
        ys = list(actual.T[int(is_binary) :])
        return supervised_design(schema, codes, ys, self.weights, self.groups)

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Ints) -> "Supervised":
        return replace(
            self,
            inputs=self.inputs.take(rows),
            target=self.target.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def only(self, columns: Any) -> "Supervised":
        return replace(self, inputs=self.inputs.loc[:, columns])

    def fit(self, model: Any) -> Any:
        """Fits `model`, passing on what it can take of the weights and groups."""
        extras = {"sample_weight": self.weights, "groups": self.groups}
        given = {k: v for k, v in extras.items() if v is not None and has_fit_parameter(model, k)}
        return model.fit(self.inputs, self.target, **given)

    def actual(self) -> Floats:
        """A column for each target, or an indicator for each class."""
        if self.classes is None:
            return self.target.to_numpy(float).reshape(len(self), -1)
        return np.eye(len(self.classes))[self.classes.get_indexer(self.target)]

    def predicted(self, model: Any) -> Floats:
        """What `model` makes of these rows, in the shape of `actual`."""
        inputs, names = self.inputs, getattr(model, "feature_names_in_", None)
        if names is not None and names.tolist() != inputs.columns.tolist():
            inputs = inputs[list(names)]
        with without_notes():
            # An equation may be undefined in a row, which its score then shows.
            warnings.simplefilter("ignore", RuntimeWarning)
            if self.classes is None:
                return np.reshape(model.predict(inputs), (len(self), -1))
            shares = np.zeros((len(self), len(self.classes)))
            shares[:, self.classes.get_indexer(model.classes_)] = model.predict_proba(inputs)
        return shares

    def splits(self, seed: int, least: int = 1) -> list[Split]:
        """Training and test rows. A long table needs fewer folds scored than a short one."""
        rows = np.arange(len(self))
        if len(rows) < LEAST_ROWS:
            raise ValueError(f"A fair score needs at least {LEAST_ROWS} rows; got {len(rows)}.")
        if self.in_time_order:
            cut = len(rows) - len(rows) // FOLDS
            return [(rows[:cut], rows[cut:])]
        labels = None if self.classes is None else self.classes.get_indexer(self.target)
        if self.groups is not None:
            count = len(np.unique(self.groups))
            if count < 3:
                raise ValueError(f"Keeping groups whole needs at least 3 of them; got {count}.")
            # Groups differ more than rows do, so every one is scored.
            return list(split_rows(FOLDS, len(rows), seed, groups=self.groups))
        folds = len(rows) if len(rows) <= _MOST_LEFT_OUT_SINGLY else FOLDS
        share = _ENOUGH_SCORED / len(rows)
        if labels is not None:
            rarest = max(np.bincount(labels).min(), 1)
            few = labels.max() < _FEW_CLASSES
            share = max(share, _ENOUGH_OF_CLASS / rarest) if few else _ENOUGH_IF_DEAR / len(rows)
        splits = split_rows(folds, len(rows), seed, strata=labels, groups=self.copies)
        return list(islice(splits, max(least, math.ceil(share * folds))))

    def scheme(self, splits: list[Split]) -> str:
        """Which rows `splits` score, in words."""
        scored = counted(sum(len(test) for _, test in splits), "row")
        if self.in_time_order:
            return f"the last {scored}, held out"
        whole = "" if self.groups is None else ", with groups kept whole"
        if self.groups is None and self.copies is not None:
            whole = ", with copies of a row kept together"
        how = "held out" if len(splits) == 1 else f"held out in {len(splits)} folds"
        how = "held out one at a time" if all(len(t) == 1 for _, t in splits) else how
        return f"{scored} {how}{whole}"


def with_categories(inputs: pd.DataFrame) -> pd.DataFrame:
    """Fixes which columns are categories, as the rows of one fold may not show it."""
    text = inputs.loc[:, [dtype.kind == "O" for dtype in inputs.dtypes]]
    kinds = zip(text.columns, Schema.infer(text).columns, strict=True)
    inputs = inputs.copy(deep=False)
    for name in [name for name, column in kinds if column.kind == "category"]:
        inputs[name] = inputs[name].astype("category")
    return inputs


def _predicts_classes(target: pd.Series, task: str) -> bool:
    classes = holds_classes(target, task)
    if not classes or task != "auto" or target.dtype.kind not in "fiu":
        return classes
    if (count := target.nunique()) > 2:
        warnings.warn(
            f"The {count} values of {quoted(target.name)} are taken as classes; "
            '`task="regression"` takes them as quantities.',
            stacklevel=2,
        )
    return count > 1


def _as_labels(target: pd.Series) -> pd.Series:
    values = target.astype(object).infer_objects()
    if values.dtype.kind == "f" and (values % 1 == 0).all():
        return values.astype(np.int64)
    return values if values.dtype.kind in "iub" else values.map(category_text)
