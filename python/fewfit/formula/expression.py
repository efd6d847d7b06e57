"""The one form from which every formula and export is printed.

A model builds expressions with ordinary operators and the functions here, starting from the leaves
that `fewfit.formula.columns` makes. `let` names a step, and a `Program` lists the results.
Arithmetic keeps the order in which it is written.

An `int` or a `Fraction` is an exact number, and a `float` a fitted one. An undefined value is NaN
and makes NaN of all arithmetic on it, `min`, `max` and `clamp` included: x / 0, the logarithm of
x ≤ 0, a negative power of 0, a fractional power of x < 0, and asin or acos beyond ±1. A comparison
with NaN is false. Overflow gives infinity.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from numbers import Rational
from typing import Literal, overload

from fewfit.table.schema import Column

Function = Literal[
    "abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "asin", "acos", "atan",
    "sinh", "cosh", "tanh", "asinh", "erf", "floor",
]  # fmt: skip
COMPARISONS = ("<", "<=", ">", ">=", "==")

# Longer lists are grouped, as compilers and databases limit depth and arguments.
_LONGEST_LIST = 60
_serial = itertools.count()


class Expr:
    """A number, a class label or a condition. In arithmetic a condition is 1 or 0."""

    # Makes NumPy's scalars leave `coefficient * expression` to us.
    __array_ufunc__ = None

    @property
    def parts(self) -> "tuple[Expr, ...]":
        return ()

    def __add__(self, other: "Operand") -> "Expr":
        return total([*_arguments(self, "+"), other])

    def __radd__(self, other: "Operand") -> "Expr":
        return total([other, self])

    def __sub__(self, other: "Operand") -> "Expr":
        return self + -operand(other)

    def __rsub__(self, other: "Operand") -> "Expr":
        return total([other, -self])

    def __neg__(self) -> "Expr":
        if isinstance(self, Number) and self.value:
            return Number(-self.value, self.exact)
        if isinstance(self, Call) and self.op == "/":
            return -self.arguments[0] / self.arguments[1]
        first, *rest = _arguments(self, "*")
        # Printers negate most terms, which are a fitted number and some steps.
        if type(first) is Number and abs(first.value) != 1 and set(map(type, rest)) == {Step}:
            return Call("*", (-first, *rest))
        if rest:
            return product([*_arguments(-first, "*"), *rest])
        return -1 * self

    def __mul__(self, other: "Operand") -> "Expr":
        return product([*_arguments(self, "*"), other])

    def __rmul__(self, other: "Operand") -> "Expr":
        return product([other, *_arguments(self, "*")])

    def __truediv__(self, other: "Operand") -> "Expr":
        divisor = operand(other)
        if isinstance(self, Number) and isinstance(divisor, Number) and divisor.value:
            return operand(self.amount / divisor.amount)
        return self if divisor == _ONE else Call("/", (operand(self), divisor))

    def __rtruediv__(self, other: "Operand") -> "Expr":
        return operand(other) / self

    def __pow__(self, exponent: "Operand") -> "Expr":
        power = operand(exponent)
        if isinstance(power, Number) and power.value in (0, 1):
            return self if power.value else _ONE
        return Call("^", (operand(self), power))

    def __rpow__(self, base: "Operand") -> "Expr":
        return operand(base) ** self

    def __lt__(self, other: "Operand") -> "Expr":
        return Call("<", (operand(self), operand(other)))

    def __le__(self, other: "Operand") -> "Expr":
        return Call("<=", (operand(self), operand(other)))

    def __gt__(self, other: "Operand") -> "Expr":
        return Call(">", (operand(self), operand(other)))

    def __ge__(self, other: "Operand") -> "Expr":
        return Call(">=", (operand(self), operand(other)))

    def equals(self, other: "Operand") -> "Expr":
        return Call("==", (operand(self), operand(other)))

    def __and__(self, other: "Expr") -> "Expr":
        return all_of([*_arguments(self, "and"), other])

    def __or__(self, other: "Expr") -> "Expr":
        return any_of([*_arguments(self, "or"), other])

    def __invert__(self) -> "Expr":
        return Truth(not self.value) if isinstance(self, Truth) else Call("not", (self,))

    def __bool__(self) -> bool:
        raise TypeError("An expression has no truth value yet; use &, |, ~ or cases().")


Operand = Expr | float | Fraction


@dataclass(frozen=True)
class Input:
    """A column of the user's table. Without names, rows are read by `position`."""

    column: Column
    position: int
    named: bool

    @property
    def name(self) -> str:
        return self.column.name


