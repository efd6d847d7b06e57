"""Chooses a series' transform, season, rates of adaptation and lags.

A short series cannot settle these choices, and the best-scoring one forecasts worse than a blend.
So each setting is the mean over a grid, weighted by Akaike's criterion. That leaves one model.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewfit.arrays import Flags, Floats, Ints
from fewfit.decimals import round_to
from fewfit.dynamics.forecasting.baseline import Baseline, Smoothing
from fewfit.dynamics.structure import Term

_ALPHAS = (0, 0.1, 0.2, 0.35, 0.5, 0.7, 1)
_GAMMAS = (0, 0.15, 0.35, 0.6)
# Akaike's own weights have 2 here. Flatter ones forecast better.
_TEMPERATURE = 4
# A lag is picked from many, so it counts as more than one coefficient.
_LAG_PRICE = 1.5
_LONGEST_UNMARKED_PERIOD = 400
_CUSTOMARY_PERIODS = (4, 7, 12, 24, 52)
_GRID_ROWS = 1500
# Rows × period.
_MOST_SHARP_CELLS = 20_000_000


@dataclass(frozen=True)
class Series:
    y: Floats  # NaN where missing
    # The lagged inputs that are always regressors, as columns with mean 0.
    inputs: Floats
    # The lags of the remainder, and whether any number of the first may be kept.
    lags: Sequence[int]
    nested: bool

    @property
    def present(self) -> Flags:
        return ~np.isnan(self.y)

    @property
    def warm_up(self) -> int:
        """The rows that only start the lags. A short series cannot spare any, and starts at 0."""
        longest = max(self.lags, default=0)
        return longest if self.present.sum() >= 8 * longest else 0


class Score(NamedTuple):
    criterion: float
    smoothing: Smoothing
    drifts: bool


def periods(y: Floats, calendar: Sequence[int]) -> dict[int, float]:
    """No season, the calendar's, and the one whose means best explain the changes.

    Each comes with a price. An unusual period pays for the search, or any cycle would pass.
    """
    places, changes = _changes(y)
    count, total = len(changes), float(changes @ changes)
    gains = {1: 0.0}
    for period in range(2, min(count // 3, _LONGEST_UNMARKED_PERIOD) + 1 if total else 0):
        explained = _explained_by_place(places, changes, period) / total
        gains[period] = -count * np.log(max(1 - explained, 1e-12)) - (period - 1) * np.log(count)
    marked = [period for period in calendar if 2 * period <= len(y)]
    found = max(gains, key=gains.__getitem__)
    price = 0.0 if found in _CUSTOMARY_PERIODS else (found + 1) * np.log(len(y))
    return {found: price} | dict.fromkeys([1, *marked], 0.0)


def choose(
    series: Series, powers: Sequence[float], seasons: Mapping[int, float], drifts: Sequence[bool]
) -> tuple[Smoothing, float]:
    """The smoothing, and the share of the fitted drift to keep."""
    shapes = [Smoothing(1, period, 0, 0, _is_sharp(series.y, period)) for period in seasons]
    recent = slice(-max(_GRID_ROWS, 4 * max(seasons)), None)
    series = replace(series, y=series.y[recent], inputs=series.inputs[recent])
    scores = [score for shape in shapes for score in _scores(series, powers, shape, drifts)]
    best = min(scores, key=lambda score: score.criterion + seasons[score.smoothing.period])
    scores = [score for score in scores if score.smoothing.period == best.smoothing.period]
    weights = _weights([score.criterion for score in scores])
    settings = [(s.power, s.alpha, s.gamma, drift) for _, s, drift in scores]
    power, alpha, gamma, share = weights @ np.array(settings)
    power = round(power, 2) if len(powers) > 1 else powers[0]
    smoothing = replace(
        best.smoothing, power=float(power), alpha=round(alpha, 2), gamma=round(gamma, 2)
    )
    return smoothing, float(share)


def decompose(series: Series, smoothing: Smoothing, share: float) -> tuple[Baseline, Floats]:
    """The baseline after the last row, and the remainder."""
    z = _bridged(smoothing.transform(series.y), smoothing.period)
    pattern, time, inputs, target = _columns(series, smoothing, z[:, None] - z.mean())
    others = np.hstack([pattern, inputs])
    both = np.hstack([time, target])
    slopes = np.linalg.lstsq(others[series.present], both[series.present], rcond=1e-9)[0]
    free_time, free_target = (both - others @ slopes)[series.present].T
    leverage = max(free_time @ free_time, 1e-12)
    drift = free_time @ free_target / leverage
    error = np.std(free_target - drift * free_time) / np.sqrt(leverage) * np.sqrt(share)
    drift *= share
    values = (slopes[:, 1] - drift * slopes[:, 0])[: pattern.shape[1]]
    remainder = target[:, 0] - drift * time[:, 0] - pattern @ values
    season = smoothing.pattern(smoothing.period) @ values
    start = Baseline(smoothing, float(z.mean()), float(drift), season, float(error))
    return start.after(remainder), remainder


def blended_slopes(x: Floats, y: Floats, terms: Sequence[Term], nested: bool, spent: int) -> Floats:
    """Least squares, averaged over how many of the remainder's lags are kept if `nested`."""
    lags = sum(term.signal == 0 for term in terms)
    scales = np.sqrt(np.mean(x**2, axis=0)) + 1e-150
    fits, criteria = [], []
    for kept in range(lags + 1) if nested else [lags]:
        used = np.r_[:kept, lags : len(terms)]
        slopes = np.zeros(len(terms))
        slopes[used] = np.linalg.lstsq(x[:, used] / scales[used], y, rcond=1e-9)[0] / scales[used]
        error = np.sum((y - x @ slopes) ** 2) + 1e-20 * (y @ y)
        fits.append(slopes)
        criteria.append(_criterion(error, len(y), spent + len(terms) - lags + _LAG_PRICE * kept))
    weights = _weights(criteria)
    # Long equations of little weight would only add clutter.
    weights[np.cumsum(weights[::-1])[::-1] < 0.1] = 0
    slopes = weights @ np.array(fits) / weights.sum()
    resolutions = np.maximum(1e-3 * np.std(y - x @ slopes) / scales, 1e-12 * np.abs(slopes))
    return np.array([round_to(*pair) for pair in zip(slopes, resolutions, strict=True)])


