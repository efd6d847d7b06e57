"""Identification and free-run simulation."""

import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal
from sklearn.linear_model import LinearRegression

from benchmarks.dynamic_plants import NONLINEAR, Record, fit_percent, random_linear
from benchmarks.harness import data_sets, geometric_mean, isolated, rmse, table, timed
from fewfit import NARX, GMDHRegressor, PWARegressor
from fewfit.dynamics import DivergenceWarning
from fewfit.dynamics.cascade import Cascade

SYSIDENTPY = Path(__file__).parents[1] / "peers" / "run_sysidentpy.py"
# The unit, its size, and the test outputs that may start a simulation.
BENCHMARKS = {
    "cascaded_tanks": ("V", 1, 50),
    "silverbox": ("mV", 1e-3, 50),
    "wiener_hammerstein": ("mV", 1e-3, 50),
    "emps": ("mm", 1e-3, 20),
}


def read(name: str) -> tuple[np.ndarray, np.ndarray]:
    log = pd.read_csv(data_sets("dynamics")[name])
    return log["u"].to_numpy(), log["y"].to_numpy()


def free_run_error(model: NARX, u: np.ndarray, y: np.ndarray, given: int) -> float:
    return rmse(y[given:], model.simulate(u, y[:given])[given:])


def kind_of(model: NARX) -> str:
    system = model.model_.system
    if system.is_linear or isinstance(system, Cascade):
        return "linear" if system.is_linear else "cascade"
    return "network" if isinstance(model.estimators_[0], GMDHRegressor) else "equation"


def best_arx(u: np.ndarray, y: np.ndarray) -> NARX:
    """The order and first input lag with the least free-run error on held-out training rows."""
    models = (
        NARX(LinearRegression(), order, list(range(first, order + 1))).fit(u, y)
        for order in (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20)
        for first in (0, 1)
    )
    return min(models, key=lambda model: model.validation_["free_run_rmse"][0])


@table(peers=["nfoursid"])
def linear_plants() -> pd.DataFrame:
    """Random linear plants of 10,000 rows, against the subspace method of nfoursid.

    The error is the free run's against the noise-free output of a new record, in % of its spread,
    after 200 noisy rows that start it. It is the geometric mean over ten plants, and the time is
    the mean. Noise is 10% of the output. fewfit has its default settings. nfoursid has 20 block
    rows, is told the true order and dead time, and starts from the least-squares state.
    """
    kinds: dict[str, dict[str, Any]] = {
        "order 2": {"order": 2},
        "order 4": {"order": 4},
        "order 3, dead time 30": {"order": 3, "delay": 30},
        "order 3, coloured noise": {"order": 3, "coloured": True},
        "order 4, 2 inputs, 2 outputs": {"order": 4, "inputs": 2, "outputs": 2},
    }
    rows = []
    for name, settings in kinds.items():
        results = []
        for seed in range(100, 110):
            training, test = random_linear(seed, **settings)
            own_seconds, model = timed(partial(NARX().fit, training.u, training.y), repeats=1)
            order, delay = settings["order"], settings.get("delay", 0)
            peer_seconds, system = timed(partial(subspace, training, order, delay), repeats=1)
            runs = model.simulate(test.u, test.y[:200]), subspace_run(system, test, delay)
            errors = [100 - fit_percent(run, test.clean) for run in runs]
            results.append([*errors, own_seconds, peer_seconds])
        own, peer, own_seconds, peer_seconds = np.transpose(results)
        rows.append(
            {
                "plants": name,
                "fewfit %": geometric_mean(own),
                "nfoursid %": geometric_mean(peer),
                "median ratio": np.median(own / peer),
                "fewfit s": own_seconds.mean(),
                "nfoursid s": peer_seconds.mean(),
            }
        )
    return pd.DataFrame(rows)


def subspace(record: Record, order: int, delay: int) -> tuple[np.ndarray, ...]:
    from nfoursid.nfoursid import NFourSID

    y, u = record.y[delay:], record.u[: len(record.u) - delay]
    names = [[f"{letter}{j}" for j in range(x.shape[1])] for letter, x in (("y", y), ("u", u))]
    method = NFourSID(pd.DataFrame(np.hstack([y, u]), columns=names[0] + names[1]), *names, 20)
    method.subspace_identification()
    system = method.system_identification(rank=order)[0]
    return system.a, system.b, system.c, system.d, 1


