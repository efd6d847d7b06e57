"""Keeps out of a model's file the labels of columns that the model does not use."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fewfit.formula.expression import OneOf
from fewfit.storage.records import fields_to_plain
from fewfit.table.schema import Column


class Withholding:
    """Stand-ins keep the labels' positions, by which other fields may refer to them.

    With `as_identifiers` such a column is marked as one that no model may use. A dynamic model
    needs a value in every column, so there it stays a category, all of whose labels are then new.
    """

    def __init__(self, unused: Iterable[Column], as_identifiers: bool) -> None:
        self._as_identifiers = as_identifiers
        self._stand_ins: dict[str, dict[str, str]] = {}
        for column in unused:
            for label in column.categories:
                known = self._stand_ins.setdefault(column.name, {})
                known.setdefault(label, f"#{len(known) + 1}")

    def __call__(self, part: Any) -> Any:
        """A column's plain form, or another test of categories, or else NotImplemented."""
        if isinstance(part, Column) and part.name in self._stand_ins:
            kind = "identifier" if self._as_identifiers else part.kind
            return fields_to_plain(replace(part, kind=kind, categories=self._for(part.name, part)))
        if isinstance(part, OneOf) and part.input.name in self._stand_ins:
            return replace(part, categories=self._for(part.input.name, part))
        return NotImplemented

    def in_names(self, plain: Any) -> Any:
        """Also in the names of signals, such as `[valve = open][t-1]`."""
        flags = {
            f"[{name} = {label}]": f"[{name} = {stand_in}]"
            for name, labels in self._stand_ins.items()
            for label, stand_in in labels.items()
        }
        pattern = "|".join(map(re.escape, sorted(flags, key=len, reverse=True)))

        def renamed(part: Any) -> Any:
            if isinstance(part, dict):
                return {renamed(key): renamed(item) for key, item in part.items()}
            if isinstance(part, list):
                return list(map(renamed, part))
            may_hold_one = isinstance(part, str) and " = " in part
            return re.sub(pattern, lambda found: flags[found[0]], part) if may_hold_one else part

        return renamed(plain) if flags else plain

    def _for(self, name: str, part: Column | OneOf) -> tuple[str, ...]:
        return tuple(self._stand_ins[name][label] for label in part.categories)
