"""The regressors that equations are written in: every column as finite numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from fewfit._core.table import all_finite
from fewfit.arrays import Flags, Floats, Ints
from fewfit.decimals import round_to
from fewfit.table.schema import Schema, Table

# With no target to go by, rarer categories share the baseline with those never seen.
MAX_CATEGORIES = 100
# A fill is printed in formulas, so it keeps only so many digits beyond its column's spread.
_FILL_DIGITS = 3


class Regressor(NamedTuple):
    column: int
    # "value": the column, with `fill` where it is missing. "missing": 1 where it is missing.
    # "equals": 1 where it holds the category at position `category`.
    # "effect": the number in `effects` at the category's position, or 0 if it is new or missing.
    kind: Literal["value", "missing", "equals", "effect"] = "value"
    fill: float = 0.0
    category: int = 0
    # Whether the column had no gaps in training, so that `fill` is only a precaution.
    complete: bool = False
    effects: tuple[float, ...] = ()
    # What they are effects on, in a model of several outputs.
    output: str = ""


@dataclass(frozen=True)
class Design:
    """Its methods take the matrix that `schema.encode` gives."""

    schema: Schema
    regressors: tuple[Regressor, ...]

    def __post_init__(self) -> None:
        for regressor in self.regressors:
            if not 0 <= regressor.column < len(self.schema.columns):
                raise ValueError(f"A regressor reads column {regressor.column}, which is absent.")
            categories = self.schema.columns[regressor.column].categories
            if regressor.kind == "equals" and not 0 <= regressor.category < len(categories):
                raise ValueError(
                    f"A regressor tests category {regressor.category}, which is absent."
                )
            if regressor.effects and not all(map(math.isfinite, regressor.effects)):
                raise ValueError("A category's effect is not finite.")
            if not math.isfinite(regressor.fill):
                raise ValueError("A regressor's value for missing entries is not finite.")

    @classmethod
    def infer(cls, schema: Schema, codes: Floats) -> "Design":
        # A complete column may have gaps later, and a typical value from a sample will fill those.
        sample = codes[:: 1 + len(codes) // 256].T.copy()
        sample.sort()
        rows = sample.shape[1]
        typical, low, high = sample.T[[rows // 2, rows // 4, -1 - rows // 4]].tolist()
        gaps = () if all_finite(codes) else set(np.flatnonzero(np.isnan(codes).any(axis=0)))
        regressors = []
        for j, column in enumerate(schema.columns):
            if column.kind != "category" and j not in gaps:
                fill = round_to(typical[j], high[j] - low[j], _FILL_DIGITS)
                regressors.append(Regressor(j, fill=fill, complete=True))
                continue
            present = codes[~np.isnan(codes[:, j]), j]
            if column.kind == "category":
                regressors += [Regressor(j, "equals", category=c) for c in _common(present)]
            elif present.size:
                first, median, third = np.percentile(present, [25, 50, 75]).tolist()
                regressors.append(Regressor(j, fill=round_to(median, third - first, _FILL_DIGITS)))
            if 0 < present.size < len(codes):
                regressors.append(Regressor(j, "missing"))
        return cls(schema, tuple(regressors))

    @classmethod
    def of_table(cls, table: Table) -> tuple["Design", Floats]:
        """A table's design, and its `matrix`."""
        schema, codes = Schema.with_codes(table)
        design = cls.infer(schema, codes)
        return design, design.matrix(codes, complete=True)

    @property
    def names(self) -> list[str]:
        """Such as `flow`, `[flow is missing]` and `[valve = open]`."""
        return [self._name(regressor) for regressor in self.regressors]

    @cached_property
    def sources(self) -> Ints:
        """The column that each regressor reads."""
        return np.array([regressor.column for regressor in self.regressors], dtype=np.int64)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the regressors are just the columns, in order."""
        columns = [r.column if r.kind == "value" else None for r in self.regressors]
        return columns == list(range(len(self.schema.columns)))

    def columns_of(self, regressors: Any = slice(None)) -> Flags:
        """Whether each column is read by one of these regressors, given as any NumPy index."""
        return np.bincount(self.sources[regressors], minlength=len(self.schema.columns)) > 0

    def subset(self, kept: Iterable[int]) -> "Design":
        return Design(self.schema, tuple(self.regressors[i] for i in kept))

    def matrix(self, codes: Floats, complete: bool = False) -> Floats:
        """One finite column a regressor. This is `codes` itself where nothing needs changing.

        Codes that are known to be `complete` need no check. Those that a plain design was inferred
        from are.
        """
        if self.is_plain and (complete or all_finite(codes)):
            return codes
        matrix = np.empty((len(codes), len(self.regressors)), dtype=codes.dtype, order="F")
        for i, regressor in enumerate(self.regressors):
            values = codes[:, regressor.column]
            if regressor.kind == "equals":
                matrix[:, i] = values == regressor.category
            elif regressor.kind == "missing":
                matrix[:, i] = np.isnan(values)
            elif regressor.kind == "effect":
                known = (values >= 0) & (values < len(regressor.effects))
                positions = np.where(known, values, -1).astype(np.int64)
                matrix[:, i] = np.array([*regressor.effects, 0.0])[positions]
            else:
                matrix[:, i] = np.where(np.isnan(values), regressor.fill, values)
        return matrix

    def _name(self, regressor: Regressor) -> str:
        column = self.schema.columns[regressor.column]
        if regressor.kind == "effect":
            return f"effect({column.name}{regressor.output and ' on '}{regressor.output})"
        if regressor.kind == "equals":
            return f"[{column.name} = {column.categories[regressor.category]}]"
        return f"[{column.name} is missing]" if regressor.kind == "missing" else column.name


def _common(codes: Floats) -> list[int]:
    counts = np.bincount(codes[codes >= 0].astype(np.int64))
    commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    return sorted(int(category) for category in commonest if counts[category] > 0)
