"""What `PDDP` and `PDDPSelector` share: their settings, and the way from a table to clusters."""

import warnings
from copy import copy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from fewfit._core import cluster as core
from fewfit.arrays import Flags
from fewfit.base import TableModel
from fewfit.blocks.table import map_rows
from fewfit.cluster.clusters import Clusters
from fewfit.cluster.space import Points, Space, checked_sparse
from fewfit.execution import for_rows, on_threads
from fewfit.formula.program import Program
from fewfit.prediction.profile import Profile, ranges_of
from fewfit.prediction.unfamiliar import finite_bounds
from fewfit.settings import check_choice, check_count, check_flag, count_or_auto, seed_from
from fewfit.table.schema import as_table, is_dask
from fewfit.table.weights import check_weights
from fewfit.text import counted

_LEAVES = ["scatter", "size", "gain"]
# Joining clusters takes time in proportion to the square of their number.
MAX_CLUSTERS = 2048


class ClusterModel(TableModel):
    n_clusters: int | str
    component: int | str
    scale: bool
    max_clusters: int
    random_state: Any
    n_jobs: int | None
    verbose: bool

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row. For Dask input it is a lazy Dask array."""
        if is_dask(X):
            check_is_fitted(self)
            # A copy, which a later fit does not change; Dask runs a block on each core.
            alone = copy(self)
            alone.n_jobs = 1
            alone.__dict__.pop("labels_", None)
            return map_rows(alone.predict, X, like=np.empty(0, dtype=np.int32))
        points = self._points_of(X)
        return self.model_.assign(points, for_rows(self.n_jobs, points.shape[0]))

    def used_columns(self) -> Flags:
        check_is_fitted(self)
        return self.model_.space.used_columns()

    def to_program(self) -> Program:
        check_is_fitted(self)
        return self.model_.program()

    def _adopt(self, model: Any) -> None:
        if model.space.table is None:
            for stale in "feature_names_in_", "_all_numbers", "profile_":
                self.__dict__.pop(stale, None)
            self.model_, self.n_features_in_ = model, len(model.space.scales)
            self._familiar = finite_bounds(self.n_features_in_)
        else:
            super()._adopt(model)
        self.n_clusters_ = len(model.weights)
        self.cluster_sizes_ = model.weights

    def _takes_as_sparse(self, X: Any) -> bool:
        return sparse.issparse(X) and self.__sklearn_tags__().input_tags.sparse

    def _training_points(self, X: Any, sample_weight: Any) -> Points:
        scale = check_flag("scale", self.scale)
        if self._takes_as_sparse(X):
            matrix = checked_sparse(X, self)
            weights = check_weights(sample_weight, matrix.shape[0])
            space = Space.of_sparse(matrix, weights, scale)
            return Points(space, space.points(matrix), weights, is_every_row=True)
        data = self._training(X, sample_weight=sample_weight, keep_float32=True)
        space = Space.of_table(data.schema, data.codes, data.weights, scale)
        profile = Profile(ranges_of(data.schema, data.codes, np.flatnonzero(space.used_columns())))
        values = space.points(data.codes, complete=True)
        return Points(space, values, data.weights, data.rows is None, profile=profile)

    def _points_of(self, X: Any) -> Any:
        if self._takes_as_sparse(X):
            check_is_fitted(self)
            codes = checked_sparse(X, self)
            validate_data(self, codes, reset=False, skip_check_array=True)
        else:
            codes = self._encode(X, keep_float32=True)
        return self.model_.space.points(codes)

    def _options(
        self, shape: tuple[int, int], refine: bool = True, leaf: str = "scatter"
    ) -> core.Options:
        rows, width = shape
        clusters = count_or_auto("n_clusters", self.n_clusters, MAX_CLUSTERS)
        if clusters > rows:
            raise ValueError(
                f"{clusters} clusters need at least {clusters} rows; got n_samples={rows}."
            )
        component = count_or_auto("component", self.component)
        if component > width:
            raise ValueError(
                f"component={component} needs as many columns; got n_features={width}."
            )
        return core.Options(
            clusters=clusters,
            max_clusters=check_count("max_clusters", self.max_clusters, maximum=MAX_CLUSTERS),
            refine=check_flag("refine", refine),
            component=component,
            leaf=_LEAVES.index(check_choice("leaf", leaf, _LEAVES)),
            seed=seed_from(self.random_state),
        )

    def _labels(
        self, X: Any, points: Points, found: dict[str, Any], clusters: Clusters
    ) -> np.ndarray:
        """Rows of zero weight took no part in the fit, but have a cluster too."""
        if points.is_every_row:
            return found["labels"]
        codes = clusters.schema.encode(as_table(X, self), keep_float32=True)
        return clusters.assign(clusters.space.points(codes), on_threads(self.n_jobs))

    def _warn_of_oddities(self) -> None:
        if self.n_clusters != "auto" and self.n_clusters_ < int(self.n_clusters):
            warnings.warn(
                f"The data has only {counted(self.n_clusters_, 'distinct row')}, so there are "
                f"fewer clusters than the {self.n_clusters} asked for.",
                ConvergenceWarning,
                stacklevel=3,
            )
        for remark in self.model_.remarks():
            warnings.warn(remark, stacklevel=3)

    def _scaling(self) -> str:
        if self.model_.space.is_scaled:
            return "Each column of numbers is divided by its standard deviation."
        return "Columns are compared in their own units, without scaling."
