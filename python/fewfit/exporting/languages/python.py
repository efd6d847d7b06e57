"""A Python module that needs only the standard library."""

import builtins
import keyword
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from fewfit.formula.domain import is_partial
from fewfit.formula.expression import (
    Cases,
    Expr,
    Function,
    Input,
    Missing,
    Number,
    OneOf,
    State,
    Step,
    Value,
    Within,
)
from fewfit.formula.printer import Binds, Namer, Piece, Printer, identifier, variables
from fewfit.formula.program import Program

_IS_MISSING = """\
def _is_missing(value):
    if isinstance(value, str):
        return False
    return value is None or str(value) in ("nan", "NaT", "<NA>")
"""
_NUMBER = """\
def _number(value, if_missing=math.nan):
    if _is_missing(value):
        return if_missing
    return value.total_seconds() if hasattr(value, "total_seconds") else float(value)
"""
_DAYS = """\
def _days(value, if_missing=math.nan):
    if _is_missing(value):
        return if_missing
    moment = datetime.datetime.fromisoformat(str(value).replace("Z", "+00:00"))
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp() / 86400
"""
_CATEGORY = """\
def _category(value):
    if _is_missing(value):
        return None
    return str(value) if isinstance(value, str) else str(value).removesuffix(".0")
"""
_HELPERS = {
    "soft": """\
def _soft(t):
    return t / math.sqrt(1 + t * t / 4)
""",
    "divide": """\
def _divide(a, b):
    return a / b if b else math.nan
""",
    "extreme": """\
def _extreme(choose, *values):
    return math.nan if any(map(math.isnan, values)) else choose(values)
""",
    "real": """\
def _real(function, x, *more):
    # NaN where the function is undefined, and infinity where it overflows.
    try:
        return function(x, *more)
    except ValueError:
        return math.nan
    except OverflowError:
        return math.copysign(math.inf, function(math.copysign(1, x), *more))
""",
}
_NEVER_RAISE = ("abs", "atan", "tanh", "asinh", "erf")
_READERS = {"number": _NUMBER, "date": _DAYS, "category": _CATEGORY}
RESERVED = (*keyword.kwlist, *dir(builtins), "math", "datetime", "row", "state", "results")


class PythonPrinter(Printer):
    def __init__(self, program: Program) -> None:
        self.program = program
        self.helpers: set[str] = set()
        self.unique = Namer(RESERVED)
        self.names = {v: self.unique(identifier(name)) for v, name in variables(program).items()}

    def helper(self, name: str, arguments: Iterable[str]) -> Piece:
        self.helpers.add(name)
        return self.function(f"_{name}", arguments), Binds.ATOM

    def call(self, op: str, arguments: Sequence[Expr]) -> Piece:
        shown = map(self.show, arguments)
        match op, arguments:
            case "^", [Value() | State() | Step() as base, Number(2)]:
                return super().call("*", [base, base])
            case "/", _ if is_partial(op, arguments):
                return self.helper("divide", shown)
            case "min" | "max", _ if any(map(self.program.may_be_undefined, arguments[1:])):
                # Python's own keep a NaN only if it comes first.
                return self.helper("extreme", [op, *shown])
        if op in _NEVER_RAISE:
            return self.function(op if op == "abs" else f"math.{op}", shown), Binds.ATOM
        if op in ("^", *get_args(Function)):
            return self.helper("real", [f"math.{op}".replace("^", "pow"), *shown])
        return super().call(op, arguments)

    def soft(self, value: Expr) -> Piece:
        return self.helper("soft", [self.show(value)])

    def pi(self) -> str:
        return "math.pi"

    def assignment(self, name: str, body: Expr) -> list[str]:
        if not isinstance(body, Cases):
            return [f"{name} = {self.show(body)}"]
        lines = [f"    {self.show(r, Binds.OR)} if {self.show(c)} else" for c, r in body.branches]
        return [f"{name} = (", *lines, f"    {self.show(body.default)}", ")"]

    def read(self, value: Value) -> str:
        reader = "_days" if value.input.column.kind == "date" else "_number"
        fill = [] if value.fill is None else [repr(value.fill)]
        return self.function(reader, [_cell(value.input), *fill])

    def label(self, value: Any) -> str:
        return repr(value)

    def missing(self, test: Missing) -> Piece:
        return f"_is_missing({_cell(test.input)})", Binds.ATOM

    def one_of(self, test: OneOf) -> Piece:
        first, *others = test.spellings
        relation = f"in {test.spellings!r}" if others else f"== {first!r}"
        return f"_category({_cell(test.input)}) {relation}", Binds.COMPARISON

    def within(self, test: Within) -> Piece:
        return self.chain(self.read(Value(test.input)), test), Binds.COMPARISON

    def negation(self, condition: Expr) -> Piece:
        return "not " + self.show(condition, Binds.ATOM), Binds.NOT

    def cases(self, cases: Cases) -> Piece:
        branches = (f"{self.show(r, Binds.OR)} if {self.show(c)} else " for c, r in cases.branches)
        return "".join(branches) + self.show(cases.default), Binds.CASES


