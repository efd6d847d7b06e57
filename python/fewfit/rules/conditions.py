"""Conditions in the user's names and units, and their forms for the core and for export."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from fewfit._core import rules as core
from fewfit.arrays import Flags
from fewfit.formula import columns
from fewfit.formula.expression import Expr, all_of
from fewfit.formula.text import CALENDAR_DAYS, date_text
from fewfit.table.schema import Schema
from fewfit.text import printable

# In the order of the core's tests.
Test = Literal["within", "one_of", "none_of"]
_TESTS: tuple[Test, ...] = get_args(Test)


@dataclass(frozen=True)
class Condition:
    """A test of one variable: `low` < value ≤ `high`, or one or none of `categories`.

    A missing value fails every test, and meets the condition only if `or_missing` is set. The
    bounds of a date count days since 1970.
    """

    variable: str
    test: Test = "within"
    low: float = -math.inf
    high: float = math.inf
    categories: tuple[str, ...] = ()
    or_missing: bool = False
    is_date: bool = False
    is_flag: bool = False

    def __str__(self) -> str:
        return self.text()

    def text(self, typeset: bool = False) -> str:
        """With `typeset`, in signs that a keyboard lacks."""
        at_most, differs = ("≤", "≠") if typeset else ("<=", "!=")
        name = printable(self.variable)
        if self.test == "one_of" and not self.categories:
            return f"{name} is missing"
        text = (
            self._interval(name, at_most)
            if self.test == "within"
            else self._membership(name, differs)
        )
        text = text or f"{name} is present"
        return f"({text} or missing)" if self.or_missing else text

    def _interval(self, name: str, at_most: str) -> str:
        held = [flag for flag in (False, True) if self.low < flag <= self.high]
        if self.is_flag and len(held) == 1:
            return f"{name} = {held[0]}"
        if math.isinf(self.high):
            return "" if math.isinf(self.low) else f"{name} > {self._bound(self.low)}"
        lower = "" if math.isinf(self.low) else f"{self._bound(self.low)} < "
        return f"{lower}{name} {at_most} {self._bound(self.high)}"

    def _bound(self, value: float) -> str:
        if not self.is_date or not abs(value) <= CALENDAR_DAYS:
            return repr(value).removesuffix(".0")
        return date_text(value)

    def _membership(self, name: str, differs: str) -> str:
        names = [_category(category) for category in self.categories]
        if len(names) == 1:
            return f"{name} {'=' if self.test == 'one_of' else differs} {names[0]}"
        word = "in" if self.test == "one_of" else "not in"
        return f"{name} {word} {{{', '.join(names)}}}" if names else ""


@dataclass(frozen=True)
class Branch:
    """Conditions, and by class the weight of the training rows that they were first to match."""

    conditions: tuple[Condition, ...]
    counts: tuple[float, ...]


class Translator:
    """Takes branches between the user's names and a schema's positions."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._positions = {name: j for j, name in enumerate(schema.names)}

    def from_core(self, rules: Iterable[core.Rule]) -> tuple[Branch, ...]:
        return tuple(
            Branch(tuple(map(self._named, rule.conditions)), tuple(rule.counts)) for rule in rules
        )

    def to_core(self, branches: Iterable[Branch]) -> list[core.Rule]:
        return [core.Rule(list(map(self._coded, b.conditions)), b.counts) for b in branches]

    def expression(self, branch: Branch) -> Expr:
        return all_of(map(self._expression, branch.conditions))

    def used_columns(self, branches: Iterable[Branch]) -> Flags:
        used = np.zeros(len(self._positions), dtype=bool)
        used[[self._positions[c.variable] for b in branches for c in b.conditions]] = True
        return used

    def check(self, branches: tuple[Branch, ...], classes: int) -> None:
        """Refuses branches that are not a list of this schema, ending in a default."""
        if not branches or branches[-1].conditions:
            raise ValueError("A list of rules must end in a default, which has no conditions.")
        for branch in branches:
            if len(branch.counts) != classes or not all(0 <= n < math.inf for n in branch.counts):
                raise ValueError(f"A rule needs a finite count for each of {classes} classes.")
            for condition in branch.conditions:
                if not self._fits(condition):
                    raise ValueError(f"A condition does not fit the column {condition.variable!r}.")

    def _fits(self, condition: Condition) -> bool:
        if condition.variable not in self._positions:
            return False
        column = self._schema.columns[self._positions[condition.variable]]
        known = set(column.categories).issuperset(condition.categories)
        if condition.test == "within":
            return known and condition.low < condition.high and column.kind != "category"
        return known

    def _named(self, condition: core.Condition) -> Condition:
        j, test, low, high, values, or_missing = condition.fields()
        column = self._schema.columns[j]
        if column.kind == "category" and _TESTS[test] == "within":
            inside = tuple(name for i, name in enumerate(column.categories) if low < i <= high)
            return Condition(column.name, "one_of", categories=inside, or_missing=or_missing)
        names = tuple(column.categories[int(value)] for value in values)
        is_date = column.kind == "date"
        return Condition(
            column.name, _TESTS[test], low, high, names, or_missing, is_date, column.is_flag
        )

    def _codes(self, condition: Condition) -> list[int]:
        categories = self._schema.columns[self._positions[condition.variable]].categories
        return sorted(map(categories.index, condition.categories))

    def _coded(self, c: Condition) -> core.Condition:
        j, test = self._positions[c.variable], _TESTS.index(c.test)
        return core.Condition(j, test, c.low, c.high, self._codes(c), c.or_missing)

    def _expression(self, condition: Condition) -> Expr:
        schema, j = self._schema, self._positions[condition.variable]
        missing = columns.missing(schema, j)
        if condition.test == "within":
            test = columns.within(schema, j, condition.low, condition.high)
        else:
            test = columns.one_of(schema, j, self._codes(condition))
        if condition.test == "none_of":
            return ~test if condition.or_missing else ~test & ~missing
        return test | missing if condition.or_missing else test


def _category(name: str) -> str:
    """Quoted where it could be taken for part of the rule."""
    plain = name == name.strip() and not any(mark in name for mark in ",{}()'\"")
    plain = plain and not {"and", "or", "then"} & set(name.split())
    return name if name and plain and name.isprintable() else repr(name)
