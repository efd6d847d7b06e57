"""Hamming Clustering and adaptive Bayesian networks against readable peers."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.tree import DecisionTreeClassifier

import fewfit
from benchmarks.harness import THREADS, data_sets, geometric_mean, read_xy, table, timed

Split = tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]
# Takes training inputs, their classes and test inputs. Gives the predicted classes or their
# probabilities, the seconds of fitting alone, and the number of conditions.
Learner = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], tuple[np.ndarray, float, float]]


def names() -> list[str]:
    return [n.removesuffix("_train") for n in data_sets("classification") if "_test" not in n]


@cache
def splits(name: str) -> list[Split]:
    """The official split of a Monk set, or five stratified folds. Text becomes categories."""
    if name.startswith("monks"):
        parts = [read_xy("classification", f"{name}_{part}") for part in ("train", "test")]
        return [tuple(a for X, y in parts for a in (X.astype("category"), y.to_numpy()))]
    X, labels = read_xy("classification", name)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    y = pd.factorize(labels, sort=True)[0]
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    return [(X.iloc[train], y[train], X.iloc[test], y[test]) for train, test in folds]


def evaluate(learner: Learner, name: str) -> dict[str, float]:
    results = []
    for X, y, X_test, y_test in splits(name):
        with warnings.catch_warnings(action="ignore"):
            predicted, seconds, conditions = learner(X, y, X_test)
        loss = np.nan
        if predicted.ndim == 2:
            loss, predicted = log_loss(y_test, predicted), predicted.argmax(axis=1)
        results.append([100 * np.mean(predicted == y_test), loss, seconds, conditions])
    means = np.mean(results, axis=0)
    return dict(zip(["accuracy", "log loss", "seconds", "conditions"], means, strict=True))


def _fit(model: Any, *arguments: Any, **settings: Any) -> float:
    start = time.perf_counter()
    model.fit(*arguments, **settings)
    return time.perf_counter() - start


def _filled(X: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    return X.fillna(train.median(numeric_only=True))


def _one_hot(X: pd.DataFrame, train: pd.DataFrame) -> np.ndarray:
    return pd.get_dummies(_filled(X, train), dtype=float).to_numpy(float)


def hamming(X: pd.DataFrame, y: np.ndarray, X_test: pd.DataFrame) -> Any:
    model = fewfit.HammingClassifier()
    seconds = _fit(model, X, y)
    return model.predict(X_test), seconds, sum(len(rule.conditions) for rule in model.rules_)


def ripper(X: pd.DataFrame, y: np.ndarray, X_test: pd.DataFrame) -> Any:
    """It takes two classes, so it learns each but the commonest against the rest, rarest first."""
    from wittgenstein import RIPPER

    def plain(frame: pd.DataFrame) -> pd.DataFrame:
        text = frame.select_dtypes("category").astype(object).fillna("?").astype(str)
        return _filled(frame, X).assign(**{c: ("v" + text[c]).astype(object) for c in text})

    *rarer, commonest = np.argsort(np.bincount(y), kind="stable")
    predicted, seconds, conditions = np.full(len(X_test), commonest), 0.0, 0
    for label in reversed(rarer):
        model = RIPPER(random_state=0)
        seconds += _fit(model, plain(X), (y == label).astype(int), pos_class=1)
        predicted[np.array(model.predict(plain(X_test)), dtype=bool)] = label
        conditions += model.ruleset_.count_conds()
    return predicted, seconds, conditions


def pruned_tree(X: pd.DataFrame, y: np.ndarray, X_test: pd.DataFrame) -> Any:
    """Its conditions are counted as its splits, each once."""
    tree = DecisionTreeClassifier(random_state=0)
    alphas = np.unique(tree.cost_complexity_pruning_path(_one_hot(X, X), y).ccp_alphas.clip(0))
    # Largest first, so that a tie goes to the smaller tree.
    grid = np.unique(np.quantile(alphas, np.linspace(0, 1, 20), method="nearest"))[::-1]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(tree, {"ccp_alpha": grid}, cv=folds)
    seconds = _fit(search, _one_hot(X, X), y)
    return search.predict(_one_hot(X_test, X)), seconds, search.best_estimator_.get_n_leaves() - 1


def figs(X: pd.DataFrame, y: np.ndarray, X_test: pd.DataFrame) -> Any:
    from imodels import FIGSClassifier

    model = FIGSClassifier(random_state=0)
    seconds = _fit(model, _one_hot(X, X), y)
    return np.ravel(model.predict(_one_hot(X_test, X))), seconds, model.complexity_


def lightgbm(X: pd.DataFrame, y: np.ndarray, X_test: pd.DataFrame) -> Any:
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(n_jobs=THREADS, verbose=-1)
    seconds = _fit(model, _one_hot(X, X), y)
    return model.predict_proba(_one_hot(X_test, X)), seconds, np.nan


def naive_bayes(binned: bool) -> Learner:
    """Categories are counted. Numbers are Gaussian, or counted in ten bins of equal size."""

    def learner(X: pd.DataFrame, y: np.ndarray, X_test: pd.DataFrame) -> Any:
        both = _filled(pd.concat([X, X_test]), X)
        codes = [both[name].cat.codes.to_numpy() + 1 for name in X.select_dtypes("category")]
        numbers = both.select_dtypes("number").to_numpy(float)
        start = time.perf_counter()
        parts = []
        if numbers.size and binned:
            bins = KBinsDiscretizer(10, encode="ordinal").fit(numbers[: len(X)])
            codes += list(bins.transform(numbers).astype(int).T)
        elif numbers.size:
            parts.append((GaussianNB(), numbers))
        if codes:
            matrix = np.column_stack(codes)
            parts.append((CategoricalNB(min_categories=matrix.max(axis=0) + 1), matrix))
        for model, values in parts:
            model.fit(values[: len(X)], y)
        seconds = time.perf_counter() - start
        prior = np.log(np.bincount(y) / len(y))
        scores = prior + sum(m.predict_joint_log_proba(v[len(X) :]) - prior for m, v in parts)
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True), seconds, np.nan

    return learner


def adaptive_bayes(kind: str) -> Learner:
    def learner(X: pd.DataFrame, y: np.ndarray, X_test: pd.DataFrame) -> Any:
        model = fewfit.AdaptiveBayesClassifier(kind)
        seconds = _fit(model, X, y)
        return model.predict_proba(X_test), seconds, np.nan

    return learner


LEARNERS: dict[str, Learner] = {
    "fewfit": hamming,
    "RIPPER": ripper,
    "tree": pruned_tree,
    "FIGS": figs,
    "Gaussian NB": naive_bayes(binned=False),
    "binned NB": naive_bayes(binned=True),
    **{kind: adaptive_bayes(kind) for kind in ("naive", "single", "multi")},
}


@cache
def _measured(learner: str) -> pd.DataFrame:
    return pd.DataFrame({name: evaluate(LEARNERS[learner], name) for name in names()}).T


def _compared(measure: str, learners: list[str], summary: str = "mean") -> pd.DataFrame:
    frame = pd.DataFrame({learner: _measured(learner)[measure] for learner in learners})
    frame.loc[summary] = frame.agg(summary)
    return frame.rename_axis("data").reset_index()


@table(peers=["wittgenstein", "imodels", "six"])
def accuracy() -> pd.DataFrame:
    """Test accuracy in percent, by five folds.

    The Monk sets use their official splits, with inputs as categories. RIPPER is `wittgenstein`'s
    with seed 0, run once for each class but the commonest. The tree is scikit-learn's, pruned by
    cross-validation. FIGS is `imodels`'. fewfit's defaults were chosen on these sets and eight
    others, with other folds.
    """
    return _compared("accuracy", ["fewfit", "RIPPER", "tree", "FIGS", "binned NB"])


@table(peers=["wittgenstein", "imodels", "six"])
def size() -> pd.DataFrame:
    """Conditions in the model. A tree's are its splits, each counted once."""
    return _compared("conditions", ["fewfit", "RIPPER", "tree", "FIGS"], "median")


