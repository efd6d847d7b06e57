"""An align* environment, for a document that loads amsmath."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from fewfit.exporting.expression import Call, Cases, Expr, Number
from fewfit.exporting.printer import Binds, Piece, printable
from fewfit.exporting.program import Program
from fewfit.exporting.text import TextPrinter

_ESCAPES = str.maketrans(
    {c: f"\\{c}" for c in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "-",
    }
)
_DELIMITERS = {"sqrt": r"\sqrt{%s}", "abs": r"\lvert %s\rvert", "floor": r"\lfloor %s\rfloor"}
_CHARACTERS_PER_LINE = 64


class LatexPrinter(TextPrinter):
    symbols: ClassVar = {
        "*": r" \cdot ",
        "<=": r" \le ",
        ">=": r" \ge ",
        "==": " = ",
        "≠": r" \ne ",
        "in": r" \in ",
        "not in": r" \notin ",
        "and": r" \text{ and } ",
        "or": r" \text{ or } ",
    }

    def words(self, text: str) -> str:
        return r"\text{" + printable(text).translate(_ESCAPES) + "}"

    def name(self, text: str) -> str:
        if symbol := re.fullmatch("([A-Za-z])([0-9]*)", text):
            return f"{symbol[1]}_{{{symbol[2]}}}" if symbol[2] else text
        return self.words(text)

    def label(self, value: Any) -> str:
        return self.words(str(value))

    def number(self, value: float) -> str:
        mantissa, _, exponent = super().number(value).partition("e")
        return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa

    def bracket(self, text: str) -> str:
        return rf"\left({text}\right)"

    def superscript(self, exponent: Any) -> str:
        return f"^{{{int(exponent.value)}}}"

    def set_of(self, labels: list[str]) -> str:
        return r"\{" + ", ".join(labels) + r"\}"

    def call(self, op: str, arguments: Sequence[Expr]) -> Piece:
        if op == "/":
            return rf"\frac{{{self.show(arguments[0])}}}{{{self.show(arguments[1])}}}", Binds.POWER
        return super().call(op, arguments)

    def function(self, name: str, arguments: Iterable[str]) -> str:
        listed = ", ".join(arguments)
        if name in _DELIMITERS:
            return _DELIMITERS[name] % listed
        name = self.functions.get(name, name).translate(_ESCAPES)
        return rf"\operatorname{{{name}}}{self.bracket(listed)}"

    def cases(self, cases: Cases) -> Piece:
        # The empty group keeps a leading [ from being read as an option of \\.
        rows = [rf"{{}}{self.show(r)} & \text{{if }} {self.show(c)}" for c, r in cases.branches]
        rows.append(rf"{{}}{self.show(cases.default)} & \text{{otherwise}}")
        return "\\begin{cases}\n  " + " \\\\\n  ".join(rows) + "\n\\end{cases}", Binds.POWER

    def equation(self, name: str, body: Expr) -> str:
        if isinstance(body, Call) and body.op in ("clamp", "soft"):
            # \left and \right cannot span lines.
            arguments = ", ".join(map(self._wrapped, body.arguments))
            return rf"{name} &= \operatorname{{{body.op}}}\bigl({arguments}\bigr)"
        return f"{name} &= {self._wrapped(body)}"

    def _wrapped(self, body: Expr) -> str:
        """A long sum, over several lines."""
        if not isinstance(body, Call) or body.op != "+":
            return self.show(body)
        lines = [self.show(body.arguments[0], Binds.SUM)]
        for term in body.arguments[1:]:
            signed = self.show(Call("+", (Number(0.0), term))).removeprefix("0")
            if len(re.sub(r"\\[a-z]+|[{} ]", "", lines[-1] + signed)) > _CHARACTERS_PER_LINE:
                lines.append("")
            lines[-1] += signed
        return " \\\\\n  &\\quad".join(lines)


def write(program: Program) -> str:
    printer = LatexPrinter(program)
    rows = [printer.equation(name, body) for name, body in printer.equations()]
    for title, items in printer.notes().items():
        rows += [f"&{printer.words(title)}", *(rf"&\quad {item}" for item in items)]
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}\n"
