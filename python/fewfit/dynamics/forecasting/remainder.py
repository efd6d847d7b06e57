"""A regressor for what a series' level, seasons and inputs leave, in place of the core's lags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewfit._core import Execution
from fewfit._core import forecast as core
from fewfit.arrays import Floats
from fewfit.dynamics import equations
from fewfit.dynamics.forecasting.smoothing import Fit, Smoothing
from fewfit.dynamics.structure import Structure, Term
from fewfit.dynamics.system import System
from fewfit.gmdh import GMDHRegressor

REMAINDER = "rest"
_ORDERS = (2, 4, 12)
_KEPT_ERRORS = 500
# A network is tried from this many values, and must cut the held-out error to this share.
_ROWS_FOR_NETWORK, _NETWORK_MARGIN = 200, 0.8
# It is tried only if a polynomial of the last few values explains this share of the errors.
_SCREENED_LAGS, _SCREENED_SHARE, _SCREENED_ROWS = 4, 0.2, 2000


@dataclass(frozen=True)
class Remainder:
    system: System
    # The last rows of the remainder and the inputs.
    history: Floats

    def __post_init__(self) -> None:
        structure = self.system.structure
        if self.history.shape != (max(structure.order, 1), len(structure.names)):
            raise ValueError("The remainder's history does not match its equation.")

    def ahead(self, u: Floats) -> Floats:
        driven = np.vstack([self.history[:, 1:], u])
        return self.system.simulate(driven, self.history[:, :1], Execution(1))[-len(u) :, 0]

    def sampled(self, u: Floats, noise: Floats) -> Floats:
        """Possible futures, as paths × steps like `noise`."""
        start = self.history[len(self.history) - self.system.structure.order :]
        window = np.vstack([start, np.column_stack([np.zeros(len(u)), u])])
        windows = np.tile(window, (len(noise), 1, 1))
        return self.system.advance(windows, noise[..., None])[:, -len(u) :, 0]

    def after(self, rest: Floats, u: Floats) -> "Remainder":
        rows = np.vstack([self.history, np.column_stack([rest, u])])
        return replace(self, history=rows[-len(self.history) :].copy())


@dataclass(frozen=True)
class _Split:
    """One way to split the series, and the remainder's lagged values."""

    fit: Fit
    structure: Structure
    signals: Floats
    x: Floats
    y: Floats

    @classmethod
    def of(cls, fit: Fit, u: Floats, names: tuple[str, ...], terms: Sequence[Term]) -> "_Split":
        structure = Structure(names, 1, tuple(terms))
        signals = np.column_stack([np.nan_to_num(fit.rest), u[len(u) - len(fit.rest) :]])
        rows = np.flatnonzero(~np.isnan(fit.rest))
        rows = rows[rows >= structure.order]
        if len(rows) < 3:
            raise ValueError("Too few rows have both the series and all of its lags.")
        x, y = structure.examples(signals, rows)
        return cls(fit, structure, signals, x, y[:, 0])

    def regressor(self, estimator: Any, rows: slice = slice(None)) -> Any:
        labels = self.structure.term_names, self.structure.target_names[0]
        return equations.fitted(estimator, self.x[rows], self.y[rows], *labels)

    def errors(self, estimator: Any, held: int) -> Floats:
        """On the last `held` rows, from a fit to the others; or on all, if there are too few."""
        fitted, scored = (slice(-held), slice(-held, None)) if held >= 5 else (slice(None),) * 2
        predicted = equations.predictions_of(self.regressor(estimator, fitted), self.x[scored])
        return self.y[scored] - predicted


