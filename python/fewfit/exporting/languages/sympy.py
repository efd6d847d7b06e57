"""A Python module that builds the model as SymPy expressions."""

from collections.abc import Sequence
from typing import Any, ClassVar, get_args

from fewfit.exporting.languages import python
from fewfit.formula.expression import (
    Cases,
    Expr,
    Function,
    Label,
    Missing,
    Number,
    OneOf,
    Value,
    Within,
    any_of,
    soft_written_out,
)
from fewfit.formula.printer import Binds, Namer, Piece, Printer, identifier, variables
from fewfit.formula.program import Program
from fewfit.formula.symbolic import flag_name

_HEADING = '''\
"""A model exported by fewfit, as SymPy expressions.

OUTPUTS are written in terms of the inputs and of STEPS. written_out(expression) removes the steps,
and evaluate(row) gives every output's value for one row.
"""
'''
_FUNCTIONS = '''\
def written_out(expression):
    """The expression in terms of the inputs alone."""
    with sp.evaluate(False):
        known = {}
        for symbol, step in STEPS.items():
            known[symbol] = sp.sympify(step).xreplace(known)
        return sp.sympify(expression).xreplace(known)


def _value(expression, known):
    """Part by part, so that an undefined part gives NaN and never a complex number."""
    expression = sp.sympify(expression)
    if isinstance(expression, sp.Piecewise):
        return next(_value(arm, known) for arm, test in expression.args if _value(test, known))
    parts = [_value(part, known) for part in expression.args]
    if sp.nan in parts:
        return sp.false if expression.is_Relational else sp.nan
    value = expression.func(*parts) if parts else known.get(expression, expression)
    return sp.nan if value.is_number and not value.is_extended_real else value


def _result(value):
    return CLASSES[value] if value in CLASSES else sp.Float(float(value))


def evaluate(row, state=None):
    """`state`, for a dynamic model, starts as a copy of INITIAL_STATE and is updated."""
    known = {s: sp.Float(value) for s, value in {**encode(row), **(state or {})}.items()}
    for symbol, step in STEPS.items():
        known[symbol] = _result(_value(step, known))
    for symbol, update in NEXT_STATE.items():
        state[symbol] = _result(_value(update, known))
    return {name: _result(_value(output, known)) for name, output in OUTPUTS.items()}
'''


