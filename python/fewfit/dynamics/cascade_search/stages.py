"""A cascade's three stages while they are fitted, on standardised signals."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter

from fewfit.arrays import Floats
from fewfit.gmdh.model import Input, Network, Node

# A coefficient that changes nothing yet, but that refinement may adjust, unlike a zero.
ALMOST_ZERO = 1e-9
NO_STOPS = (-np.inf, np.inf)
# What is left of a start that counts as forgotten.
_FORGOTTEN = 1e-7

Limits = tuple[float, float]


class Bend(NamedTuple):
    """A smooth node of one value z: weight · soft(offset + slope · z)."""

    offset: float
    slope: float
    weight: float = ALMOST_ZERO

    @classmethod
    def at(cls, centre: float, slope: float) -> "Bend":
        return cls(ALMOST_ZERO - slope * centre, slope)

    def shape(self, z: Floats) -> Floats:
        t = self.offset + self.slope * z
        return t / np.sqrt(1 + t * t / 4)


@dataclass(frozen=True)
class Stage:
    """A signal from its own past and from the signal before it.

    Its bends read its own last value, or if it has no feedback, its source's present one.
    """

    # Of its own lags from 1, and of its source's from 0.
    feedback: Floats
    taps: Floats
    bias: float = ALMOST_ZERO
    bends: tuple[Bend, ...] = ()
    # Added in a short record's first steps, to stand for the state before it.
    kicks: tuple[float, ...] = ()
    # A filter remembers no value beyond these, as a tank that overflows or a lever at its stop.
    # The curve after it has the same, and adds `held` times its source kept within them, so that
    # what overflows can have an effect of its own.
    stops: Limits = NO_STOPS
    held: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of_roots(cls, poles: ArrayLike, zeros: ArrayLike) -> "Stage":
        denominator, numerator = (np.atleast_1d(np.poly(roots)).real for roots in (poles, zeros))
        return cls(-denominator[1:], numerator)

    @property
    def denominator(self) -> Floats:
        return np.append(1, -self.feedback)

    @cached_property
    def poles(self) -> np.ndarray:
        return np.roots(self.denominator) if len(self.feedback) > 1 else self.feedback

    @property
    def is_stable(self) -> bool:
        """Bends are bounded, so the linear part decides."""
        return bool(np.isfinite(self.feedback).all() and (np.abs(self.poles) < 1).all())

    @property
    def gain(self) -> float:
        return float(self.taps.sum() / self.denominator.sum())

    @property
    def constants(self) -> int:
        linear = len(self.feedback) + len(self.taps) + len(self.held)
        stops = int(np.isfinite(self.stops).sum()) * bool(len(self.feedback))
        return linear + len(Bend._fields) * len(self.bends) + stops

    def times(self, factor: float) -> "Stage":
        return replace(self, taps=self.taps * factor)

    def bent(self, bend: Bend) -> "Stage":
        return replace(self, bends=(*self.bends, bend))

    def in_units(self, own: tuple[float, float], source: tuple[float, float]) -> "Stage":
        """For signals with these centres and spreads. Short coefficients stay short.

        Only the hidden signals have stops, and those keep their units.
        """
        (centre, spread), (read_centre, read_spread) = own, own if len(self.feedback) else source
        taps = self.taps * spread / source[1]
        bias = spread * self.bias + centre * self.denominator.sum() - source[0] * taps.sum()
        bends = (
            (offset - slope * read_centre / read_spread, slope / read_spread, weight * spread)
            for offset, slope, weight in self.bends
        )
        shortened = tuple(Bend(*map(_short, bend)) for bend in bends)
        taps = np.array(list(map(_short, taps)))
        return replace(self, taps=taps, bias=_short(bias), bends=shortened, kicks=())

    def filtered(self, source: Floats) -> Floats:
        """By its linear part alone, from rest at 0."""
        return lfilter(self.taps, self.denominator, source, axis=0)

    def level(self, source: Floats) -> Floats:
        """Where it rests. That is exact unless it has feedback and is not linear."""
        bends = sum(b.weight * b.shape(source) for b in self.bends if not len(self.feedback))
        held = self.held.sum() * np.clip(source, *self.stops)
        return (self.bias + self.taps.sum() * source + bends + held) / self.denominator.sum()

    def network(self, columns: Sequence[int]) -> Network:
        """`columns` are those of its own lags, its source's, and perhaps its kicks."""
        weights = [*self.feedback, *self.taps, *self.kicks, *[ALMOST_ZERO] * len(self.feedback)]
        ranges = [self.stops] * len(self.feedback) + [NO_STOPS] * len(weights)
        read = [*zip(columns, ranges, weights, strict=False)]
        read += [(columns[0], self.stops, weight) for weight in self.held]
        inputs = (
            Input(column, 0.0, 1.0, False, *ends, float(weight), 0.0)
            for column, ends, weight in read
        )
        nodes = (
            Node(0, 0, (offset, slope, 0.0, 0.0, 0.0, 0.0), True, -np.inf, np.inf, weight)
            for offset, slope, weight in self.bends
        )
        return Network(tuple(inputs), tuple(nodes), self.bias)

    def fitted_as(self, network: Network) -> "Stage":
        weights = np.array([input.weight for input in network.inputs])
        ends = [*np.cumsum([len(self.feedback), len(self.taps)]), len(weights) - len(self.held)]
        feedback, taps, kicks, held = np.split(weights, ends)
        bends = tuple(Bend(*node.coefficients[:2], node.weight) for node in network.nodes)
        return Stage(feedback, taps, network.bias, bends, tuple(kicks), self.stops, held)


class Stages(NamedTuple):
    front: Stage
    curve: Stage
    back: Stage

    @property
    def constants(self) -> int:
        """The hidden signals' units and zeros are free, and the output has a level."""
        return sum(stage.constants for stage in self) - 1

    def stopped(self, stops: Limits) -> "Stages":
        """With the filtered input's memory kept within these."""
        weight = self.curve.held.sum()
        held = np.full(int(stops != NO_STOPS), weight or ALMOST_ZERO)
        curve = replace(
            self.curve, taps=self.curve.taps + weight - held.sum(), stops=stops, held=held
        )
        return Stages(replace(self.front, stops=stops), curve, self.back)

    @property
    def is_stable(self) -> bool:
        return all(stage.is_stable for stage in self)

    @property
    def memory(self) -> int:
        """The rows in which a run forgets its start, or 0 if the poles do not tell."""
        if self.front.bends or self.back.bends or not self.is_stable:
            return 0
        slowest = max(np.abs(stage.poles).max(initial=_FORGOTTEN) for stage in self)
        return int(np.log(_FORGOTTEN) / np.log(slowest)) + sum(len(stage.taps) for stage in self)


def _short(value: float) -> float:
    return float(f"{value:.14g}")
