"""pysindy with a cubic library, and its threshold chosen on a held-out run."""

import itertools
import warnings
from collections.abc import Callable

import numpy as np
import pysindy as ps
from scipy.signal import savgol_filter

from fewfit._core import ode
from fewfit.execution import on_threads
from fewfit.formula.columns import value
from fewfit.formula.evaluation import Evaluator
from fewfit.formula.expression import affine, product
from fewfit.table.schema import Column, Schema

THRESHOLDS = np.logspace(-4, 1, 16)
RIDGES = (0.05, 1e-8)


def smoothed(t: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    method = ps.SmoothedFiniteDifference()
    rates = method(x, t)
    return np.asarray(ps.PolynomialLibrary(3).fit_transform(method.smoothed_x_)), np.asarray(rates)


def weak(t: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    np.random.seed(0)  # noqa: NPY002 (pysindy draws its windows from the global generator)
    library = ps.WeakPDELibrary(ps.PolynomialLibrary(3), spatiotemporal_grid=t, K=200)
    x = ps.AxesArray(x, {"ax_time": 0, "ax_coord": 1})
    return np.asarray(library.fit_transform([x])[0]), np.asarray(library.convert_u_dot_integral(x))


def simulator(coefficients: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """By fewfit's integrator, as pysindy's own can take minutes on a model that diverges."""
    count = len(coefficients)
    schema = Schema(tuple(Column(f"x{j}") for j in range(count)), named=False)
    powers = ps.PolynomialLibrary(3).fit(np.ones((2, count))).powers_
    terms = [product(value(schema, j) ** int(p) for j, p in enumerate(row)) for row in powers]
    rates = Evaluator([affine(0, row.tolist(), terms) for row in coefficients], count).formula
    none, one = np.empty((0, 0)), on_threads(1)
    return lambda t, start: ode.simulate(rates, [], t, start, none, 1e-6, [], one)[0]


def fit(times: list, states: list, regression: Callable, horizon: float) -> np.ndarray:
    """The settings that best simulate the last run, from the others, are used on them all."""
    tables = [regression(t, np.asarray(x)) for t, x in zip(times, states, strict=True)]
    t, x = times[-1], np.asarray(states[-1])
    starts = savgol_filter(x, 11, 3, axis=0)
    windows = np.array_split(np.arange(len(t)), max(3, round(t[-1] / horizon)))

    def coefficients(tables: list, threshold: float, ridge: float) -> np.ndarray:
        return ps.STLSQ(threshold, ridge).fit(*map(np.vstack, zip(*tables, strict=True))).coef_

    def error(settings: tuple[float, float]) -> float:
        simulate = simulator(coefficients(tables[:-1], *settings))
        run = np.vstack([simulate(t[rows], starts[rows[0]]) for rows in windows])
        return np.nan_to_num(np.mean(((run - x) / x.std(axis=0)) ** 2), nan=np.inf)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return coefficients(tables, *min(itertools.product(THRESHOLDS[::-1], RIDGES), key=error))


def model_with(coefficients: np.ndarray, t: np.ndarray, x: np.ndarray) -> ps.SINDy:
    model = ps.SINDy(ps.STLSQ(0), ps.PolynomialLibrary(3)).fit(x, t)
    model.optimizer.coef_ = coefficients
    return model