@table(peers=["wittgenstein"])
def speed() -> pd.DataFrame:
    """Milliseconds to fit the first training set of each."""
    rows = []
    for name in names():
        X, y, X_test, _ = splits(name)[0]
        ours = min(hamming(X, y, X_test)[1] for _ in range(3))
        with warnings.catch_warnings(action="ignore"):
            theirs = ripper(X, y, X_test)[1]
        rows.append([name, 1000 * ours, 1000 * theirs, theirs / ours])
    rows.append(["geometric mean", *(geometric_mean(row[i] for row in rows) for i in (1, 2, 3))])
    return pd.DataFrame(rows, columns=["data", "fewfit", "RIPPER", "ratio"])


def planted(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """30 uniform columns, the class by five rules, and that class with 5% of rows flipped."""
    random = np.random.default_rng(seed)
    X = random.random((rows, 30))
    x = X.T
    truth = (
        (x[0] > 0.7) & (x[1] < 0.4)
        | (x[2] > 0.55) & (x[3] > 0.6) & (x[4] < 0.5)
        | (x[5] < 0.15) & (x[6] > 0.35)
        | (x[7] > 0.4) & (x[7] < 0.6) & (x[8] > 0.65)
        | (x[0] < 0.3) & (x[9] < 0.45) & (x[10] > 0.5)
    )
    return X, truth, truth ^ (random.random(rows) < 0.05)


@table()
def large() -> pd.DataFrame:
    """Five planted rules in 200,000 × 30 with 5% wrong labels; accuracy is on the true rules."""
    X, _, y = planted(200_000, 0)
    X_test, truth, _ = planted(50_000, 1)

    def measure(name: str, model: Any, rules: Callable[[], int]) -> Iterator[Any]:
        seconds, _ = timed(lambda: model.fit(X, y))
        yield from [name, seconds, rules(), f"{100 * model.score(X_test, truth):.2f}"]

    ours, tree = fewfit.HammingClassifier(), DecisionTreeClassifier(random_state=0)
    rows = [
        list(measure("fewfit", ours, lambda: len(ours.rules_))),
        list(measure("unpruned tree", tree, tree.get_n_leaves)),
    ]
    return pd.DataFrame(rows, columns=["method", "seconds", "rules or leaves", "accuracy"])


_BAYES = ["multi", "single", "naive", "binned NB", "Gaussian NB"]


@table()
def bayes_accuracy() -> pd.DataFrame:
    """Test accuracy in percent of the three adaptive models, on the splits of `rules.accuracy`.

    The peers are scikit-learn's naive Bayes, with numbers in ten bins or as Gaussians.
    """
    return _compared("accuracy", _BAYES)


@table()
def bayes_log_loss() -> pd.DataFrame:
    """Test log loss of the same models."""
    return _compared("log loss", _BAYES)
