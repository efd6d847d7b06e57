"""Keeps out of a model's file the labels of columns that the model does not use."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fewfit.formula.expression import OneOf
from fewfit.storage.records import fields_to_plain
from fewfit.table.schema import Column


class Withholding:
    """Stand-ins keep the labels' positions, by which other fields may refer to them."""

    def __init__(self, unused: Iterable[Column]) -> None:
        self._stand_ins = {
            column.name: {label: f"#{k}" for k, label in enumerate(column.categories, 1)}
            for column in unused
            if column.categories
        }

    def __call__(self, part: Any) -> Any:
        """A column's plain form, or another test of categories, or else NotImplemented."""
        if isinstance(part, Column) and (labels := self._stand_ins.get(part.name)):
            return fields_to_plain(replace(part, kind="identifier", categories=(*labels.values(),)))
        if isinstance(part, OneOf) and (labels := self._stand_ins.get(part.input.name)):
            return replace(part, categories=tuple(labels[name] for name in part.categories))
        return NotImplemented
