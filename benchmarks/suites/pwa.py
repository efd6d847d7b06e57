"""Piecewise-affine regression."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

from benchmarks import plants
from benchmarks.harness import data_sets, geometric_mean, isolated, read_xy, rmse, table, timed
from fewfit import PWARegressor

PYPARC = Path(__file__).parents[1] / "peers" / "run_pyparc.py"
SEEDS = 20


@table()
def known_plants() -> pd.DataFrame:
    """Means of 20 seeds, on 1,000 training and 1,000 fresh rows. PyPARC is told of the 3 modes.

    The switching plant is that of Bemporad, Garulli, Paoletti and Vicino (2005). In the other, two
    of the three pieces share an equation. "Recovered" means three modes, slopes within 0.05,
    intercepts within 0.15, and R² of at least 0.97.
    """
    rows = []
    for plant, truth in [
        (plants.switching, plants.SWITCHING),
        (plants.shared_slope, plants.SHARED_SLOPE),
    ]:
        problems = [(*plant(1000, seed), *plant(1000, 100 + seed)) for seed in range(SEEDS)]
        X, y, X_test, y_test = map(np.array, zip(*problems, strict=True))
        fits = [timed(lambda p=p: PWARegressor().fit(*p[:2]), repeats=1) for p in problems]
        scores = [model.score(*p[2:]) for (_, model), p in zip(fits, problems, strict=True)]
        found = sum(
            model.n_modes_ == 3
            and np.abs(model.coef_ - truth[:, :-1]).max() <= 0.05
            and np.abs(model.intercept_ - truth[:, -1]).max() <= 0.15
            and score >= 0.97
            for (_, model), score in zip(fits, scores, strict=True)
        )
        with tempfile.TemporaryDirectory() as folder:
            np.savez(path := Path(folder) / "problems.npz", X=X, y=y, X_test=X_test)
            # It needs an older scikit-learn, and the headers of cddlib and GMP to install.
            peer = isolated(["pyparc", "scikit-learn<1.7"], PYPARC, path, 3)
        seconds = np.mean([time for time, _ in fits])
        rows.append(
            {
                "plant": plant.__name__.replace("_", " "),
                "recovered": f"{found} of {SEEDS}",
                "R²": np.mean(scores),
                "PyPARC R²": np.mean(list(map(r2_score, y_test, peer["predictions"]))),
                "ms": 1e3 * seconds,
                "PyPARC ms": 1e3 * np.mean(peer["seconds"]),
                "speed-up": np.mean(peer["seconds"]) / seconds,
            }
        )
    return pd.DataFrame(rows)


@table()
def scaling() -> pd.DataFrame:
    """Four random modes over 8 columns, with noise of 0.1."""
    rows = []
    for count in (10_000, 100_000, 1_000_000):
        X, y = plants.cells(count + 10_000, 8, 4)
        seconds, model = timed(lambda X=X, y=y: PWARegressor().fit(X[10_000:], y[10_000:]))
        error = rmse(y[:10_000], model.predict(X[:10_000]))
        rows.append(
            {"rows": f"{count:,}", "seconds": seconds, "modes": model.n_modes_, "RMSE": error}
        )
    return pd.DataFrame(rows)


@table(peers=["lightgbm"])
def public_tables() -> pd.DataFrame:
    """Test RMSE over default LightGBM's on the public regression tables, with one 75/25 split.

    The defaults were chosen on the known plants, and on other splits of these tables.
    """
    from lightgbm import LGBMRegressor

    ratios: dict[str, list[float]] = {"PWARegressor": [], "least squares": []}
    for name in data_sets("regression"):
        X, y = read_xy("regression", name)
        X = pd.get_dummies(X, dtype=float)
        X, X_test, y, y_test = train_test_split(X.fillna(X.median()).to_numpy(), y, random_state=0)
        models = LGBMRegressor(verbose=-1), PWARegressor(), LinearRegression()
        reference, *errors = (rmse(y_test, m.fit(X, y).predict(X_test)) for m in models)
        for values, error in zip(ratios.values(), errors, strict=True):
            values.append(error / reference)
    rows = [(name, geometric_mean(r), np.median(r), max(r)) for name, r in ratios.items()]
    return pd.DataFrame(rows, columns=["model", "geometric mean", "median", "worst"])
