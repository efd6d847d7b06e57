"""A GMDH model as expressions."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewfit.formula.expression import (
    Call,
    Expr,
    apply,
    clamp,
    let,
    maximum,
    minimum,
    operand,
    product,
    soft,
    total,
)
from fewfit.gmdh.model import GMDHModel, Input, Network

_NOTHING, _TWO = operand(0), operand(2)


def output_expressions(model: GMDHModel, regressors: Sequence[Expr]) -> list[Expr]:
    """Each output, given an expression for each regressor."""
    outputs = _means([[p.step.network for p in paths] for paths in model.outputs], regressors)
    if model.loss.is_logarithmic:
        return [apply("exp", output) for output in outputs]
    return [maximum([0, e]) if j in model.non_negative else e for j, e in enumerate(outputs)]


def ordinary_expressions(model: GMDHModel, regressors: Sequence[Expr]) -> list[Expr]:
    """The same before any link or floor, and without the ramps toward a column's outliers."""

    def without_ramps(network: Network) -> Network:
        medians = np.median(model.quantiles_of([i.regressor for i in network.inputs]), axis=1)
        inputs = (
            i if i.low <= median <= i.high else i._replace(weight=0.0)
            for i, median in zip(network.inputs, medians, strict=True)
        )
        return replace(network, inputs=tuple(inputs))

    return _means([[without_ramps(p.step.network) for p in ps] for ps in model.outputs], regressors)


def _means(outputs: list[list[Network]], regressors: Sequence[Expr]) -> list[Expr]:
    writer = _Writer(regressors)
    return [total(map(writer.network, members)) / len(members) for members in outputs]


class _Writer:
    """Inputs are u1, u2, … and nodes z1, z2, …, numbered through all of a model's networks."""

    def __init__(self, regressors: Sequence[Expr]) -> None:
        self._regressors = regressors
        self._inputs = itertools.count(1)
        self._nodes = itertools.count(1)

    def network(self, network: Network) -> Expr:
        slots: list[Expr] = []
        trends = []
        for input in network.inputs:
            x = self._regressors[input.regressor]
            if isinstance(x, Call) and x.op == "indicator" and input.low <= 0 and input.high >= 1:
                slots.append(_scaled(input, x))
                continue
            clamped = clamp(x, input.low, input.high)
            value = let(f"u{next(self._inputs)}", _scaled(input, clamped))
            slots.append(value)
            if input.trend:
                trends.append(input.trend * ((x - clamped) / input.spread))
        for node in network.nodes:
            number = next(self._nodes)
            p, q = slots[node.p], slots[node.q]
            monomials = (), (p,), (q,), (p, q), (p**_TWO,), (q**_TWO,)
            pairs = zip(node.coefficients, monomials, strict=True)
            terms = [product([a, *m]) if a else _NOTHING for a, m in pairs]
            body = total(terms)
            if node.kink:
                body = (minimum if node.kink < 0 else maximum)([total(terms[:2]), terms[2]])
            if node.smooth:
                slots.append(let(f"z{number}", soft(body)))
            else:
                slots.append(let(f"z{number}", clamp(body, node.low, node.high)))
        terms = [weight * slot for weight, slot in zip(network.weights, slots, strict=True)]
        if trends:
            terms.append(let("beyond_range", total(trends)))
        return total([network.bias, *terms])


def _scaled(input: Input, x: Expr) -> Expr:
    scaled = (x - input.centre) / input.spread
    return apply("asinh", scaled) if input.compressed else scaled
