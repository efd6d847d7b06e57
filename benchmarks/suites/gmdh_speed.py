"""How fast GMDH fits and predicts, and how that grows with the table."""

import os
import subprocess
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit

from benchmarks.harness import THREADS, built, geometric_mean, peak_memory, rmse, table, timed
from benchmarks.suites.gmdh import peer_gmdh, regression_splits
from fewfit import GMDHClassifier, GMDHRegressor


def friedman(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's (1991) first function: five columns matter."""
    generator = np.random.default_rng(0)
    X = generator.random((rows, columns))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    return X, y + 5 * X[:, 4] + generator.normal(size=rows)


@table(peers=["lightgbm"])
def boosting() -> pd.DataFrame:
    """Times on the first split of each regression set; prediction is of 100,000 rows."""
    from lightgbm import LGBMRegressor

    rows = []
    for _, split in regression_splits(1):
        many = split.X_test[np.arange(100_000) % len(split.X_test)]
        seconds = []
        for model in (
            LGBMRegressor(verbose=-1, n_jobs=THREADS),
            GMDHRegressor(),
            GMDHRegressor(max_nodes=8),
        ):
            fit = timed(partial(model.fit, split.X, split.y), budget=0.3)[0]
            seconds.append([fit, timed(partial(model.predict, many), budget=0.1)[0]])
        rows.append(seconds)
    fit, predict = np.array(rows).T
    return pd.DataFrame(
        {
            "model": ["LightGBM", "default", "max_nodes=8"],
            "fit, median ms": 1000 * np.median(fit, axis=1),
            "fit time over LightGBM's": [geometric_mean(own / fit[0]) for own in fit],
            "predict, median ms": 1000 * np.median(predict, axis=1),
            "predicts faster by": [geometric_mean(predict[0] / own) for own in predict],
            "on the worst set": [min(predict[0] / own) for own in predict],
        }
    )


@table(peers=["lightgbm"])
def classes() -> pd.DataFrame:
    """Ten classes, the deciles of Friedman's function, on 200,000 rows of ten columns."""
    from lightgbm import LGBMClassifier

    X, y = friedman(220_000, 10)
    labels = pd.qcut(y, 10, labels=False)
    rows = []
    for model in GMDHClassifier(), LGBMClassifier(verbose=-1, n_jobs=THREADS):
        seconds = timed(partial(model.fit, X[:200_000], labels[:200_000]), repeats=1)[0]
        loss = log_loss(labels[200_000:], model.predict_proba(X[200_000:]))
        rows.append((type(model).__name__, seconds, loss))
    return pd.DataFrame(rows, columns=["model", "seconds", "test log loss"])


@table()
def mia() -> pd.DataFrame:
    """A whole MIA fit from Python against PyPI's gmdh; the last 30% of the rows validate."""
    rows = []
    for shape, beam in [((20_000, 50), 10), ((2_000, 10), 10), ((20_000, 50), 3), ((2_000, 10), 3)]:
        X, y = friedman(*shape)
        later = np.arange(len(y)) >= 0.7 * len(y)
        runs = [peer_gmdh("Mia", beam, 0.3, X, y, X[later], y[later]) for _ in range(2)]
        peer = min(runs, key=lambda run: run["seconds"])
        split = PredefinedSplit(np.where(later, 0, -1))
        model = GMDHRegressor("mia", beam_width=beam, cv=split, refine=False)
        seconds = timed(partial(model.fit, X, y), repeats=10)[0]
        rows.append(
            {
                "rows × columns": f"{shape[0]:,} × {shape[1]}",
                "beam": beam,
                "gmdh, ms": 1000 * peer["seconds"],
                "fewfit, ms": 1000 * seconds,
                "faster by": peer["seconds"] / seconds,
                "gmdh's validation RMSE": peer["rmse"],
                "fewfit's": rmse(y[later], model.predict(X[later])),
            }
        )
    return pd.DataFrame(rows)


@table()
def kernel() -> pd.DataFrame:
    """The search over all pairs at 20,000 × 100, on one core, against the core's peak."""
    program = built("pair_kernel")
    rows = {}
    for limit in "avx512", "avx2", "baseline":
        output = subprocess.check_output(
            program, env={**os.environ, "FEWFIT_ISA": limit}, text=True
        )
        name, rate, peak = output.split()
        rows[name] = (name, float(rate) / 1e9, float(peak) / 1e9, float(rate) / float(peak))
    return pd.DataFrame(
        rows.values(), columns=["kernels", "G multiply-adds a second", "peak", "share"]
    )


def _fit_friedman(settings: dict, rows: int, columns: int) -> float:
    X, y = friedman(rows, columns)
    return timed(partial(GMDHRegressor(**settings).fit, X, y), repeats=2)[0]


@table()
def scaling() -> pd.DataFrame:
    """Friedman's function at several sizes. Memory is the process's peak, with the table in it."""
    rows = []
    for settings in {"method": "additive"}, {"method": "selectional", "refine": False}:
        for shape in (10_000, 50), (100_000, 50), (1_000_000, 50), (72, 7_129):
            megabytes, seconds = peak_memory(_fit_friedman, settings, *shape)
            alone = peak_memory(_fit_friedman, settings | {"n_jobs": 1}, *shape)[1]
            rows.append(
                {
                    "method": settings["method"],
                    "rows × columns": f"{shape[0]:,} × {shape[1]:,}",
                    "seconds": seconds,
                    "faster than one thread by": alone / seconds,
                    "table, MB": 8e-6 * shape[0] * shape[1],
                    "peak, MB": megabytes,
                }
            )
    return pd.DataFrame(rows)