def looks_nonlinear(y: Floats, fit: Fit) -> bool:
    """A quick screen, which spares most series the search for a network."""
    if len(y) < _ROWS_FOR_NETWORK or fit.is_naive:
        return False
    errors = _linear_errors(fit)[-_SCREENED_ROWS:]
    z = core.transform(y[-len(errors) :], fit.smoothing.power)
    z = (z - np.nanmean(z)) / (np.nanstd(z) + 1e-150)
    lagged = np.lib.stride_tricks.sliding_window_view(z[:-1], _SCREENED_LAGS)
    first, second = np.triu_indices(_SCREENED_LAGS)
    x = np.column_stack(
        [np.ones(len(lagged)), lagged, lagged[:, first] * lagged[:, second], lagged**3]
    )
    errors = errors[_SCREENED_LAGS:]
    known = ~np.isnan(x.sum(axis=1) + errors)
    x, errors = x[known], errors[known]
    if len(x) < _ROWS_FOR_NETWORK - 2 * _SCREENED_LAGS:
        return False
    # On the rows that were not fitted, so that a few outliers explain nothing.
    gains = []
    for half in (np.arange(len(x)) % 2 == k for k in range(2)):
        slopes = np.linalg.lstsq(x[half].T @ x[half], errors[half] @ x[half], rcond=1e-12)[0]
        gains.append(np.sum(errors[~half] ** 2 - (errors[~half] - x[~half] @ slopes) ** 2))
    return bool(sum(gains) > _SCREENED_SHARE * (errors @ errors))


def fit_remainder(
    fits: Sequence[Fit],
    u: Floats,
    inputs: Sequence[str],
    lags: list[int] | None,
    u_lags: Sequence[list[int] | None],
    estimator: Any,
) -> tuple[Smoothing, Remainder | None]:
    """The best of `fits` with a regressor. With no `estimator`, the first may keep its own lags."""
    count = int(np.count_nonzero(~np.isnan(fits[0].rest)))
    reach = min(3, count // (15 * max(len(inputs), 1)))
    driven = [
        Term(signal, lag)
        for signal, given in enumerate(u_lags if estimator is not None else (), 1)
        for lag in (range(reach + 1) if given is None else given)
    ]
    orders = sorted({min(order, count // 6) for order in _ORDERS})
    choices = [lags] if lags is not None else [list(range(1, order + 1)) for order in orders]
    if not (driven or choices[0]):
        return fits[0].smoothing, None
    # An input may be called anything, even what the remainder is.
    names = (REMAINDER + "_" * (REMAINDER in inputs), *inputs)
    splits = [
        _Split.of(fit, u, names, [*(Term(0, lag) for lag in own), *driven])
        for fit in fits
        for own in choices
    ]
    rival, held = GMDHRegressor(max_nodes=12) if estimator is None else estimator, count // 4
    held = min(held, *(len(split.y) // 2 for split in splits))
    trials = [(split, split.errors(rival, held)) for split in splits]
    best, errors = min(trials, key=lambda t: _size(t[1]) * (1 + 0.005 * t[0].x.shape[1]))
    if estimator is None:
        linear = _linear_errors(fits[0])
        if not _size(errors) < _NETWORK_MARGIN * _size(linear[~np.isnan(linear)][-held:]):
            return fits[0].smoothing, None

    shares = (np.arange(_KEPT_ERRORS) + 0.5) / _KEPT_ERRORS
    errors = np.quantile(errors - errors.mean(), shares, method="inverted_cdf")
    empty = np.empty(0)
    smoothing = replace(best.fit.smoothing, lags=(), weights=empty, history=empty, errors=errors)
    system = System(best.structure, (best.regressor(rival),))
    return smoothing, Remainder(system, best.signals[-max(best.structure.order, 1) :].copy())


def _linear_errors(fit: Fit) -> Floats:
    errors, rest = fit.rest.copy(), np.nan_to_num(fit.rest)
    for lag, weight in zip(fit.smoothing.lags, fit.smoothing.weights, strict=True):
        errors[lag:] -= weight * rest[:-lag]
    return errors


def _size(errors: Floats) -> float:
    return float(np.nan_to_num(np.sqrt(np.mean(errors**2)), nan=np.inf))
