"""Equations in plain HTML, which unlike MathML breaks into lines on a narrow screen."""

import re
from dataclasses import dataclass
from html import escape
from typing import Any, ClassVar, Literal

from markupsafe import Markup

from fewfit.description import Equations
from fewfit.formula.expression import Cases, Expr, Number
from fewfit.formula.printer import Binds, Piece
from fewfit.formula.text import TextPrinter
from fewfit.text import printable


@dataclass(frozen=True)
class Line:
    kind: Literal["equation", "result", "case", "note", "words"]
    html: Markup


class HtmlPrinter(TextPrinter):
    """Users' text enters through `name`, `label` and `words` alone, which escape it."""

    # A line may break before a sign, but not after it.
    symbols: ClassVar = TextPrinter.symbols | {
        "+": " +\u00a0",
        "-": " −\u00a0",
        "<": " &lt; ",
        ">": " &gt; ",
    }

    def words(self, text: str) -> str:
        return escape(printable(text))

    def name(self, text: str) -> str:
        if indexed := re.fullmatch(r"([^\W\d_])([0-9]+)", text):
            return "<var>{}<sub>{}</sub></var>".format(*indexed.groups())
        return f"<var>{self.words(text)}</var>"

    def label(self, value: Any) -> str:
        return escape(super().label(value))

    def constant(self, number: Number) -> Piece:
        text, binds = super().constant(number)
        mantissa, _, exponent = text.replace("-", "−").partition("e")
        return (f"{mantissa}×10<sup>{exponent}</sup>", Binds.PRODUCT) if exponent else (text, binds)

    def power(self, base: Expr, exponent: Expr) -> str:
        return f"{self.show(base, Binds.ATOM)}<sup>{self.show(exponent)}</sup>"


def typeset(block: Equations) -> list[Line]:
    printer = HtmlPrinter(block.scope, block.digits)
    lines: list[tuple[Any, str]] = [("words", printer.words(block.heading))] * bool(block.heading)
    lines += [
        ("equation", f"{'and' if i else 'where'} {printer.show(condition, Binds.AND)}")
        for i, condition in enumerate(block.where)
    ]
    results = set(printer.outputs.values())
    for name, body in printer.equations():
        first, *others = printer.right_side(body)
        stands_out = name in results and not isinstance(body, Cases)
        lines.append(("result" if stands_out else "equation", f"{name} = {first}"))
        lines += [("case", other) for other in others]
    if block.with_notes:
        lines += [("note", note) for note in printer.notes_text().splitlines()]
    return [Line(kind, Markup(html)) for kind, html in lines]
