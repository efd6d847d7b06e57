"""An align* environment, for a document that loads amsmath."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, ClassVar

from fewfit.formula.expression import Cases, Expr
from fewfit.formula.printer import Binds, Piece, printable
from fewfit.formula.program import Program
from fewfit.formula.text import TextPrinter

# TeX's text fonts lack these.
_SYMBOLS = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi "
    "ρrho σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi "
    "ΣSigma ΦPhi ΨPsi ΩOmega ≤le ≥ge ≠ne ≈approx ∞infty ∂partial"
)
_ESCAPES = str.maketrans(
    {c: f"\\{c}" for c in "#$%&_{}"}
    | {entry[0]: rf"\ensuremath{{\{entry[1:]}}}" for entry in _SYMBOLS.split()}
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
# About what fits the page of LaTeX's article class.
_CHARACTERS_PER_LINE = 62
_NEXT_LINE = " \\\\\n  "
_TOKEN = re.compile(
    r"(?P<gap> [-+] | \\text\{ (?:and|or) \} |(?<=,) )"
    r"|(?P<opens>\\begin\{cases\}|\\left\(|\{)|(?P<closes>\\end\{cases\}|\\right\)|\})|\\."
)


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
        # \left and \right cannot span lines, so they are kept for what is tall.
        is_tall = r"\frac" in text or r"\begin" in text
        return rf"\left({text}\right)" if is_tall else rf"\bigl({text}\bigr)"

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
    printer = LatexPrinter(program)
    equations = printer.equations()
    room = max(30, _CHARACTERS_PER_LINE - max(_width(name) for name, _ in equations))
    rows = [
        f"{name} &= " + _wrapped(printer.show(body), room, r"&\quad") for name, body in equations
    ]
    for title, items in printer.notes().items():
        rows += [f"&{printer.words(title)}", *(rf"&\quad {item}" for item in items)]
    body = " \\\\\n".join(rows)
    return "{\\allowdisplaybreaks\\begin{align*}\n" + body + "\n\\end{align*}}\n"


def _width(text: str) -> int:
    """Roughly, in characters. A plus sign with its spaces takes two."""
    lines = re.sub(r"\\(begin|end)\{cases\}", "", text).split("\\\\")
    return max(len(re.sub(r"\\[a-z]+|[{}^_\n]| (?![-+])", "", line)) for line in lines)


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
