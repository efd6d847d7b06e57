"""One SELECT, in SQLite's dialect, that adds the model's results to a table's columns."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from fewfit.formula.domain import domain, is_partial
from fewfit.formula.expression import (
    Cases,
    Expr,
    Input,
    Missing,
    OneOf,
    Step,
    Value,
    Within,
    leaves,
    soft_written_out,
)
from fewfit.formula.printer import Binds, Namer, Piece, Printer, identifier, refuse_nul
from fewfit.formula.program import Program


class SqlPrinter(Printer):
    symbols: ClassVar = {"==": " = ", "and": " AND ", "or": " OR "}
    functions: ClassVar = {"log": "ln", "^": "power"}

    def __init__(self, program: Program) -> None:
        unique = Namer((input.name for input in program.inputs), str.casefold)
        self.columns = {step: unique(f"fewfit_{identifier(step.name)}") for step in program.steps}
        self.names = {step: f"t.{column}" for step, column in self.columns.items()}
        self.names |= {value: self._read(value) for value in program.values}

    def _read(self, value: Value) -> str:
        number = _number(value.input)
        return number if value.fill is None else f"COALESCE({number}, {value.fill!r})"

    def call(self, op: str, arguments: Sequence[Expr]) -> Piece:
        if op == "erf":
            raise ValueError("SQLite has no erf; export this model to another language.")
        if not is_partial(op, arguments):
            return super().call(op, arguments)
        if op == "/":
            top, bottom = self.show(arguments[0], Binds.PRODUCT), self.show(arguments[1])
            return f"{top} / NULLIF({bottom}, 0)", Binds.PRODUCT
        value, _ = super().call(op, arguments)
        return f"CASE WHEN {self.show(domain(op, arguments))} THEN {value} END", Binds.ATOM

    def function(self, name: str, arguments: Iterable[str]) -> str:
        return super().function(self.functions.get(name, name).upper(), arguments)

    def soft(self, value: Expr) -> Piece:
        return self.piece(soft_written_out(value))

    def label(self, value: Any) -> str:
        if isinstance(value, str):
            return "'" + refuse_nul(value).replace("'", "''") + "'"
        return repr(value).upper()

    def missing(self, test: Missing) -> Piece:
        return f"{_cell(test.input)} IS NULL", Binds.COMPARISON

    def one_of(self, test: OneOf) -> Piece:
        known = test.input.column.categories
        others = [s for name in test.categories for s in _spellings(name) if s not in known]
        listed = ", ".join(map(self.label, [*test.categories, *others]))
        return f"CAST({_cell(test.input)} AS TEXT) IN ({listed})", Binds.COMPARISON

    def within(self, test: Within) -> Piece:
        tests = self.comparisons(_number(test.input), test)
        return " AND ".join(tests), Binds.AND if len(tests) > 1 else Binds.COMPARISON

    def negation(self, condition: Expr) -> Piece:
        if isinstance(condition, Missing):
            return f"{_cell(condition.input)} IS NOT NULL", Binds.COMPARISON
        # A test of a missing value is NULL, and so would NOT of it be.
        return f"{self.show(condition, Binds.ATOM)} IS NOT TRUE", Binds.COMPARISON

    def cases(self, cases: Cases, gap: str = " ") -> Piece:
        branches = [f"WHEN {self.show(c)} THEN {self.show(r)}" for c, r in cases.branches]
        return gap.join(["CASE", *branches, f"ELSE {self.show(cases.default)} END"]), Binds.ATOM

    def select(self, columns: Iterable[tuple[Expr, str]], table: str) -> str:
        lines = ["SELECT t.*"]
        for body, name in columns:
            text = self.cases(body, "\n    ")[0] if isinstance(body, Cases) else self.show(body)
            lines.append(f"  {text} AS {name}")
        return ",\n".join(lines) + f"\nFROM {table} AS t"


def write(program: Program, name: str = "data") -> str:
    if program.states:
        raise ValueError(
            "A dynamic model carries state from row to row, which a SELECT cannot; export it to "
            "c, python or excel."
        )
    printer = SqlPrinter(program)
    table, stages = _quoted(name), []
    # Unless each stage is materialised, SQLite copies a step into every use of it.
    for level, steps in enumerate(_levels(program), 1):
        select = printer.select([(step.body, printer.columns[step]) for step in steps], table)
        table = f"fewfit_stage{level}"
        stages.append(f"{table} AS MATERIALIZED (\n{select}\n)")
    results = printer.select([(o.body, _quoted(key)) for o, key in program.keys.items()], table)
    opening = "WITH " + ", ".join(stages) + "\n" if stages else ""
    return f"-- A model exported by fewfit. NULL is a missing value.\n{opening}{results};\n"


def _levels(program: Program) -> list[list[Step]]:
    """The steps in groups, each of which reads only earlier groups."""
    depth: dict[Expr, int] = {}
    levels: dict[int, list[Step]] = {}
    for step in program.steps:
        depth[step] = 1 + max(depth.get(leaf, 0) for leaf in leaves(step.body))
        levels.setdefault(depth[step], []).append(step)
    return list(levels.values())


def _quoted(name: str) -> str:
    return '"' + refuse_nul(name).replace('"', '""') + '"'


def _cell(input: Input) -> str:
    # Without the table's name, SQLite reads an absent column's name as a string.
    return f"t.{_quoted(input.name)}"


def _number(input: Input) -> str:
    if input.column.kind == "date":
        return f"(ROUND((JULIANDAY({_cell(input)}) - 2440587.5) * 86400000) / 86400000)"
    return f"CAST({_cell(input)} AS DOUBLE PRECISION)"


def _spellings(category: str) -> list[str]:
    """How else the category reads when a database stores it as a number."""
    if category in ("False", "True"):
        return [str(int(category == "True"))]
    return [f"{category}.0"] if category.removeprefix("-").isdigit() else []
