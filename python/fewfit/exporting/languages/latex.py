"""An align* environment, for a document that loads amsmath."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, ClassVar

from fewfit.exporting.languages.latex_names import as_symbol, as_words
from fewfit.formula.expression import Call, Cases, Expr, Number
from fewfit.formula.printer import Binds, Piece
from fewfit.formula.program import Program
from fewfit.formula.text import TextPrinter

_DELIMITERS = {"abs": (r"\lvert ", r"\rvert"), "floor": (r"\lfloor ", r"\rfloor")}
_CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_OPERATORS = (
    {name: f"\\{name}" for name in (*_CIRCULAR, "exp", "min", "max")}
    | {f"a{name}": rf"\arc{name}" for name in ("sin", "cos", "tan")}
    | {"log": r"\ln", "log10": r"\log_{10}"}
)
# A longer exponent of e is written exp(…).
_LONGEST_EXPONENT = 12
# About what fits the page of LaTeX's article class.
_CHARACTERS_PER_LINE = 62
_NEXT_LINE = " \\\\\n  "
_TOKEN = re.compile(
    r"(?P<gap> [-+] | \\text\{ (?:and|or) \} |(?<=,) )"
    r"|(?P<opens>\\begin\{cases\}|\\left|\{)|(?P<closes>\\end\{cases\}|\\right|\})|\\."
)


class LatexPrinter(TextPrinter):
    symbols: ClassVar = {
        "<=": r" \le ",
        ">=": r" \ge ",
        "==": " = ",
        "≠": r" \ne ",
        "in": r" \in ",
        "not in": r" \notin ",
        "and": r" \text{ and } ",
        "or": r" \text{ or } ",
    }

    def __init__(self, program: Program, digits: int | None = None) -> None:
        self._meanings: dict[str, str] = {}
        super().__init__(program, digits)

    def words(self, text: str) -> str:
        return as_words(text)

    def name(self, text: str) -> str:
        symbol = as_symbol(text)
        # m1 and m_1 cannot both be m₁.
        is_free = symbol is not None and self._meanings.setdefault(symbol, text) == text
        return symbol if symbol and is_free else self.words(text)

    def label(self, value: Any) -> str:
        return self.words(str(value))

    def constant(self, number: Number) -> Piece:
        text, binds = super().constant(number)
        mantissa, _, exponent = text.partition("e")
        if not exponent:
            return text, binds
        return rf"{mantissa} \times 10^{{{exponent}}}".removeprefix(r"1 \times "), Binds.PRODUCT

    def derivative(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def raised(self, exponent: int) -> str:
        return f"^{{{exponent}}}"

    def pi(self) -> str:
        return r"\pi"

    def bracket(self, text: str, left: str = "(", right: str = ")") -> str:
        # \left and \right cannot span lines, so they are kept for what is tall.
        is_tall = r"\frac" in text or r"\begin" in text
        return rf"\left{left}{text}\right{right}" if is_tall else left + text + right

    def set_of(self, labels: list[str]) -> str:
        return r"\{" + ", ".join(labels) + r"\}"

    def call(self, op: str, arguments: Sequence[Expr]) -> Piece:
        if op != "exp":
            return super().call(op, arguments)
        exponent = self.show(arguments[0])
        if _width(exponent) > _LONGEST_EXPONENT or re.search(r"\\frac|\^", exponent):
            return self.function(op, [exponent]), Binds.ATOM
        return rf"\mathrm{{e}}^{{{exponent}}}", Binds.POWER

    def times(self, factors: list[str]) -> str:
        # Symbols stand side by side, but words and numbers would run together.
        gaps = (
            r" \cdot " if re.match(r"\d|\\text", right) or left.startswith(r"\text") else r" \, "
            for left, right in pairwise(factors)
        )
        return factors[0] + "".join(gap + f for gap, f in zip(gaps, factors[1:], strict=True))

    def quotient(self, above: list[Expr], below: list[Expr]) -> Piece:
        first, *rest = above
        if rest and isinstance(first, Number) and not first.exact:
            fraction, _ = self.quotient(rest, below)
            return self.times([self.show(first, Binds.PRODUCT), fraction]), Binds.PRODUCT
        return rf"\frac{{{self.factors(above)[0]}}}{{{self.factors(below)[0]}}}", Binds.POWER

    def root(self, radicand: Expr) -> str:
        return rf"\sqrt{{{self.show(radicand)}}}"

    def power(self, base: Expr, exponent: Expr) -> str:
        raised = f"^{{{self.show(exponent)}}}"
        match base, exponent:
            case Call(op, [angle]), Number(2) if op in _CIRCULAR:
                return _OPERATORS[op] + raised + self.bracket(self.show(angle))
        return self.show(base, Binds.ATOM) + raised

    def function(self, name: str, arguments: Iterable[str]) -> str:
        listed = ", ".join(arguments)
        if name in _DELIMITERS:
            return self.bracket(listed, *_DELIMITERS[name])
        operator = _OPERATORS.get(name, r"\operatorname{" + name.replace("_", r"\_") + "}")
        return operator + self.bracket(listed)

    def cases(self, cases: Cases) -> Piece:
        branches = [(self.show(r), rf"\text{{if }} {self.show(c)}") for c, r in cases.branches]
        branches.append((self.show(cases.default), r"\text{otherwise}"))
        widest = max(_width(result) for result, _ in branches)
        room = _CHARACTERS_PER_LINE - 16
        rows = []
        for result, condition in branches:
            # The empty group keeps a leading [ from being read as an option of \\.
            if widest < room / 2:
                rows.append(f"{{}}{result} & " + _wrapped(condition, room - widest, r"& \quad"))
            else:
                rows.append("{}" + _wrapped(result, room, r"\quad"))
                rows.append(r"\qquad " + _wrapped(condition, room, r"\qquad"))
        return "\\begin{cases}\n  " + _NEXT_LINE.join(rows) + "\n\\end{cases}", Binds.POWER


def write(program: Program) -> str:
    """Like the text of a formula, it has the predictions and what leads to them."""
    return aligned_equations(program.without_details() if program.predictions else program)


def aligned_equations(
    program: Program, digits: int | None = None, where: Sequence[Expr] = (), with_notes: bool = True
) -> str:
    printer = LatexPrinter(program, digits)
    equations = printer.equations()
    room = max(30, _CHARACTERS_PER_LINE - max((_width(name) for name, _ in equations), default=0))
    rows = [
        f"{name} &= " + _wrapped(printer.show(body), room, r"&\quad") for name, body in equations
    ]
    for i, condition in enumerate(where):
        clause = printer.words("and " if i else "where ") + printer.show(condition, Binds.AND)
        rows.append(r"&\quad " + _wrapped(clause, room, r"&\qquad"))
    for title, items in printer.notes().items() if with_notes else ():
        rows += [f"&{printer.words(title)}", *(rf"&\quad {item}" for item in items)]
    if not rows:
        return ""
    body = " \\\\\n".join(rows)
    return "{\\allowdisplaybreaks\\begin{align*}\n" + body + "\n\\end{align*}}\n"


def _width(text: str) -> int:
    """Roughly, in characters. A plus sign with its spaces takes two."""
    lines = re.sub(r"\\(begin|end)\{cases\}", "", text).split("\\\\")
    return max(len(re.sub(r"\\[a-z,]+|[{}^_\n]| (?![-+])", "", line)) for line in lines)


def _wrapped(text: str, room: int, indent: str) -> str:
    """Broken into lines between terms, conditions and arguments, but never inside a group."""
    cuts, depth = [0], 0
    for token in _TOKEN.finditer(text):
        depth += {"opens": 1, "closes": -1}.get(token.lastgroup or "", 0)
        if token.lastgroup == "gap" and depth == 0:
            cuts.append(token.start())
    lines, used = [""], 0
    for start, end in pairwise([*cuts, len(text)]):
        width = _width(text[start:end])
        if used and used + width > room:
            lines.append("")
            used = 0
        lines[-1] += text[start:end]
        used += width
    return f"{_NEXT_LINE}{indent}".join(lines)
