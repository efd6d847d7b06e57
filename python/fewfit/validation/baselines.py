"""Standard models to compare with. Each predicts `test` from `train`, as `Supervised.predicted`."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.preprocessing import StandardScaler

from fewfit.arrays import Floats
from fewfit.table.schema import Schema
from fewfit.validation.problem import Supervised

BOOSTED, FOREST, _RIDGE = "gradient boosting", "a random forest", "ridge regression"
# Boosting grows trees for each class; a forest's serve them all.
_MOST_BOOSTED_CLASSES = 5
_TREES, _LEARNING_RATE, _ROWS_PER_TREE = 50, 0.2, 5000
_MOST_BINNED_CATEGORIES = 250
# scikit-learn never splits on a category of under 10 rows, so small ones go as numbered codes.
_ROWS_PER_CATEGORY = 20


def constant_name(problem: Supervised) -> str:
    if problem.classes is not None:
        return "the commonest class"
    level = _level(problem)
    return (
        "the mean" if level is None else "the median" if level == 0.5 else f"the {level} quantile"
    )


def constant(train: Supervised, test: Supervised) -> Floats:
    """The mean, the quantile that the loss asks for, or the classes' shares."""
    actual, level = train.actual(), _level(train)
    if level is None:
        return np.tile(np.average(actual, axis=0, weights=train.weights), (len(test), 1))
    order = actual.argsort(axis=0)
    below = np.cumsum((np.ones(len(train)) if train.weights is None else train.weights)[order], 0)
    reached = (below >= level * below[-1]).argmax(axis=0)
    return np.tile(np.sort(actual, axis=0)[reached, np.arange(actual.shape[1])], (len(test), 1))


def linear_name(problem: Supervised) -> str:
    if problem.classes is not None:
        return "logistic regression"
    return _RIDGE if 2 * problem.inputs.shape[1] > len(problem) else "least squares"


def linear(train: Supervised, test: Supervised, name: str) -> Floats:
    """`name` is the `linear_name` of the whole table."""
    x, new = _matrices(train, test)
    if train.classes is not None:
        return _classified(LogisticRegression(max_iter=300), train, test, x, new)
    model = RidgeCV(np.logspace(-2, 5, 15)) if name == _RIDGE else LinearRegression()
    return model.fit(x, train.actual(), train.weights).predict(new).reshape(len(test), -1)


def trees_name(problem: Supervised) -> str:
    many = problem.classes is not None and len(problem.classes) > _MOST_BOOSTED_CLASSES
    return FOREST if many else BOOSTED


def trees(train: Supervised, test: Supervised) -> Floats:
    """scikit-learn's gradient boosting, with smaller leaves on a short table, or its forest."""
    schema, x = Schema.with_codes(train.inputs)
    new = schema.encode(test.inputs[train.inputs.columns])
    x = np.where(np.isnan(x).all(axis=0), 0, x)
    if trees_name(train) == FOREST:
        rows = None if len(train) <= _ROWS_PER_TREE or train.weights is not None else _ROWS_PER_TREE
        forest = RandomForestClassifier(_TREES, max_samples=rows, random_state=0)
        largest = np.finfo(np.float32).max / len(train)
        return _classified(forest, train, test, *(v.clip(-largest, largest) for v in (x, new)))
    most = min(_MOST_BINNED_CATEGORIES, len(train) / _ROWS_PER_CATEGORY)
    settings = {
        "categorical_features": [0 < len(column.categories) < most for column in schema.columns],
        "min_samples_leaf": int(np.clip(len(train) // 10, 2, 20)),
        "max_iter": _TREES,
        "learning_rate": _LEARNING_RATE,
        "l2_regularization": 1.0,
        "early_stopping": False,
        "random_state": 0,
    }
    if train.classes is not None:
        return _classified(HistGradientBoostingClassifier(**settings), train, test, x, new)
    level = _level(train)
    loss = train.loss.name if level is None else "quantile"
    model = HistGradientBoostingRegressor(loss=loss, quantile=level, **settings)
    return model.fit(x, train.actual()[:, 0], train.weights).predict(new)[:, None]


def _level(problem: Supervised) -> float | None:
    """The quantile that is best under the loss, or None for the mean."""
    return problem.loss.quantile if problem.loss.name in ("quantile", "huber") else None


def _matrices(train: Supervised, test: Supervised) -> tuple[Floats, Floats]:
    design, x = train.regressors()
    if not design.regressors:
        return np.zeros((len(train), 1)), np.zeros((len(test), 1))
    scaler = StandardScaler().fit(x)
    return scaler.transform(x), scaler.transform(design.matrix(design.schema.encode(test.inputs)))


def _classified(model: Any, train: Supervised, test: Supervised, x: Floats, new: Floats) -> Floats:
    indicators = train.actual()
    if indicators.any(axis=0).sum() < 2:
        return constant(train, test)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(x, indicators.argmax(axis=1), sample_weight=train.weights)
    shares = np.zeros((len(test), indicators.shape[1]))
    shares[:, model.classes_] = model.predict_proba(new)
    return shares
