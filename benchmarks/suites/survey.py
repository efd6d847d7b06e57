"""Every feature through every interface, on data that no method was tuned to."""

import ctypes
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import fewfit
from benchmarks.harness import built, table, timed
from fewfit.files.writer import write_csv

SIZES = {"1,000": (1_000, 12), "100,000": (100_000, 12), "1,000,000": (1_000_000, 12)}
WIDE = (200, 5_000)
SERIES_LENGTH = 500


def data(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns, one skewed and one of counts, and a target with a kink and a step."""
    rng = np.random.default_rng(7)
    X = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    X[:, 1], X[:, 2] = np.exp(X[:, 1] / 2), np.round(2 * X[:, 2])
    a, b, c, d = X[:, :4].T
    return X, np.tanh(a) * b + np.maximum(c, 0) / 2 - (d > 0.3) + rng.normal(0, 0.3, rows)


def lagging(y: np.ndarray) -> np.ndarray:
    return lfilter([0, 0.4], [1, -1.2, 0.5], y)


def plant(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return frame(X[:, :2], lagging(y))


def trajectory(rows: int, seed: int = 0) -> pd.DataFrame:
    """A Brusselator's two states over 30 units of time, sampled unevenly, with noise."""
    rng = np.random.default_rng(seed)
    t = (np.arange(rows) + rng.uniform(0, 0.5, rows)) * 30 / rows

    def rates(_: float, x: np.ndarray) -> list[float]:
        return [1 - 3.5 * x[0] + x[0] ** 2 * x[1], 2.5 * x[0] - x[0] ** 2 * x[1]]

    states = solve_ivp(rates, (0, 30), rng.uniform(0.5, 3, 2), t_eval=t, rtol=1e-7).y.T
    return pd.DataFrame(states + rng.normal(0, 0.02, (rows, 2)), columns=["a", "b"]).assign(t=t)


def long_table(y: np.ndarray) -> pd.DataFrame:
    series, step = np.divmod(np.arange(len(y)), SERIES_LENGTH)
    return pd.DataFrame({"series": series, "time": step, "y": lagging(y)})


def fit_ode(*runs: pd.DataFrame) -> Any:
    return fewfit.ODEModel().fit([run["t"] for run in runs], [run[["a", "b"]] for run in runs])


def fit_groups(table: pd.DataFrame) -> Any:
    return fewfit.GroupForecaster().fit(table, "y", group="series", time="time")


def fit(name: str, classes: bool = False) -> Callable[[Any, Any], Any]:
    return lambda X, y: getattr(fewfit, name)().fit(X, y > 0 if classes else y)


TABLE_FEATURES: dict[str, Callable[[Any, Any], Any]] = {
    "EquationRegressor": fit("EquationRegressor"),
    "EquationClassifier": fit("EquationClassifier", classes=True),
    "GMDHRegressor": fit("GMDHRegressor"),
    "GMDHClassifier": fit("GMDHClassifier", classes=True),
    "PWARegressor": fit("PWARegressor"),
    "PDDP": fit("PDDP"),
    "PDDPSelector": fit("PDDPSelector"),
    "mdl_scores": lambda X, y: fewfit.mdl_scores(X, y > 0),
    "MDLSelector": fit("MDLSelector", classes=True),
    "HammingClassifier": fit("HammingClassifier", classes=True),
    "AdaptiveBayesClassifier": fit("AdaptiveBayesClassifier", classes=True),
    "cluster_inputs": lambda X, y: fewfit.cluster_inputs(X, 3, "total"),
    "discover": lambda X, y: fewfit.discover(frame(X, y), "y"),
}
# Each has the table that it reads, and its fit of that table.
TIME_FEATURES: dict[str, tuple[Callable[[Any, Any], pd.DataFrame], Callable[[Any], Any]]] = {
    "NARX": (plant, lambda t: fewfit.NARX().fit(t[["x0", "x1"]], t["y"])),
    "NARX,linear": (plant, lambda t: fewfit.NARX("linear").fit(t[["x0", "x1"]], t["y"])),
    "ODEModel": (lambda X, y: trajectory(len(y)), fit_ode),
    "Forecaster": (plant, lambda t: fewfit.Forecaster().fit(t["y"])),
    "GroupForecaster": (lambda X, y: long_table(y), fit_groups),
}
_NUMBER, _CLASS = "--ignore class -t y", "--ignore y -t class"
COMMANDS = {
    "EquationRegressor": f"fit --no-score --model equation {_NUMBER}",
    "EquationClassifier": f"fit --no-score --model equation {_CLASS}",
    "GMDHRegressor": f"fit --no-score {_NUMBER}",
    "GMDHClassifier": f"fit --no-score {_CLASS}",
    "PWARegressor": f"fit --no-score --model pwa {_NUMBER}",
    "PDDP": "cluster -k 8 --scale none --ignore class,y",
    "PDDPSelector": "cluster -k 2 --select --scale none --ignore class,y",
    "MDLSelector": f"rank {_CLASS}",
    "HammingClassifier": f"rules --no-score {_CLASS}",
    "AdaptiveBayesClassifier": f"rules --no-score --model multi {_CLASS}",
    "cluster_inputs": "sensitivity -k 3 --bootstrap 0",
    "discover": f"discover {_NUMBER}",
    "NARX": "identify --inputs x0,x1",
    "NARX,linear": "identify --model linear --inputs x0,x1",
    "ODEModel": "identify --model ode --time t -t a,b",
    "Forecaster": "forecast",
    "GroupForecaster": "forecast --group series --time time -t y",
}


def frame(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def cost(call: Callable[[], Any]) -> tuple[float, float]:
    """Seconds, and the most megabytes in use beyond those before the call. Linux only."""

    def megabytes(field: str) -> float:
        return int(Path("/proc/self/status").read_text().partition(field)[2].split()[0]) / 1000

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS:")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        seconds, _ = timed(call, repeats=2, budget=0.3)
    return seconds, megabytes("VmHWM:") - before


def ready(name: str, X: np.ndarray, y: np.ndarray) -> Callable[[], Any]:
    """A feature's fit, with its data made beforehand."""
    if name in TABLE_FEATURES:
        return partial(TABLE_FEATURES[name], X, y)
    make, feature = TIME_FEATURES[name]
    return partial(feature, make(X, y))


def growth_of(names: Iterable[str], wide: bool) -> pd.DataFrame:
    shapes = {**SIZES, **({"200 × 5,000": WIDE} if wide else {})}
    tables = {label: data(*shape) for label, shape in shapes.items()}
    results = []
    for name in names:
        costs = {label: cost(ready(name, *xy)) for label, xy in tables.items()}
        (time, memory), (more_time, more_memory) = costs["100,000"], costs["1,000,000"]
        results.append(
            {"feature": name}
            | {f"{label}, s": seconds for label, (seconds, _) in costs.items()}
            | {
                "time ×": more_time / time,
                "MB": more_memory,
                "memory ×": more_memory / max(memory, 1),
            }
        )
    return pd.DataFrame(results)


@table()
def tables() -> pd.DataFrame:
    """Fits by rows, at 12 columns, and of one wide table, on synthetic data.

    MB is the memory used beyond the data at 1,000,000 rows. The ratios are of 1,000,000 rows to
    100,000.
    """
    return growth_of(TABLE_FEATURES, wide=True)


@table()
def series() -> pd.DataFrame:
    """The same for models of time.

    `NARX` has two inputs, and `Forecaster` none. `ODEModel` has two states, sampled more densely as
    the rows grow. `GroupForecaster` has a series for each 500 rows.
    """
    return growth_of(TIME_FEATURES, wide=False)


def run(*command: Any) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def file_for(name: str, X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    if name in TIME_FEATURES:
        return TIME_FEATURES[name][0](X, y)
    if name == "cluster_inputs":
        return pd.DataFrame(X).add_prefix("x").reset_index(names="sample")
    return frame(X, y).assign(**{"class": y > 0})


@table()
def interfaces() -> pd.DataFrame:
    """Seconds for one fit in C++ / Python / a command, which starts Python and reads a CSV file.

    The columns are rows at 12 columns, and one wide table. A dash means that there is no such
    interface. `fit` and `rules` run with `--no-score`.
    """
    program = built("survey")
    shapes = {"1,000": SIZES["1,000"], "100,000": SIZES["100,000"], "200 × 5,000": WIDE}
    results: dict[str, dict[str, str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        binary, text = Path(folder) / "x.bin", Path(folder) / "x.csv"
        for label, shape in shapes.items():
            X, y = data(*shape)
            parts = X, y, plant(X, y)[["y", "x0", "x1"]], trajectory(len(y))
            np.concatenate([np.ravel(part) for part in parts]).tofile(binary)
            in_cpp = dict(map(str.split, run(program, binary, *map(str, shape)).splitlines()))
            for name in [*TABLE_FEATURES, *([] if shape == WIDE else TIME_FEATURES)]:
                seconds = [float(in_cpp.get(name, "nan")), cost(ready(name, X, y))[0], np.nan]
                if name in COMMANDS:
                    write_csv(file_for(name, X, y), text)
                    seconds[2] = timed(partial(run, "fewfit", *COMMANDS[name].split(), text), 1)[0]
                cells = ("–" if np.isnan(s) else f"{s:#.2g}".rstrip(".") for s in seconds)
                results.setdefault(name, {})[label] = " / ".join(cells)
    return pd.DataFrame(results).T.rename_axis("feature").reset_index()


@table(peers=["lightgbm"])
def one_row() -> pd.DataFrame:
    """Predicting one row of 12 columns from an array.

    The last two columns say how many times faster that is than LightGBM's scikit-learn estimator,
    and than its bare `Booster`.
    """
    from lightgbm import LGBMClassifier, LGBMRegressor

    X, y = data(5_000, 12)
    warnings.filterwarnings("ignore", "X does not have valid feature names")

    def microseconds(model: Any) -> float:
        return min(timeit.repeat(lambda: model.predict(X[:1]), number=200, repeat=5)) / 200 * 1e6

    peers = {
        False: LGBMRegressor(verbose=-1).fit(X, y),
        True: LGBMClassifier(verbose=-1).fit(X, y > 0),
    }
    results = []
    for name in [n for n in TABLE_FEATURES if n.endswith(("Regressor", "Classifier", "PDDP"))]:
        own, peer = microseconds(TABLE_FEATURES[name](X, y)), peers[name.endswith("Classifier")]
        results.append((name, own, microseconds(peer) / own, microseconds(peer.booster_) / own))
    return pd.DataFrame(results, columns=["model", "µs", "× estimator", "× booster"])


@table()
def files() -> pd.DataFrame:
    """Starting up, and what is done with a GMDH model once it is fitted."""
    X, y = data(*SIZES["1,000,000"])
    model = fewfit.GMDHRegressor().fit(frame(X, y).iloc[:5000, :-1], y[:5000])
    with tempfile.TemporaryDirectory() as folder:
        saved, small, large = (Path(folder) / name for name in ("m.json", "s.csv", "l.csv"))
        frame(X[:100_000], y[:100_000]).round(6).to_csv(small, index=False)
        header, _, body = small.read_text().partition("\n")
        large.write_text(f"{header}\n{body * 10}")
        calls = {
            "fewfit --help": partial(run, "fewfit", "--help"),
            "import GMDHRegressor": partial(run, sys.executable, "-c", "import fewfit.gmdh"),
            "save": partial(fewfit.save, model, saved),
            "load": partial(fewfit.load, saved),
            "export to C": partial(fewfit.export, model, "c"),
            "read_table, 100,000 rows": partial(fewfit.read_table, small),
            "read_table, 1,000,000 rows": partial(fewfit.read_table, large),
            "fewfit predict, 100,000 rows": partial(run, "fewfit", "predict", saved, small),
            "fewfit predict, 1,000,000 rows": partial(run, "fewfit", "predict", saved, large),
        }
        return pd.DataFrame(
            [(n, timed(c)[0]) for n, c in calls.items()], columns=["step", "seconds"]
        )
