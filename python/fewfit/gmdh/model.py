"""A fitted GMDH model as plain data. `fewfit/gmdh.hpp` defines what each field means."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fewfit import _core
from fewfit._core import gmdh as core
from fewfit.arrays import Floats, Ints
from fewfit.prediction.intervals import size_ratio
from fewfit.prediction.profile import Profile, Range
from fewfit.table.design import Design
from fewfit.table.knowledge import Loss
from fewfit.table.schema import Schema
from fewfit.table.targets import Classes


class Input(NamedTuple):
    regressor: int
    centre: float
    spread: float
    compressed: bool
    low: float
    high: float
    weight: float
    trend: float


class Node(NamedTuple):
    # Slots: the network's inputs come first, then its nodes.
    p: int
    q: int
    # Of 1, p, q, p·q, p² and q².
    coefficients: tuple[float, float, float, float, float, float]
    smooth: bool
    low: float
    high: float
    weight: float
    # −1 takes the lesser of the part in 1 and p and the part in q, and 1 the greater.
    kink: int = 0


@dataclass(frozen=True)
class Network:
    inputs: tuple[Input, ...]
    nodes: tuple[Node, ...]
    bias: float

    @classmethod
    def from_core(cls, fitted: core.Network) -> "Network":
        inputs, nodes, bias = fitted.fields()
        network = cls(tuple(map(Input._make, inputs)), tuple(map(Node._make, nodes)), bias)
        vars(network)["compiled"] = fitted
        return network

    @property
    def weights(self) -> list[float]:
        """Each slot's weight in the output."""
        return [input.weight for input in self.inputs] + [node.weight for node in self.nodes]

    @cached_property
    def compiled(self) -> core.Network:
        return core.Network(self.inputs, self.nodes, self.bias)


@dataclass(frozen=True)
class Step:
    """The best network found at one size."""

    network: Network
    size: int
    score: float
    error_quantiles: Floats


@dataclass(frozen=True)
class Path:
    steps: tuple[Step, ...]
    chosen: int
    # The error at which Huber or quantile loss turned from quadratic to linear.
    loss_scale: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.chosen < len(self.steps):
            raise ValueError(f"Step {self.chosen} is chosen, of {len(self.steps)}.")
        if any(step.error_quantiles.ndim != 1 for step in self.steps):
            raise ValueError("Error quantiles must be a flat list.")

    @property
    def step(self) -> Step:
        return self.steps[self.chosen]


@dataclass(frozen=True)
class Outlier:
    """A training row that the search set aside, for its value in a `column` or else a `target`."""

    row: int
    column: int | None
    target: int = 0


