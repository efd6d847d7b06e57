"""Identification and free-run simulation."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from benchmarks.harness import data_sets, isolated, rmse, table, timed
from fewfit import NARX, PWARegressor
from fewfit.dynamics import DivergenceWarning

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


def best_arx(u: np.ndarray, y: np.ndarray) -> NARX:
    """The order and first input lag with the least free-run error on held-out training rows."""
    models = (
        NARX(LinearRegression(), order, list(range(first, order + 1))).fit(u, y)
        for order in (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20)
        for first in (0, 1)
    )
    return min(models, key=lambda model: model.validation_["free_run_rmse"][0])


@table()
def benchmarks() -> pd.DataFrame:
    """Free-run test RMSE, with all choices made on the training record, and simulation speed."""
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
                "nodes": model.estimators_[0].n_nodes_,
                "fit s": fit_seconds,
                "sysidentpy fit s": peer["fit"],
                "ns a step": 1e9 * run_seconds / len(u_test),
                "simulation speed-up": peer["simulate"] / run_seconds,
            }
        )
    return pd.DataFrame(rows)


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
            "GMDH": NARX().fit(*train),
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
