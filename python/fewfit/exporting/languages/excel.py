"""Spreadsheet formulas: a row of headings, and a row to fill down."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from fewfit.exporting.source import Exportable, program_of
from fewfit.files.atomic import replacing
from fewfit.formula.domain import is_whole, never_negative
from fewfit.formula.expression import (
    Cases,
    Expr,
    Input,
    Missing,
    Number,
    OneOf,
    Value,
    Within,
    any_of,
    soft_written_out,
)
from fewfit.formula.printer import Binds, Piece, Printer, refuse_nul, variables
from fewfit.formula.program import Program

# Excel allows a formula 8,192 characters and 64 nested functions, and a string 255 characters.
_LONGEST_FORMULA = 7000
_MOST_BRANCHES = 25
_LONGEST_STRING = 120
_MOST_COLUMNS = 16384
_SERIAL_OF_1970 = 25569
# Stands for the row's number. No name can hold it.
_ROW = "\0"
_NUMERAL = re.compile(r"[-+]?([0-9]{1,99}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_CELL_FORMATS = {"category": "@", "date": "yyyy-mm-dd hh:mm:ss"}


class ExcelPrinter(Printer):
    """Every input, result and step has a column. What is too long for one cell gets more."""

    symbols: ClassVar = {op: op for op in ("+", "-", "*", "/", "<", "<=", ">", ">=")} | {"==": "="}
    # -A2^2 would be (-A2)^2.
    functions: ClassVar = {"log": "ln", "floor": "int", "^": "power"}

    def __init__(self, program: Program) -> None:
        self.headings: list[str] = []
        self.formulas: dict[str, str] = {}
        self.cells = {input: self.new_column(input.name) for input in program.inputs}
        self.results = {output: self.new_column(key) for output, key in program.keys.items()}
        self.names = {
            variable: self.new_column(name + " as used" * isinstance(variable, Value))
            for variable, name in variables(program).items()
        }

    def new_column(self, heading: str) -> str:
        self.headings.append(heading)
        if len(self.headings) > _MOST_COLUMNS:
            raise ValueError(f"This model needs more than a sheet's {_MOST_COLUMNS} columns.")
        return _letters(len(self.headings)) + _ROW

    def piece(self, expr: Expr) -> Piece:
        if expr in self.names:
            return self.names[expr], Binds.ATOM
        text, binds = super().piece(expr)
        if len(text) <= _LONGEST_FORMULA or not expr.parts:
            return text, binds
        for part in expr.parts:
            if not isinstance(part, Number):
                self._move_to_own_column(part)
        return super().piece(expr)

    def _move_to_own_column(self, expr: Expr) -> str:
        if expr not in self.names:
            formula = self.show(expr)
            self.names[expr] = self.new_column("part")
            self.formulas[self.names[expr]] = formula
        return self.names[expr]

    def call(self, op: str, arguments: Sequence[Expr]) -> Piece:
        if op in ("and", "or"):
            return self.function(op, map(self.show, arguments)), Binds.ATOM
        if op == "^" and not never_negative(arguments[0]):
            return self._power(*arguments), Binds.ATOM
        return super().call(op, arguments)

    def _power(self, base: Expr, exponent: Expr) -> str:
        power = self.function("^", [self.show(base), self.show(exponent)])
        if is_whole(exponent) or not isinstance(exponent, Number):
            return power
        # Spreadsheets take odd roots of negative numbers.
        return f"IF({self.show(base < 0)},NA(),{power})"

    def pi(self) -> str:
        return "PI()"

    def function(self, name: str, arguments: Iterable[str]) -> str:
        return f"{self.functions.get(name, name).upper()}({','.join(arguments)})"

    def number(self, value: float) -> str:
        return super().number(value).removesuffix(".0").upper()

    def read(self, value: Value) -> str:
        fill = "NA()" if value.fill is None else self.show(Number(value.fill))
        return f'IF({self.cells[value.input]}="",{fill},{self._number_in(value.input)})'

    def _number_in(self, input: Input) -> str:
        cell = self.cells[input]
        if input.column.is_duration:
            # A time cell counts days, and is good to well under a microsecond.
            return f"ROUND({cell}*86400,6)"
        # Arithmetic turns TRUE into 1, and a stray word into an error.
        return cell + (f"-{_SERIAL_OF_1970}" if input.column.kind == "date" else "*1")

    def soft(self, value: Expr) -> Piece:
        self._move_to_own_column(value)
        return self.piece(soft_written_out(value))

    def label(self, value: Any) -> str:
        if not isinstance(value, str):
            return repr(value).upper()
        parts = re.findall(
            f"[\\x01-\\x1f]|[^\\x01-\\x1f]{{1,{_LONGEST_STRING}}}", refuse_nul(value)
        )
        return "&".join(
            f"CHAR({ord(part)})" if part[0] < " " else '"' + part.replace('"', '""') + '"'
            for part in parts
        ) or '""'  # fmt: skip

    def missing(self, test: Missing) -> Piece:
        return f'{self.cells[test.input]}=""', Binds.COMPARISON

    def one_of(self, test: OneOf) -> Piece:
        if len(test.categories) > 1:
            return self.piece(any_of(OneOf(test.input, (name,)) for name in test.categories))
        tests = [self._is(test.input, name) for name in test.spellings]
        return self.function("or", tests) if len(tests) > 1 else tests[0], Binds.ATOM

    def _is(self, input: Input, category: str) -> str:
        # = ignores letter case.
        cell, known = self.cells[input], input.column.categories
        exact = f"EXACT({cell},{self.label(category)})"
        # A sheet turns the text True into its own TRUE, and 007 into 7.
        if category in ("True", "False") and category.upper() not in known:
            return f'OR({exact},EXACT({cell},"{category.upper()}"))'
        if not _NUMERAL.fullmatch(category):
            return exact
        same = f"{cell}={self.show(Number(float(category)))}"
        if sum(float(name) == float(category) for name in known if _NUMERAL.fullmatch(name)) > 1:
            same = f"IF({same},NA(),FALSE)"
        return f"IF(ISNUMBER({cell}),{same},{exact})"

    def within(self, test: Within) -> Piece:
        inside = self.function("and", self.comparisons(self._number_in(test.input), test))
        return f'IF({self.cells[test.input]}="",FALSE,{inside})', Binds.ATOM

    def negation(self, condition: Expr) -> Piece:
        return f"NOT({self.show(condition)})", Binds.ATOM

    def cases(self, cases: Cases) -> Piece:
        rest = cases.default
        starts = range(0, len(cases.branches), _MOST_BRANCHES)
        for start in reversed(starts[1:]):
            rest = Cases(cases.branches[start : start + _MOST_BRANCHES], rest)
            self._move_to_own_column(rest)
        if len(starts) > 1:
            return self.piece(Cases(cases.branches[:_MOST_BRANCHES], rest))
        opened = [f"IF({self.show(c)},{self.show(result)}," for c, result in cases.branches]
        return "".join(opened) + self.show(rest) + ")" * len(opened), Binds.ATOM


def write(program: Program) -> str:
    """Tab-separated, for pasting at A1."""
    return "".join("\t".join(row) + "\n" for row in sheet(program))


def write_workbook(model: Exportable, path: str | os.PathLike[str]) -> None:
    """The same formulas as an .xlsx file, which opens in a spreadsheet of any language."""
    from openpyxl import Workbook

    book = Workbook()
    program = program_of(model)
    for row in sheet(program):
        book.active.append([cell or None for cell in row])
    for j, input in enumerate(program.inputs, 1):
        # As text, a label such as 007 stays as it is typed.
        form = "[h]:mm:ss" if input.column.is_duration else _CELL_FORMATS.get(input.column.kind)
        cells = [book.active.cell(i, j) for i in range(2, book.active.max_row + 1)]
        for place in (book.active.column_dimensions[_letters(j)], *cells) if form else ():
            place.number_format = form
    book.active.freeze_panes = "A2"
    with replacing(path) as draft:
        book.save(draft)


def sheet(program: Program) -> list[list[str]]:
    """A dynamic model has two rows of formulas: the first state, then the row to fill down."""
    printer = ExcelPrinter(program)
    cell, formulas = printer.names, printer.formulas
    formulas |= {cell[value]: printer.read(value) for value in program.values}
    formulas |= {cell[step]: printer.show(step.body) for step in program.steps}
    formulas |= {printer.results[output]: printer.show(output.body) for output in program.outputs}
    formulas |= {cell[state]: printer.show(Number(state.initial)) for state in program.states}
    carried = {cell[s]: printer.show(update).replace(_ROW, "2") for s, update in program.updates}

    def row(number: int, filled: dict[str, str]) -> list[str]:
        cells = (_letters(j + 1) + _ROW for j in range(len(printer.headings)))
        return [f"={filled[c]}".replace(_ROW, str(number)) if c in filled else "" for c in cells]

    # A heading is a formula that gives text, so that neither =1+1 nor MAR1 is interpreted.
    rows = [[f"={printer.label(heading)}" for heading in printer.headings], row(2, formulas)]
    return [*rows, row(3, formulas | carried)] if carried else rows


def _letters(column: int) -> str:
    before, last = divmod(column - 1, 26)
    return (_letters(before) if before else "") + chr(ord("A") + last)
