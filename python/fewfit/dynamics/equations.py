"""Between fitted regressors and the functions that the core runs and refines."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fewfit._core import Execution
from fewfit.arrays import Floats
from fewfit.data.design import Design, Regressor
from fewfit.data.schema import Column, Schema
from fewfit.exporting.expression import Expr
from fewfit.gmdh import GMDHRegressor
from fewfit.gmdh.model import GMDHModel, Input, Network, Path, Step, regressors_on
from fewfit.pwa import PWARegressor
from fewfit.pwa.modes import Modes
from fewfit.pwa.regressor import PWAModel

OWN = (GMDHRegressor, PWARegressor)


def function_of(regressor: GMDHRegressor | PWARegressor) -> Any:
    if isinstance(regressor, PWARegressor):
        return regressor.model_.modes.equations, regressor.model_.modes.scores
    return mean_network(regressor.model_.networks).compiled


def regressor_of(
    function: Any, x: Floats, y: Floats, names: Sequence[str], target: str, like: Any = None
) -> GMDHRegressor | PWARegressor:
    """The regressor that computes a function, with the settings of `like` if that is its kind."""
    schema = Schema(tuple(map(Column, names)), named=True)
    design = Design(
        schema, tuple(Regressor(j, fill=float(m)) for j, m in enumerate(x.mean(axis=0)))
    )
    execution = Execution(1)
    if isinstance(function, tuple):
        regressor = clone(like) if isinstance(like, PWARegressor) else PWARegressor(1)
        equations, scores = function
        regressor._adopt(
            PWAModel(design, target, Modes.measured(equations, scores, x, y, execution))
        )
        return regressor
    network = Network.from_core(function)
    error = float(np.sqrt(np.mean((function.predict(x, execution) - y) ** 2)))
    path = Path((Step(network, len(network.nodes), error, np.empty(0)),), 0)
    used = np.array(regressors_on([path]), dtype=np.int64)
    quantiles = np.quantile(x[:, used], np.linspace(0, 1, 17), axis=0).T
    regressor = clone(like) if isinstance(like, GMDHRegressor) else GMDHRegressor()
    regressor._adopt(GMDHModel(design, ((path,),), used, quantiles, (target,)))
    return regressor


def fitted(estimator: Any, x: Floats, y: Floats, names: Sequence[str], target: str) -> Any:
    """A fitted clone. A linear model from outside comes back as a one-mode PWARegressor."""
    if isinstance(estimator, OWN):
        return clone(estimator).fit(pd.DataFrame(x, columns=names), pd.Series(y, name=target))
    regressor = clone(estimator).fit(x, y)
    slopes = np.ravel(getattr(regressor, "coef_", []))
    if len(slopes) != x.shape[1]:
        return regressor
    # Not everything that has coefficients is linear in its inputs.
    probes = np.vstack([x[:200], x[:200] + 3 * x.std(axis=0)])
    predictions = np.ravel(regressor.predict(probes))
    offsets = predictions - probes @ slopes
    if not np.ptp(offsets) <= 1e-12 * (np.abs(probes) @ np.abs(slopes) + np.abs(offsets)).max():
        return regressor
    return regressor_of(affine_function(slopes, offsets[0]), x, y, names, target)


def affine_function(slopes: Floats, intercept: float) -> tuple[Floats, Floats]:
    equation = np.append(slopes, intercept)[None]
    return equation, np.zeros_like(equation)


def linear_network(x: Floats, y: Floats) -> Network:
    """Least squares, as a network with no node."""
    centres, spreads = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    weights = np.linalg.lstsq((x - centres) / spreads, y - y.mean(), rcond=1e-10)[0]
    inputs = (
        Input(int(j), centres[j], spreads[j], False, -np.inf, np.inf, weights[j], 0.0)
        for j in np.flatnonzero(np.isfinite(spreads))
    )
    return Network(tuple(inputs), (), float(y.mean()))


def mean_network(networks: Sequence[Network]) -> Network:
    """One network whose output is the mean of theirs."""
    if len(networks) == 1:
        return networks[0]
    share = 1 / len(networks)
    inputs: list[Any] = []
    nodes: list[Any] = []
    for network in networks:
        first_node = sum(len(other.inputs) for other in networks) + len(nodes)
        slots = [
            *range(len(inputs), len(inputs) + len(network.inputs)),
            *range(first_node, first_node + len(network.nodes)),
        ]
        inputs += [
            i._replace(weight=i.weight * share, trend=i.trend * share) for i in network.inputs
        ]
        nodes += [
            node._replace(p=slots[node.p], q=slots[node.q], weight=node.weight * share)
            for node in network.nodes
        ]
    return Network(tuple(inputs), tuple(nodes), share * sum(network.bias for network in networks))


def widened(network: Network) -> Network:
    """With room in each clamp for a plant that swings twice as far as in the rows fitted."""

    def wider(part: Any, factor: float) -> Any:
        room = (factor - 1) / 2 * (part.high - part.low)
        return part._replace(low=part.low - room, high=part.high + room) if room < np.inf else part

    inputs = tuple(wider(input, 2) for input in network.inputs)
    return replace(network, inputs=inputs, nodes=tuple(wider(n, 4) for n in network.nodes))


def rounded(network: Network, digits: int, unit: float) -> Network:
    """With this many decimals in each node, and as many digits of `unit` in each weight."""
    decimals = digits - int(np.floor(np.log10(unit)))
    inputs = (input._replace(weight=round(input.weight, decimals)) for input in network.inputs)
    nodes = (
        node._replace(
            coefficients=tuple(round(a, digits) for a in node.coefficients),  # type: ignore[arg-type]
            weight=round(node.weight, decimals),
        )
        for node in network.nodes
    )
    return replace(
        network, inputs=tuple(inputs), nodes=tuple(nodes), bias=round(network.bias, decimals)
    )


def expression_of(regressor: Any, terms: Sequence[Expr]) -> Expr:
    if isinstance(regressor, PWARegressor):
        return regressor.model_.modes.expressions(terms)[0]
    if isinstance(regressor, GMDHRegressor):
        return regressor.expressions(terms)[0]
    raise ValueError(f"A {type(regressor).__name__} has no formula to export.")


def predictions_of(regressor: Any, x: Floats) -> Floats:
    """NaN for a row that is not finite, or too large for a regressor that works in float32."""
    usable = (np.abs(x) < 1e38).all(axis=1)
    result = np.full(len(x), np.nan)
    if usable.any():
        rows = x[usable]
        if isinstance(regressor, OWN):
            rows = pd.DataFrame(rows, columns=regressor.feature_names_in_)
        result[usable] = np.ravel(regressor.predict(rows))
    return result
