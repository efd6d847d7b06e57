"""A formula that a user typed, such as `a*S/(b + S)`, as an expression. It is never executed."""

import difflib
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn, get_args

from fewfit.formula.expression import (
    PI,
    Expr,
    Function,
    Missing,
    OneOf,
    Parameter,
    Value,
    apply,
    leaves,
    maximum,
    minimum,
    operand,
)
from fewfit.text import listed, printable, quoted

MOST_CHARACTERS = 2000
MOST_DEPTH = 40
MOST_CONSTANTS = 50

_FUNCTIONS: dict[str, Any] = {name: name for name in get_args(Function)} | {
    "ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "arcsinh": "asinh",
}  # fmt: skip
_OF_SEVERAL = {"min": minimum, "max": maximum}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_SPELLINGS = {"−": "-", "–": "-", "·": "*", "⋅": "*", "×": "*", "÷": "/", "**": "^", "==": "="}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_WORD = rf"[^\W\d{_RAISED}](?:[^\W{_RAISED}]|\.(?=\w))*"
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-−+]?[0-9]+)?)"
    rf"|(?P<raised>⁻?[{_RAISED}]+)|(?P<name>{_WORD})"
    r'|`(?P<quoted>[^`]+)`|"(?P<label>(?:[^"\\]|\\.)*)"|(?P<symbol>\*\*|==|\S)'
)
# Names such as y[t-1] and score(open) are printed without backticks.
_BRACKETED_NAME = re.compile(rf"{_WORD}(\[[^\]]+\]|\([^)]+\))")


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse(
    text: str,
    variables: Mapping[str, Expr],
    target: str | None = None,
    constants: Collection[str] = (),
) -> Expr:
    """Each name that is none of `variables`, a function or pi becomes a `Parameter`.

    The text may start with `y =` or with the `target`'s name. A name that resembles a variable's is
    refused as a likely slip, unless it is among `constants`.
    """
    expr = read(text, variables, target)
    refuse_near_names([expr], variables, constants)
    return expr


def read(text: str, variables: Mapping[str, Expr], target: str | None = None) -> Expr:
    """`parse` for one of several equations, which `refuse_near_names` then checks together."""
    if not isinstance(text, str):
        raise ValueError(f"`form=` takes text, such as 'a*x/(b + x)'; got {type(text).__name__}.")
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"`form=` has {len(text):,} characters; the most is {MOST_CHARACTERS:,}.")
    return _Parser(text, variables, target).equation()


def constants_of(exprs: Collection[Expr]) -> list[str]:
    """The names of the parameters, in the order in which they first appear."""
    found = (leaf for expr in exprs for leaf in leaves(expr))
    return list(dict.fromkeys(leaf.name for leaf in found if isinstance(leaf, Parameter)))


def refuse_near_names(
    exprs: Collection[Expr], variables: Mapping[str, Expr], constants: Collection[str] = ()
) -> None:
    """Refuses too many constants, and one whose name may be a slip for a variable's."""
    names = constants_of(exprs)
    if len(names) > MOST_CONSTANTS:
        raise ValueError(f"`form=` has {len(names)} constants; the most is {MOST_CONSTANTS}.")
    used = {leaf for expr in exprs for leaf in leaves(expr)}
    for name in (name for name in names if name not in constants):
        for variable, expr in variables.items():
            if _resembles(name, variable, not used.isdisjoint(leaves(expr))):
                written = variable if re.fullmatch(_WORD, variable) else f"`{printable(variable)}`"
                raise ValueError(
                    f"`form=` has {quoted(name)}, which is not a column, but is much like "
                    f"{quoted(variable)}. Write {written} for the column. For a constant, choose "
                    "another name, or give it a starting value in `start=`."
                )


