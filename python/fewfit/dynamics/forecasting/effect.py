"""The terms through which outside inputs act on a series' level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewfit._core import forecast as core
from fewfit.arrays import Floats


class InputTerm(NamedTuple):
    signal: int
    lag: int = 0
    # Above 0, the term reads mean[t] = carry·mean[t-1] + (1 − carry)·input[t-lag].
    carry: float = 0.0
    # For 1 it is how far the value lies above the knot, for −1 how far below, and for 0 the value.
    side: int = 0
    knot: float = 0.0

    @property
    def source(self) -> "InputTerm":
        return InputTerm(self.signal, self.lag, self.carry)

    def shaped(self, values: Floats) -> Floats:
        return np.maximum(self.side * (values - self.knot), 0) if self.side else values


@dataclass(frozen=True)
class Effect:
    terms: tuple[InputTerm, ...]
    # The last rows of the inputs, and each term's mean after them.
    history: Floats
    means: Floats
    # The low and high rows that the inputs are held within.
    limits: Floats

    def __post_init__(self) -> None:
        rows, inputs = self.history.shape if self.history.ndim == 2 else (0, 0)
        fits = all(
            0 <= term.signal < inputs and 0 <= term.lag <= rows and 0 <= term.carry < 1
            for term in self.terms
        )
        shapes = self.means.shape, self.limits.shape
        if not (rows and fits) or shapes != ((len(self.terms),), (2, inputs)):
            raise ValueError("The input terms do not match the inputs.")

    @classmethod
    def before(cls, u: Floats, terms: Sequence[InputTerm]) -> "Effect":
        """At the first row of `u`, with the inputs taken as usual until then."""
        usual = u.mean(axis=0)
        history = np.tile(usual, (max([1, *(term.lag for term in terms)]), 1))
        means = usual[[term.signal for term in terms]]
        return cls(tuple(terms), history, means, np.outer([-np.inf, np.inf], np.ones(len(usual))))

    @property
    def signals(self) -> list[int]:
        return sorted({term.signal for term in self.terms})

    def run(self, u: Floats) -> tuple[Floats, "Effect"]:
        """A column for each term, and the effect after these rows."""
        rows = np.vstack([self.history, np.clip(u, *self.limits)])
        columns, means = np.empty((len(u), len(self.terms)), order="F"), self.means.copy()
        for j, term in enumerate(self.terms):
            values = rows[len(self.history) - term.lag :, term.signal][: len(u)]
            if term.carry:
                values = core.exponential_mean(values, term.carry, means[j])
                means[j] = values[-1]
            columns[:, j] = term.shaped(values)
        return columns, replace(self, history=rows[-len(self.history) :].copy(), means=means)
