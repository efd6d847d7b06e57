"""What printers share: infix arithmetic with the fewest brackets, and safe names."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any, ClassVar, TypeVar

from fewfit.formula.expression import (
    COMPARISONS,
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
    operand,
)
from fewfit.formula.program import Program


class Binds(IntEnum):
    """How tightly a piece of text holds together."""

    CASES = 0
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    POWER = 7
    ATOM = 8


Piece = tuple[str, Binds]
Key = TypeVar("Key")
_NAMED = (Step, Value, State)


class Printer:
    """A language fills in `symbols`, `functions` and `names`, and writes the methods for leaves."""

    # Spellings of operators that differ from the form's own, with their spaces.
    symbols: ClassVar[dict[str, str]] = {}
    # Names of functions that differ from the form's own.
    functions: ClassVar[dict[str, str]] = {}
    # What each value, state and step is called.
    names: dict[Expr, str]

    def show(self, expr: Expr, at_least: Binds = Binds.CASES) -> str:
        return self.held(self.piece(expr), at_least)

    def held(self, piece: Piece, at_least: Binds) -> str:
        text, binds = piece
        return text if binds >= at_least else self.bracket(text)

    def piece(self, expr: Expr) -> Piece:
        # Nearly all parts are of these kinds, which a `match` would take twice as long to tell.
        if type(expr) is Number:
            return self.negative(-expr) if expr.value < 0 else self.constant(expr)
        if type(expr) is Call:
            is_negative = _is_negative(expr)
            return self.negative(-expr) if is_negative else self.call(expr.op, expr.arguments)
        if isinstance(expr, _NAMED):
            return self.names[expr], Binds.ATOM
        match expr:
            case Pi():
                return self.pi(), Binds.ATOM
            case Parameter(name):
                return self.parameter(name), Binds.ATOM
            case Label(label):
                return self.label(label), Binds.ATOM
            case Truth(truth):
                return self.truth(truth), Binds.ATOM
            case Missing():
                return self.missing(expr)
            case OneOf():
                return self.one_of(expr)
            case Within():
                return self.within(expr)
            case Cases():
                return self.cases(expr)
        raise ValueError(f"The formula holds a {type(expr).__name__}, which has no form here.")

    def call(self, op: str, arguments: Sequence[Expr]) -> Piece:
        first = arguments[0]
        if op == "+":
            pieces = [self.show(self.term(first), Binds.SUM)]
            plus, minus, tight = self.symbol("+"), self.symbol("-"), Binds.PRODUCT
            for term in arguments[1:]:
                sign, size = (minus, -term) if _is_negative(term) else (plus, term)
                pieces += sign, self.show(self.term(size), tight)
            return "".join(pieces), Binds.SUM
        if op in ("*", "/"):
            rest = [self.show(argument, Binds.POWER) for argument in arguments[1:]]
            return self.symbol(op).join([self.show(first, Binds.PRODUCT), *rest]), Binds.PRODUCT
        if op in COMPARISONS:
            return self.infix(op, arguments, Binds.SUM), Binds.COMPARISON
        if op in ("and", "or"):
            return self.infix(op, arguments, Binds.NOT), Binds.AND if op == "and" else Binds.OR
        if op == "not":
            return self.negation(first)
        if op == "indicator":
            return self.indicator(first)
        if op == "soft":
            return self.soft(first)
        if op == "clamp":
            return self.clamp(*arguments)
        return self.function(op, [self.show(argument) for argument in arguments]), Binds.ATOM

    def term(self, expr: Expr) -> Expr:
        """How to write what follows a sign."""
        return expr

    def symbol(self, op: str) -> str:
        return self.symbols.get(op) or f" {op} "

    def infix(self, op: str, arguments: Sequence[Expr], at_least: Binds) -> str:
        return self.symbol(op).join(self.show(argument, at_least) for argument in arguments)

    def function(self, name: str, arguments: Iterable[str]) -> str:
        return f"{self.functions.get(name, name)}({', '.join(arguments)})"

    def bracket(self, text: str) -> str:
        return f"({text})"

    def negative(self, magnitude: Expr) -> Piece:
        return self.symbol("-").strip() + self.show(self.term(magnitude), Binds.PRODUCT), Binds.SUM

    def constant(self, number: Number) -> Piece:
        return self.number(number.value), Binds.ATOM

    def pi(self) -> str:
        return self.number(math.pi)

    def parameter(self, name: str) -> str:
        raise ValueError(f"The constant {name!r} has no value yet; fit the formula first.")

    def number(self, value: float) -> str:
        return repr(float(value))

    def truth(self, value: bool) -> str:
        return self.label(value)

    def indicator(self, condition: Expr) -> Piece:
        return self.cases(Cases(((condition, operand(1)),), operand(0)))

    def clamp(self, value: Expr, low: Expr, high: Expr) -> Piece:
        return self.call("min", [Call("max", (value, low)), high])

    def soft(self, value: Expr) -> Piece:
        return self.function("soft", [self.show(value)]), Binds.ATOM

    def comparisons(self, variable: str, test: Within) -> list[str]:
        return [variable + self.symbol(op) + self.show(Number(b)) for op, b in test.bounds]

    def chain(
        self, variable: str, test: Within, bound: Callable[[Number], str] | None = None
    ) -> str:
        """Such as `1 < x <= 2`."""
        show = bound or self.show
        *lower, (op, last) = test.bounds
        left = [show(Number(b)) + self.symbol(above.replace(">", "<")) for above, b in lower]
        return "".join(left) + variable + self.symbol(op) + show(Number(last))

    def label(self, value: Any) -> str:
        raise NotImplementedError

    def missing(self, test: Missing) -> Piece:
        raise NotImplementedError

    def one_of(self, test: OneOf) -> Piece:
        raise NotImplementedError

    def within(self, test: Within) -> Piece:
        raise NotImplementedError

    def negation(self, condition: Expr) -> Piece:
        raise NotImplementedError

    def cases(self, cases: Cases) -> Piece:
        raise NotImplementedError


class Namer:
    """Hands out names that differ from each other and from the reserved ones."""

    def __init__(self, reserved: Iterable[str] = (), fold: Callable[[str], str] = str) -> None:
        self._fold = fold
        self._taken = dict.fromkeys(map(fold, reserved), 1)

    def __call__(self, wanted: str) -> str:
        name, key = wanted, self._fold(wanted)
        while self._fold(name) in self._taken:
            self._taken[key] += 1
            name = f"{wanted}_{self._taken[key]}"
        self._taken[self._fold(name)] = 1
        return name


def variables(program: Program) -> dict[Expr, str]:
    """Each value, state and step, with the name that it would like."""
    values: dict[Expr, str] = {value: value.input.name for value in program.values}
    return values | {s: s.name for s in program.states} | {s: s.name for s in program.steps}


def identifiers(wanted: Mapping[Key, str], unique: Namer) -> dict[Key, str]:
    """A name that needs no change keeps its spelling, whichever others would become the same."""
    in_turn = sorted(wanted, key=lambda key: identifier(wanted[key]) != wanted[key])
    given = {key: unique(identifier(wanted[key])) for key in in_turn}
    return {key: given[key] for key in wanted}


@lru_cache(maxsize=4096)
def identifier(text: str) -> str:
    """Lower-case ASCII that starts with a letter, so that it is no macro and no private name."""
    spelt = re.sub("[α-ω]", _greek_name, unicodedata.normalize("NFKD", text).casefold())
    plain = spelt.encode("ascii", "ignore").decode()
    name = "_".join(re.findall("[a-z0-9]+", plain))[:48].rstrip("_")
    return name if name[:1].isalpha() else f"v{name}"


def _greek_name(letter: re.Match[str]) -> str:
    return f"_{unicodedata.name(letter[0]).split()[-1].lower().replace('lamda', 'lambda')}_"


def refuse_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character, which this language cannot; rename it.")
    return text


def _is_negative(expr: Expr) -> bool:
    if isinstance(expr, Call) and expr.op in ("*", "/"):
        return _is_negative(expr.arguments[0])
    return isinstance(expr, Number) and expr.value < 0