class SympyPrinter(Printer):
    """Numbers are symbols, and so are the 0/1 answers to "is it missing?" and "is it open?"."""

    functions: ClassVar = {f: f"sp.{f}" for f in get_args(Function)} | {
        op: f"sp.{op.title()}" for op in ("abs", "min", "max", "and", "or", "not")
    }
    symbols: ClassVar = {"^": " ** "}

    def __init__(self, program: Program) -> None:
        self.unique = Namer([*python.RESERVED, "sp", "encode", "evaluate", "written_out"])
        self.names = {}
        self.declarations: list[str] = []
        self.encoding: list[str] = []
        self.classes: dict[Any, str] = {}
        self._reader = python.PythonPrinter(program)
        self._symbol_name = Namer()
        self._filled = {v.input: v for v in program.values if v.fill is not None}
        for value in program.values:
            self._declare(value, value.input.name, self._reader.read(value))
        for variable, name in variables(program).items():
            self._declare(variable, name)
        for label in program.leaves(Label):
            self.classes[label.value] = name = self.unique(identifier(f"class {label.value}"))
            self.declarations.append(f"{name} = sp.Dummy({str(label.value)!r})")

    def _declare(self, leaf: Expr, name: str, reading: str | None = None) -> str:
        if leaf not in self.names:
            self.names[leaf] = variable = self.unique(identifier(name))
            symbol = self._symbol_name(name)
            self.declarations.append(f"{variable} = sp.Symbol({symbol!r}, real=True)")
            if reading:
                self.encoding.append(f"{variable}: {reading},")
        return self.names[leaf]

    def _flag(self, test: Missing | OneOf) -> str:
        return self._declare(test, flag_name(test), f"float({self._reader.show(test)})")

    def call(self, op: str, arguments: Sequence[Expr]) -> Piece:
        if op in ("and", "or", "=="):
            return self.function(op.replace("==", "sp.Eq"), map(self.show, arguments)), Binds.ATOM
        if op == "^":
            return self.infix(op, arguments, Binds.ATOM), Binds.POWER
        if op == "log10":
            return self.function("log", [self.show(arguments[0]), "10"]), Binds.ATOM
        return super().call(op, arguments)

    def constant(self, number: Number) -> Piece:
        p, q = number.amount.as_integer_ratio()
        if number.exact:
            return str(p) if q == 1 else f"sp.Rational({p}, {q})", Binds.ATOM
        return super().constant(number)

    def pi(self) -> str:
        return "sp.pi"

    def indicator(self, condition: Expr) -> Piece:
        match condition:
            case Missing() | OneOf(categories=[_]):
                return self._flag(condition), Binds.ATOM
        return super().indicator(condition)

    def soft(self, value: Expr) -> Piece:
        return self.piece(soft_written_out(value))

    def label(self, value: Any) -> str:
        return self.classes[value]

    def truth(self, value: bool) -> str:
        return "sp.true" if value else "sp.false"

    def missing(self, test: Missing) -> Piece:
        return f"{self._flag(test)} > 0", Binds.COMPARISON

    def one_of(self, test: OneOf) -> Piece:
        if len(test.categories) == 1:
            return f"{self._flag(test)} > 0", Binds.COMPARISON
        return self.piece(any_of(OneOf(test.input, (name,)) for name in test.categories))

    def within(self, test: Within) -> Piece:
        # SymPy refuses to compare NaN, so a missing value needs some stand-in.
        value = self._filled.get(test.input, Value(test.input, 0.0))
        symbol = self._declare(value, test.input.name, self._reader.read(value))
        present = f"{self._flag(Missing(test.input))} < 1"
        return self.function("and", [present, *self.comparisons(symbol, test)]), Binds.ATOM

    def negation(self, condition: Expr) -> Piece:
        return self.function("not", [self.show(condition)]), Binds.ATOM

    def cases(self, cases: Cases) -> Piece:
        pairs = [f"({self.show(result)}, {self.show(test)})" for test, result in cases.branches]
        last = f"({self.show(cases.default)}, True)"
        return f"sp.Piecewise({', '.join([*pairs, last])}, evaluate=False)", Binds.ATOM


def write(program: Program) -> str:
    printer = SympyPrinter(program)
    name, show = printer.names, printer.show
    tables = {
        "STEPS": [f"{name[step]}: {show(step.body)}" for step in program.steps],
        "OUTPUTS": [f"{key!r}: {show(output.body)}" for output, key in program.keys.items()],
        "INITIAL_STATE": [f"{name[s]}: {float(s.initial)!r}" for s in program.states],
        "NEXT_STATE": [f"{name[state]}: {show(update)}" for state, update in program.updates],
        "CLASSES": [f"{symbol}: {label!r}" for label, symbol in printer.classes.items()],
    }
    lines = [
        *printer.declarations,
        "",
        "# Multiplying out would lose digits where a column lies far from zero.",
        "with sp.evaluate(False):",
    ]
    for table, entries in tables.items():
        lines += [f"    {table} = {{", *(f"        {entry}," for entry in entries), "    }"]
    encode = ['"""The value of each input symbol."""', "return {"]
    encode += [*(f"    {line}" for line in printer.encoding), "}"]
    return "\n\n".join(
        [
            f"{_HEADING}\n{python.imports(program)}\nimport sympy as sp\n\n"
            + "".join(f"{line}\n" for line in lines).replace("{\n    }", "{}"),
            *python.readers(program),
            python.function("encode(row)", encode),
            _FUNCTIONS,
        ]
    )
