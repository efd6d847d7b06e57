"""Where an operation is undefined, so that exports guard only those that need it."""

from collections.abc import Sequence

from fewfit.formula.expression import Call, Expr, Number, Pi, Truth, apply


def domain(op: str, arguments: Sequence[Expr]) -> Expr:
    """The condition under which the operation has a value."""
    match op, arguments:
        case "/", [_, divisor]:
            return _not_zero(divisor)
        case "log" | "log10", [x] if not is_positive(x):
            return x > 0
        case "sqrt", [x] if not never_negative(x):
            return x >= 0
        case "asin" | "acos", [x]:
            return apply("abs", x) <= 1
        case "^", [base, exponent] if not is_positive(base):
            return _power_domain(base, exponent)
    return Truth(True)


def is_partial(op: str, arguments: Sequence[Expr]) -> bool:
    return domain(op, arguments) != Truth(True)


def is_whole(expr: Expr) -> bool:
    return isinstance(expr, Number) and expr.value % 1 == 0


def is_positive(expr: Expr) -> bool:
    """Whether that is plain from its shape."""
    match expr:
        case Call("+", terms):
            return all(map(never_negative, terms)) and any(map(is_positive, terms))
        case Call("sqrt", [x]):
            return is_positive(x)
    return isinstance(expr, Pi) or (isinstance(expr, Number) and expr.value > 0)


def never_negative(expr: Expr) -> bool:
    """Whether that is plain from its shape."""
    match expr:
        case Call("abs" | "sqrt" | "exp" | "cosh" | "indicator"):
            return True
        case Call("^", [_, Number(exponent)]):
            return exponent % 2 != 1 or never_negative(expr.parts[0])
        case Call("+" | "*" | "/", parts):
            return all(map(never_negative, parts))
    return is_positive(expr)


def _not_zero(expr: Expr) -> Expr:
    is_known = is_positive(expr) or (isinstance(expr, Number) and expr.value != 0)
    return Truth(True) if is_known else apply("abs", expr) > 0


def _power_domain(base: Expr, exponent: Expr) -> Expr:
    if not isinstance(exponent, Number):
        whole = apply("floor", exponent).equals(exponent)
        return (base > 0) | (base.equals(0) & (exponent >= 0)) | ((base < 0) & whole)
    if is_whole(exponent):
        return Truth(True) if exponent.value > 0 else _not_zero(base)
    return base >= 0 if exponent.value > 0 else base > 0
