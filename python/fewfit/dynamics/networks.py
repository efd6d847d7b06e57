"""Changes to a GMDH network that fit it for running in a feedback loop."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.arrays import Floats, Ints
from fewfit.decimals import round_to
from fewfit.dynamics.structure import Structure
from fewfit.gmdh.model import Input, Network

# A clamp that acts on a larger share of the rows models a limit of the plant.
_RARELY = 0.001


def linear_network(x: Floats, y: Floats) -> Network:
    """Least squares, as a network with no node."""
    centres, spreads = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    weights = np.linalg.lstsq((x - centres) / spreads, y - y.mean(), rcond=1e-10)[0]
    inputs = (
        Input(int(j), centres[j], spreads[j], False, -np.inf, np.inf, weights[j], 0.0)
        for j in np.flatnonzero(np.isfinite(spreads))
    )
    return Network(tuple(inputs), (), float(y.mean()))


def affine_network(slopes: Floats, intercept: float) -> Network:
    inputs = (
        Input(int(j), 0.0, 1.0, False, -np.inf, np.inf, float(slopes[j]), 0.0)
        for j in np.flatnonzero(slopes)
    )
    return Network(tuple(inputs), (), float(intercept))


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
    inputs = tuple(_wider(input, 2) for input in network.inputs)
    return replace(network, inputs=inputs, nodes=tuple(_wider(node, 4) for node in network.nodes))


def with_room(network: Network, x: Floats) -> Network:
    """With room again in each node's clamp that refinement has left close to the values at x."""
    nodes = list(network.nodes)
    for k, node in enumerate(network.nodes):
        if node.smooth or node.high == np.inf:
            continue
        values = _before_clamp(replace(network, nodes=tuple(nodes[: k + 1])), x)
        room = _wider(node._replace(low=float(values.min()), high=float(values.max())), 2)
        if np.mean(values < node.low) < _RARELY:
            node = node._replace(low=min(node.low, room.low))
        if np.mean(values > node.high) < _RARELY:
            node = node._replace(high=max(node.high, room.high))
        nodes[k] = node
    return replace(network, nodes=tuple(nodes))


def with_feedback_trends(network: Network, structure: Structure, x: Floats) -> Network:
    """Beyond their clamps, the fed-back terms go on with the mean slopes that they have inside.

    Lagged outputs are nearly collinear, and slopes from any other fit need not add up to a stable
    recursion with those of the terms that have no clamp.
    """
    clamped = [i for i in network.inputs if i.high < np.inf and _is_fed_back(i, structure)]
    if not clamped:
        return network
    unclamped = {i: i._replace(weight=0.0) for i in network.inputs if i.high == np.inf}
    rest = replace(network, inputs=tuple(unclamped.get(i, i) for i in network.inputs))
    read = [i for i in network.inputs if i not in unclamped]
    linear = linear_network(
        x[:, [i.regressor for i in read]], rest.compiled.predict(x, Execution(1))
    )
    slopes = {read[i.regressor]: i.weight / i.spread for i in linear.inputs}
    inputs = (
        i._replace(trend=slopes.get(i, 0.0) * i.spread * (not i.compressed)) if i in clamped else i
        for i in network.inputs
    )
    return replace(network, inputs=tuple(inputs))


def system_of(networks: Sequence[Network], structure: Structure) -> core.System:
    return core.System(structure.compiled, [network.compiled for network in networks])


def stabilised(
    networks: Sequence[Network], structure: Structure, signals: Floats, rows: Ints
) -> list[Network]:
    """Such that no run grows by feedback, however far it strays from the training range.

    Nodes are bounded, so far away a model is linear. If that recursion is unstable, every fed-back
    term is clamped and has no trend. A model with no nodes is left to be what the data says.
    """
    x = structure.examples(signals, rows)[0]
    kept = [with_feedback_trends(network, structure, x) for network in networks]
    far: Floats = np.outer(
        np.arange(2.0, structure.order + 3) ** 2, 1e9 * np.nanmax(np.abs(signals), axis=0)
    )
    radius = np.abs(np.linalg.eigvals(system_of(kept, structure).linearize(far)[0])).max(initial=0)
    if radius <= 1 + 1e-6 or not any(network.nodes for network in kept):
        return kept

    def bounded(input: Input) -> Input:
        if not _is_fed_back(input, structure):
            return input
        if input.high == np.inf:
            values = x[:, input.regressor]
            input = _wider(input._replace(low=float(values.min()), high=float(values.max())), 4)
        return input._replace(trend=0.0)

    return [replace(network, inputs=tuple(map(bounded, network.inputs))) for network in kept]


def without_idle_lags(
    networks: Sequence[Network], structure: Structure, signals: Sequence[int]
) -> tuple[list[Network], Structure]:
    """Without the terms of these signals that no network reads."""
    read = {input.regressor for network in networks for input in network.inputs}
    kept = structure.needed(read, signals)
    renumbered = [
        replace(n, inputs=tuple(i._replace(regressor=kept.index(i.regressor)) for i in n.inputs))
        for n in networks
    ]
    return renumbered, structure.reading(kept)


def as_affine(network: Network, terms: int) -> tuple[Floats, float] | None:
    """The slopes and intercept, if that is all that the network is."""
    if network.nodes or any(i.compressed or i.high < np.inf for i in network.inputs):
        return None
    slopes = np.zeros(terms)
    for input in network.inputs:
        slopes[input.regressor] += input.weight / input.spread
    return slopes, network.bias - sum(i.weight * i.centre / i.spread for i in network.inputs)


def rounded(network: Network, digits: int, unit: float) -> Network:
    """With this many decimals in each node, and as many digits of `unit` in each weight."""
    short = partial(round_to, resolution=unit, further_digits=digits)
    inputs = (
        input._replace(weight=short(input.weight), trend=short(input.trend))
        for input in network.inputs
    )
    nodes = (
        node._replace(
            coefficients=tuple(round(a, digits) for a in node.coefficients),  # type: ignore[arg-type]
            weight=short(node.weight),
        )
        for node in network.nodes
    )
    return replace(network, inputs=tuple(inputs), nodes=tuple(nodes), bias=short(network.bias))


def _is_fed_back(input: Input, structure: Structure) -> bool:
    return structure.terms[input.regressor].signal < structure.outputs


def _before_clamp(network: Network, x: Floats) -> Floats:
    """The values of the last node."""
    inputs = tuple(input._replace(weight=0.0, trend=0.0) for input in network.inputs)
    *earlier, last = (node._replace(weight=0.0) for node in network.nodes)
    nodes = (*earlier, last._replace(low=-np.inf, high=np.inf, weight=1.0))
    return Network(inputs, nodes, 0.0).compiled.predict(x, Execution(1))


def _wider(part: Any, factor: float) -> Any:
    room = (factor - 1) / 2 * (part.high - part.low)
    if room == np.inf:
        return part
    low, high = (round_to(end, room / 10) for end in (part.low - room, part.high + room))
    return part._replace(low=low, high=high)
