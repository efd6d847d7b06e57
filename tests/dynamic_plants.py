"""Small plants for the tests of dynamic models."""

import numpy as np
from scipy.signal import lfilter


def bilinear(rows=400, seed=0, noise=0.005):
    rng = np.random.default_rng(seed)
    u, y = rng.uniform(-1, 1, rows), np.zeros(rows)
    for t in range(2, rows):
        y[t] = 0.6 * y[t - 1] + 0.3 * y[t - 1] * u[t - 1] + 0.5 * u[t - 1] - 0.2 * y[t - 2]
    return u, y + noise * rng.normal(size=rows)


def linear(rows=300, seed=0, noise=0.0, delay=1):
    """y[t] = 1.5·y[t-1] − 0.7·y[t-2] + u[t-delay] + 0.5·u[t-delay-1], through a noisy sensor."""
    rng = np.random.default_rng(seed)
    u = rng.normal(size=rows)
    return u, lfilter([0] * delay + [1, 0.5], [1, -1.5, 0.7], u) + noise * rng.normal(size=rows)


def rmse(actual, predicted):
    return np.sqrt(np.mean((np.asarray(actual) - np.asarray(predicted)) ** 2))
