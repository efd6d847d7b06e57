"""How well GMDH predicts on the public tables, with default settings for everyone."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import THREADS, data_sets, geometric_mean, isolated, read_xy, rmse, table
from benchmarks.suites import rules
from fewfit import GMDHClassifier, GMDHRegressor


class Split(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    def error(self, model: Any) -> float:
        return rmse(self.y_test, model.fit(self.X, self.y).predict(self.X_test))


def regression_splits(count: int) -> Iterator[tuple[str, Split]]:
    """75/25 splits of at most 12,000 rows, with one-hot categories and medians for gaps."""
    for name in data_sets("regression"):
        frame, target = read_xy("regression", name)
        frame = pd.get_dummies(frame, dtype=float)
        for seed in range(count):
            rows = np.random.default_rng(seed).permutation(len(frame))[:12_000]
            train, test = np.split(rows, [len(rows) * 3 // 4])
            X = np.ascontiguousarray(frame.fillna(frame.iloc[train].median()), dtype=float)
            y = target.to_numpy(float)
            yield name, Split(X[train], y[train], X[test], y[test])


def peer_gmdh(method: str, beam: int, test_size: float, *split: np.ndarray) -> dict[str, float]:
    script = Path(__file__).parents[1] / "peers" / "run_gmdh.py"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "split.npz"
        np.savez(path, **Split(*split)._asdict())
        return isolated(["gmdh==1.0.3", "numpy<2"], script, path, method, beam, test_size, THREADS)


def least_squares() -> Any:
    return make_pipeline(StandardScaler(), LinearRegression())


def _ratios(models: dict[str, Any], with_ria: bool = False) -> pd.DataFrame:
    """Each set's mean test RMSE over LightGBM's, and the default model's nodes, with summaries."""
    from lightgbm import LGBMRegressor

    rows = []
    for name, split in regression_splits(3):
        errors = {label: split.error(model) for label, model in models.items()}
        if with_ria:
            errors["gmdh RIA"] = peer_gmdh("Ria", 5, 0.5, *split)["rmse"]
        boosted = split.error(LGBMRegressor(verbose=-1, n_jobs=THREADS))
        nodes = {"nodes": models["default"].n_nodes_} if "default" in models else {}
        rows.append({"set": name, **nodes, **{label: e / boosted for label, e in errors.items()}})
    sets = pd.DataFrame(rows).groupby("set").mean()
    ratios = sets.drop(columns="nodes", errors="ignore")
    summaries = pd.DataFrame(
        {"geometric mean": ratios.apply(geometric_mean), "median": sets.median()}
    )
    return pd.concat([sets, summaries.T]).reset_index(names="set")


@table(peers=["lightgbm"])
def accuracy() -> pd.DataFrame:
    """Test RMSE over default LightGBM's: the mean of three 75/25 splits of at most 12,000 rows."""
    models = {
        "default": GMDHRegressor(),
        "max_nodes=8": GMDHRegressor(max_nodes=8),
        "selectional": GMDHRegressor("selectional"),
        "selectional, refine=False": GMDHRegressor("selectional", refine=False),
        "least squares": least_squares(),
    }
    return _ratios(models)


@table(peers=["lightgbm"])
def peers() -> pd.DataFrame:
    """The same for others. The MLP has standardised inputs and target; RIA has a beam of 5."""
    network = make_pipeline(StandardScaler(), MLPRegressor(random_state=0))
    models = {
        "random forest": RandomForestRegressor(random_state=0, n_jobs=THREADS),
        "MLP": TransformedTargetRegressor(network, transformer=StandardScaler()),
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Stochastic Optimizer")
        return _ratios(models, with_ria=True)


@table()
def reliability() -> pd.DataFrame:
    """Ten splits of each regression set: RMSE over that of least squares, and 90% intervals."""
    rows = []
    for name, split in regression_splits(10):
        linear = split.error(least_squares())
        model = GMDHRegressor()
        ratio = split.error(model) / linear
        low, high = model.predict_interval(split.X_test)
        published = split.error(GMDHRegressor("selectional", refine=False)) / linear
        rows.append(
            (name, ratio, published, np.mean((low <= split.y_test) & (split.y_test <= high)))
        )
    fits = pd.DataFrame(rows, columns=["set", "ratio", "published", "coverage"])
    sets = fits.groupby("set").mean()
    figures = {
        "default: the worst set's mean ratio": sets.ratio.max(),
        "default: the worst single fit": fits.ratio.max(),
        "selectional, refine=False: the worst single fit": fits.published.max(),
        "coverage: the mean over sets": sets.coverage.mean(),
        "coverage: the lowest set": sets.coverage.min(),
        "coverage: the highest set": sets.coverage.max(),
    }
    return pd.DataFrame(figures.items(), columns=["figure", "value"])


@table(peers=["lightgbm"])
def classes() -> pd.DataFrame:
    """Accuracy in percent and log loss, on the splits of `rules.accuracy`.

    LightGBM gets a 0/1 column for each category, as its defaults cannot split few rows by category.
    """
    rows = []
    for name in rules.names():
        for X, y, X_test, y_test in rules.splits(name):
            own = GMDHClassifier().fit(X, y)
            shares = own.predict_proba(X_test), rules.lightgbm(X, y, X_test)[0]
            scores = [100 * np.mean(own.classes_[p.argmax(axis=1)] == y_test) for p in shares]
            rows.append((name, own.n_nodes_, *scores, *(log_loss(y_test, p) for p in shares)))
    columns = ["set", "nodes", "accuracy", "LightGBM's", "log loss", "LightGBM's log loss"]
    sets = pd.DataFrame(rows, columns=columns).groupby("set").mean()
    sets.loc["mean"] = sets.mean()
    return sets.reset_index()
