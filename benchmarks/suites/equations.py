"""The equation search, with default settings: known laws, noise, real tables and large ones."""

import math
import pickle
import tempfile
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.harness import THREADS, geometric_mean, isolated, peak_memory, rmse, table, timed
from benchmarks.suites.gmdh import Split, least_squares, regression_splits
from fewfit import EquationRegressor
from fewfit.formula.fitting import fit_form

# The search's constants were chosen on seeds below 10, and on other splits of the tables.
SEED = 100
PEERS = {"operon": ["pyoperon==0.6.2"], "rils-rols": ["rils-rols==1.6.7"]}


def covered(model: EquationRegressor, trial: Any) -> np.ndarray:
    """Whether each constant's 95% interval holds its value on rows without noise."""
    equation = model.model_.equations[0]
    start = dict(zip(equation.names, equation.values, strict=True))
    refitted = fit_form(equation.form, trial.X_fresh, trial.y_fresh, start=start)
    truth = pd.Series(refitted.values, refitted.names)
    constants = model.constants_
    return ((constants["value"] - truth).abs() <= 1.96 * constants["standard_error"]).to_numpy()


@table(peers=["sympy"])
def laws() -> pd.DataFrame:
    """Known laws that are found, and the seconds that a fit takes.

    Feynman is the 116 formulas of Udrescu and Tegmark (2020): 500 rows, noise as a share of the
    target's RMS, and each column then multiplied by 10^U(−2, 2). Engineering is 16 textbook forms
    on 200 rows with two useless columns. Far from zero is 16 forms of our own on 80 rows, in years,
    kelvins or wavelengths. A law is found if its formula has at most 12 fitted
    numbers and no useless column, and a refit on fresh rows without noise is exact to 1e-6 with no
    number moved by a factor of five. `covered` is the share of the found laws' constants whose 95%
    interval holds the truth.
    """
    from benchmarks.laws import engineering, far_from_zero, feynman

    sets = {f"Feynman, {noise:.0%} noise": feynman(noise, SEED) for noise in (0, 0.01, 0.1)}
    sets["engineering, 1% noise"] = engineering(SEED)
    sets["far from zero, 1% noise"] = far_from_zero(SEED)
    rows = []
    for name, trials in sets.items():
        seconds, missed, intervals = [], [], []
        for trial in trials:
            time, model = timed(lambda t=trial: EquationRegressor().fit(t.X, t.y), repeats=1)
            seconds.append(time)
            useless = model.get_support()[trial.X.shape[1] - trial.useless :].any()
            if useless or not trial.is_law(model.sympy()):
                missed.append(trial.name)
            elif " 0%" not in name:
                intervals += covered(model, trial).tolist()
        found = len(trials) - len(missed)
        rows.append(
            {
                "laws": name,
                "found": f"{found} of {len(trials)} ({found / len(trials):.0%})",
                "covered": f"{np.mean(intervals):.1%}" if intervals else "",
                "median s": np.median(seconds),
                "longest s": max(seconds),
                "missed": ", ".join(missed) if len(missed) < 20 else "",
            }
        )
    return pd.DataFrame(rows)


def run_peer(name: str, tasks: Sequence[tuple[Any, ...]]) -> list[dict[str, Any]]:
    script = Path(__file__).parents[1] / "peers" / "run_symbolic.py"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tasks.pickle"
        path.write_bytes(pickle.dumps(list(tasks)))
        tools = ["pybind11", "setuptools", "wheel"] if name == "rils-rols" else []
        return isolated(PEERS[name], script, name, path, build_with=tools)


@table(peers=["sympy"])
def peers() -> pd.DataFrame:
    """Every third Feynman law at 1% noise, with each method on one thread.

    For each law a peer gets five times fewfit's time, rounded up to whole seconds. Its formula may
    have 25 numbers and a spare intercept. RILS-ROLS gets the laws' own units, which it relies on.
    """
    import sympy

    from benchmarks.laws import feynman

    trials = {name: feynman(0.01, SEED, own_units=name == "rils-rols")[::3] for name in PEERS}
    fits = [
        timed(lambda t=t: EquationRegressor(n_jobs=1).fit(t.X, t.y), 1) for t in trials["operon"]
    ]
    found = sum(
        t.is_law(model.sympy()) for t, (_, model) in zip(trials["operon"], fits, strict=True)
    )
    rows = [("fewfit", found, np.median([time for time, _ in fits]))]
    limits = [math.ceil(5 * time) for time, _ in fits]

    def run(name: str) -> list[dict[str, Any]]:
        return run_peer(
            name, [(t.X, t.y, limit, 50) for t, limit in zip(trials[name], limits, strict=True)]
        )

    with ThreadPoolExecutor(min(THREADS, len(PEERS))) as pool:
        results = dict(zip(PEERS, pool.map(run, PEERS), strict=True))
    for name, runs in results.items():
        chosen = [sympy.sympify(run["formulas"][0]) for run in runs]
        found = sum(t.is_law(f, 25, True) for t, f in zip(trials[name], chosen, strict=True))
        rows.append((name, found, np.median([run["seconds"] for run in runs])))
    return pd.DataFrame(rows, columns=["method", "found of 39", "median s"])


@table()
def noise() -> pd.DataFrame:
    """The share of fits that are a constant, on 60 tables of noise with 1, 3 or 10 columns."""
    rows = []
    for count in (10, 20, 50, 200, 1000):
        constant = []
        for seed in range(60):
            rng = np.random.default_rng([SEED, count, seed])
            shape = (count, (1, 3, 10)[seed % 3])
            X = rng.uniform(1, 5, shape) if seed % 2 else rng.normal(size=shape)
            y = rng.normal(size=count) + 10 * (seed % 4 < 2)
            constant.append(not EquationRegressor().fit(X, y).get_support().any())
        rows.append((count, f"{np.mean(constant):.0%}"))
    return pd.DataFrame(rows, columns=["rows", "constant"])


