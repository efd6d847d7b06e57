"""A program as plain text, for `formula()` and `describe()`."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, ClassVar

import numpy as np

from fewfit.formula.expression import (
    Call,
    Cases,
    Derivative,
    Expr,
    Input,
    Missing,
    Number,
    OneOf,
    Parameter,
    State,
    Value,
    Within,
    operand,
    soft,
    soft_written_out,
)
from fewfit.formula.printer import Binds, Namer, Piece, Printer
from fewfit.formula.program import Output, Program
from fewfit.text import printable

# Further than this from 1970 there is no calendar date to show.
CALENDAR_DAYS = 700_000

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# A name such as flow, y[t-1] or score(open) needs no quotes to be read as one name.
_PLAIN_NAME = re.compile(r"[^\W\d][\w.]*(\[[\w+−-]+\]|\([\w .-]+\))?")


def to_text(program: Program, digits: int | None = None, details: bool = True) -> str:
    """One line for each step and result, then what stands in for missing values.

    With `digits` left at None the numbers are exact, so the text is the model. `details=False`
    leaves out all results but the predictions.
    """
    printer = TextPrinter(program if details else program.without_details(), digits)
    lines = [printer.equation(name, body) for name, body in printer.equations()]
    return "\n\n".join(filter(None, ["\n".join(lines), printer.notes_text()]))


def expression_text(expr: Expr, digits: int | None = None) -> str:
    """One expression or condition on one line, such as `flow > 3.2 and valve = open`."""
    return TextPrinter(Program([Output("", expr)]), digits).show(expr)


def date_text(days: float) -> str:
    return (datetime(1970, 1, 1) + timedelta(days=days)).isoformat(" ").removesuffix(" 00:00:00")


class TextPrinter(Printer):
    symbols: ClassVar = {"-": " − ", "*": "·", "<=": " ≤ ", ">=": " ≥ ", "==": " = "}
    functions: ClassVar = {"log": "ln"}

    def __init__(self, program: Program, digits: int | None = None) -> None:
        self.program, self.digits = program, digits
        constants = [parameter.name for parameter in program.leaves(Parameter)]
        unique = Namer([*(input.name for input in program.inputs), *constants])
        named = {o: self.output_name(o, unique) for o in program.outputs if o.left is None}
        self.names = {v: self.name(unique(v.name)) for v in program.states}
        self.names |= {step: self.name(unique(step.name)) for step in program.steps}
        fills: dict[Input, list[Value]] = {}
        for value in program.values:
            fills.setdefault(value.input, []).append(value)
        # A column's one stand-in is told once, in the notes.
        self.noted = [alike[0] for alike in fills.values() if len(alike) == 1]
        for value in program.values:
            name = self.name(value.input.name)
            if value.input.column.kind == "date":
                name = self.function("days", [name])
            if value.fill is not None and len(fills[value.input]) > 1:
                name = self.function("if_missing", [name, self.show(Number(value.fill))])
            self.names[value] = name
        self.outputs = {
            o: named[o] if o.left is None else self.show(o.left) for o in program.outputs
        }

    def output_name(self, output: Output, unique: Namer) -> str:
        if output.role == "probability":
            return self.function("P", [self.label(output.name)])
        return self.name(unique(output.name))

    def equations(self) -> list[tuple[str, Expr]]:
        return [
            *((self.names[step], step.body) for step in self.program.printed_steps),
            *((name, output.body) for output, name in self.outputs.items()),
            *((self.words("next ") + self.names[s], body) for s, body in self.program.updates),
        ]

    def equation(self, name: str, body: Expr) -> str:
        return f"{name} = " + ("\n" + " " * (len(name) + 3)).join(self.right_side(body))

    def right_side(self, body: Expr) -> list[str]:
        """One line, or one for each case."""
        if not isinstance(body, Cases):
            return [self.show(body)]
        lines = [f"{self.show(result, Binds.OR)}  if {self.show(c)}" for c, result in body.branches]
        return [*lines, f"{self.show(body.default, Binds.OR)}  otherwise"]

    def notes_text(self) -> str:
        notes = self.notes().items()
        return "\n".join(f"{title} {', '.join(items)}".rstrip() for title, items in notes)

    def notes(self) -> dict[str, list[str]]:
        """Titles, each with its equations."""
        notes = {
            "Where missing:": [
                self.show(v.equals(v.fill))
                for v in self.noted
                if v.fill is not None and not v.complete
            ],
            "At the start:": [self.show(s.equals(s.initial)) for s in self.program.states],
        }
        if self.program.calls("soft"):
            t = State("t")
            self.names[t] = "t"
            notes["With:"] = [self.show(soft(t).equals(soft_written_out(t)))]
        dated = any(value.input.column.kind == "date" for value in self.program.values)
        filled = {title: equations for title, equations in notes.items() if equations}
        return filled | ({"Dates count days from 1970-01-01 (UTC).": []} if dated else {})

    def words(self, text: str) -> str:
        return text

    def name(self, text: str) -> str:
        return text if _PLAIN_NAME.fullmatch(text) else f"`{printable(text)}`"

    def label(self, value: Any) -> str:
        text = printable(str(value))
        return text if re.fullmatch(r"[\w.+-]+", text) else '"' + text.replace('"', '\\"') + '"'

    def number(self, value: float) -> str:
        if self.digits is not None:
            value = float(f"{value:.{self.digits}g}")
        plain = repr(float(value)).removesuffix(".0")
        if "e" not in plain and not plain.endswith("00000"):
            return plain
        return np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "")

    def constant(self, number: Number) -> Piece:
        if number.exact and not number.value.is_integer():
            return str(number.amount), Binds.PRODUCT
        return str(number.amount) if number.exact else self.number(number.value), Binds.ATOM

    def piece(self, expr: Expr) -> Piece:
        if not isinstance(expr, Derivative):
            return super().piece(expr)
        order = "" if expr.order == 1 else self.raised(expr.order)
        # The gap keeps d angle from being read as a word.
        name, time = (" " * (len(each) > 1) + self.name(each) for each in (expr.name, expr.time))
        top, bottom = f"d{order}{name}", f"d{time}{order}"
        return self.derivative(top, bottom), Binds.PRODUCT

    def derivative(self, top: str, bottom: str) -> str:
        return f"{top}/{bottom}"

    def raised(self, exponent: int) -> str:
        return str(exponent).translate(_SUPERSCRIPTS)

    def pi(self) -> str:
        return "π"

    def parameter(self, name: str) -> str:
        return self.name(name)

    def call(self, op: str, arguments: Sequence[Expr]) -> Piece:
        if op in ("*", "/"):
            above, below = _sides(Call(op, tuple(arguments)))
            return self.quotient(above or [operand(1)], below) if below else self.factors(above)
        if op in ("sqrt", "^") and _is_root(Call(op, tuple(arguments))):
            return self.root(arguments[0]), Binds.POWER
        if op == "^" and isinstance(arguments[0], Call):
            # A bracket to a negative power goes below a line.
            above, below = _sides(self.term(Call(op, tuple(arguments))))
            if below and not above:
                return self.quotient([operand(1)], below)
        if op == "^":
            return self.power(*arguments), Binds.POWER
        return super().call(op, arguments)

    def term(self, expr: Expr) -> Expr:
        # As a product of one factor, x⁻² becomes 1 / x² like the terms beside it.
        return Call("*", (expr,)) if isinstance(expr, Call) and expr.op == "^" else expr

    def factors(self, factors: list[Expr]) -> Piece:
        if len(factors) == 1:
            return self.piece(factors[0])
        # Roots go last, since √x·y could be read as √(x·y).
        ordered = sorted(factors, key=_is_root)
        return self.times([self.show(factor, Binds.PRODUCT) for factor in ordered]), Binds.PRODUCT

    def times(self, factors: list[str]) -> str:
        return self.symbol("*").join(factors)

    def quotient(self, above: list[Expr], below: list[Expr]) -> Piece:
        top = self.held(self.factors(above), Binds.PRODUCT)
        return f"{top} / {self.held(self.factors(below), Binds.POWER)}", Binds.PRODUCT

    def root(self, radicand: Expr) -> str:
        return "√" + self.show(radicand, Binds.ATOM)

    def power(self, base: Expr, exponent: Expr) -> str:
        if isinstance(exponent, Number) and exponent.value.is_integer():
            return self.show(base, Binds.ATOM) + self.raised(int(exponent.value))
        return f"{self.show(base, Binds.ATOM)}^{self.show(exponent, Binds.ATOM)}"

    def clamp(self, value: Expr, low: Expr, high: Expr) -> Piece:
        return self.function("clamp", map(self.show, (value, low, high))), Binds.ATOM

    def indicator(self, condition: Expr) -> Piece:
        return f"[{self.show(condition)}]", Binds.ATOM

    def missing(self, test: Missing, verb: str = " is missing") -> Piece:
        return self.name(test.input.name) + self.words(verb), Binds.COMPARISON

    def one_of(self, test: OneOf, negated: bool = False) -> Piece:
        labels = [self.label(category) for category in test.categories]
        if len(labels) == 1:
            relation = self.symbol("≠" if negated else "==") + labels[0]
        else:
            relation = self.symbol("not in" if negated else "in") + self.set_of(labels)
        return self.name(test.input.name) + relation, Binds.COMPARISON

    def set_of(self, labels: list[str]) -> str:
        return "{" + ", ".join(labels) + "}"

    def within(self, test: Within) -> Piece:
        if test.input.column.is_flag and test.closed == "right":
            held = [flag for flag in (False, True) if test.low < flag <= test.high]
            if len(held) == 1:
                return self.one_of(OneOf(test.input, (str(held[0]),)))
        dated = test.input.column.kind == "date"
        text = self.chain(self.name(test.input.name), test, self._date if dated else None)
        return text, Binds.COMPARISON

    def _date(self, days: Number) -> str:
        if abs(days.value) > CALENDAR_DAYS:
            return self.show(days)
        return self.words(date_text(days.value))

    def negation(self, condition: Expr) -> Piece:
        if isinstance(condition, OneOf):
            return self.one_of(condition, negated=True)
        if isinstance(condition, Missing):
            return self.missing(condition, " is not missing")
        return self.words("not ") + self.show(condition, Binds.ATOM), Binds.NOT

    def cases(self, cases: Cases) -> Piece:
        branches = [
            f"{self.show(result, Binds.OR)} if {self.show(condition)}, else "
            for condition, result in cases.branches
        ]
        return "".join(branches) + self.show(cases.default), Binds.CASES


def _is_root(expr: Expr) -> bool:
    if not isinstance(expr, Call):
        return False
    last = expr.arguments[-1]
    is_half = isinstance(last, Number) and last.exact and last.value == 0.5
    return expr.op == "sqrt" or (expr.op == "^" and is_half)


def _sides(expr: Expr) -> tuple[list[Expr], list[Expr]]:
    """The factors above and below the line of one fraction."""
    if isinstance(expr, Number) and expr.exact:
        p, q = expr.amount.as_integer_ratio()
        return [operand(p)] * (p != 1), [operand(q)] * (q != 1)
    if not isinstance(expr, Call):
        return [expr], []
    match expr.op, expr.arguments:
        case "*", factors:
            above, below = [], []
            for own_above, own_below in map(_sides, factors):
                above += own_above
                below += own_below
            return above, below
        case "/", [top, bottom]:
            above, below = _sides(top)
            inner, outer = _sides(bottom)
            return above, [*below, *([bottom] if outer else inner)]
        case "^", [base, Number() as exponent] if exponent.value < 0:
            return [], [base**-exponent]
    return [expr], []
