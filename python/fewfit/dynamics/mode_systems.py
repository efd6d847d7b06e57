"""A piecewise-affine system as one state-space system for each mode."""

from typing import NamedTuple

import numpy as np

from fewfit.arrays import Floats
from fewfit.dynamics.system import System
from fewfit.pwa import PWARegressor


class ModeSystem(NamedTuple):
    """Where H·[x; u] ≤ k: the next x is A·x + B·u + f, and y is C·x + D·u + g."""

    A: Floats
    B: Floats
    C: Floats
    D: Floats
    f: Floats
    g: Floats
    H: Floats
    k: Floats


def mode_systems(system: System) -> list[ModeSystem]:
    pieces = [r for r in system.regressors if isinstance(r, PWARegressor)]
    if len(pieces) < len(system.regressors):
        raise ValueError("Only a PWARegressor or a linear model has modes; use linearize.")
    if np.prod([float(piece.n_modes_) for piece in pieces]) > 10_000:
        raise ValueError("The outputs' modes make more than 10,000 combinations.")
    fed_back = np.array([[s == (j, 1, False) for j in range(len(pieces))] for s in system.states])
    systems = []
    for modes in np.ndindex(*(piece.n_modes_ for piece in pieces)):
        chosen = list(zip(pieces, modes, strict=True))
        slopes = np.array([piece.coef_[mode] for piece, mode in chosen])
        g = np.array([piece.intercept_[mode] for piece, mode in chosen])
        H, k = zip(*(piece.regions_[mode] for piece, mode in chosen), strict=True)
        A, B, C, D, terms, _ = system.structure.compiled.state_space(slopes)
        f = fed_back.reshape(-1, len(g)) @ g
        systems.append(ModeSystem(A, B, C, D, f, g, np.vstack(H) @ terms, np.hstack(k)))
    return systems
