"""An expression as a live SymPy one."""

from functools import cache
from typing import Any

from fewfit.formula.expression import (
    Call,
    Cases,
    Expr,
    Label,
    Missing,
    Number,
    OneOf,
    Parameter,
    Pi,
    State,
    Step,
    Truth,
    Value,
    Within,
    soft_written_out,
)
from fewfit.optional import require

_NAMES = {
    **{"+": "Add", "*": "Mul", "^": "Pow", "<": "Lt", "<=": "Le", ">": "Gt", ">=": "Ge"},
    **{"==": "Eq", "and": "And", "or": "Or", "not": "Not", "abs": "Abs", "min": "Min"},
    "max": "Max",
}


def to_sympy(expr: Expr) -> Any:
    """In plain symbols named after the columns, with steps written out.

    Fitted numbers are `Float`s and exact ones `Rational`s. The 0 or 1 that answers a question
    about a column is a symbol too, such as `[valve = open]` or `[flow is missing]`.
    """
    require("sympy", "A SymPy expression")
    import sympy as sp
    from sympy.core.parameters import distribute

    @cache
    def step(named: Step) -> Any:
        return convert(named.body)

    def convert(part: Expr) -> Any:
        match part:
            case Number(value, exact):
                return sp.Rational(*part.amount.as_integer_ratio()) if exact else sp.Float(value)
            case Pi():
                return sp.pi
            case Truth(truth):
                return sp.true if truth else sp.false
            case Label(label):
                return sp.Symbol(str(label))
            case Value(input):
                return sp.Symbol(input.name)
            case Parameter(name) | State(name):
                return sp.Symbol(name)
            case Step():
                return step(part)
            case Call("indicator", [Missing() | OneOf(categories=[_]) as test]):
                return sp.Symbol(flag_name(test))
            case Missing():
                return sp.Symbol(flag_name(part)) > 0
            case OneOf(input, categories):
                return sp.Or(*(sp.Symbol(flag_name(OneOf(input, (c,)))) > 0 for c in categories))
            case Within(input):
                return sp.And(*(sp.Rel(sp.Symbol(input.name), b, op) for op, b in part.bounds))
            case Cases(branches, default):
                pairs = [(convert(result), convert(test)) for test, result in branches]
                return sp.Piecewise(*pairs, (convert(default), True))
            case Call("soft", [t]):
                return convert(soft_written_out(t))
            case Call(op, arguments):
                return call(op, *map(convert, arguments))
        raise TypeError(f"SymPy has no form for a {type(part).__name__}.")

    def call(op: str, x: Any, *more: Any) -> Any:
        match op:
            case "/":
                return x / more[0]
            case "log10":
                return sp.log(x, 10)
            case "indicator":
                return sp.Piecewise((1, x), (0, True))
            case "clamp":
                return sp.Min(sp.Max(x, more[0], evaluate=False), more[1], evaluate=False)
        return getattr(sp, _NAMES.get(op, op))(x, *more)

    # Multiplying out would repeat constants, and lose digits where a column lies far from zero.
    with distribute(False):
        return convert(expr)


def flag_name(test: Missing | OneOf) -> str:
    asks = "is missing" if isinstance(test, Missing) else f"= {test.categories[0]}"
    return f"[{test.input.name} {asks}]"
