"""GMDH under other losses than the squared one, and under monotone constraints."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import mean_gamma_deviance, mean_pinball_loss, mean_poisson_deviance

from benchmarks.harness import THREADS, rmse, table
from benchmarks.suites.gmdh import regression_splits
from fewfit import GMDHRegressor

_POSITIVE = ("abalone", "airfoil", "auto_mpg", "concrete", "diabetes", "energy", "wine_red")
_LOSSES: dict[str, tuple[str, float, Callable[..., float]]] = {
    "Poisson": ("poisson", 0.5, mean_poisson_deviance),
    "gamma": ("gamma", 0.5, mean_gamma_deviance),
    **{
        f"quantile {q}": ("quantile", q, partial(mean_pinball_loss, alpha=q))
        for q in (0.1, 0.5, 0.9)
    },
}


@table(peers=["lightgbm"])
def losses() -> pd.DataFrame:
    """Test deviance or pinball loss over that of LightGBM with the same objective.

    On the first split of seven regression sets whose targets are positive.
    """
    from lightgbm import LGBMRegressor

    rows: dict[str, dict[str, float]] = {}
    for name, (X, y, X_test, y_test) in regression_splits(1):
        for label, (loss, quantile, score) in _LOSSES.items() if name in _POSITIVE else ():
            own, peer = (
                score(y_test, model.fit(X, y).predict(X_test))
                for model in (
                    GMDHRegressor(loss=loss, quantile=quantile),
                    LGBMRegressor(objective=loss, alpha=quantile, verbose=-1, n_jobs=THREADS),
                )
            )
            rows.setdefault(name, {})[label] = own / peer
    sets = pd.DataFrame(rows).T
    sets.loc["median"] = sets.median()
    return sets.reset_index(names="set")


# Each rises with a and falls with b.
_LAWS: dict[str, Callable[..., Any]] = {
    "a − 2b + c²": lambda a, b, c, d: a - 2 * b + c**2,
    "a·c·(1 − b) + sin 5d": lambda a, b, c, d: 3 * a * c * (1 - b) + np.sin(5 * d),
    "a step in a, a bend in b": lambda a, b, c, d: (
        expit(20 * (a - 0.6)) - np.maximum(b, 0.5) + c * d
    ),
    "log(a + 0.05) / (1 + c) − √b": lambda a, b, c, d: np.log(a + 0.05) / (1 + c) - np.sqrt(b),
    "exp(2a − b·c)": lambda a, b, c, d: np.exp(2 * a - b * c),
    "min(a, 1 − b) + (c − d)²": lambda a, b, c, d: np.minimum(a, 1 - b) + (c - d) ** 2,
    "max(a, 1 − b) + c": lambda a, b, c, d: np.maximum(a, 1 - b) + c,
    "√(a² + (1 − b)²) + 0.3d": lambda a, b, c, d: np.hypot(a, 1 - b) + 0.3 * d,
    "a and 1 − b in parallel": lambda a, b, c, d: 1 / (1 / (a + 0.05) + 1 / (1.05 - b)) + c * d / 5,
    "a·(1 + c) / (0.1 + a + b)": lambda a, b, c, d: a * (1 + c) / (0.1 + a + b),
    "2a − b, cut off at 0 and 1": lambda a, b, c, d: np.clip(2 * a - b, 0, 1) + c / 2,
    "min(a, 1 − b, c + 0.2)": lambda a, b, c, d: np.minimum(np.minimum(a, 1 - b), c + 0.2),
    "min(a + c, 1.5 − b − d/2)": lambda a, b, c, d: np.minimum(a + c, 1.5 - b - d / 2),
    "median(a, 1 − b, c)": lambda a, b, c, d: np.median([a, 1 - b, c], axis=0),
    "stairs in a, a jump in b": lambda a, b, c, d: np.floor(4 * a) / 4 - (b > 0.5) * c,
}


@table()
def monotone() -> pd.DataFrame:
    """Test RMSE of a monotone model over the free model's, where the truth is monotone.

    Four uniform columns, of which two are constrained; 2,000 training rows, with noise as a share
    of the law's spread. Each figure is the median of five tables, as on a law with jumps two free
    models can differ by a tenth.
    """

    def ratio(law: Callable[..., Any], noise: float, seed: int) -> float:
        generator = np.random.default_rng(seed)
        X = generator.uniform(size=(7000, 4))
        y = law(*X.T) + noise * law(*X.T).std() * generator.normal(size=len(X))
        models = (GMDHRegressor(monotonic_cst=signs) for signs in (None, [1, -1, 0, 0]))
        free, held = (rmse(y[2000:], m.fit(X[:2000], y[:2000]).predict(X[2000:])) for m in models)
        return held / free

    return pd.DataFrame(
        {"law": name}
        | {
            f"noise {noise:.0%}": np.median([ratio(law, noise, seed) for seed in range(100, 105)])
            for noise in (0.3, 0.1, 0.03)
        }
        for name, law in _LAWS.items()
    )
