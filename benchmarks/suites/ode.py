"""Differential equations from noisy runs."""

import warnings

import numpy as np
import pandas as pd

from benchmarks.systems import System
from fewfit.dynamics.ode.estimator import ODEModel
from fewfit.formula.fitting import fit_form
from fewfit.formula.parsing import constants_of

SEEDS = 5


def has_right_terms(model: ODEModel, system: System, states: list[pd.DataFrame]) -> bool:
    """Each equation has the true number of constants, and refitted is exactly the true one."""
    if model.order_ != 1:
        return False
    x = np.vstack(states)
    x = x[(x > 0).all(axis=1)] if (x > -0.1 * x.std(axis=0)).all() else x
    truth = zip(model.model_.rates, system.rates(*x.T), system.constants, strict=True)
    for rate, exact, count in truth:
        names = constants_of([rate])
        if len(names) != count:
            return False
        refit = fit_form(rate, x, exact, start=model.constants_["value"][names])
        if refit.loss > 1e-14 * np.sum(exact**2):
            return False
    return True


def new_start_error(simulate, system: System, seed: int) -> float:
    """RMSE over the true run's spread, averaged over the states. Infinite if the run fails."""
    t = np.linspace(0, system.horizon or system.duration, 300)
    start = system.start(np.random.default_rng(1000 + seed))
    truth = system.solve(t, start)
    return _error(simulate, t, start, truth)


def _error(simulate, t: np.ndarray, start: np.ndarray, truth: np.ndarray) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            error = np.mean(np.sqrt(np.mean((simulate(t, start) - truth) ** 2, 0)) / truth.std(0))
        except (ValueError, OverflowError):
            return np.inf
    return error if np.isfinite(error) else np.inf
