"""A GMDH model as expressions, and as one polynomial."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from fewfit.formula.expression import Call, Expr, apply, clamp, let, operand, soft, total
from fewfit.gmdh.model import GMDHModel, Input, Network

MAX_POLYNOMIAL_TERMS = 5000


def output_expressions(model: GMDHModel, regressors: Sequence[Expr]) -> list[Expr]:
    """Each output, given an expression for each regressor."""
    writer = _Writer(regressors)
    return [
        total(writer.network(path.step.network) for path in members) / len(members)
        for members in model.outputs
    ]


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
            terms = [operand(1), p, q, p * q, p**2, q**2]
            body = total(a * term for a, term in zip(node.coefficients, terms, strict=True))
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


# Coefficients by monomial, a monomial being the sorted regressors that it multiplies.
Polynomial = dict[tuple[int, ...], float]


def expanded(networks: Sequence[Network]) -> Polynomial:
    """The mean of the networks inside their bounds."""
    return _combined([(1 / len(networks), _expanded(network)) for network in networks])


def _expanded(network: Network) -> Polynomial:
    if any(n.smooth for n in network.nodes) or any(i.compressed for i in network.inputs):
        raise ValueError(
            'This model has smooth nodes or asinh inputs; fit with bounds="clamp" for a polynomial.'
        )
    one: Polynomial = {(): 1.0}
    slots: list[Polynomial] = [
        {(i.regressor,): 1 / i.spread, (): -i.centre / i.spread} for i in network.inputs
    ]
    for node in network.nodes:
        p, q = slots[node.p], slots[node.q]
        factors = [(one, one), (p, one), (q, one), (p, q), (p, p), (q, q)]
        terms = zip(node.coefficients, factors, strict=True)
        slots.append(_combined([(a, _product(*pair)) for a, pair in terms if a]))
    return _combined([(network.bias, one), *zip(network.weights, slots, strict=True)])


def _combined(parts: Sequence[tuple[float, Polynomial]]) -> Polynomial:
    result: Polynomial = defaultdict(float)
    for weight, polynomial in parts:
        for monomial, coefficient in polynomial.items():
            result[monomial] += weight * coefficient
    return {monomial: value for monomial, value in result.items() if value}


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    result: Polynomial = defaultdict(float)
    for (first, a), (second, b) in itertools.product(left.items(), right.items()):
        result[tuple(sorted(first + second))] += a * b
        if len(result) > MAX_POLYNOMIAL_TERMS or len(first + second) > 64:
            raise ValueError(
                f"Expanded, this network has over {MAX_POLYNOMIAL_TERMS} terms or a degree over "
                "64; take a smaller one with at_size()."
            )
    return result
