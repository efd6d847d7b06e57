"""Fits of a given formula, on NIST's reference problems for nonlinear regression."""

import re
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

from benchmarks.harness import DATA, table
from fewfit.formula.columns import value
from fewfit.formula.evaluation import Evaluator
from fewfit.formula.expression import Expr
from fewfit.formula.fitting import fit_form
from fewfit.formula.parsing import parse
from fewfit.table.schema import Column, Schema

NIST = DATA.parent / "laws" / "nist"


@dataclass(frozen=True)
class Problem:
    form: Expr
    x: np.ndarray
    y: np.ndarray
    # By constant: `first` and `second` starting value, certified `value` and standard `error`.
    constants: pd.DataFrame
    squares: float


def read_problem(path: Path) -> Problem:
    text = path.read_text()
    left, form = re.search(r"^ +(y|log\[y\]) += (.*?)\+ +e\s", text, re.M | re.S).groups()
    lines = re.findall(r"^ +(b\d+) += +(\S+) +(\S+) +(\S+) +(\S+)", text, re.M)
    constants = pd.DataFrame(lines, columns=["name", "first", "second", "value", "error"])
    header, *rows = text.rpartition("Data:")[2].strip().splitlines()
    names, data = header.split()[1:], np.loadtxt(rows)
    schema = Schema(tuple(map(Column, names)), named=True)
    inputs = {name: value(schema, j) for j, name in enumerate(names)}
    return Problem(
        parse(form, inputs),
        data[:, 1:],
        data[:, 0] if left == "y" else np.log(data[:, 0]),
        constants.set_index("name").astype(float),
        float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1]),
    )


def is_certified(problem: Problem, names, values, errors) -> bool:
    truth = problem.constants.loc[list(names)]
    return np.allclose(values, truth["value"], 1e-4, 0) and np.allclose(
        errors, truth["error"], 1e-2, 0
    )


def from_start(problem: Problem, which: str) -> bool:
    fit = fit_form(problem.form, problem.x, problem.y, start=problem.constants[which])
    return fit.converged and is_certified(problem, fit.names, fit.values, fit.standard_errors)


def with_no_start(problem: Problem, seed: int, x_unit: float = 1, y_unit: float = 1) -> bool:
    fit = fit_form(problem.form, problem.x * x_unit, problem.y * y_unit, seed=seed)
    return fit.loss / y_unit**2 <= problem.squares * (1 + 1e-4) + 1e-24


def in_other_units(problem: Problem, seed: int) -> bool:
    return with_no_start(problem, seed, *10 ** np.random.default_rng(seed).uniform(-6, 6, 2))


def by_scipy(problem: Problem, start: np.ndarray) -> bool:
    names = list(problem.constants.index)
    evaluator = Evaluator([problem.form], problem.x.shape[1], parameters=names)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            values, covariance = curve_fit(
                lambda x, *b: evaluator.values(x, b)[:, 0], problem.x, problem.y, start
            )
        except RuntimeError:
            return False
        return is_certified(problem, names, values, np.sqrt(np.diag(covariance)))


@table()
def nist() -> pd.DataFrame:
    """NIST's 27 reference problems for nonlinear regression, fitted as `form=` fits them.

    From given starting values, a problem is solved if every constant has its certified value to 4
    digits, and every standard error to 2. With none, it is solved if the residual sum of squares
    is the certified one to 4 digits, as terms may come in another order; each has three seeds.
    Other units multiply x and y by powers of ten from −6 to 6, and leave out ENSO and Roszman1,
    whose forms fix a unit. Nelson is fitted on log y. `curve_fit` has its default settings.
    """
    problems = {path.stem: read_problem(path) for path in sorted(NIST.glob("*.dat"))}
    free = {name: p for name, p in problems.items() if name not in ("ENSO", "Roszman1")}
    trials = [
        ("NIST's first start", from_start, problems, ["first"]),
        ("NIST's second start", from_start, problems, ["second"]),
        ("no start", with_no_start, problems, range(3)),
        ("no start, other units", in_other_units, free, range(3)),
        ("curve_fit, first start", lambda p, s: by_scipy(p, p.constants[s]), problems, ["first"]),
    ]
    rows = []
    for title, solves, chosen, settings in trials:
        missed, seconds = [], []
        for name, problem in chosen.items():
            for setting in settings:
                began = time.perf_counter()
                missed += [] if solves(problem, setting) else [name]
                seconds.append(time.perf_counter() - began)
        solved = f"{len(seconds) - len(missed)} of {len(seconds)}"
        times = 1e3 * np.median(seconds), 1e3 * max(seconds)
        rows.append((title, solved, *times, ", ".join(dict.fromkeys(missed))))
    return pd.DataFrame(rows, columns=["fit", "solved", "median ms", "slowest ms", "missed"])
