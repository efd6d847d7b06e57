"""Fitted clusters: their centres and tree, and how a row finds its own."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fewfit._core import Execution
from fewfit._core import cluster as core
from fewfit.arrays import Floats, Ints
from fewfit.base import Compiled
from fewfit.cluster.space import Space, core_matrix
from fewfit.description import (
    Table,
)
from fewfit.formula import expression
from fewfit.formula.choices import at_smallest
from fewfit.formula.expression import Expr, Label, let
from fewfit.formula.program import Output, Program
from fewfit.prediction.profile import Profile
from fewfit.table.schema import Schema
from fewfit.text import cell, counted, listed

# Of the average cluster's weight.
_TINY = 0.05


@dataclass(frozen=True)
class Split:
    """Rows with `direction · (x − origin) > 0` belong to the right.

    A child c ≥ 0 is a later split, and c < 0 is the cluster −c − 1. `explained_variance` is the
    share of the total variance that the split removes. With `scale=True`, x is scaled.
    """

    left: int
    right: int
    origin: Floats
    direction: Floats
    explained_variance: float


@dataclass(frozen=True)
class Centroids(Compiled):
    """Clusters in which a row belongs to the nearest centre."""

    space: Space
    # In the space's coordinates, one row a cluster.
    centers: Floats
    weights: Floats
    profile: Profile | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        shape = (self.weights.size, len(self.space.scales))
        if self.weights.ndim != 1 or not self.weights.size or self.centers.shape != shape:
            raise ValueError("The centres do not match the clusters and the variables.")
        if not (np.isfinite(self.centers).all() and 0 < self.weights.sum() < np.inf):
            raise ValueError("A cluster's centre or weight is not finite.")
        if self.profile is not None:
            self.profile.check(self.schema, 0)

    @property
    def schema(self) -> Schema:
        return self.space.design.schema

    @property
    def tiny(self) -> Ints:
        return np.flatnonzero(self.weights < _TINY * self.weights.sum() / len(self.weights))

    @cached_property
    def planes(self) -> tuple[Ints, Floats, Floats] | None:
        """The children, origins and directions of the tree that rows descend, if they do."""
        return None

    @cached_property
    def compiled(self) -> core.Model:
        return core.Model((self.centers, self.planes))

    def assign(self, points: Any, execution: Execution) -> np.ndarray:
        if len(self.weights) == 1 or not self.centers.size:
            return np.zeros(points.shape[0], dtype=np.int32)
        rows = points if isinstance(points, np.ndarray) else core_matrix(points)
        return self.compiled.predict(rows, execution)

    def program(self) -> Program:
        xs = self.space.expressions()
        squares: list[Expr] = [
            let(
                f"distance({c})",
                expression.total((x - m) ** 2 for x, m in zip(xs, center, strict=True)),
            )
            for c, center in enumerate(self.centers)
        ]
        labels = [Label(c) for c in range(len(squares))]
        cluster = at_smallest(squares, labels) if len(labels) > 1 else labels[0]
        return Program([Output("cluster", cluster)])

    def centre_table(self, most: int) -> pd.DataFrame:
        """Each cluster's size, and its centre in the `most` variables that part the centres."""
        offsets = self.centers - np.average(self.centers, axis=0, weights=self.weights)
        shown = np.argsort(-self.weights @ offsets**2, kind="stable")[:most]
        space = self.space.subset(shown)
        sizes = pd.DataFrame({"cluster": np.arange(len(self.weights)), "size": self.weights})
        centers = pd.DataFrame(self.centers[:, shown] * space.scales, columns=space.design.names)
        return pd.concat([sizes, centers], axis=1)

    def described_centres(self, most: int, caption: str) -> Table:
        plain = self.centre_table(most)
        names = plain.columns[2:]
        # A column for each variable would not fit a narrow page.
        rows = [
            (c, size, ", ".join(f"{name} {cell(x)}" for name, x in zip(names, at, strict=True)))
            for c, size, *at in plain.itertuples(index=False)
        ]
        return Table(
            plain, caption, typeset=pd.DataFrame(rows, columns=["cluster", "size", "centre"])
        )

    def remarks(self) -> list[str]:
        if not self.tiny.size:
            return []
        sizes = listed(f"{c} (size {self.weights[c]:g})" for c in self.tiny)
        return [f"{counted(self.tiny.size, 'tiny cluster')}, perhaps of outliers: {sizes}."]


@dataclass(frozen=True)
class Clusters(Centroids):
    tree: tuple[Split, ...]
    # Whether a row belongs to the leaf that it descends to, not to the nearest centre.
    descends: bool
    inertia: float

    def __post_init__(self) -> None:
        super().__post_init__()
        count, width = self.centers.shape
        children = sorted(child for split in self.tree for child in (split.left, split.right))
        expected = [*range(-count, 0), *range(1, count - 1)] if count > 1 else []
        if children != expected:
            raise ValueError("The tree does not reach each cluster and split exactly once.")
        for at, split in enumerate(self.tree):
            if 0 <= split.left <= at or 0 <= split.right <= at:
                raise ValueError("The tree has a cycle.")
        vectors = [vector for split in self.tree for vector in (split.origin, split.direction)]
        if any(vector.shape != (width,) for vector in vectors) or not np.isfinite(vectors).all():
            raise ValueError("A split lacks a finite value for some variable.")

    @classmethod
    def from_core(
        cls, space: Space, found: dict[str, Any], descends: bool, profile: Profile | None = None
    ) -> "Clusters":
        children, *vectors = found["planes"]
        tree = map(Split, *children.T.tolist(), *vectors, found["explained"].tolist())
        return cls(
            space,
            found["centers"],
            found["weights"],
            tuple(tree),
            descends,
            found["inertia"],
            profile=profile,
        )

    @cached_property
    def members(self) -> dict[int, list[int]]:
        """The clusters below each child, from left to right. The root is 0."""
        below = {-c - 1: [c] for c in range(len(self.weights))}
        for at, split in reversed(list(enumerate(self.tree))):
            below[at] = below[split.left] + below[split.right]
        return below

    @cached_property
    def planes(self) -> tuple[Ints, Floats, Floats] | None:
        if not (self.descends and self.tree):
            return None
        return (
            np.array([(split.left, split.right) for split in self.tree]),
            np.array([split.origin for split in self.tree]),
            np.array([split.direction for split in self.tree]),
        )

    def program(self) -> Program:
        if self.planes is None:
            return super().program()
        xs = self.space.expressions()
        paths: dict[int, list[Expr]] = {0: []}
        for at, split in enumerate(self.tree):
            offsets = (x - m for x, m in zip(xs, split.origin, strict=True))
            position = let(f"split({at})", expression.affine(0, split.direction, offsets))
            paths[split.left] = [*paths[at], position <= 0]
            paths[split.right] = [*paths[at], position > 0]
        last = len(self.tree)
        branches = [(expression.all_of(paths[-c - 1]), Label(c)) for c in range(last)]
        return Program([Output("cluster", expression.cases(branches, Label(last)))])