@dataclass(frozen=True)
class Number(Expr):
    """An exact number belongs to the formula's shape, as the 3/2 of a^(3/2), and is not rounded."""

    value: float
    exact: bool = field(default=False, compare=False)

    @property
    def amount(self) -> float | Fraction:
        return _nearest_fraction(self.value) if self.exact else self.value


_ZERO, _ONE = Number(0.0, True), Number(1.0, True)


@dataclass(frozen=True)
class Pi(Expr):
    pass


PI = Pi()


@dataclass(frozen=True)
class Parameter(Expr):
    """A constant that is yet to be fitted. `substitute` gives it a value."""

    name: str


@dataclass(frozen=True)
class Derivative(Expr):
    """Such as dx/dt, for printouts alone."""

    name: str
    order: int = 1
    time: str = "t"


@dataclass(frozen=True)
class Truth(Expr):
    value: bool


@dataclass(frozen=True)
class Label(Expr):
    """A class label. It may only be a result, or a branch of one."""

    value: bool | int | float | str


@dataclass(frozen=True)
class Value(Expr):
    """A number, or a date in days since 1970. With no `fill`, a missing one gives NaN."""

    input: Input
    fill: float | None = None
    # A column without gaps in training has a fill too, but printouts leave that unsaid.
    complete: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Missing(Expr):
    input: Input


@dataclass(frozen=True)
class OneOf(Expr):
    """False for a missing value."""

    input: Input
    categories: tuple[str, ...]

    @property
    def spellings(self) -> tuple[str, ...]:
        """All the text that passes."""
        return tuple(s for name in self.categories for s in self.input.column.spellings(name))


@dataclass(frozen=True)
class Within(Expr):
    """low < value ≤ high, or low ≤ value < high if `closed` is "left". False if missing."""

    input: Input
    low: float
    high: float
    closed: Literal["left", "right"]

    @property
    def bounds(self) -> list[tuple[str, float]]:
        """The comparisons that the value must pass."""
        above, below = (">", "<=") if self.closed == "right" else (">=", "<")
        return [(op, b) for op, b in [(above, self.low), (below, self.high)] if math.isfinite(b)]


@dataclass(frozen=True, eq=False)
class Call(Expr):
    """An operator, a `Function`, "min", "max", "clamp", "soft" or "indicator"."""

    op: str
    arguments: tuple[Expr, ...]

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.arguments


@dataclass(frozen=True, eq=False)
class Cases(Expr):
    """The result of the first branch whose condition holds."""

    branches: tuple[tuple[Expr, Expr], ...]
    default: Expr

    @property
    def parts(self) -> tuple[Expr, ...]:
        return (*itertools.chain.from_iterable(self.branches), self.default)


@dataclass(frozen=True, eq=False)
class Step(Expr):
    """A named number, computed once. Printers make names unique and safe, so any text will do."""

    name: str
    body: Expr = field(repr=False)
    order: int = field(default_factory=lambda: next(_serial))


@dataclass(frozen=True, eq=False)
class State(Expr):
    """A number carried from one call to the next. `Program.updates` gives its next value."""

    name: str
    initial: float = 0.0


READERS = (Value, Missing, OneOf, Within)
_OPERANDS = (Number, Step, Value)
_CONDITIONS = (Truth, Missing, OneOf, Within)
_CONDITION_OPS = frozenset((*COMPARISONS, "and", "or", "not"))


def leaves(expr: Expr) -> Iterator[Expr]:
    """What an expression reads, without looking inside steps."""
    pending = [expr]
    while pending:
        expr = pending.pop()
        if parts := expr.parts:
            pending += reversed(parts)
        else:
            yield expr


def is_condition(expr: Expr) -> bool:
    if isinstance(expr, Call):
        return expr.op in _CONDITION_OPS
    return isinstance(expr, _CONDITIONS)


