"""A forecast's equations and state, as the core fits and runs them.

`fewfit/forecast.hpp` defines what each field means.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fewfit._core import Execution
from fewfit._core import forecast as core
from fewfit.arrays import Floats


def _none() -> Floats:
    return np.empty(0)


@dataclass(frozen=True)
class Season:
    gamma: float
    values: Floats


@dataclass(frozen=True)
class Smoothing:
    power: float
    level: float
    alpha: float
    drift: float
    seasons: tuple[Season, ...]
    errors: Floats
    drift_error: float
    momentum: float = 0.0
    beta: float = 0.0
    damping: float = 0.0
    wave_period: float = 1.0
    wave_time: float = 0.0
    cosines: Floats = field(default_factory=_none)
    sines: Floats = field(default_factory=_none)
    slopes: Floats = field(default_factory=_none)
    lags: tuple[int, ...] = ()
    weights: Floats = field(default_factory=_none)
    history: Floats = field(default_factory=_none)
    horizons: Floats = field(default_factory=_none)
    ratios: Floats = field(default_factory=_none)

    @classmethod
    def from_core(cls, fields: dict[str, Any]) -> "Smoothing":
        seasons = tuple(Season(**season) for season in fields["seasons"])
        fields |= {"seasons": seasons, "lags": tuple(fields["lags"])}
        return cls(**fields)

    @property
    def periods(self) -> list[int]:
        return [len(season.values) for season in self.seasons]

    @property
    def cycles(self) -> list[float]:
        """The periods of the seasons and of any waves."""
        return sorted([*self.periods, self.wave_period] if self.sines.size else self.periods)


class Options(NamedTuple):
    periods: Sequence[int]
    wave_period: float
    fixed_cycles: bool
    power: float | None
    trend: bool | None
    lags: Sequence[int] | None
    adaptive: bool
    naive_fallback: bool


class Fit(NamedTuple):
    smoothing: Smoothing
    rest: Floats
    is_naive: bool
    backtest_error: float
    naive_error: float


def fit_each(problems: Sequence[tuple[Floats, Floats, Options]], execution: Execution) -> list[Fit]:
    """Each problem is a series, its input terms and its options."""
    ys, xs = [y for y, _, _ in problems], [x for _, x, _ in problems]
    fits = core.fit(ys, xs, [options for _, _, options in problems], execution)
    return [Fit(Smoothing.from_core(fit[0]), *fit[1:]) for fit in fits]
