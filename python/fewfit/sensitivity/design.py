"""The samples, and the points of the other inputs at which each is run."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from fewfit.files.reader import read_table
from fewfit.files.writer import write_csv
from fewfit.sensitivity.runs import names_of
from fewfit.settings import check_choice, check_count, seed_from

SAMPLE, POINT = "sample", "point"
MAX_POINTS = 2**20


def _triangular(low: float, high: float, peak: float) -> Any:
    return stats.triang(peak, low, high - low)


def _truncated_normal(low: float, high: float, mean: float, deviation: float) -> Any:
    return stats.truncnorm((low - mean) / deviation, (high - mean) / deviation, mean, deviation)


# By the names and parameters of a SALib problem.
DISTRIBUTIONS: dict[str, Callable[..., Any]] = {
    "unif": lambda low, high: stats.uniform(low, high - low),
    "logunif": lambda low, high: stats.loguniform(low, high),
    "norm": lambda mean, deviation: stats.norm(mean, deviation),
    "lognorm": lambda mean, deviation: stats.lognorm(deviation, scale=np.exp(mean)),
    "triang": _triangular,
    "truncnorm": _truncated_normal,
    "weibull": lambda shape, scale, start=0: stats.weibull_min(shape, start, scale),
}


def make_design(inputs: Any, n_points: int = 64, random_state: Any = 0) -> pd.DataFrame:
    """A scrambled Sobol' design: a row for each point, and a column for each input.

    Parameters
    ----------
    inputs : dict or DataFrame
        For each name, a SciPy distribution, a uniform range `(low, high)`, or `[False, True]` for a
        flag, which is 0 or 1; or a SALib problem. A frame is a design already, and is returned
        as it is.
    n_points : int
        Powers of two cover the space most evenly.
    random_state
        The seed of the scrambling.
    """
    if isinstance(inputs, pd.DataFrame):
        names_of(inputs.columns, "input")
        return inputs.reset_index(drop=True)
    if not isinstance(inputs, Mapping) or not inputs:
        raise ValueError("inputs must map at least one name to a distribution or a range.")
    if {"names", "bounds"} <= inputs.keys():
        inputs = _from_problem(inputs)
    count = check_count("n_points", n_points, maximum=MAX_POINTS)
    sobol = stats.qmc.Sobol(len(inputs), seed=seed_from(random_state))
    # The middle of each point's cell, as 0 would be infinitely far out in a normal distribution.
    shares = sobol.random_base2((count - 1).bit_length())[:count] + 0.5 / 2**sobol.bits
    columns = zip(inputs.items(), shares.T, strict=True)
    return pd.DataFrame({name: _quantiles(name, law, share) for (name, law), share in columns})


def write_design(
    path: str | os.PathLike[str],
    samples: Any,
    inputs: Any,
    n_points: int = 64,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Writes, and returns, the runs for an outside simulator to make: one CSV row each.

    The columns are `sample`, `point` and the inputs. Add a column for each output, and give the
    file to `read_runs`. `samples` is as in `run_simulator`, and the rest as in `make_design`.
    """
    points = make_design(inputs, n_points, random_state)
    if taken := {SAMPLE, POINT} & set(points.columns):
        raise ValueError(f"The design has its own column {taken.pop()!r}; rename that input.")
    names = pd.DataFrame({SAMPLE: list(named_samples(samples))})
    design = names.merge(points.reset_index(names=POINT), how="cross")
    if Path(path).is_file() and Path(path).stat().st_size:
        held = read_table(path).columns
        if {SAMPLE, POINT} <= set(held) and (extra := held.difference(design.columns)).size:
            raise ValueError(
                f"{path} has the column {extra[0]!r}, which may hold results; choose another name."
            )
    write_csv(design, path)
    return design


def named_samples(samples: Any) -> dict[str, Any]:
    """A mapping's values by key, a frame's rows by index, or a sequence's items by position.

    Different texts, or different whole numbers, are their own names.
    """
    if isinstance(samples, pd.DataFrame):
        pairs = list(samples.iterrows())
    elif isinstance(samples, Mapping | pd.Series):
        pairs = list(samples.items())
    else:
        items = list(samples)
        are_names = all(isinstance(item, str | int | np.integer | os.PathLike) for item in items)
        keys = items if are_names and len(set(items)) == len(items) else range(len(items))
        pairs = list(zip(keys, items, strict=True))
    if not pairs:
        raise ValueError("There are no samples.")
    names, values = zip(*pairs, strict=True)
    return dict(zip(names_of(names, "sample"), values, strict=True))


def distribution(name: str, kind: str, parameters: Sequence[float]) -> Any:
    make = DISTRIBUTIONS[check_choice(f"The distribution of {name!r}", kind, DISTRIBUTIONS)]
    try:
        return make(*parameters)
    except (TypeError, ZeroDivisionError):
        raise ValueError(f"{name!r}: {list(parameters)} are not parameters of {kind}.") from None


def _from_problem(problem: Mapping[str, Any]) -> dict[str, Any]:
    names = names_of(problem["names"], "input")
    kinds = problem.get("dists")
    kinds = ["unif"] * len(names) if kinds is None else kinds
    if not len(names) == len(kinds) == len(problem["bounds"]):
        raise ValueError("The problem's names, bounds and dists differ in length.")
    laws = zip(names, kinds, problem["bounds"], strict=True)
    return {name: distribution(name, kind, bounds) for name, kind, bounds in laws}


def _quantiles(name: str, law: Any, shares: np.ndarray) -> np.ndarray:
    if isinstance(law, tuple | list) and law and all(isinstance(v, bool | np.bool_) for v in law):
        return np.array(law, np.int64)[(shares * len(law)).astype(np.int64)]
    if isinstance(law, tuple | list) and all(isinstance(bound, Real) for bound in law):
        law = distribution(name, "unif", law)
    quantile = getattr(law, "ppf", None) or getattr(law, "icdf", None)
    if quantile is None:
        raise ValueError(f"{name!r} needs a SciPy distribution or (low, high); got {law!r}.")
    with np.errstate(invalid="ignore"):
        values = quantile(shares)
    if not np.isfinite(values).all():
        raise ValueError(f"The distribution of {name!r} has an empty range or invalid parameters.")
    is_discrete = isinstance(getattr(law, "dist", None), stats.rv_discrete)
    return values.astype(np.int64) if is_discrete and (values % 1 == 0).all() else values
