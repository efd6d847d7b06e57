"""A fitted cascade: three systems in a row, whose two inner signals are never measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.arrays import Floats
from fewfit.base import Compiled, Model
from fewfit.description import Block, Equations, Paragraph
from fewfit.dynamics.structure import Structure, Term
from fewfit.dynamics.system import Matrices, Noise, System
from fewfit.formula.columns import value
from fewfit.formula.expression import Expr, State, affine, clamp, let, soft
from fewfit.formula.program import Output, Program
from fewfit.gmdh import GMDHRegressor


@dataclass(frozen=True)
class Cascade(Compiled):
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
            regressor = stage.regressors[0]
            is_one = isinstance(regressor, GMDHRegressor) and len(regressor.model_.networks) == 1
            if not is_one or not _is_plain(regressor.model_) or not stage.structure.lags(1):
                raise ValueError("Each stage of a cascade is a sum of its terms and their bends.")
        self.compiled, self.structure  # noqa: B018 (they check the rest)

    @cached_property
    def compiled(self) -> core.Cascade:
        front, curve, back = (stage.compiled for stage in self.stages)
        assert front and curve and back
        return core.Cascade(front, curve, back, self.low, self.high)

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
        return self.compiled.simulate(u, y_init, execution)

    def predict(self, signals: Floats, steps: int, execution: Execution) -> Floats:
        y, curved = signals[:, :1], self.curved_from_rest(signals, execution)
        predicted = self.back.predict(np.hstack([y, curved]), steps, execution)
        predicted[: self.structure.order] = y[: self.structure.order]
        return predicted

    def curved_from_rest(self, signals: Floats, execution: Execution) -> Floats:
        y, u = signals[0]
        return self.compiled.curved(signals[:, 1:], self.compiled.resting_level(u, y), execution)

    def last_stage(self, u: Floats) -> tuple[System, Floats]:
        return self.back, _values(self.curve, np.array([[self.compiled.settled_level(u[0])]]))

    def linearize(self, window: Floats, spreads: Floats) -> Matrices:
        """With the first filter at rest under the window's last input."""
        y, u = window[-1]
        x = self.compiled.settled_level(u)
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
        x = self.compiled.resting_level(u, y)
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
