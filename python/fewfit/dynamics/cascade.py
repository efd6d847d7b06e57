"""A fitted cascade: three systems in a row, whose two inner signals are never measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq, least_squares

from fewfit._core import Execution
from fewfit.arrays import Floats
from fewfit.base import Model
from fewfit.description import Block, Equations, Paragraph
from fewfit.dynamics.structure import Structure, Term
from fewfit.dynamics.system import Matrices, Noise, System
from fewfit.formula.columns import value
from fewfit.formula.expression import Expr, State, affine, clamp, let, soft
from fewfit.formula.program import Output, Program
from fewfit.gmdh import GMDHRegressor

# The rows of `y_init` that show the first filter's start.
_STARTING_ROWS = 300
# Distances from a guess, as shares of the filtered input's range, at which a level is looked for.
_SEARCHED = np.sinh(np.linspace(-24, 24, 481)) / 20


@dataclass(frozen=True)
class Cascade:
    """It serves wherever a `System` of one input and one output does."""

    front: System
    curve: System
    back: System
    # Of the filtered input in training.
    low: float
    high: float

    is_linear = False
    has_own_order = True
    runs_in_core = True

    def __post_init__(self) -> None:
        for stage in self.stages:
            regressor, structure = stage.regressors[0], stage.structure
            is_one = isinstance(regressor, GMDHRegressor) and len(regressor.model_.networks) == 1
            if len(structure.names) != 2 or structure.increments or not structure.lags(1):
                raise ValueError("Each stage of a cascade has one input and one output, in levels.")
            if not is_one or not _is_plain(regressor.model_):
                raise ValueError("Each stage of a cascade is a sum of its terms and their bends.")
        if self.curve.structure.order or not -np.inf < self.low < self.high < np.inf:
            raise ValueError("A cascade's curve must be static, and have a range.")
        self.structure  # noqa: B018 (it checks the lags)

    @property
    def stages(self) -> tuple[System, ...]:
        return self.front, self.curve, self.back

    @cached_property
    def structure(self) -> Structure:
        """That of its linearisation, in the measured signals alone."""
        front, back = self.front.structure, self.back.structure
        poles = sum(max(stage.y_lags, default=0) for stage in (front, back))
        first, last = (front.lags(1)[end] + back.lags(1)[end] for end in (0, -1))
        terms = [Term(0, lag) for lag in range(1, poles + 1)]
        terms += [Term(1, lag) for lag in range(first, last + 1)]
        return Structure((back.names[0], front.names[1]), 1, tuple(terms), limits=back.limits)

    @property
    def regressors(self) -> tuple[Model, ...]:
        return self.back.regressors

    @property
    def noise(self) -> tuple[Noise, ...]:
        return self.back.noise

    def simulate(self, u: Floats, y_init: Floats, execution: Execution) -> Floats:
        given = min(len(y_init), _STARTING_ROWS)
        start = self._start(u[:given], y_init[:given])
        return self.back.simulate(self._curved(u, start, execution), y_init, execution)

    def predict(self, signals: Floats, steps: int, execution: Execution) -> Floats:
        y, curved = signals[:, :1], self.curved_from_rest(signals, execution)
        predicted = self.back.predict(np.hstack([y, curved]), steps, execution)
        predicted[: self.structure.order] = y[: self.structure.order]
        return predicted

    def curved_from_rest(self, signals: Floats, execution: Execution) -> Floats:
        y, u = np.hsplit(signals, 2)
        return self._curved(u, self._resting_start(u, y), execution)

    def _curved(self, u: Floats, start: Floats, execution: Execution) -> Floats:
        """The second filter's input, where the first filter's output begins as `start`."""
        if self.front.structure.y_lags:
            x = self.front.simulate(u, start[:, None], execution)
        else:
            x = self.front.simulate(np.vstack([u[:1], u]), start[:1, None], execution)[1:]
        return _values(self.curve, x)[:, None]

    def last_stage(self, u: Floats) -> tuple[System, Floats]:
        return self.back, _values(self.curve, np.array([[self._filtered_level(u[0])]]))

    def linearize(self, window: Floats, spreads: Floats) -> Matrices:
        """With the first filter at rest under the window's last input."""
        y, u = window[-1]
        x = self._filtered_level(u)
        v = _values(self.curve, np.array([[x]]))[0]
        denominator = numerator = np.ones(1)
        for stage, levels in zip(self.stages, [(x, u), (v, x), (y, v)], strict=True):
            structure = stage.structure
            C, D = stage.linearize(np.tile(levels, (structure.order + 1, 1)), spreads)[2:]
            own, source = np.split(C[0], [max(structure.y_lags, default=0)])
            denominator = np.convolve(denominator, [1, *-own])
            numerator = np.convolve(numerator, [D[0, 0], *source])
        slopes = [
            numerator[t.lag] if t.signal else -denominator[t.lag] for t in self.structure.terms
        ]
        return self.structure.compiled.state_space(np.array([slopes]))[:4]

    def step(
        self, inputs: Sequence[Expr], history: Floats
    ) -> tuple[list[Expr], list[tuple[State, Expr]]]:
        """The state starts at rest, at the last row of `history`."""
        y, u = history[-1]
        (x,) = self._resting_start(history[-1:, 1:], history[-1:, :1])
        v = _values(self.curve, np.array([[x]]))[0]
        signals, updates = list(inputs), []
        for stage, levels in zip(self.stages, [(x, u), (v, x), (y, v)], strict=True):
            signals, own = stage.step(signals, np.array([levels]))
            updates += own
        return signals, updates

    def blocks(self) -> list[Block]:
        (x, u), (y, v) = self.front.structure.names, self.back.structure.names
        notes = [
            f"{x} is {u} through a filter, {v} is a curve of {x}, and {y} is {v} through a filter.",
            f"{x} and {v} are not measured, and their scales are arbitrary.",
            *self.back.structure.limit_notes,
        ]
        body = None
        for stage in self.stages:
            source = None if body is None else let(stage.structure.name(Term(1, 0)), body)
            body = _expression(stage, source)
        assert body is not None
        return [Equations(Program([Output(f"{y}[t]", body)])), Paragraph(notes, "footnote")]

    def _filtered_level(self, u: float) -> float:
        return self._nearest_root(
            lambda x: _drift(self.front, x, np.full_like(x, u)), (self.low + self.high) / 2
        )

    def _resting_start(self, u: Floats, y: Floats) -> Floats:
        """The filtered input that keeps the output at its first value, if one in range does."""
        settled, level = self._filtered_level(u[0, 0]), y[0, 0]

        def drift(x: Floats) -> Floats:
            is_known = (x >= min(self.low, settled)) & (x <= max(self.high, settled))
            change = _drift(self.back, np.full_like(x, level), _values(self.curve, x[:, None]))
            return np.where(is_known, change, np.nan)

        has_memory = bool(self.front.structure.y_lags)
        return np.array([self._nearest_root(drift, settled) if has_memory else settled])

    def _start(self, u: Floats, y: Floats) -> Floats:
        """The first filter's first values that best explain the outputs, drawn toward rest."""
        rest, first = self._resting_start(u, y), self.back.structure.order
        count = min(max(self.front.structure.y_lags, default=0), len(u))
        if not count or not self.noise or np.isnan(y[first:]).all():
            return rest
        execution, spread = Execution(1), (self.high - self.low) / 4
        error = np.sqrt(self.noise[0].predicting_sensor + self.noise[0].predicting_process)

        def residuals(moves: Floats) -> Floats:
            curved = self._curved(u, rest + spread * np.cumsum(moves), execution)
            misses = (self.back.predict(np.hstack([y, curved]), 1, execution) - y)[first:] / error
            return np.append(np.nan_to_num(misses).clip(-1e50, 1e50), moves)

        moves = least_squares(residuals, np.zeros(count), method="lm", max_nfev=8 * (count + 1)).x
        return rest + spread * np.cumsum(moves)

    def _nearest_root(self, function: Callable[[Floats], Floats], guess: float) -> float:
        """Or the point that comes nearest to being one."""
        points = guess + (self.high - self.low) * _SEARCHED
        with np.errstate(all="ignore"):
            values = function(points)
            (crossings,) = np.nonzero(values[:-1] * values[1:] <= 0)
        if not len(crossings):
            return guess if np.isnan(values).all() else float(points[np.nanargmin(np.abs(values))])
        k = crossings[np.argmin(np.abs(crossings + 0.5 - len(points) // 2))]
        root = brentq(lambda x: function(np.array([x]))[0], points[k], points[k + 1], disp=False)
        return float(root)


Plant = System | Cascade


def _is_plain(model: Any) -> bool:
    (network,) = model.networks
    count = len(network.inputs)
    unscaled = all(i[1:4] == (0, 1, False) and not i.trend for i in network.inputs)
    bends = all(n.smooth and n.p < count and not any(n.coefficients[2:]) for n in network.nodes)
    return model.design.is_plain and unscaled and bends


def _values(stage: System, terms: Floats) -> Floats:
    network = stage.regressors[0].model_.networks[0]
    return network.compiled.predict(terms, Execution(1))


def _expression(stage: System, source: Expr | None) -> Expr:
    """On one line, where a network would name each of its inputs and nodes."""
    model = stage.regressors[0].model_
    (network,) = model.networks

    def read(regressor: int) -> Expr:
        if source is not None and stage.structure.terms[regressor] == Term(1, 0):
            return source
        return value(model.schema, regressor)

    terms = [clamp(read(input.regressor), input.low, input.high) for input in network.inputs]
    bends = [
        soft(affine(n.coefficients[0], n.coefficients[1:2], [terms[n.p]])) for n in network.nodes
    ]
    return affine(network.bias, network.weights, [*terms, *bends])


def _drift(stage: System, own: Floats, source: Floats) -> Floats:
    """The change in one step, after both signals have rested at these levels."""
    signals = [term.signal for term in stage.structure.terms]
    return _values(stage, np.column_stack([own, source])[:, signals]) - own
