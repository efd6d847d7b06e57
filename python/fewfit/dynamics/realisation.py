"""A state-space system with no more states than its response needs."""

import numpy as np
from scipy import linalg

from fewfit.arrays import Floats
from fewfit.dynamics.local import Local
from fewfit.dynamics.system import Matrices

# The share of the largest Hankel singular value below which a state goes: that of rounding, and
# about what a noisy record can determine.
_EXACT, _NEGLIGIBLE = 1e-9, 5e-3
_DOUBLINGS = 40


def minimal(local: Local, spreads: Floats, is_exact: bool, order: int | None = None) -> Matrices:
    """Each input's dead time stays exact, as a chain of states after the `order` others."""
    matrices, waits = local.undelayed()
    A, B, C, D = reduced(matrices, spreads, is_exact, order)
    for i in np.flatnonzero(waits):
        size, wait = len(A), waits[i]
        A = linalg.block_diag(A, np.eye(wait, k=-1))
        B, C = np.pad(B, ((0, wait), (0, 0))), np.pad(C, ((0, 0), (0, wait)))
        A[:size, -1] = B[:size, i]
        B[:, i] = np.arange(len(A)) == size
    return A, B, C, D


def reduced(
    matrices: Matrices, spreads: Floats, is_exact: bool, order: int | None = None
) -> Matrices:
    """By balanced truncation (Moore 1981), with each signal measured by its spread.

    Poles on or outside the unit circle all stay. Unless the model `is_exact`, its further lags ring
    faintly at frequencies that the record never excited, so it is the step response that is kept.
    """
    A, B, C, D = matrices
    if not len(A):
        return matrices
    outputs = len(C)
    # Outputs that share a pole each have their own estimate of it.
    tolerance = _EXACT if is_exact and outputs == 1 else _NEGLIGIBLE
    y_units, u_units = np.split(np.where(spreads > 0, spreads, 1), [outputs])
    B, C = B * u_units, C / y_units[:, None]
    # A state's unit is that of its signal, which would swamp the factors below.
    units = linalg.matrix_balance(_bordered(A, B, C), permute=False, separate=True)[1][0]
    units = units[:-1] / units[-1]
    A, B, C = A * units / units[:, None], B / units[:, None], C * units
    T, Z, stable = linalg.schur(A, sort=lambda re, im: np.hypot(re, im) < 1 - 1e-7)
    B, C, own, rest = Z.T @ B, C @ Z, slice(stable), slice(stable, None)
    if 0 < stable < len(A):
        coupling = linalg.solve_sylvester(T[own, own], -T[rest, rest], -T[own, rest])
        B[own] -= coupling @ B[rest]
        C[:, rest] += C[:, own] @ coupling

    left = right = np.zeros((0, 0))
    if stable:
        B[own] = B[own] if is_exact else np.linalg.solve(np.eye(stable) - T[own, own], B[own])
        reached, seen = (
            _gramian_root(T[own, own], B[own]),
            _gramian_root(T[own, own].T, C[:, own].T),
        )
        U, values, Vt = np.linalg.svd(seen.T @ reached, full_matrices=False)
        count = int(np.sum(values > (tolerance if order is None else 1e-13) * values[0]))
        count = count if order is None else int(np.clip(order - (len(A) - stable), 0, count))
        scales = values[:count] ** -0.5
        left, right = (seen @ U[:, :count] * scales).T, reached @ Vt[:count].T * scales
    kept, driven = left @ T[own, own] @ right, left @ B[own]
    driven = driven if is_exact else driven - kept @ driven
    A = linalg.block_diag(kept, T[rest, rest])
    B, C = np.vstack([driven, B[rest]]), np.hstack([C[:, own] @ right, C[:, rest]])
    return A[: len(B), : len(B)], B / u_units, C * y_units[:, None], D


def _bordered(A: Floats, B: Floats, C: Floats) -> Floats:
    driven, read = np.linalg.norm(B, axis=1)[:, None], np.linalg.norm(C, axis=0)[None]
    return np.block([[A, driven], [read, np.zeros((1, 1))]])


def _gramian_root(A: Floats, B: Floats) -> Floats:
    """L with L·Lᵀ = Σ Aᵏ·B·Bᵀ·Aᵏᵀ, by Smith's doubling, which keeps its small values accurate."""
    for _ in range(_DOUBLINGS):
        B, A = np.linalg.qr(np.hstack([B, A @ B]).T).R.T, A @ A
        if np.abs(A).max() < 1e-17:
            break
    return B
