"""The timings of release 0.1.0's benchmarks, in that release and in this one."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from benchmarks import plants
from benchmarks.harness import ROOT, earlier_release, geometric_mean, table
from benchmarks.suites import clustering, dynamics, gmdh, gmdh_speed, rules, survey

WORKER = ROOT / "benchmarks" / "peers" / "run_release.py"
ROUNDS, SECONDS = 15, 4

_ESTIMATORS = {
    "GMDHRegressor": "y",
    "GMDHClassifier": "y > 0",
    "PWARegressor": "y",
    "PDDP": "y",
    "HammingClassifier": "y > 0",
    "AdaptiveBayesClassifier": "y > 0",
}
_OF_TABLES = {name: f"fewfit.{name}().fit(X, {y})" for name, y in _ESTIMATORS.items()} | {
    "PDDPSelector": "fewfit.PDDPSelector().fit(X)",
    "mdl_scores": "fewfit.mdl_scores(X, y > 0)",
    "MDLSelector": "fewfit.MDLSelector().fit(X, y > 0)",
    "cluster_inputs": "fewfit.cluster_inputs(X, 3, 'total')",
    "discover": "fewfit.discover(frame, 'y')",
}
_OF_SERIES = {"NARX": "fewfit.NARX().fit(u, y)", "Forecaster": "fewfit.Forecaster().fit(y)"}


class Case(NamedTuple):
    task: str
    name: str
    statement: str
    variables: dict[str, Any]
    setup: str = ""


def _surveyed() -> Iterator[Case]:
    for shape in [*survey.SIZES.values(), survey.WIDE]:
        X, y = survey.data(*shape)
        name = "{:,} × {:,}".format(*shape)
        for task, statement in _OF_TABLES.items():
            given = {"frame": survey.frame(X, y)} if task == "discover" else {"X": X, "y": y}
            yield Case(task, name, statement, given)
        for task, statement in _OF_SERIES.items() if shape != survey.WIDE else ():
            yield Case(task, name, statement, {"u": X[:, :2], "y": survey.lagging(y)})


def _of_methods() -> Iterator[Case]:
    for name, split in gmdh.regression_splits(1):
        given = {"X": split.X, "y": split.y}
        yield Case("GMDHRegressor", name, fit := _OF_TABLES["GMDHRegressor"], given)
        given["many"] = split.X_test[np.arange(100_000) % len(split.X_test)]
        yield Case("predict 100,000 rows", name, "model.predict(many)", given, f"model = {fit}")
    for shape in (20_000, 50), (2_000, 10):
        X, y = gmdh_speed.friedman(*shape)
        split = PredefinedSplit(np.where(np.arange(len(y)) >= 0.7 * len(y), 0, -1))
        for beam in 10, 3:
            fit = f"fewfit.GMDHRegressor('mia', beam_width={beam}, cv=cv, refine=False).fit(X, y)"
            name = "{:,} × {}, beam {}".format(*shape, beam)
            yield Case("GMDHRegressor, MIA", name, fit, {"X": X, "y": y, "cv": split})
    for name in rules.names():
        X, y, *_ = rules.splits(name)[0]
        for task in "HammingClassifier", "AdaptiveBayesClassifier":
            yield Case(task, name, f"fewfit.{task}().fit(X, y)", {"X": X, "y": y})
    for name, X, clusters in [*clustering.blobs(), *clustering.public()]:
        yield Case("PDDP", f"{name}, {clusters}", f"fewfit.PDDP({clusters}).fit(X)", {"X": X})
    for plant in plants.switching, plants.shared_slope:
        given = dict(zip("Xy", plant(1000, 0), strict=True))
        yield Case("PWARegressor", plant.__name__, _OF_TABLES["PWARegressor"], given)
    for name in dynamics.BENCHMARKS:
        given = dict(zip("uy", dynamics.read(f"{name}_train"), strict=True))
        yield Case("NARX", name, _OF_SERIES["NARX"], given)
        yield Case(
            "simulate", name, "model.simulate(u, y[:50])", given, f"model = {_OF_SERIES['NARX']}"
        )


def _after_a_fit(folder: str) -> Iterator[Case]:
    X, y = survey.data(100_000, 12)
    frame, path = survey.frame(X, y), Path(folder, "table.csv")
    given = {"X": X[:5000], "y": y[:5000], "path": Path(folder, "model.json")}
    for name in _ESTIMATORS:
        fit = f"model = {_OF_TABLES[name]}"
        yield Case("predict one row", name, "model.predict(X[:1])", given, fit)
    given["X"] = frame.iloc[:5000, :-1]
    fit = f"model = {_OF_TABLES['GMDHRegressor']}"
    yield Case("save", "GMDH", "fewfit.save(model, path)", given, fit)
    # Each release reads the file that it wrote.
    own = "path = path.with_stem(fewfit.__version__); fewfit.save(model, path)"
    yield Case("load", "GMDH", "fewfit.load(path)", given, f"{fit}; {own}")
    yield Case("export to C", "GMDH", "fewfit.export(model, 'c')", given, fit)
    frame.round(6).to_csv(path, index=False)
    yield Case("read_table", "100,000 × 13", "fewfit.read_table(path)", {"path": path})


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _surveyed()
        yield from _of_methods()
        yield from _after_a_fit(folder)


def compared(cases: Iterable[Case]) -> Iterator[tuple[str, str, float, float]]:
    """Each case's task and name, and its seconds in 0.1.0 and now."""

    def ask(worker: Any, source: str, variables: dict[str, Any] | None = None) -> float:
        # The idle threads of one release's BLAS would otherwise spin through the other's turn.
        waiting = [other for other in workers if other is not worker]
        try:
            for other in waiting:
                other.send_signal(signal.SIGSTOP)
            pickle.dump((source, variables), worker.stdin)
            worker.stdin.flush()
            return float(worker.stdout.readline())
        finally:
            for other in waiting:
                other.send_signal(signal.SIGCONT)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen([sys.executable, WORKER], env=release, **pipes))
            for release in (earlier_release(), os.environ)
        ]
        for case in cases:
            for worker in workers:
                ask(worker, case.setup, case.variables)
            times: list[list[float]] = []
            while len(times) < 2 or (len(times) < ROUNDS and np.sum(times) < SECONDS):
                times.append([ask(worker, case.statement) for worker in workers])
            yield case.task, case.name, *np.min(times, axis=0)


@table()
def timings() -> pd.DataFrame:
    """This release's time over that of 0.1.0, on the cases that 0.1.0's benchmarks time.

    A task is a fit unless it says otherwise. Its cases are the survey's sizes, and the data sets of
    the method's own tables. The releases take turns, and each case is the best of 2 to 15 rounds.
    """
    measured = pd.DataFrame(compared(cases()), columns=["task", "name", "before", "now"])
    measured["ratio"] = measured["now"] / measured["before"]
    rows = []
    for task, own in measured.groupby("task", sort=False):
        worst = own.loc[own["ratio"].idxmax()]
        rows.append(
            {
                "task": task,
                "cases": len(own),
                "geometric mean": geometric_mean(own["ratio"]),
                "over 1.1": (own["ratio"] > 1.1).sum(),
                "worst": worst["ratio"],
                "worst case": worst["name"],
                "its ms now": 1000 * worst["now"],
            }
        )
    return pd.DataFrame(rows)
