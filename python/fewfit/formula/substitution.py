"""Putting numbers or expressions in the place of leaves."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from fewfit.formula.expression import (
    Call,
    Cases,
    Expr,
    Operand,
    Step,
    cases,
    let,
    operand,
    product,
    total,
)

# Through the ordinary operators, so that signs and constants merge as if written by hand.
_BUILDERS: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: total(terms),
    "*": lambda *factors: product(factors),
    "/": operator.truediv,
    "^": operator.pow,
}


def substitute(expr: Expr, values: Mapping[Any, Operand]) -> Expr:
    """`values` maps leaves, such as `Parameter("k")`, to what takes their place, in steps too."""
    return substitution({leaf: operand(value) for leaf, value in values.items()})(expr)


def substitution(values: Mapping[Any, Expr]) -> Callable[[Expr], Expr]:
    """The same for several expressions, which go on sharing their steps."""
    known = dict(values)

    def rebuilt(part: Expr) -> Expr:
        if part in known:
            return known[part]
        match part:
            case Step(name, body):
                return known.setdefault(part, let(name, rebuilt(body)))
            case Cases(branches, default):
                return cases([(rebuilt(c), rebuilt(r)) for c, r in branches], rebuilt(default))
            case Call(op, arguments):
                parts = tuple(map(rebuilt, arguments))
                return _BUILDERS[op](*parts) if op in _BUILDERS else Call(op, parts)
        return part

    return rebuilt
