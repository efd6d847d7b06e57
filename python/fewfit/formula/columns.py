"""Expressions that read the user's columns, as `Schema.encode` and `Design.matrix` do."""

import math
from collections.abc import Iterable
from typing import Literal

from fewfit.formula.expression import (
    Expr,
    Input,
    Missing,
    OneOf,
    Truth,
    Value,
    Within,
    cases,
    let,
    operand,
)
from fewfit.table.design import Design, Regressor
from fewfit.table.schema import Schema


def value(schema: Schema, column: int, fill: float | None = None, complete: bool = False) -> Expr:
    """The column's code: a number, days since 1970, or a category's position (−1 if unseen)."""
    source = _input(schema, column)
    if source.column.kind != "category":
        return Value(source, None if fill is None else float(fill), complete)
    branches = [(one_of(schema, column, [c]), c) for c in range(len(source.column.categories))]
    return cases([*branches, (Missing(source), -1 if fill is None else fill)], -1)


def missing(schema: Schema, column: int) -> Expr:
    return Missing(_input(schema, column))


def one_of(schema: Schema, column: int, categories: Iterable[int]) -> Expr:
    """Whether the column holds a category at one of these positions. False if missing or unseen."""
    source = _input(schema, column)
    names = tuple(source.column.categories[int(category)] for category in categories)
    return OneOf(source, names) if names else Truth(False)


def within(
    schema: Schema,
    column: int,
    low: float = -math.inf,
    high: float = math.inf,
    closed: Literal["left", "right"] = "right",
) -> Expr:
    """low < code ≤ high, or low ≤ code < high. False if missing, and for an unseen category."""
    source = _input(schema, column)
    if source.column.kind == "category":
        codes = range(len(source.column.categories))
        inside = [c for c in codes if (low < c <= high if closed == "right" else low <= c < high)]
        return one_of(schema, column, inside)
    if math.isinf(low) and math.isinf(high):
        return ~Missing(source) if low < high else Truth(False)
    return Within(source, float(low), float(high), closed)


def regressors(design: Design) -> list[Expr]:
    """One expression for each column of `design.matrix`."""
    pairs = zip(design.regressors, design.names, strict=True)
    return [_regressor(design.schema, regressor, name) for regressor, name in pairs]


def _regressor(schema: Schema, regressor: Regressor, name: str) -> Expr:
    column = regressor.column
    if regressor.kind == "value":
        return value(schema, column, regressor.fill, regressor.complete)
    if regressor.kind == "effect":
        effects = zip(
            range(len(schema.columns[column].categories)), regressor.effects, strict=False
        )
        return let(name, cases([(one_of(schema, column, [c]), e) for c, e in effects if e], 0.0))
    if regressor.kind == "missing":
        return operand(missing(schema, column))
    return operand(one_of(schema, column, [regressor.category]))


def _input(schema: Schema, column: int) -> Input:
    return Input(schema.columns[column], int(column), schema.named)