def _changes(y: Floats) -> tuple[Ints, Floats]:
    """The recent steps that were measured at both ends, and their changes about the mean."""
    changes = np.diff(y[-20 * _LONGEST_UNMARKED_PERIOD :])
    places = np.flatnonzero(~np.isnan(changes))
    return places, changes[places] - changes[places].sum() / max(len(places), 1)


def _explained_by_place(places: Ints, changes: Floats, period: int) -> float:
    sizes = np.maximum(np.bincount(places % period), 1)
    return float(np.sum(np.bincount(places % period, changes) ** 2 / sizes))


def _is_sharp(y: Floats, period: int) -> bool:
    """Whether a value for each step beats the waves, by the Bayesian information criterion."""
    waves = Smoothing(1, period, 0, 0).pattern(period)
    extra = period - waves.shape[1]
    places, changes = _changes(y)
    too_costly = period > _LONGEST_UNMARKED_PERIOD or len(y) * period > _MOST_SHARP_CELLS
    if extra <= 0 or too_costly or len(places) < 1.5 * period:
        return False
    x, total = waves[places % period], float(changes @ changes)
    by_waves = float(changes @ x @ np.linalg.lstsq(x, changes, rcond=1e-9)[0])
    by_place = _explained_by_place(places, changes, period)
    left = [max(total - explained, 1e-12 * total, 1e-300) for explained in (by_waves, by_place)]
    return bool(len(places) * np.log(left[0] / left[1]) > extra * np.log(len(places)))


