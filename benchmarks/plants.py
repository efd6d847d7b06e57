"""Simulated systems whose equations are known. The tests use them too."""

import numpy as np

# Each mode's slopes and intercept, in the order of its place along the first input.
SWITCHING = np.array([[-0.4, 1, 1.5], [0.5, -1, -0.5], [-0.3, 0.5, -1.7]])
SHARED_SLOPE = np.array([[1, 2], [-1, 0], [1, 2]])


def switching(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The test of Bemporad, Garulli, Paoletti and Vicino (2005): (y, u), and the next y."""
    rng = np.random.default_rng(seed)
    u, noise, y = rng.uniform(-4, 4, rows), rng.uniform(-0.2, 0.2, rows), [0.0]
    for u_now, noise_now in zip(u, noise, strict=True):
        mode = 0 if 4 * y[-1] - u_now + 10 < 0 else 1 if 5 * y[-1] + u_now - 6 <= 0 else 2
        a, b, c = SWITCHING[mode]
        y.append(a * y[-1] + b * u_now + c + noise_now)
    return np.column_stack([y[:-1], u]), np.array(y[1:])


def shared_slope(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Three pieces over one input, of which the outer two have the same equation."""
    rng = np.random.default_rng(seed)
    u = rng.uniform(-4, 4, rows)
    return u[:, None], np.where((u > -1) & (u < 2), -u, u + 2) + rng.uniform(-0.2, 0.2, rows)


def cells(rows: int, columns: int, modes: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A random equation on each cell of a Voronoi diagram, with noise of 0.1."""
    rng = np.random.default_rng(seed)
    centres, equations = rng.uniform(-1, 1, (modes, columns)), rng.normal(size=(modes, columns + 1))
    X = rng.uniform(-1, 1, (rows, columns))
    own = equations[(2 * X @ centres.T - (centres**2).sum(axis=1)).argmax(axis=1)]
    return X, (X * own[:, :-1]).sum(axis=1) + own[:, -1] + 0.1 * rng.normal(size=rows)