def subspace_run(system: tuple[np.ndarray, ...], record: Record, delay: int) -> np.ndarray:
    u, given = np.roll(record.u, delay, axis=0), slice(delay, 200)
    forced = signal.dlsim(system, u)[1]
    free = np.stack([signal.dlsim(system, 0 * u, x0=x)[1] for x in np.eye(len(system[0]))], axis=-1)
    known = free[given].reshape(-1, free.shape[-1])
    return forced + free @ np.linalg.lstsq(known, (record.y - forced)[given].ravel(), rcond=None)[0]


@table()
def nonlinear_plants() -> pd.DataFrame:
    """The simulated plants on which the defaults were chosen, with a new seed.

    The fit is 100·(1 − RMSE / spread) of the free run against the noise-free output of a new
    record, after 200 noisy rows that start it.
    """
    rows = []
    for name, records in NONLINEAR.items():
        training, test = records(100)
        models = [NARX(kind).fit(training.u, training.y) for kind in (None, "linear")]
        fits = [fit_percent(model.simulate(test.u, test.y[:200]), test.clean) for model in models]
        rows.append(
            {"plant": name, "model": kind_of(models[0]), "fit %": fits[0], "linear fit %": fits[1]}
        )
    return pd.DataFrame(rows)


@table()
def benchmarks() -> pd.DataFrame:
    """Free-run test RMSE on four records of nonlinearbenchmark.org, and the speed of simulation.

    All choices are made on the training record. The first 50 test outputs start the run (20 for
    EMPS) and are not scored. ARX has the best of 22 choices of lags, up to 20, by free run on
    held-out training rows. sysidentpy's polynomial NARX has the best choice of up to 8 lags, degree
    2 or 3, and up to 30 terms, made in the same way on at most 15,000 rows.
    """
    rows = []
    for name, (unit, size, given) in BENCHMARKS.items():
        (u, y), (u_test, y_test) = read(f"{name}_train"), read(f"{name}_test")
        fit_seconds, model = timed(lambda u=u, y=y: NARX().fit(u, y), repeats=1)
        run_seconds, _ = timed(lambda m=model, u=u_test, y=y_test[:given]: m.simulate(u, y))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "records.npz"
            np.savez(path, u=u, y=y, u_test=u_test, y_test=y_test, given=given)
            peer = isolated(["sysidentpy"], SYSIDENTPY, path)
        rows.append(
            {
                "record": f"{name} ({unit})",
                "fewfit": free_run_error(model, u_test, y_test, given) / size,
                "ARX": free_run_error(best_arx(u, y), u_test, y_test, given) / size,
                "sysidentpy": peer["rmse"] / size,
                "model": kind_of(model),
                "fit s": fit_seconds,
                "sysidentpy fit s": peer["fit"],
                "ns a step": 1e9 * run_seconds / len(u_test),
                "simulation speed-up": peer["simulate"] / run_seconds,
            }
        )
    return pd.DataFrame(rows)


@table()
def seeds() -> pd.DataFrame:
    """Free-run test RMSE on the same four records, over five values of `random_state`."""
    rows = []
    for name, (unit, size, given) in BENCHMARKS.items():
        training, test = read(f"{name}_train"), read(f"{name}_test")
        models = (NARX(random_state=seed).fit(*training) for seed in range(5))
        errors = np.array([free_run_error(model, *test, given) for model in models]) / size
        rows.append((f"{name} ({unit})", np.median(errors), errors.min(), errors.max()))
    return pd.DataFrame(rows, columns=["record", "median", "best", "worst"])


@table()
def other_records() -> pd.DataFrame:
    """Fitted to the first half of each record: free-run RMSE on the second, over its spread."""
    splits = {}
    for name in data_sets("dynamics"):
        if not name.startswith(tuple(BENCHMARKS)):
            u, y = read(name)
            half = len(y) // 2
            splits[name] = (u[:half], y[:half]), (u[half - 50 :], y[half - 50 :])
    splits["silverbox, arrow test"] = read("silverbox_train"), read("silverbox_test_arrow")
    rows = []
    for name, (train, (u, y)) in splits.items():
        models = {
            "default": NARX().fit(*train),
            "linear": NARX("linear").fit(*train),
            "PWA": NARX(PWARegressor()).fit(*train),
            "ARX": best_arx(*train),
        }
        row: dict[str, object] = {"record": name}
        for kind, model in models.items():
            with warnings.catch_warnings():
                warnings.simplefilter("error", DivergenceWarning)
                try:
                    row[kind] = free_run_error(model, u, y, 50) / y[50:].std()
                except DivergenceWarning:
                    row[kind] = "diverges"
        rows.append(row)
    return pd.DataFrame(rows)
