"""MDL ranking against scikit-learn's mutual information, and the selector's soundness."""

import numpy as np
import pandas as pd
from sklearn.feature_selection import mutual_info_classif

from benchmarks.harness import THREADS, data_sets, read_xy, table, timed
from fewfit import MDLSelector, mdl_scores


def _genes(name: str) -> tuple[pd.DataFrame, pd.Series]:
    X, y = read_xy("genes", name)
    return X.drop(columns="split", errors="ignore"), y


def _race(name: str, X: np.ndarray, y: np.ndarray, discrete: bool = False) -> list[object]:
    ours, _ = timed(lambda: mdl_scores(X, y, discrete_features=discrete), repeats=5)
    theirs, _ = timed(lambda: mutual_info_classif(X, y, discrete_features=discrete, n_jobs=THREADS))
    return [name, 1000 * ours, 1000 * theirs, theirs / ours]


@table()
def speed() -> pd.DataFrame:
    """Milliseconds to score every column against two classes."""
    random = np.random.default_rng(0)
    X = random.normal(size=(100_000, 10))
    y = X[:, 0] + X[:, 1] + random.normal(size=len(X)) > 0
    genes, diagnosis = _genes("golub")
    rows = [
        _race("100,000 × 10 numbers", X, y),
        _race("100,000 × 10 categories", np.digitize(X, [-1, 0, 1]), y, discrete=True),
        _race("Golub, 72 × 7,129", genes.to_numpy(float), diagnosis.to_numpy()),
    ]
    return pd.DataFrame(rows, columns=["data", "fewfit", "mutual_info_classif", "ratio"])


@table()
def selection() -> pd.DataFrame:
    """`MDLSelector`, and the accuracy that it reports.

    The first case has 2,000 rows, 1,000 normal columns and a row number. Shuffled labels are the
    mean of 20 shuffles.
    """
    random = np.random.default_rng(0)
    planted = np.column_stack([random.normal(size=(2000, 1000)), np.arange(2000)])
    cases = {"sign of the sum of 5 columns": [(planted, planted[:, :5].sum(axis=1) > 0)]}
    cases |= {name: [_genes(name)] for name in data_sets("genes")}
    genes, diagnosis = _genes("golub")
    cases["golub, shuffled"] = [(genes, random.permutation(diagnosis)) for _ in range(20)]

    def measure(X: pd.DataFrame | np.ndarray, y: pd.Series | np.ndarray) -> list[float]:
        seconds, selector = timed(lambda: MDLSelector().fit(X, y), repeats=1)
        majority = pd.Series(y).value_counts(normalize=True).max()
        return [X.shape[1], selector.get_support().sum(), selector.score_, majority, seconds]

    rows = [
        [name, *np.mean([measure(*t) for t in tables], axis=0)] for name, tables in cases.items()
    ]
    return pd.DataFrame(
        rows, columns=["data", "columns", "kept", "accuracy", "majority", "seconds"]
    )