def _scores(
    series: Series, powers: Sequence[float], shape: Smoothing, drifts: Sequence[bool]
) -> Iterator[Score]:
    period = shape.period
    present, scored = series.present, series.y[series.warm_up :]
    scored = scored[~np.isnan(scored)]
    plain = [Smoothing(power, period, 0, 0) for power in powers]
    z = np.column_stack([_bridged(each.transform(series.y), period) for each in plain])
    z -= z.mean(axis=0)
    for alpha, gamma in itertools.product(_ALPHAS, _GAMMAS if period > 1 else [0]):
        smoothing = replace(shape, alpha=alpha, gamma=gamma * (1 - alpha / 2))
        pattern, time, inputs, targets = _columns(series, smoothing, z)
        # A line fixed for ever is too bold a forecast, so a drift needs a level that adapts.
        for drift in (d for d in drifts if alpha > 0 or not d or len(drifts) == 1):
            x = np.hstack([pattern, inputs, time][: 2 + drift]) * present[:, None]
            errors = (targets - x @ np.linalg.lstsq(x, targets, rcond=1e-9)[0]) * present[:, None]
            spent = x.shape[1] + (alpha > 0) + (gamma > 0) + 1
            for each, error, floor in zip(
                plain, errors.T, 1e-18 * np.sum(z**2, axis=0), strict=True
            ):
                left = _left_by_lags(error, series) + floor
                criteria = _criterion(left, len(scored), spent + _LAG_PRICE * np.arange(len(left)))
                criterion = criteria.min() if series.nested else criteria[-1]
                stretch = 2 * each.log_stretch(scored)
                yield Score(criterion - stretch, replace(smoothing, power=each.power), drift)


def _columns(series: Series, smoothing: Smoothing, z: Floats) -> list[Floats]:
    """The pattern, time, inputs and series, as they appear in the remainder."""
    count = len(z)
    parts = [smoothing.pattern(count), np.arange(count, dtype=float)[:, None], z]
    pattern, time, targets = (smoothing.remainder(part) for part in parts)
    return [pattern, time, series.inputs, targets]


def _left_by_lags(errors: Floats, series: Series) -> Floats:
    """The sum of squares that the first 0, 1, 2, … of the lags leave."""
    lags = series.lags
    padded = np.concatenate([np.zeros(max(lags, default=0)), errors])
    matrix = np.array(
        [padded[len(padded) - len(errors) - lag :][: len(errors)] for lag in [*lags, 0]]
    )
    gram = matrix[:, series.warm_up :] @ matrix[:, series.warm_up :].T
    shares = np.linalg.cholesky(gram + (1e-11 * gram[-1, -1] + 1e-300) * np.eye(len(gram)))[-1] ** 2
    return np.cumsum(shares[::-1])[::-1]


def _criterion(squares: Floats, count: int, coefficients: Floats | float) -> Floats:
    """Akaike's, with Hurvich and Tsai's correction for short series."""
    penalty = 2 * coefficients * count / np.maximum(count - coefficients - 1, 0.5)
    return count * np.log(squares + 1e-300) + penalty


def _weights(criteria: Sequence[float] | Sequence[Floats]) -> Floats:
    weights = np.exp((np.min(criteria) - np.array(criteria)) / _TEMPERATURE)
    return weights / weights.sum()


def _bridged(z: Floats, period: int) -> Floats:
    """With missing values interpolated, apart from the season's mean pattern."""
    present = np.flatnonzero(~np.isnan(z))
    if len(present) == len(z):
        return z
    time = np.arange(len(z))
    rest = z[present] - np.polyval(np.polyfit(present, z[present], 1), present)
    places = present % period
    means = np.bincount(places, rest, period) / np.maximum(np.bincount(places, minlength=period), 1)
    return np.interp(time, present, z[present] - means[places]) + means[time % period]
