"""Users' names in LaTeX: as a symbol such as T_in or Δp where they are one, and else as words."""

import re
import unicodedata
from itertools import groupby

from fewfit.text import printable


def _commands(entries: str) -> dict[str, str]:
    return {entry[0]: f"\\{entry[1:]}" for entry in entries.split()}


_GREEK = _commands(
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi "
    "ρrho σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi "
    "ΣSigma ΦPhi ΨPsi ΩOmega"
)
_SPELT_OUT = {command[1:].removeprefix("var"): command for command in _GREEK.values()}
# TeX's text fonts lack these.
_MATH = _GREEK | _commands(
    "≤le ≥ge ≠ne ≈approx ∞infty ∂partial √surd →to ∆Delta ∑Sigma ∇nabla ⋅cdot ħhbar"
)
_ESCAPES = (
    {c: f"\\{c}" for c in "#$%&_{}"}
    | {c: rf"\ensuremath{{{command}}}" for c, command in _MATH.items()}
    | {c: f"{command}{{}}" for c, command in _commands(
        "^textasciicircum ~textasciitilde <textless >textgreater |textbar"
    ).items()}
    | {"\\": r"\textbackslash{}", "−": "-", "⁄": "/", "′": "'"}
)  # fmt: skip
# What pdfLaTeX sets without packages: these signs, and letters under these accents.
_SIGNS = "ßæÆøØœŒłŁ°±×÷§£€¥‰·–—‘’“”"
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}

_LETTER = "|".join([*_SPELT_OUT, f"[A-Za-z{''.join(_GREEK)}]"])
_SYMBOL = re.compile(
    rf"(?P<change>Δ(?=\D))?(?P<letter>{_LETTER})"
    r"(?:(?P<digits>[0-9]+|[₀-₉]+)|_(?P<index>[A-Za-z0-9]+)|\[(?P<time>t(?:[-+][0-9]+)?)\])?"
)


def as_symbol(name: str) -> str | None:
    parts = _SYMBOL.fullmatch(name)
    if parts is None:
        return None
    letter = (_GREEK | _SPELT_OUT).get(parts["letter"], parts["letter"])
    index = unicodedata.normalize("NFKC", parts["digits"] or parts["index"] or parts["time"] or "")
    if parts["index"] and len(index) > 1 and not index.isdigit():
        index = _SPELT_OUT.get(index, rf"\mathrm{{{index}}}")
    return r"\Delta " * bool(parts["change"]) + letter + (f"_{{{index}}}" if index else "")


def as_words(text: str) -> str:
    """For use in a formula."""
    return rf"\text{{{escaped(text)}}}"


def escaped(text: str) -> str:
    """For use in running text."""
    pieces = []
    for script, run in groupby(printable(unicodedata.normalize("NFC", text)), _script):
        plain = "".join(map(_character, unicodedata.normalize("NFKC", "".join(run))))
        pieces.append(f"{script}{{{plain}}}" if script else plain)
    return "".join(pieces)


def _script(character: str) -> str:
    return _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0], "")


def _character(c: str) -> str:
    if c in _ESCAPES:
        return _ESCAPES[c]
    if c.isascii() or c in _SIGNS or _ACCENTED.fullmatch(unicodedata.normalize("NFD", c)):
        return c
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop, so it shows the code point.
    return rf"\ifdefined\Umathchar{{{c}}}\else{{[U+{ord(c):04X}]}}\fi{{}}"
