"""Known laws, noisy tables drawn from them, and the test of whether a formula is the law."""

import zlib
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import sympy as sp
from scipy.optimize import least_squares

from benchmarks.harness import DATA

LAWS = DATA.parent / "laws"
_FRESH_ROWS, _EXACT, _FURTHEST_MOVE = 300, 1e-6, 5

_Law = namedtuple("_Law", "name formula variables")
_FAR_FROM_ZERO = [
    ("growth", "7*exp(0.05*(t - 1970))", "t:1970:2016"),
    ("doubling", "2300*2**((t - 1971)/2)", "t:1971:2020"),
    ("decay", "900*exp(-0.15*(t - 1986))", "t:1986:2020"),
    ("decay_to_level", "20 + 60*exp(-0.3*(t - 2000))", "t:2000:2020"),
    ("adoption", "90/(1 + exp(-0.3*(t - 2005)))", "t:1990:2020"),
    ("census", "200/(1 + exp(-0.031*(t - 1915)))", "t:1790:1970"),
    ("growth_per_head", "3*n*exp(0.08*(t - 1990))", "t:1990:2020 n:1:5"),
    ("trend", "315 + 0.8*(t - 1950) + 0.012*(t - 1950)**2", "t:1950:2020"),
    ("spectral_line", "2 + 10*exp(-(w - 656.3)**2/0.2)", "w:655:657.5"),
    ("resonance", "5/(1 + ((f - 10001)/2)**2)", "f:9990:10010"),
    ("curie_weiss", "40/(T - 628)", "T:631:680"),
    ("order_parameter", "3*sqrt(1043 - T)", "T:950:1040"),
    ("arrhenius", "1e14*exp(-11000/T)", "T:290:340"),
    ("ideal_gas", "8.314*n*T/V", "T:280:320 n:1:3 V:10:30"),
    ("radiation", "5.67e-8*(T**4 - S**4)", "T:310:360 S:270:300"),
    ("conduction", "4*(T - S)/d", "T:295:320 S:270:290 d:1:4"),
]


@dataclass(frozen=True)
class Trial:
    name: str
    X: np.ndarray
    y: np.ndarray
    # Fresh rows without noise.
    X_fresh: np.ndarray
    y_fresh: np.ndarray
    useless: int = 0

    def is_law(
        self, formula: sp.Expr, most_numbers: int = 12, spare_intercept: bool = False
    ) -> bool:
        """Whether a refit on the fresh rows is exact, and moves no number by a factor of 5."""
        numbers: list[sp.Float] = []
        symbols: list[sp.Symbol] = []

        def parametrised(part: sp.Expr) -> sp.Expr:
            if part.is_Float:
                numbers.append(part)
                symbols.append(sp.Dummy())
                return symbols[-1]
            return part.func(*map(parametrised, part.args)) if part.args else part

        intercept = sum(
            term for term in sp.Add.make_args(formula) if term.is_Float and spare_intercept
        )
        general = parametrised(formula - intercept)
        if len(numbers) > most_numbers:
            return False
        columns = sp.symbols(f"x:{self.X.shape[1]}")
        function = sp.lambdify([*columns, *symbols], general)
        start, size = np.array(numbers, float), np.sqrt(np.mean(self.y_fresh**2))

        def errors(factors: np.ndarray) -> np.ndarray:
            values = (
                function(*self.X_fresh.T, *(start * factors[1:])) + float(intercept) * factors[0]
            )
            return np.nan_to_num(np.real(values - self.y_fresh) / size, nan=1e3).clip(-1e3, 1e3)

        with np.errstate(all="ignore"):
            fit = least_squares(
                errors, np.ones(len(start) + 1), method="lm", xtol=1e-14, max_nfev=4000
            )
        stayed = (fit.x[1:] > 1 / _FURTHEST_MOVE) & (fit.x[1:] < _FURTHEST_MOVE)
        return bool(np.sqrt(np.mean(fit.fun**2)) < _EXACT and stayed.all())


def feynman(noise: float, seed: int, own_units: bool = False) -> list[Trial]:
    """500 rows, noise as a share of the target's RMS, and each column times 10^U(−2, 2)."""
    trials = []
    for law in pd.read_csv(LAWS / "feynman.csv").itertuples():
        rng = np.random.default_rng([seed, zlib.crc32(law.name.encode())])
        (X, y), (X_fresh, y_fresh) = (_draw(law, rows, rng) for rows in (500, _FRESH_ROWS))
        y = y + noise * np.sqrt(np.mean(y**2)) * rng.normal(size=len(y))
        unit, *units = 10 ** (rng.uniform(-2, 2, X.shape[1] + 1) * (not own_units))
        trials.append(Trial(law.name, X * units, y * unit, X_fresh * units, y_fresh * unit))
    return trials


def engineering(seed: int) -> list[Trial]:
    """200 rows with two useless columns and 1% noise, relative for a target that spans 30×."""
    trials = []
    for law in pd.read_csv(LAWS / "engineering.csv").itertuples():
        rng = np.random.default_rng([seed, zlib.crc32(law.name.encode())])
        (X, y), (X_fresh, y_fresh) = (_draw(law, rows, rng) for rows in (200, _FRESH_ROWS))
        X, X_fresh = (np.c_[part, rng.uniform(1, 5, (len(part), 2))] for part in (X, X_fresh))
        size = y if 0 < 30 * y.min() < y.max() else np.sqrt(np.mean(y**2))
        y = y + 0.01 * size * rng.normal(size=len(y))
        trials.append(Trial(law.name, X, y, X_fresh, y_fresh, useless=2))
    return trials


def far_from_zero(seed: int) -> list[Trial]:
    """80 rows with 1% noise, as in `engineering`, of columns that are narrow for their size."""
    trials = []
    for law in map(_Law._make, _FAR_FROM_ZERO):
        rng = np.random.default_rng([seed, zlib.crc32(law.name.encode())])
        (X, y), fresh = (_draw(law, rows, rng) for rows in (80, _FRESH_ROWS))
        size = y if 0 < 30 * y.min() < y.max() else y.std()
        trials.append(Trial(law.name, X, y + 0.01 * size * rng.normal(size=len(y)), *fresh))
    return trials


def _draw(law: tuple, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    columns = {}
    for name, low, high, *log in (text.split(":") for text in law.variables.split()):
        ends = np.array([low, high], float)
        columns[name] = (
            np.exp(rng.uniform(*np.log(ends), rows)) if log else rng.uniform(*ends, rows)
        )
    symbols = {name: sp.Symbol(name) for name in columns}
    function = sp.lambdify(list(symbols.values()), sp.sympify(law.formula, symbols))
    return np.column_stack(list(columns.values())), function(*columns.values())
