"""A series' level, drift and season, and the remainder that they leave.

After a power transform, z[t] = level[t] + season[t] + r[t]. Each step then adds the drift and
alpha·r[t] to the level, and gamma·r[t] to that place in the season, as Holt and Winters' method
does. With both rates at 0 this is a fixed line and a fixed season.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from fewfit.arrays import Floats

# A longer season, unless it is sharp, is made of this many waves, not of a value for each step.
_MOST_WAVES = 12


@dataclass(frozen=True)
class Smoothing:
    # 1 leaves the series as it is, and 0 takes its logarithm.
    power: float
    period: int
    alpha: float
    gamma: float
    # Whether the season has peaks or edges that waves cannot follow.
    sharp: bool = False

    def __post_init__(self) -> None:
        rates = (self.power, self.alpha, self.gamma)
        if self.period < 1 or not all(0 <= rate <= 1 for rate in rates):
            raise ValueError(
                "The power and the rates must be from 0 to 1, and the period positive."
            )

    def transform(self, y: Floats) -> Floats:
        return np.log(y) if self.power == 0 else y**self.power

    def restore(self, z: Floats) -> Floats:
        if self.power == 1:
            return z
        return np.exp(z) if self.power == 0 else np.maximum(z, 0) ** (1 / self.power)

    def log_stretch(self, y: Floats) -> float:
        """The logarithm of the transform's slope, summed: what makes likelihoods comparable."""
        if self.power == 1:
            return 0.0
        return float(np.sum((self.power - 1) * np.log(y) + np.log(self.power or 1)))

    def remainder(self, deviations: Floats) -> Floats:
        """What is left of deviations from the starting line and season, once those adapt."""
        return lfilter(*self._polynomials()[::-1], deviations, axis=0)

    def accumulate(self, remainder: Floats) -> Floats:
        """The inverse of `remainder`."""
        return lfilter(*self._polynomials(), remainder, axis=0)

    def pattern(self, count: int) -> Floats:
        """The columns whose combinations are a level with a season."""
        place = np.arange(count)[:, None] % self.period
        if self.sharp or self.period <= 2 * _MOST_WAVES:
            return (place == np.arange(self.period)).astype(float)
        angles = 2 * np.pi * place * np.arange(1, _MOST_WAVES + 1) / self.period
        return np.column_stack([np.ones(count), np.cos(angles), np.sin(angles)])

    def _polynomials(self) -> tuple[Floats, Floats]:
        """1 + alpha·B / (1 − B) + gamma·Bᵐ / (1 − Bᵐ), with B a step back, as one fraction."""
        span = self.period if self.gamma else 1
        above = np.concatenate([[1], np.full(span - 1, self.alpha), [self.alpha + self.gamma - 1]])
        return above, np.concatenate([[1], np.zeros(span - 1), [-1]])


@dataclass(frozen=True)
class Baseline:
    smoothing: Smoothing
    # For the next step.
    level: float
    drift: float
    # Starts with the next step's.
    season: Floats
    drift_error: float

    def __post_init__(self) -> None:
        numbers = [self.level, self.drift, self.drift_error, *self.season.ravel()]
        if self.season.shape != (self.smoothing.period,) or not np.isfinite(numbers).all():
            raise ValueError("The season does not match its period, or a number is not finite.")

    def ahead(self, steps: int) -> Floats:
        """The transformed series, if the remainder were 0 from now on."""
        return self.level + self.drift * np.arange(steps) + np.resize(self.season, steps)

    def after(self, remainder: Floats) -> "Baseline":
        count, smoothing = len(remainder), self.smoothing
        places = np.arange(count) % smoothing.period
        season = self.season + smoothing.gamma * np.bincount(places, remainder, smoothing.period)
        level = self.level + self.drift * count + smoothing.alpha * remainder.sum() + season.mean()
        return replace(self, level=float(level), season=np.roll(season - season.mean(), -count))
