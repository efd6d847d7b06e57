"""The equation for what a series' level and season leave unexplained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewfit._core import Execution
from fewfit.arrays import Floats
from fewfit.dynamics import equations
from fewfit.dynamics.forecasting import decomposition
from fewfit.dynamics.forecasting.baseline import Baseline, Smoothing
from fewfit.dynamics.forecasting.decomposition import Series
from fewfit.dynamics.structure import Structure, Term
from fewfit.dynamics.system import System
from fewfit.gmdh import GMDHRegressor

REMAINDER = "rest"
_MOST_LAGS = 12
_KEPT_ERRORS = 500
# A network is tried from this many values, and must cut the held-out error to this share.
_ROWS_FOR_NETWORK, _NETWORK_MARGIN = 200, 0.8


@dataclass(frozen=True)
class Remainder:
    system: System
    # The last rows of the remainder and the inputs.
    history: Floats
    # A sample of one-step errors, scaled to be like new ones.
    errors: Floats

    def __post_init__(self) -> None:
        structure = self.system.structure
        if self.history.shape != (max(structure.order, 1), len(structure.names)):
            raise ValueError("The remainder's history does not match its equation.")
        if self.errors.ndim != 1 or not self.errors.size:
            raise ValueError("The remainder needs a list of errors.")

    def ahead(self, u: Floats) -> Floats:
        driven = np.vstack([self.history[:, 1:], u])
        return self.system.simulate(driven, self.history[:, :1], Execution(1))[-len(u) :, 0]

    def sampled(self, u: Floats, paths: int, rng: np.random.Generator) -> Floats:
        """Possible futures, as steps × paths."""
        start = self.history[len(self.history) - self.system.structure.order :]
        window = np.vstack([start, np.column_stack([np.zeros(len(u)), u])])
        noise = rng.choice(self.errors, (paths, len(u), 1))
        return self.system.advance(np.tile(window, (paths, 1, 1)), noise)[:, -len(u) :, 0].T


@dataclass(frozen=True)
class _Fit:
    """One way to split the series, and the remainder's lagged values."""

    baseline: Baseline
    structure: Structure
    signals: Floats
    x: Floats
    y: Floats

    def system(self, estimator: Any, nested: bool, rows: slice = slice(None)) -> System:
        x, y, structure = self.x[rows], self.y[rows], self.structure
        labels = structure.term_names, structure.target_names[0]
        if estimator is not None:
            return System(structure, (equations.fitted(estimator, x, y, *labels),))
        centres = np.where([term.signal > 0 for term in structure.terms], x.mean(axis=0), 0)
        middle = y.mean() if structure.inputs else 0
        slopes = decomposition.blended_slopes(
            x - centres, y - middle, structure.terms, nested, self.spent
        )
        function = equations.affine_function(slopes, float(middle - slopes @ centres))
        return System(structure, (equations.regressor_of(function, x, y, *labels),))

    @property
    def spent(self) -> int:
        return self.baseline.smoothing.pattern(1).shape[1] + 3

    def errors(self, system: System, rows: slice = slice(None)) -> Floats:
        return self.y[rows] - equations.predictions_of(system.regressors[0], self.x[rows])

    def held_out_errors(self, estimator: Any, nested: bool, count: int) -> Floats:
        return self.errors(self.system(estimator, nested, slice(-count)), slice(-count, None))


