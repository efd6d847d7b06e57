"""What ten times the categories, classes or series cost. The survey does the same for rows."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import fewfit
from benchmarks.harness import table
from benchmarks.suites import survey

ROWS = 10_000
Feature = Callable[..., Any]


def with_categories(count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Six numbers, a column of categories that shift the target, and one that does nothing."""
    X, y = survey.data(ROWS, 6)
    rng = np.random.default_rng(8)
    useful, useless = rng.integers(count, size=(2, ROWS))
    names = np.char.add("c", np.arange(count).astype(str))
    frame = pd.DataFrame(X).add_prefix("x").assign(useful=names[useful], useless=names[useless])
    return frame, y + rng.normal(size=count)[useful]


def with_classes(count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A row's class is the nearest of random centres in four of its columns, with noise."""
    X, _ = survey.data(ROWS, 12)
    rng = np.random.default_rng(9)
    centres = X[rng.choice(ROWS, count, replace=False), :4]
    blurred = X[:, None, :4] + rng.normal(0, 0.3, (ROWS, 1, 4))
    nearest = np.linalg.norm(blurred - centres, axis=2).argmin(axis=1)
    return pd.DataFrame(X).add_prefix("x"), np.char.add("c", nearest.astype(str))


def tenfold(
    features: dict[str, Feature], make: Callable[[int], Any], counts: Iterable[int]
) -> pd.DataFrame:
    """The ratios are the largest from one count to the next. Under 10 MB counts as 10."""
    tables = {count: make(count) for count in counts}
    results = []
    for name, feature in features.items():
        seconds, megabytes = np.transpose(
            [survey.cost(partial(feature, *t)) for t in tables.values()]
        )
        counted = np.maximum(megabytes, 10)
        results.append(
            {"feature": name}
            | {f"{count:,}, s": taken for count, taken in zip(tables, seconds, strict=True)}
            | {"time ×": max(seconds[1:] / seconds[:-1]), "MB": megabytes[-1]}
            | {"memory ×": max(counted[1:] / counted[:-1])}
        )
    return pd.DataFrame(results)


@table()
def categories() -> pd.DataFrame:
    """Fits of 10,000 rows, by the number of categories in each of two columns.

    One of the two shifts the target. The ratios are the largest from one count to the next. MB is
    the memory beyond the data at the largest count; in the ratio, less than 10 counts as 10.
    """
    features = {name: f for name, f in survey.TABLE_FEATURES.items() if name != "cluster_inputs"}
    return tenfold(features, with_categories, [10, 100, 1000])


@table()
def classes() -> pd.DataFrame:
    """The same by the number of classes, or of clusters, on 10,000 × 12."""
    supervised = [
        name for name in survey.TABLE_FEATURES if name.endswith(("Classifier", "MDLSelector"))
    ]
    features: dict[str, Feature] = {
        **{name: survey.fit(name) for name in supervised},
        "mdl_scores": fewfit.mdl_scores,
        "PDDP": lambda X, y: fewfit.PDDP(len(set(y))).fit(X),
        "PDDPSelector": lambda X, y: fewfit.PDDPSelector(len(set(y))).fit(X),
        "discover": lambda X, y: fewfit.discover(X.assign(y=y), "y"),
    }
    return tenfold(features, with_classes, [3, 30])


@table()
def series() -> pd.DataFrame:
    """The same by the number of series, of a plant's recordings, or of runs, each of 500 rows."""

    def made(count: int) -> tuple[pd.DataFrame, list[pd.DataFrame], list[pd.DataFrame]]:
        length = survey.SERIES_LENGTH
        X, y = survey.data(count * length, 12)
        recordings = [part for _, part in survey.plant(X, y).groupby(np.arange(len(y)) // length)]
        return (
            survey.long_table(y),
            recordings,
            [survey.trajectory(length, k) for k in range(count)],
        )

    def identify(model: Any, _: Any, recordings: list[pd.DataFrame], __: Any) -> Any:
        return model.fit([r[["x0", "x1"]] for r in recordings], [r["y"] for r in recordings])

    features: dict[str, Feature] = {
        "GroupForecaster": lambda table, _, __: survey.fit_groups(table),
        "NARX": partial(identify, fewfit.NARX()),
        "NARX,linear": partial(identify, fewfit.NARX("linear")),
        "ODEModel": lambda _, __, runs: survey.fit_ode(*runs),
    }
    return tenfold(features, made, [2, 20, 200])