def write(program: Program) -> str:
    printer = PythonPrinter(program)
    body = [f"{printer.names[value]} = {printer.read(value)}" for value in program.values]
    keys = state_keys(program)
    body += [f"{printer.names[state]} = state[{key!r}]" for state, key in keys.items()]
    for step in program.steps:
        body += printer.assignment(printer.names[step], step.body)
    body.append("results = {}")
    for output, key in program.keys.items():
        body += printer.assignment(f"results[{key!r}]", output.body)
    for state, update in program.updates:
        body += printer.assignment(f"state[{keys[state]!r}]", update)
    main, arguments = ("step", "state, row") if keys else ("predict", "row")
    wanted = ", ".join(f"results[{program.keys[output]!r}]" for output in program.predictions)
    if program.time:
        main = "rates_at"
    blocks = [
        heading(program, f"{main}({arguments})") + "\n\n" + imports(program),
        *readers(program),
        *(_HELPERS[helper] for helper in sorted(printer.helpers)),
        function(
            f"evaluate({arguments})", ['"""All results, by name."""', *body, "return results"]
        ),
        function(f"{main}({arguments})", [f"results = evaluate({arguments})", f"return {wanted}"]),
    ]
    if keys:
        initial = {key: float(state.initial) for state, key in keys.items()}
        blocks.append(function("initial_state()", [f"return {initial!r}"]))
    return "\n\n".join([*blocks, _for_solvers(program)] if program.time else blocks)


def _for_solvers(program: Program) -> str:
    names = [output.name for output in program.outputs], [input.name for input in program.forcing]
    body = [
        '"""For solve_ivp. x holds the STATES, and u the INPUTS: numbers or functions of t."""',
        f"row = {{{program.time!r}: t, **dict(zip(STATES, x, strict=True))}}",
        "row.update(zip(INPUTS, (each(t) if callable(each) else each for each in u), strict=True))",
        "return list(evaluate(row).values())",
    ]
    return "STATES = {!r}\nINPUTS = {!r}\n\n\n".format(*names) + function("rates(t, x, *u)", body)


def heading(program: Program, call: str) -> str:
    named = all(input.named for input in program.inputs)
    row = "maps column names to values" if named else "holds the columns' values, in order"
    return f'"""A model exported by fewfit. In {call}, row {row}."""'


def imports(program: Program) -> str:
    dated = any(input.column.kind == "date" for input in program.inputs)
    return "import datetime\n" * dated + "import math\n"


def readers(program: Program) -> list[str]:
    """The functions that turn the cells of a row into numbers and categories."""
    kinds = {input.column.kind for input in program.inputs}
    return [_IS_MISSING, *(source for kind, source in _READERS.items() if kind in kinds)]


def function(signature: str, body: list[str]) -> str:
    return f"def {signature}:\n" + "".join(f"    {line}\n" for line in body)


def state_keys(program: Program) -> dict[State, str]:
    unique = Namer()
    return {state: unique(state.name) for state in program.states}


def _cell(input: Input) -> str:
    return f"row[{input.name if input.named else input.position!r}]"