@overload
def operand(value: float | Fraction) -> Number: ...
@overload
def operand(value: Operand) -> Expr: ...
def operand(value: Operand) -> Expr:
    if isinstance(value, _OPERANDS):
        return value
    if type(value) is Call and value.op not in _CONDITION_OPS:
        return value
    if isinstance(value, Expr):
        return Call("indicator", (value,)) if is_condition(value) else value
    if not math.isfinite(value):
        raise ValueError(f"A formula cannot hold the number {value}.")
    if isinstance(value, (float, int)):
        return Number(float(value) + 0.0, isinstance(value, int) and float(value) == value)
    exact = isinstance(value, Rational) and _nearest_fraction(float(value)) == value
    return Number(float(value) + 0.0, exact)


def let(name: str, body: Operand) -> Step:
    """Name whatever is used more than once: anything else is printed again at each use."""
    return Step(name, operand(body))


def total(terms: Iterable[Operand]) -> Expr:
    return _joined("+", [operand(term) for term in terms], neutral=_ZERO)


def product(factors: Iterable[Operand]) -> Expr:
    numbers: list[Number] = []
    rest: list[Expr] = []
    for part in map(operand, factors):
        if isinstance(part, Number):
            numbers.append(part)
        else:
            rest.append(part)
    # Arithmetic on fractions is slow, and most products have one number or none.
    if len(numbers) > 1:
        numbers = [operand(math.prod(number.amount for number in numbers))]
    constant = numbers[0].value if numbers else 1
    if constant == 0:
        return _ZERO
    parts = rest if constant == 1 else [*numbers, *rest]
    return _joined("*", parts) if parts else _ONE


def affine(intercept: float, weights: Iterable[float], terms: Iterable[Operand]) -> Expr:
    """Terms of weight zero are left out."""
    return total([intercept, *(w * operand(term) for w, term in zip(weights, terms, strict=True))])


def apply(function: Function, argument: Operand) -> Expr:
    return Call(function, (operand(argument),))


def clamp(value: Operand, low: float, high: float) -> Expr:
    """Either bound may be infinite."""
    if math.isinf(high):
        return operand(value) if math.isinf(low) else maximum([value, low])
    if math.isinf(low):
        return minimum([value, high])
    return Call("clamp", (operand(value), operand(low), operand(high)))


def soft(value: Operand) -> Expr:
    """t / √(1 + t²/4): close to t near zero, and never beyond ±2."""
    return Call("soft", (operand(value),))


def soft_written_out(t: Expr) -> Expr:
    return t / apply("sqrt", 1 + t**2 / 4)


def minimum(values: Iterable[Operand]) -> Expr:
    return _joined("min", [operand(value) for value in values])


def maximum(values: Iterable[Operand]) -> Expr:
    parts = [operand(value) for value in values]
    numbers = [part for part in parts if isinstance(part, Number)]
    if len(numbers) == len(parts):
        return max(numbers, key=lambda number: number.value)
    return _joined("max", parts)


def all_of(conditions: Iterable[Expr]) -> Expr:
    return _joined("and", list(conditions), neutral=Truth(True))


def any_of(conditions: Iterable[Expr]) -> Expr:
    return _joined("or", list(conditions), neutral=Truth(False))


def cases(branches: Iterable[tuple[Expr, Operand]], default: Operand) -> Expr:
    """Ordered (condition, result) pairs: the first match decides."""
    kept = tuple((condition, operand(result)) for condition, result in branches)
    return Cases(kept, operand(default)) if kept else operand(default)


@lru_cache(maxsize=256)
def _nearest_fraction(value: float) -> Fraction:
    return Fraction(value).limit_denominator(10**6)


def _arguments(expr: Expr, op: str) -> tuple[Expr, ...]:
    return expr.arguments if isinstance(expr, Call) and expr.op == op else (expr,)


def _joined(op: str, parts: list[Expr], neutral: Expr | None = None) -> Expr:
    if neutral is not None:
        parts = [p for p in parts if type(p) is not type(neutral) or p != neutral] or [neutral]
    if len(parts) > _LONGEST_LIST:
        starts = range(0, len(parts), _LONGEST_LIST)
        return _joined(op, [_joined(op, parts[i : i + _LONGEST_LIST]) for i in starts])
    return Call(op, tuple(parts)) if len(parts) > 1 else parts[0]
