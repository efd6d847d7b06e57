"""The equations and regions of a piecewise-affine model, and how they are printed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewfit._core import Execution
from fewfit._core import pwa as core
from fewfit.arrays import Floats, Ints
from fewfit.decimals import round_to
from fewfit.description import (
    Equations,
)
from fewfit.formula.choices import at_largest, choose
from fewfit.formula.expression import Expr, affine, let, operand
from fewfit.formula.program import Output, Program
from fewfit.text import cell, counted

# A printed equation is within this share of its mode's error of the exact one, and a printed
# border within this share of a standard deviation.
_PRINTED_ERROR = 1e-2
_PRINTED_BORDER = 1e-4


@dataclass(frozen=True)
class Modes:
    """A row belongs to the mode of largest score, the first on a tie."""

    # Both have a row for each mode: a slope for each regressor, then the intercept.
    equations: Floats
    scores: Floats
    # Of the regressors in training.
    means: Floats
    spreads: Floats
    # Each mode's training rows, and their root mean squared error.
    counts: Ints
    errors: Floats

    def __post_init__(self) -> None:
        arrays = [self.equations, self.scores, self.means, self.spreads, self.counts, self.errors]
        modes, width = self.counts.size, self.means.size
        shapes = [(modes, width + 1)] * 2 + [(width,)] * 2 + [(modes,)] * 2
        if not modes or [array.shape for array in arrays] != shapes:
            raise ValueError("The modes' equations, scores and statistics differ in size.")
        if not all(np.isfinite(array).all() for array in arrays) or (self.spreads <= 0).any():
            raise ValueError("A mode holds a number that is not finite, or a spread of 0.")

    @classmethod
    def measured(
        cls, equations: Floats, scores: Floats, x: Floats, y: Floats, execution: Execution
    ) -> "Modes":
        labels = core.predict_mode(equations, scores, x, execution)
        residuals = y - core.predict(equations, scores, x, execution)
        unit = np.abs(residuals).max() or 1.0
        counts = np.bincount(labels, minlength=len(equations))
        squares = np.bincount(labels, (residuals / unit) ** 2, len(equations))
        spreads = x.std(axis=0)
        spreads[~np.isfinite(spreads) | (spreads == 0)] = 1
        errors = unit * np.sqrt(squares / np.maximum(counts, 1))
        return cls(equations, scores, x.mean(axis=0), spreads, counts, errors)

    @cached_property
    def regions(self) -> list[tuple[Floats, Floats]]:
        """Each mode's (H, k), meaning Hx ≤ k, without the inequalities that the others imply."""
        return [self._region(mode) for mode in range(len(self.scores))]

    def expressions(self, inputs: Sequence[Expr], suffix: str = "") -> tuple[Expr, Expr]:
        """The prediction and the mode."""
        results = [affine(row[-1], row[:-1], inputs) for row in self.equations]
        if len(results) == 1:
            return results[0], operand(0)
        scores = [
            let(f"score{mode}{suffix}", affine(row[-1], row[:-1], inputs))
            for mode, row in enumerate(self.scores)
        ]
        mode = let(f"region{suffix}", at_largest(scores, range(len(scores))))
        return choose(mode, results), mode

    def blocks(self, target: str, inputs: Sequence[Expr]) -> list[Equations]:
        """Each mode's equation, under its region's inequalities."""
        blocks = []
        for mode, (H, k) in enumerate(self.regions):
            slopes, intercept = self._rounded(self.equations[mode], self._resolution(mode))
            size = counted(int(self.counts[mode]), "row")
            blocks.append(
                Equations(
                    Program([Output(target, affine(intercept, slopes, inputs))]),
                    heading=f"Mode {mode} ({size}, RMSE {cell(self.errors[mode])})",
                    where=[self._inequality(h, b, inputs) for h, b in zip(H, k, strict=True)],
                    with_notes=False,
                )
            )
        return blocks

    def _resolution(self, mode: int) -> float:
        size = np.abs(self.equations[mode, :-1] * self.spreads).sum()
        return _PRINTED_ERROR * max(self.errors[mode], 1e-8 * size)

    def _region(self, mode: int) -> tuple[Floats, Floats]:
        from scipy.optimize import linprog

        others = np.delete(self.scores, mode, axis=0) - self.scores[mode]
        # Each inequality is scaled so that its most influential regressor has the coefficient ±1.
        strongest = np.abs(others[:, :-1] * self.spreads).argmax(axis=1) if others.size else []
        sizes = np.abs(others[np.arange(len(others)), strongest])[:, None]
        others = others / np.where(sizes > 0, sizes, 1)
        H, k = others[:, :-1] + 0.0, -others[:, -1] + 0.0
        kept = np.ones(len(k), dtype=bool)
        if len(k) > np.linalg.matrix_rank(H * self.spreads if H.size else 0):
            lengths = np.linalg.norm(H * self.spreads, axis=1) + np.finfo(float).tiny
            normals, limits = H * self.spreads / lengths[:, None], (k - H @ self.means) / lengths
            for i in range(len(k)):
                kept[i] = False
                reach = linprog(-normals[i], normals[kept], limits[kept], bounds=(None, None))
                kept[i] = not reach.success or -reach.fun > limits[i]
        return H[kept], k[kept]

    def _inequality(self, row: Floats, bound: float, inputs: Sequence[Expr]) -> Expr:
        influence = row * self.spreads
        sign = np.sign(influence[np.abs(influence).argmax()]) or 1
        resolution = _PRINTED_BORDER * np.abs(influence).max()
        slopes, constant = self._rounded(sign * np.append(row, -bound), resolution)
        left = affine(0, slopes, inputs)
        return left <= -constant if sign > 0 else left >= -constant

    def _rounded(self, row: Floats, resolution: float) -> tuple[list[float], float]:
        """With the digits that move the result by about `resolution` over the training rows."""
        each = resolution / math.sqrt(len(row))
        slopes = [round_to(c, each / s) for c, s in zip(row[:-1], self.spreads, strict=True)]
        return slopes, round_to(row[-1] + (row[:-1] - slopes) @ self.means, each)
