"""The coordinates in which distances are measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.sparsefuncs import mean_variance_axis

from fewfit._core import Execution
from fewfit._core import cluster as core
from fewfit.arrays import Flags, Floats
from fewfit.formula import columns
from fewfit.formula.expression import Expr, let
from fewfit.prediction.profile import Profile
from fewfit.table.design import Design, Regressor
from fewfit.table.schema import Column, Schema


@dataclass(frozen=True)
class Space:
    """Each coordinate is a regressor divided by its scale. Sparse rows stay sparse."""

    # None for sparse input, whose many plain, unnamed columns take longer to list than to cluster.
    table: Design | None
    scales: Floats

    def __post_init__(self) -> None:
        width = self.scales.size if self.table is None else len(self.table.regressors)
        if self.scales.shape != (width,):
            raise ValueError("There is not one scale for each variable.")
        if not (np.isfinite(self.scales) & (self.scales > 0)).all():
            raise ValueError("A variable's scale is not a finite, positive number.")

    @classmethod
    def of_table(
        cls, schema: Schema, codes: Floats, weights: Floats | None, scale: bool
    ) -> "Space":
        design = Design.infer(schema, codes)
        if not design.regressors:
            raise ValueError("No column has values to cluster by: all are empty or identifiers.")
        if not scale:
            return cls(design, np.ones(len(design.regressors)))
        return cls.standardised(design, moments(design.matrix(codes, complete=True), weights)[1])

    @classmethod
    def of_sparse(cls, matrix: Any, weights: Floats | None, scale: bool) -> "Space":
        if not scale:
            return cls(None, np.ones(matrix.shape[1]))
        means, variances = mean_variance_axis(matrix, axis=0, weights=weights)
        return cls(None, np.where(variances > 1e-24 * means**2, np.sqrt(variances), 1.0))

    @classmethod
    def standardised(cls, design: Design, variances: Floats) -> "Space":
        """A 0/1 mark keeps its size, or a rare category would outweigh every measurement."""
        measured = np.array([regressor.kind == "value" for regressor in design.regressors])
        return cls(design, np.where(measured & (variances > 0), np.sqrt(variances), 1.0))

    @cached_property
    def design(self) -> Design:
        if self.table is not None:
            return self.table
        width = range(len(self.scales))
        schema = Schema(tuple(Column(f"x{j}") for j in width), named=False)
        return Design(schema, tuple(map(Regressor, width)))

    @cached_property
    def is_scaled(self) -> bool:
        return bool((self.scales != 1).any())

    def subset(self, kept: Sequence[int] | np.ndarray) -> "Space":
        return Space(self.design.subset(kept), self.scales[kept])

    def used_columns(self) -> Flags:
        return self.design.columns_of()

    def points(self, codes: Any, complete: bool = False) -> Any:
        """From what `Schema.encode` or `checked_sparse` gives."""
        if not sparse.issparse(codes):
            matrix = self.design.matrix(codes, complete)
            return matrix / self.scales if self.is_scaled else matrix
        if self.table is not None and not self.table.is_plain:
            raise ValueError("A model of categories or missing values takes no sparse input.")
        if not self.is_scaled:
            return codes
        scaled = codes.data / self.scales[codes.indices]
        return sparse.csr_array((scaled, codes.indices, codes.indptr), codes.shape)

    def expressions(self) -> list[Expr]:
        parts = zip(self.design.names, columns.regressors(self.design), self.scales, strict=True)
        return [x if scale == 1 else let(f"scaled({name})", x / scale) for name, x, scale in parts]


@dataclass(frozen=True)
class Points:
    """The rows of positive weight, as the core takes them."""

    space: Space
    values: Any
    weights: Floats | None
    is_every_row: bool
    profile: Profile | None = field(default=None, kw_only=True)

    def cluster(self, options: core.Options, execution: Execution) -> dict[str, Any]:
        return core.pddp(core_matrix(self.values), self.weights, options, execution)


def moments(matrix: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Each column's mean and variance."""
    # From the first row, so that a constant column has no variance at all.
    offsets = np.subtract(matrix, matrix[0], dtype=np.float64)
    shift = np.average(offsets, axis=0, weights=weights)
    offsets -= shift
    return matrix[0] + shift, np.average(np.square(offsets, out=offsets), axis=0, weights=weights)


def checked_sparse(X: Any, estimator: Any) -> Any:
    """Finite compressed rows, each with ascending columns. The caller's matrix is not changed."""
    matrix = check_array(X, accept_sparse="csr", dtype=np.float64, estimator=estimator)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def core_matrix(points: Any) -> core.Matrix:
    if sparse.issparse(points):
        return core.Matrix(points.data, points.indices, points.indptr, points.shape[1])
    return core.Matrix(points)