def _resembles(name: str, variable: str, is_used: bool) -> bool:
    ours, theirs = (unicodedata.normalize("NFKC", text).casefold() for text in (name, variable))
    stems = [re.fullmatch(r"(.*?)_?([0-9]*)", text, re.DOTALL) for text in (ours, theirs)]
    (stem, number), (their_stem, their_number) = (found.groups() for found in stems if found)
    if number and their_number and stem == their_stem:
        return True
    # Beside its column, a name such as T0, prey_max or A for a is a constant on purpose.
    if len(ours) < 4 and is_used:
        return False
    words = re.findall(r"[^\W_]+", theirs)
    if re.sub(r"[\W_]", "", ours) == "".join(words):
        return True
    if is_used and ours.startswith(theirs):
        return False
    if len(ours) < 3:
        return bool(words) and ours == words[0] and not re.fullmatch(r"\w+", theirs)
    if not is_used and (ours in words[:1] or (len(ours) > 3 and theirs.startswith(ours))):
        return True
    return len(ours) > 3 and difflib.SequenceMatcher(None, ours, theirs).ratio() >= 0.75


class _Parser:
    """Recursive descent, with the usual precedence: −x² is −(x²), and a^b^c is a^(b^c)."""

    def __init__(self, text: str, variables: Mapping[str, Expr], target: str | None) -> None:
        self.text, self.variables, self.target = text, variables, target
        self.tokens = [*self._tokens(), _Token("end", "", len(text))]
        self.at = self.depth = 0

    def _tokens(self) -> Iterator[_Token]:
        position = 0
        while found := _TOKEN.search(self.text, position):
            kind, position = str(found.lastgroup), found.end()
            longer = _BRACKETED_NAME.match(self.text, found.start())
            if longer and (longer[0] in self.variables or longer[0] == self.target):
                position = longer.end()
                yield _Token("quoted", longer[0], found.start())
            else:
                text = _SPELLINGS.get(found[kind], found[kind]) if kind == "symbol" else found[kind]
                yield _Token(kind, text, found.start())

    @property
    def next(self) -> _Token:
        return self.tokens[self.at]

    def take(self) -> _Token:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, *symbols: str) -> str | None:
        return self.take().text if self.sees(*symbols) else None

    def sees(self, *symbols: str) -> bool:
        return self.next.kind == "symbol" and self.next.text in symbols

    def refuse(self, token: _Token, problem: str) -> NoReturn:
        rest = self.text[token.start :]
        place = f"character {token.start + 1} ({quoted(rest, 20)})" if rest else "its end"
        raise ValueError(f"Cannot read the form {quoted(self.text)} at {place}: {problem}.")

    def equation(self) -> Expr:
        if self.next.kind in ("name", "quoted") and self.tokens[1][:2] == ("symbol", "="):
            left = self.take()
            self.take()
            if left.text in self.variables and left.text != "y":
                self.refuse(left, "the left side must be the target, and this is an input")
        expr = self.sum()
        if self.sees("="):
            self.refuse(
                self.next,
                "the left side must be the target's name alone; to fit its logarithm, pass "
                '`errors="relative"` or a column that holds the logarithm',
            )
        if self.next.kind != "end":
            self.unexpected("an operator")
        return expr

    def unexpected(self, expected: str) -> NoReturn:
        token = self.next
        if token.kind in ("name", "quoted", "number") or self.sees("√", *_CLOSING):
            self.refuse(token, "write * for a product, and put a name with spaces in backticks")
        self.refuse(token, f"expected {expected}")

    def sum(self) -> Expr:
        expr = self.product()
        while symbol := self.accept("+", "-"):
            expr = expr + self.product() if symbol == "+" else expr - self.product()
        return expr

    def product(self) -> Expr:
        expr = self.signed()
        deeper = self.depth
        while symbol := self.accept("*", "/"):
            token = self.next
            # Each division nests the expression so far.
            self.depth += symbol == "/"
            factor = self.signed()
            try:
                expr = expr * factor if symbol == "*" else expr / factor
            except (ValueError, OverflowError):
                self.refuse(token, "this number is too large")
        self.depth = deeper
        return expr

    def signed(self) -> Expr:
        self.depth += 1
        if self.depth > MOST_DEPTH:
            self.refuse(self.next, f"it is nested more than {MOST_DEPTH} deep")
        if symbol := self.accept("-", "+", "√"):
            inner = self.signed()
            expr = apply("sqrt", inner) if symbol == "√" else -inner if symbol == "-" else inner
        else:
            expr = self.power()
        self.depth -= 1
        return expr

    def power(self) -> Expr:
        is_euler = self.next[:2] == ("name", "e") and "e" not in self.variables
        if is_euler and self.tokens[self.at + 1][:2] == ("symbol", "^"):
            self.at += 2
            return apply("exp", self.signed())
        base = self.atom() ** self.raised()
        return base ** self.signed() if self.accept("^") else base

    def raised(self) -> int:
        if self.next.kind != "raised":
            return 1
        if len(self.next.text) > 4:
            self.refuse(self.next, "this exponent is too large")
        return int(unicodedata.normalize("NFKC", self.take().text).replace("−", "-"))

    def atom(self) -> Expr:
        token = self.next
        if token.kind == "number":
            value = float(self.take().text.replace("−", "-"))
            if not math.isfinite(value):
                self.refuse(token, "this number is too large")
            return operand(int(value) if token.text.isdigit() and value < 2**53 else value)
        if token.kind in ("name", "quoted"):
            return self.named(self.take())
        if not self.sees(*_CLOSING):
            self.refuse(token, "expected a number, a name or a bracket")
        equals = [following[:2] for following in self.tokens[self.at + 2 : self.at + 3]]
        is_test = self.sees("[") and equals == [("symbol", "=")]
        return self.indicator() if is_test else self.bracketed()[0]

    def bracketed(self, several: bool = False) -> list[Expr]:
        opening = self.take()
        parts = [self.sum()]
        while several and self.accept(","):
            parts.append(self.sum())
        if self.next.kind == "end":
            self.refuse(opening, "this bracket is never closed")
        if not self.accept(_CLOSING[opening.text]):
            self.unexpected(f"an operator or {_CLOSING[opening.text]}")
        return parts

    def named(self, token: _Token) -> Expr:
        name, before = token.text, self.at
        if token.kind == "name":
            # As in sin²(x). sin⁻¹(x) could mean two things.
            exponent = self.raised()
            if self.sees(*_CLOSING) and exponent > 0 and (call := self.call(token)) is not None:
                return call**exponent
            self.at = before
        if name in self.variables:
            return self.column(token)
        if name == self.target:
            self.refuse(token, "the target cannot stand on the right side")
        if token.kind == "quoted":
            self.refuse(token, f"the columns are {listed(map(quoted, self.variables), most=20)}")
        if name in _FUNCTIONS or name in _OF_SEVERAL:
            self.refuse(token, f"{name} needs its argument in brackets")
        return PI if name in ("pi", "π") else Parameter(name)

    def call(self, token: _Token) -> Expr | None:
        name = token.text.lower()
        if name in _FUNCTIONS:
            return apply(_FUNCTIONS[name], self.bracketed()[0])
        if name in _OF_SEVERAL:
            return _OF_SEVERAL[name](self.bracketed(several=True))
        if name == "days":
            return self.bracketed()[0]
        if token.text not in self.variables:
            known = ", ".join(sorted([*_FUNCTIONS, *_OF_SEVERAL]))
            self.refuse(token, f"write * for a product; the functions are {known}")
        return None

    def column(self, token: _Token) -> Expr:
        expr = self.variables[token.text]
        for leaf in leaves(expr):
            if isinstance(leaf, OneOf):
                example = f"[{token.text} = {leaf.categories[0]}]"
                self.refuse(token, f"this column holds categories; {example} is 1 for one of them")
            if isinstance(leaf, Value) and leaf.input.column.kind == "identifier":
                self.refuse(token, "this column holds text, not numbers")
        return expr

    def indicator(self) -> Expr:
        """[colour = red]"""
        self.take()
        token = self.take()
        self.take()
        found = leaves(self.variables.get(token.text, PI))
        source = next((leaf.input for leaf in found if isinstance(leaf, OneOf | Missing)), None)
        if source is None:
            self.refuse(token, "expected a column of categories")
        first = self.next
        while not self.sees("]"):
            if self.take().kind == "end":
                self.refuse(first, "expected a category and ]")
        label = self.text[first.start : self.take().start].strip()
        label = first.text.replace('\\"', '"') if first.kind == "label" else label
        if label not in source.column.categories:
            self.refuse(
                first, f"the categories are {listed(map(quoted, source.column.categories))}"
            )
        return operand(OneOf(source, (label,)))