def split_score(name: str, split: Split) -> dict[str, Any]:
    from lightgbm import LGBMRegressor

    model = EquationRegressor(n_jobs=1).fit(split.X, split.y)
    ten = model.at_size(min(10, model.n_constants_))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        error, short = (rmse(split.y_test, m.predict(split.X_test)) for m in (model, ten))
    boosted = split.error(LGBMRegressor(verbose=-1, n_jobs=1))
    return {
        "set": name,
        "constants": model.n_constants_,
        "characters": len(model.formula()),
        "RMSE ratio": error / boosted,
        "at 10 constants": short / boosted,
        "over least squares": error / split.error(least_squares()),
        "unproved": not model.model_.equations[0].finite,
    }


@table(peers=["lightgbm"])
def accuracy() -> pd.DataFrame:
    """Test RMSE over LightGBM's on 20 regression tables, as the mean of three splits.

    The splits are those of `gmdh.accuracy`. `characters` is the length of `formula()`. `worst` is
    the largest RMSE over that of least squares in ten splits, and `unproved` counts the equations
    among those that are not proved finite over the training ranges.
    """
    scores = pd.DataFrame(
        Parallel(THREADS)(delayed(split_score)(*each) for each in regression_splits(10))
    )
    checks = scores.groupby("set").agg(
        worst=("over least squares", "max"), unproved=("unproved", "sum")
    )
    sets = (
        scores.groupby("set")
        .head(3)
        .drop(columns=["over least squares", "unproved"])
        .groupby("set")
        .mean()
    )
    ratios = sets[["RMSE ratio", "at 10 constants"]]
    summaries = pd.DataFrame(
        {"geometric mean": ratios.apply(geometric_mean), "median": sets.median()}
    )
    return pd.concat([sets.join(checks), summaries.T]).rename_axis("set").reset_index()


@table(peers=["lightgbm", "sympy"])
def against_operon() -> pd.DataFrame:
    """Test RMSE over LightGBM's at equal size, on the first split of the 20 regression tables.

    Both run on one thread, and Operon has five times fewfit's time. Of the formulas on its front
    with no more numbers than fewfit's, the one with the least training error is scored.
    """
    import sympy
    from lightgbm import LGBMRegressor

    splits = [split for _, split in regression_splits(1)]
    fits = [timed(lambda s=s: EquationRegressor(n_jobs=1).fit(s.X, s.y), 1) for s in splits]
    tasks = [(s.X, s.y, math.ceil(5 * time), 30) for s, (time, _) in zip(splits, fits, strict=True)]
    with ThreadPoolExecutor(THREADS) as pool:
        runs = [run for (run,) in pool.map(lambda task: run_peer("operon", [task]), tasks)]
    ratios = []
    for split, (_, model), run in zip(splits, fits, runs, strict=True):
        columns = sympy.symbols(f"x:{split.X.shape[1]}")
        formulas = sorted(
            map(sympy.sympify, run["formulas"]), key=lambda f: len(f.atoms(sympy.Float))
        )
        small = [
            f for f in formulas if len(f.atoms(sympy.Float)) <= model.n_constants_
        ] or formulas[:1]
        functions = [sympy.lambdify(columns, formula) for formula in small]
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            best = min(
                functions, key=lambda f, s=split: np.nan_to_num(rmse(s.y, f(*s.X.T)), nan=np.inf)
            )
            theirs = np.nan_to_num(best(*split.X_test.T), nan=split.y.mean())
            errors = [rmse(split.y_test, p) for p in (model.predict(split.X_test), theirs)]
        ratios.append(np.array(errors) / split.error(LGBMRegressor(verbose=-1, n_jobs=THREADS)))
    ratios = pd.DataFrame(ratios, columns=["fewfit", "Operon"])
    best = ratios.idxmin(axis=1).value_counts()
    seconds = {"fewfit": [time for time, _ in fits], "Operon": [run["seconds"] for run in runs]}
    rows = [
        (name, own.median(), geometric_mean(own), best.get(name, 0), np.median(seconds[name]))
        for name, own in ratios.items()
    ]
    return pd.DataFrame(
        rows, columns=["method", "median", "geometric mean", "better on", "median s"]
    )


def fit_large(rows: int, columns: int, law: bool) -> tuple[float, str]:
    rng = np.random.default_rng(SEED)
    X = rng.uniform(1, 5, (rows, columns))
    y = X[:, 0] * X[:, 1] / X[:, 2] ** 2
    if not law:
        y = np.abs(X[:, :8] - 3) @ np.arange(1, 9) * np.sqrt(y)
    y *= 1 + 0.01 * rng.normal(size=rows)
    seconds, model = timed(lambda: EquationRegressor().fit(X, y), repeats=1)
    return seconds, model.formula() if law else f"{model.n_constants_} constants"


@table()
def large() -> pd.DataFrame:
    """Long and wide tables, of a law and of a function that has no short formula.

    Peak memory includes the interpreter and the table.
    """
    rows = []
    for shape in [(100_000, 10), (1_000_000, 10), (500, 500), (500, 5000)]:
        for law in (True, False):
            megabytes, (seconds, result) = peak_memory(fit_large, *shape, law)
            rows.append(
                (
                    f"{shape[0]:,} × {shape[1]:,}",
                    seconds,
                    8e-6 * math.prod(shape),
                    megabytes,
                    result,
                )
            )
    return pd.DataFrame(rows, columns=["table", "seconds", "input MB", "peak MB", "result"])