@dataclass(frozen=True)
class GMDHModel:
    design: Design
    # For each target, or each class's log-odds, the networks that are averaged. Two classes need
    # only the second's log-odds.
    outputs: tuple[tuple[Path, ...], ...]
    # The regressors that any step uses, and evenly spaced quantiles of each in training.
    profiled: Ints
    quantiles: Floats
    # A regressor has target names and a classifier has classes.
    targets: tuple[str, ...] = ()
    y_is_matrix: bool = False
    classes: Classes | None = None
    # Its errors are those of the chosen steps. Format version 1 has none.
    profile: Profile | None = None
    # A regressor's. Under Poisson and gamma loss, the networks give the prediction's logarithm.
    loss: Loss = field(default_factory=Loss)
    # The targets, by position, whose predictions are kept from being negative.
    non_negative: tuple[int, ...] = ()
    outliers: tuple[Outlier, ...] = ()

    def __post_init__(self) -> None:
        labels = len(self.classes.labels) if self.classes else 0
        expected = len(self.targets) + (1 if labels <= 2 and self.classes else labels)
        if not self.outputs or len(self.outputs) != expected or not all(self.outputs):
            raise ValueError(f"Expected networks for {expected} outputs.")
        for path in self.paths:
            for step in path.steps:
                step.network.compiled.check(len(self.design.regressors))
        if self.profiled.tolist() != regressors_on(self.paths) or not (
            self.quantiles.shape[:-1] == self.profiled.shape and self.quantiles.shape[-1] > 1
        ):
            raise ValueError("The training quantiles do not match the networks' inputs.")
        if not all(0 <= j < len(self.targets) for j in self.non_negative) or not all(
            0 <= o.target < len(self.targets)
            if o.column is None
            else 0 <= o.column < len(self.schema.columns)
            for o in self.outliers
        ):
            raise ValueError("A target or column that the model refers to is absent.")
        if self.profile is not None:
            self.profile.check(self.schema, len(self.targets))

    @property
    def schema(self) -> Schema:
        return self.design.schema

    @property
    def paths(self) -> list[Path]:
        return [path for members in self.outputs for path in members]

    @property
    def networks(self) -> list[Network]:
        return [path.step.network for path in self.paths]

    @property
    def used_regressors(self) -> list[int]:
        return sorted({input.regressor for network in self.networks for input in network.inputs})

    @property
    def path_columns(self) -> Ints:
        """The columns that any step uses."""
        return np.unique(self.design.sources[self.profiled])

    @property
    def held_out_errors(self) -> list[Floats]:
        """For each output, the ascending absolute errors of its networks."""
        return [np.sort(np.hstack([p.step.error_quantiles for p in ps])) for ps in self.outputs]

    def profile_of_version_1(self) -> Profile:
        """From what such a model kept: quantiles of its regressors, and of its errors."""
        regressors, ranges = self.design.regressors, {}
        gaps = {regressor.column for regressor in regressors if regressor.kind == "missing"}
        for i in self.used_regressors:
            regressor, (values,) = regressors[i], self.quantiles_of([i]).tolist()
            j, is_value = regressor.column, regressor.kind == "value"
            if is_value or j not in ranges or (regressor.kind == "equals" and np.median(values)):
                low, high = (values[0], values[-1]) if is_value else (-np.inf, np.inf)
                typical = regressor.fill if is_value else float(regressor.category)
                ranges[j] = Range(j, low, high, typical, j in gaps)
        errors = tuple(tuple(p.step.error_quantiles for p in ps) for ps in self.outputs)
        return Profile(tuple(ranges.values()), absolute_errors=errors if self.targets else ())

    def name_of(self, outlier: Outlier) -> str:
        column = outlier.column
        return self.targets[outlier.target] if column is None else self.schema.columns[column].name

    def quantiles_of(self, regressors: list[int]) -> Floats:
        return self.quantiles[np.searchsorted(self.profiled, regressors)]

    def choosing(self, steps: tuple[int, ...]) -> "GMDHModel":
        """The model with another step chosen on each of `paths`."""
        chosen = iter(steps)
        outputs = tuple(tuple(replace(p, chosen=next(chosen)) for p in ps) for ps in self.outputs)
        other = replace(self, outputs=outputs)
        if self.profile is None or not self.profile.errors:
            return other
        changes = zip(self.profile.errors, other.held_out_errors, self.held_out_errors, strict=True)
        errors = tuple(errors.scaled(size_ratio(new, old)) for errors, new, old in changes)
        return replace(other, profile=replace(self.profile, errors=errors))

    def evaluate(self, regressors: Floats, execution: _core.Execution) -> list[Floats]:
        """Each output, on the rows of `design.matrix`."""
        results = []
        for j, members in enumerate(self.outputs):
            values = [path.step.network.compiled.predict(regressors, execution) for path in members]
            output = values[0] if len(values) == 1 else np.mean(values, axis=0)
            if self.loss.is_logarithmic:
                np.exp(output, out=output)
            elif j in self.non_negative and not output.min(initial=0) >= 0:
                np.maximum(output, 0.0, out=output)
            results.append(output)
        return results


def regressors_on(paths: list[Path]) -> list[int]:
    steps = [step for path in paths for step in path.steps]
    return sorted({input.regressor for step in steps for input in step.network.inputs})
