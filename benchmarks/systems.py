"""Systems of differential equations with textbook constants, and noisy runs of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import cos, exp, log, sin, tanh
from scipy.integrate import solve_ivp


@dataclass(frozen=True)
class System:
    states: str
    rates: Callable[..., Sequence]
    # In each equation, one for each term and one for each constant inside a function.
    constants: Sequence[int]
    # Each state starts between two values.
    starts: Sequence[tuple[float, float]]
    duration: float
    # A chaotic system is judged over one Lyapunov time.
    horizon: float | None = None

    def solve(self, t: np.ndarray, start: np.ndarray) -> np.ndarray:
        span = t[0], t[-1]
        return solve_ivp(
            lambda _, x: self.rates(*x), span, start, "LSODA", t, rtol=1e-9, atol=1e-11
        ).y.T

    def start(self, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(*np.transpose(self.starts))

    def runs(self, seed: int, noise: float = 0.02, count: int = 3) -> tuple[list, list]:
        """Times and states. Each run has 150 to 500 samples, at steps that vary by half their mean.

        The noise is a share of each state's standard deviation in that run.
        """
        rng = np.random.default_rng(seed)
        times, states = [], []
        for rows in rng.integers(150, 501, count):
            t = np.cumsum(rng.uniform(0.5, 1.5, rows))
            times.append((t - t[0]) * self.duration / (t[-1] - t[0]))
            x = self.solve(times[-1], self.start(rng))
            x += noise * x.std(axis=0) * rng.normal(size=x.shape)
            states.append(pd.DataFrame(x, columns=self.states.split()))
        return times, states


def root(x):
    return np.sqrt(np.maximum(x, 0))


# fmt: off
POLYNOMIAL = {
    "logistic growth": System("N", lambda N: [0.8 * N * (1 - N / 100)], [2], [(2, 20)], 12),
    "Lotka–Volterra": System(
        "prey predator", lambda x, y: [x - 0.1 * x * y, 0.075 * x * y - 1.5 * y],
        [2, 2], [(8, 16), (4, 8)], 20),
    "Van der Pol": System(
        "x v", lambda x, v: [v, 2 * (1 - x**2) * v - x], [1, 3], [(-2, 2), (-2, 2)], 20),
    "FitzHugh–Nagumo": System(
        "v w", lambda v, w: [v - v**3 / 3 - w + 0.5, 0.08 * (v + 0.7 - 0.8 * w)],
        [4, 3], [(-2, 2), (-0.5, 1.5)], 100),
    "Hopf normal form": System(
        "x y", lambda x, y: [0.25 * x - y - x * (x**2 + y**2), x + 0.25 * y - y * (x**2 + y**2)],
        [4, 4], [(-1.2, 1.2), (-1.2, 1.2)], 25),
    "SIR": System(
        "S I R", lambda s, i, r: [-0.3 * s * i, 0.3 * s * i - 0.1 * i, 0.1 * i],
        [1, 2, 1], [(0.8, 0.99), (0.01, 0.05), (0, 0.1)], 100),
    "Lorenz": System(
        "x y z", lambda x, y, z: [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z],
        [2, 3, 2], [(-10, 10), (-10, 10), (15, 35)], 8, horizon=1.1),
    "Rössler": System(
        "x y z", lambda x, y, z: [-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)],
        [2, 2, 3], [(-8, 8), (-8, 5), (0, 1)], 35, horizon=14),
}
OTHERS = {
    "damped pendulum": System(
        "angle speed", lambda a, w: [w, -9.81 * sin(a) - 0.25 * w],
        [1, 2], [(1, 2.5), (-1, 1)], 10),
    "Michaelis–Menten": System("S", lambda s: [-1.5 * s / (0.8 + s)], [2], [(2, 8)], 8),
    "two tanks": System(
        "h1 h2", lambda a, b: [-0.4 * root(a), 0.4 * root(a) - 0.3 * root(b)],
        [1, 2], [(3, 9), (0.5, 3)], 10),
    "Holling II": System(
        "prey predator",
        lambda x, y: [x * (1 - x / 4) - x * y / (1 + x), 0.8 * x * y / (1 + x) - 0.4 * y],
        [4, 3], [(0.5, 3), (0.5, 2)], 60),
}
# Beyond the twelve.
FURTHER = {
    "Duffing": System(
        "x v", lambda x, v: [v, x - x**3 - 0.15 * v], [1, 3], [(-2, 2), (-1, 1)], 30),
    "Brusselator": System(
        "x y", lambda x, y: [1 + x * x * y - 4 * x, 3 * x - x * x * y],
        [3, 2], [(0.5, 3), (0.5, 4)], 20),
    "Selkov": System(
        "x y", lambda x, y: [-x + 0.08 * y + x * x * y, 0.6 - 0.08 * y - x * x * y],
        [3, 3], [(0.2, 2), (0.2, 2)], 40),
    "competition": System(
        "a b", lambda a, b: [a * (3 - a - 2 * b), b * (2 - a - b)],
        [3, 3], [(0.1, 3), (0.1, 3)], 6),
    "SEIR": System(
        "S E I R",
        lambda s, e, i, r: [-0.5 * s * i, 0.5 * s * i - 0.2 * e, 0.2 * e - 0.1 * i, 0.1 * i],
        [1, 2, 2, 1], [(0.8, 0.99), (0, 0.05), (0.01, 0.05), (0, 0.1)], 80),
    "rigid body": System(
        "p q r", lambda p, q, r: [q * r, -p * r, -0.51 * p * q],
        [1, 1, 1], [(-1, 1), (0.5, 1.5), (0.5, 1.5)], 15),
    "Allee effect": System(
        "N", lambda n: [0.5 * n * (n / 20 - 1) * (1 - n / 100)], [3], [(12, 40)], 12),
    "cooling": System("T", lambda t: [-0.002 * (t - 293)], [2], [(310, 370)], 1800),
    "Gompertz": System("V", lambda v: [0.3 * v * log(50 / v)], [2], [(0.5, 5)], 20),
    "chemostat": System(
        "S X",
        lambda s, x: [0.2 * (10 - s) - 1.6 * s * x / (2 + s), 0.8 * s * x / (2 + s) - 0.2 * x],
        [4, 3], [(2, 12), (0.1, 2)], 25),
    "toggle switch": System(
        "u v", lambda u, v: [4 / (1 + v**3) - u, 3 / (1 + u**2.5) - v],
        [4, 4], [(0.1, 4), (0.1, 4)], 8),
    "Thomas": System(
        "x y z", lambda x, y, z: [sin(y) - 0.2 * x, sin(z) - 0.2 * y, sin(x) - 0.2 * z],
        [2, 2, 2], [(-3, 3)] * 3, 60, horizon=20),
    "drag": System(
        "x v", lambda x, v: [v, -4 * x - 0.3 * v * abs(v)], [1, 2], [(1, 3), (-2, 2)], 15),
    "diode": System("V", lambda v: [1 - 0.01 * exp(6 * v)], [3], [(-1, 0.3)], 3),
    "rate neurons": System(
        "a b", lambda a, b: [-a + 2 * tanh(1.5 * a) - 2.5 * b, 0.3 * (a - b)],
        [4, 2], [(-2, 2), (-1, 1)], 40),
    "phase lock": System("p", lambda p: [1.2 - cos(p)], [2], [(-3, 3)], 25),
    "Arrhenius": System(
        "c T", lambda c, t: [-20 * c * exp(-5 / t), 20 * c * exp(-5 / t)],
        [2, 2], [(0.5, 1.5), (0.9, 1.2)], 4),
    "Beddington": System(
        "x y", lambda x, y: [x - 2 * x * y / (1 + x + y), 1.5 * x * y / (1 + x + y) - 0.5 * y],
        [4, 4], [(1, 4), (1, 4)], 20),
}
# fmt: on
