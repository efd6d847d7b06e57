"""Differential equations from noisy runs."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import table, timed
from benchmarks.systems import FURTHER, OTHERS, POLYNOMIAL, System
from fewfit import ODEModel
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


def new_start_error(simulate: Callable, system: System, seed: int) -> float:
    """RMSE over the true run's spread, averaged over the states. Infinite if the run fails."""
    t = np.linspace(0, system.horizon or system.duration, 300)
    start = system.start(np.random.default_rng(1000 + seed))
    truth = system.solve(t, start)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        error = np.mean(np.sqrt(np.mean((simulate(t, start) - truth) ** 2, 0)) / truth.std(0))
    return error if np.isfinite(error) else np.inf


def _trials(systems: dict[str, System], seeds: int) -> pd.DataFrame:
    rows = []
    for name, system in systems.items():
        for seed in range(seeds):
            times, states = system.runs(seed)
            seconds, model = timed(partial(ODEModel().fit, times, states), repeats=1)
            error = new_start_error(model.simulate, system, seed) if model.order_ == 1 else np.inf
            rows.append((name, has_right_terms(model, system, states), 100 * error, seconds))
    return pd.DataFrame(rows, columns=["system", "right terms", "error, %", "seconds"])


def _summary(trials: pd.DataFrame, totals: dict[str, dict[str, System]]) -> pd.DataFrame:
    groups = dict(iter(trials.groupby("system", sort=False)))
    groups |= {name: trials[trials["system"].isin(list(own))] for name, own in totals.items()}
    rows = [
        {"system": name, "right terms": f"{part['right terms'].sum()} of {len(part)}"}
        | part.iloc[:, 2:].median().to_dict()
        for name, part in groups.items()
    ]
    return pd.DataFrame(rows)


@table(peers=["pysindy"])
def textbook() -> pd.DataFrame:
    """Twelve textbook systems with default settings: medians of five seeds each.

    Each trial has three runs of 150 to 500 uneven samples, with noise of 2% of each state's spread
    (`benchmarks/systems.py`). The terms are right if each equation has the true number of constants
    and, refitted to exact rates, is exact. The error is the RMSE from a new start over the true
    run's spread; a chaotic system is judged over one Lyapunov time. pysindy has a cubic library,
    with smoothed differences or in weak form. Its threshold and ridge are chosen by simulating a
    held-out run, and then used on all three.
    """
    from benchmarks.peers import sindy

    systems = POLYNOMIAL | OTHERS
    trials = _trials(systems, SEEDS)
    for regression in sindy.smoothed, sindy.weak:
        errors = []
        for system in systems.values():
            for seed in range(SEEDS):
                found = sindy.fit(*system.runs(seed), regression, system.horizon or system.duration)
                errors.append(100 * new_start_error(sindy.simulator(found), system, seed))
        trials[f"pysindy {regression.__name__}, %"] = errors
    return _summary(trials, {"polynomial": POLYNOMIAL, "others": OTHERS, "all": systems})


@table()
def further() -> pd.DataFrame:
    """Eighteen more systems, three seeds each, by the method of `ode.textbook`."""
    return _summary(_trials(FURTHER, 3), {"all": FURTHER})


@table(peers=["pysindy"])
def speed() -> pd.DataFrame:
    """One fit of each of four systems, and one simulation of 300 times from a new start.

    pysindy simulates its weak-form model with fewfit's default tolerance of 1e-8, which is looser
    and quicker than its own of 1e-12. Its fit includes the choice among 32 settings.
    """
    from benchmarks.peers import sindy

    rows = []
    for name in "logistic growth", "Lotka–Volterra", "SIR", "Lorenz":
        system = POLYNOMIAL[name]
        times, states = system.runs(0)
        fitting, model = timed(partial(ODEModel().fit, times, states), repeats=1)
        horizon = system.horizon or system.duration
        peer_fitting, found = timed(partial(sindy.fit, times, states, sindy.weak, horizon), 1)
        peer = sindy.model_with(found, times[0], states[0].to_numpy())
        t, start = np.linspace(0, horizon, 300), system.start(np.random.default_rng(1))
        settings = {"method": "LSODA", "rtol": 1e-8, "atol": 1e-8}
        ours = timed(partial(model.simulate, t, start), repeats=20)[0]
        theirs = timed(partial(peer.simulate, start, t, integrator_kws=settings))[0]
        rows.append((name, fitting, peer_fitting, 1e3 * ours, 1e3 * theirs, theirs / ours))
    columns = ["fit, s", "pysindy fit, s", "simulation, ms", "pysindy, ms", "speed-up"]
    return pd.DataFrame(rows, columns=["system", *columns])


@table()
def noise_alone() -> pd.DataFrame:
    """Fits with no term, of 40 on data without dynamics: 1 to 3 states and runs, 10 to 500 rows."""
    kinds = {
        "white noise": lambda rng, shape: 5 + rng.normal(size=shape),
        "heavy tails": lambda rng, shape: rng.standard_t(3, shape),
        "random walks": lambda rng, shape: rng.normal(size=shape).cumsum(axis=0),
    }
    rows = []
    for name, draw in kinds.items():
        empty = 0
        for seed in range(40):
            rng = np.random.default_rng(seed)
            count, states, runs = int(10 * 50 ** rng.uniform()), *rng.integers(1, 4, 2)
            t = np.cumsum(rng.uniform(0.5, 1.5, count))
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                model = ODEModel().fit(t, [draw(rng, (count, states)) for _ in range(runs)])
            empty += model.constants_.empty
        rows.append((name, f"{empty} of 40"))
    return pd.DataFrame(rows, columns=["data", "no dynamics"])
