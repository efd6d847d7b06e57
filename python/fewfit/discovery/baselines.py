"""Standard models to compare with. Each predicts `test` from `train`, as `Supervised.predicted`."""

import warnings

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.preprocessing import StandardScaler

from fewfit.arrays import Floats
from fewfit.discovery.ranking import bits_saved
from fewfit.table.design import Design
from fewfit.table.schema import Schema
from fewfit.validation.problem import Supervised

# Boosting's cost grows with the columns, however few the rows.
_MOST_BOOSTED = 300


def constant_name(problem: Supervised) -> str:
    return "the mean" if problem.classes is None else "the commonest class"


def constant(train: Supervised, test: Supervised) -> Floats:
    """The mean, or the classes' shares."""
    return np.tile(np.average(train.actual(), axis=0, weights=train.weights), (len(test), 1))


def linear_name(problem: Supervised) -> str:
    if problem.classes is not None:
        return "logistic regression"
    return "ridge regression" if _is_wide(problem) else "least squares"


def linear(train: Supervised, test: Supervised) -> Floats:
    x, new = _matrices(train, test)
    if train.classes is not None:
        return _classified(LogisticRegression(max_iter=300), train, test, x, new)
    model = RidgeCV(np.logspace(-2, 5, 15)) if _is_wide(train) else LinearRegression()
    return model.fit(x, train.actual(), train.weights).predict(new).reshape(len(test), -1)


def boosted(train: Supervised, test: Supervised) -> Floats:
    """scikit-learn's gradient boosting, with smaller leaves on a short table.

    Of a very wide table it sees the columns that MDL ranks first in the training rows.
    """
    if train.inputs.shape[1] > _MOST_BOOSTED:
        best = np.sort(np.argsort(-bits_saved(train), kind="stable")[:_MOST_BOOSTED])
        train, test = (part.only(train.inputs.columns[best]) for part in (train, test))
    schema = Schema.infer(train.inputs)
    x, new = schema.encode(train.inputs), schema.encode(test.inputs)
    x = np.where(np.isnan(x).all(axis=0), 0, x)
    settings = {
        "categorical_features": [0 < len(c.categories) < 250 for c in schema.columns],
        "min_samples_leaf": int(np.clip(len(train) // 10, 2, 20)),
        "early_stopping": False,
        "random_state": 0,
    }
    if train.classes is not None:
        return _classified(HistGradientBoostingClassifier(**settings), train, test, x, new)
    model = HistGradientBoostingRegressor(**settings)
    return model.fit(x, train.actual()[:, 0], train.weights).predict(new)[:, None]


def _is_wide(problem: Supervised) -> bool:
    return 2 * problem.inputs.shape[1] > len(problem)


def _matrices(train: Supervised, test: Supervised) -> tuple[Floats, Floats]:
    design, x = Design.of_table(train.inputs)
    if not design.regressors:
        return np.zeros((len(train), 1)), np.zeros((len(test), 1))
    scaler = StandardScaler().fit(x)
    return scaler.transform(x), scaler.transform(design.matrix(design.schema.encode(test.inputs)))


def _classified(
    model: LogisticRegression, train: Supervised, test: Supervised, x: Floats, new: Floats
) -> Floats:
    indicators = train.actual()
    if indicators.any(axis=0).sum() < 2:
        return constant(train, test)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(x, indicators.argmax(axis=1), sample_weight=train.weights)
    shares = np.zeros((len(test), indicators.shape[1]))
    shares[:, model.classes_] = model.predict_proba(new)
    return shares