def fit_remainder(
    signals: Floats,
    inputs: Sequence[str],
    lags: list[int] | None,
    u_lags: Sequence[list[int] | None],
    estimator: Any,
    choices: tuple[Sequence[float], Mapping[int, float], Sequence[bool]],
) -> tuple[Baseline, Remainder]:
    """`choices` lists the powers, the periods and whether to drift."""
    count = int(np.count_nonzero(~np.isnan(signals[:, 0])))
    nested = lags is None
    own = list(range(1, min(_MOST_LAGS, count // 6) + 1)) if lags is None else lags
    reach = min(3, count // (15 * max(len(inputs), 1)))
    driven = [
        Term(signal, lag)
        for signal, given in enumerate(u_lags, 1)
        for lag in (range(reach + 1) if given is None else given)
    ]
    needed = max([*own, *(term.lag for term in driven), 0]) + len(own) + len(driven) + 2
    if count < needed:
        raise ValueError(f"These lags and inputs need at least {needed} values; got {count}.")
    u = _interpolated(signals[:, 1:])
    series = Series(signals[:, 0], _lagged(u, driven), own, nested)
    smoothing, share = decomposition.choose(series, *choices)
    # An input may be called anything, even what the remainder is.
    names = (REMAINDER + "_" * (REMAINDER in inputs), *inputs)

    def split(smoothing: Smoothing, lags: Sequence[int], padded: bool) -> _Fit:
        baseline, remainder = decomposition.decompose(series, smoothing, share)
        # Without lags or inputs, one lag of weight 0 stands for an empty equation.
        structure = Structure(names, 1, (*(Term(0, lag) for lag in lags), *driven) or (Term(0, 1),))
        order = structure.order
        rows = np.flatnonzero(~np.isnan(signals).any(axis=1))
        rows = rows[rows >= (max([series.warm_up, *(t.lag for t in driven)]) if padded else order)]
        if len(rows) < 3:
            raise ValueError("Too few rows have both the series and all of its inputs.")
        both = np.column_stack(
            [np.pad(remainder, (order, 0)), np.pad(u, ((order, 0), (0, 0)), "edge")]
        )
        x, y = structure.examples(both, rows + order)
        return _Fit(baseline, structure, both, x, y[:, 0] * bool(lags or driven))

    fit, errors = split(smoothing, own, estimator is None), None
    held = len(fit.y) // 4
    if held >= 5 and (estimator is not None or count >= _ROWS_FOR_NETWORK):
        # A nonlinear law is best seen where no adapting level is mixed into it.
        fixed = replace(smoothing, alpha=0.0, gamma=0.0)
        rival = GMDHRegressor(max_nodes=12) if estimator is None else estimator
        orders = (
            [own[:k] for k in sorted({min(k, len(own)) for k in (2, 4, 12)})] if nested else [own]
        )
        fits = [split(s, k, False) for s in dict.fromkeys([smoothing, fixed]) for k in orders]
        trials = [each.held_out_errors(rival, nested, held) for each in fits]
        best = int(
            np.argmin(
                [
                    _size(t) * (1 + 0.005 * len(f.structure.terms))
                    for t, f in zip(trials, fits, strict=True)
                ]
            )
        )
        if estimator is not None or _size(trials[best]) < _NETWORK_MARGIN * _size(
            fit.held_out_errors(None, nested, held)
        ):
            fit, estimator, errors = fits[best], rival, trials[best]

    system = fit.system(estimator, nested)
    if errors is None:
        errors = _typical_errors(fit, system) if own or driven else fit.signals[1:, 0]
    kept = np.quantile(
        errors - errors.mean(),
        (np.arange(_KEPT_ERRORS) + 0.5) / _KEPT_ERRORS,
        method="inverted_cdf",
    )
    history = fit.signals[-max(fit.structure.order, 1) :].copy()
    return fit.baseline, Remainder(system, history, kept)


def _typical_errors(fit: _Fit, system: System) -> Floats:
    """Errors on the fitted rows, enlarged for what fitting took out and what it got wrong."""
    count = len(fit.y)
    spent = min(fit.spent + len(fit.structure.terms) / 2, count / 2)
    return fit.errors(system) * np.sqrt((count + spent) / (count - spent))


def _size(errors: Floats) -> float:
    return float(np.nan_to_num(np.sqrt(np.mean(errors**2)), nan=np.inf))


def _interpolated(u: Floats) -> Floats:
    result, time = u.copy(), np.arange(len(u))
    for column in result.T:
        present = ~np.isnan(column)
        if not present.any():
            raise ValueError("An input has no value in the rows that the series has one.")
        column[:] = np.interp(time, time[present], column[present])
    return result


def _lagged(u: Floats, terms: Sequence[Term]) -> Floats:
    """Centred and scaled."""
    rows = np.arange(len(u))
    scaled = (u - u.mean(axis=0)) / np.where(np.ptp(u, axis=0) > 0, u.std(axis=0), np.inf)
    columns = [scaled[np.maximum(rows - term.lag, 0), term.signal - 1] for term in terms]
    return np.reshape(columns, (len(terms), len(u))).T
