"""Typesets a model's printout, so that the page and the terminal show the very same equations.

It is plain HTML, which unlike MathML breaks into lines on a narrow screen.
"""

import re
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup, escape

_POWER = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_TOKEN = re.compile(
    rf"""`(?P<quoted>[^`]*)`
    | "(?:\\.|[^"])*"
    | (?P<mantissa>\d[\d.]*)e(?P<exponent>[-+]?\d{{1,3}}) | \d[\d.]*
    | (?P<power>[{_POWER}]+)
    | (?P<name>[^\W\d{_POWER}][^\W{_POWER}]*)(?P<call>\()?
    | (?P<sign>\ [+−])\  | .""",
    re.VERBOSE,
)
_UPRIGHT = {"if", "and", "or", "not", "in", "is", "missing", "otherwise", "where", "else"}
_DIGITS = str.maketrans(_POWER, "−0123456789")
_NOTE = re.compile(r"([A-Z][a-z ]+:) (.*)")


@dataclass(frozen=True)
class Line:
    kind: Literal["equation", "result", "case", "note", "words"]
    html: Markup


def typeset(text: str) -> list[Line]:
    lines = []
    for block in text.split("\n\n"):
        own = [_line(line) for line in block.split("\n") if line.strip()]
        equations = [i for i, line in enumerate(own) if line.kind == "equation"]
        if equations and not any(line.kind == "case" for line in own[equations[-1] :]):
            own[equations[-1]] = Line("result", own[equations[-1]].html)
        lines += own
    return lines


def _line(text: str) -> Line:
    if note := _NOTE.fullmatch(text):
        return Line("note", escape(note[1]) + " " + _formula(note[2]))
    if re.search(r"  (if |otherwise$)", text) and text.startswith(" "):
        return Line("case", _formula(text))
    if re.search(" [=≤≥<>] ", text):
        return Line("equation", _formula(text))
    return Line("words", escape(text))


def _formula(text: str) -> Markup:
    return Markup().join(map(_token, _TOKEN.finditer(text.strip())))


def _token(found: re.Match[str]) -> Markup:
    """`Markup.format` escapes whatever it is given."""
    if found["quoted"] is not None:
        return Markup("<var>{}</var>").format(found["quoted"])
    if found["exponent"]:
        exponent = str(int(found["exponent"])).replace("-", "−")
        return Markup("{}×10<sup>{}</sup>").format(found["mantissa"], exponent)
    if found["power"]:
        return Markup("<sup>{}</sup>").format(found["power"].translate(_DIGITS))
    if found["name"] and not found["call"] and found["name"] not in _UPRIGHT:
        if indexed := re.fullmatch(r"([a-z])(\d+)", found["name"]):
            return Markup("<var>{}<sub>{}</sub></var>").format(*indexed.groups())
        return Markup("<var>{}</var>").format(found["name"])
    # A line may break before a sign, but not after it.
    return escape(found["sign"] + "\u00a0" if found["sign"] else found.group())
