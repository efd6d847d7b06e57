"""`PDDP`: k-means' answer by way of principal directions."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Floats
from fewfit.blocks.table import Blocks
from fewfit.cluster import blockwise
from fewfit.cluster.base import ClusterModel
from fewfit.cluster.clusters import Clusters
from fewfit.cluster.space import Points
from fewfit.description import (
    Description,
    Paragraph,
    Picture,
    Pictures,
)
from fewfit.execution import running
from fewfit.settings import seed_from
from fewfit.table.schema import is_dask
from fewfit.table.weights import check_weights
from fewfit.text import counted

_VARIABLES_SHOWN = 6


class PDDP(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, ClusterModel):
    """Clusters rows by splitting them along principal directions, then by k-means.

    It takes frames, arrays, sparse matrices and Dask collections. A missing number counts as
    its column's median and adds a 0/1 mark; each category is a 0/1 column.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" counts the groups that gaps in the density separate, which may be one.
    refine : bool
        False gives Boley's plain algorithm, in which rows descend the tree to their cluster.
    component : int or "auto"
        The principal component to split along, from 1. "auto" takes the best separated of the
        first four. With any but the first, refinement stays close to the splits.
    leaf : "scatter", "size" or "gain"
        Split next the leaf with the largest sum of squares, the most rows, or the best split.
    scale : bool
        Whether to divide each column of numbers by its standard deviation.
    max_clusters : int
        The most that "auto" may find.
    random_state, n_jobs, verbose
        The seed of the search; threads; whether to show progress.

    Attributes
    ----------
    labels_ : ndarray
        The cluster of each training row; lazy for Dask input. It is not saved in a model file.
    cluster_centers_ : ndarray
        One row a cluster, in the data's units. `variables_` names its columns.
    cluster_sizes_, n_clusters_ : ndarray, int
        The rows, or the weight, in each cluster; how many clusters there are.
    inertia_ : float
        The sum of squared distances from the rows to their centres, after any scaling.
    tree_ : tuple of Split
        Root first. Each has a `direction`, an `origin`, its `explained_variance`, and children
        `left` and `right`. After refinement it is the tree that joins the final clusters.
    """

    _model_type = Clusters
    model_: Clusters

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        refine: bool = True,
        component: int | str = 1,
        leaf: str = "scatter",
        scale: bool = False,
        max_clusters: int = 50,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.refine = refine
        self.component = component
        self.leaf = leaf
        self.scale = scale
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "PDDP":
        """`y` is not used."""
        blocks = Blocks(X, None, sample_weight) if is_dask(X) else None
        points = self._training_points(X, sample_weight) if blocks is None else self._sample(blocks)
        options = self._options(points.values.shape, self.refine, self.leaf)
        with running(self.n_jobs, self.verbose, "Clustering") as execution:
            found = points.cluster(options, execution)
        self._adopt(Clusters.from_core(points.space, found, not self.refine, points.profile))
        self.labels_ = (
            self._labels(X, points, found, self.model_) if blocks is None else self.predict(X)
        )
        self._warn_of_oddities()
        return self

    def _sample(self, blocks: Blocks) -> Points:
        seed = seed_from(self.random_state)
        X, _, weights = blocks.sample(blockwise.PILOT_ROWS, seed)
        pilot = self._training_points(X, weights)
        self._options(pilot.values.shape, self.refine, self.leaf)
        clusters = self.max_clusters if self.n_clusters == "auto" else int(self.n_clusters)
        is_exact = not (self.refine or self.n_clusters == "auto")
        return blockwise.sample(blocks, pilot, None if is_exact else clusters, self.scale, seed)

    def transform(self, X: Any) -> Floats:
        """Each row's distance to each centre."""
        points = self._points_of(X)
        # The quicker formula that sparse rows need loses digits far from the origin.
        distances = euclidean_distances if sparse.issparse(points) else cdist
        return distances(points, self.model_.centers)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances from the rows to their clusters' centres."""
        labels = self.predict(X)
        squares = np.asarray(self.transform(X))[np.arange(len(labels)), labels] ** 2
        weights = check_weights(sample_weight, len(labels))
        return -float(squares.sum() if weights is None else squares @ weights)

    @property
    def variables_(self) -> list[str]:
        return self.model_.space.design.names

    def description(self) -> Description:
        check_is_fitted(self)
        model = self.model_
        explained = sum(split.explained_variance for split in model.tree)
        width = len(model.space.scales)
        shown = f" in the {_VARIABLES_SHOWN} of {width:,} variables that part them most"
        finding = f"{counted(self.n_clusters_, 'cluster')}: {explained:.1%} of variance explained."
        caption = f"Centres{shown if width > _VARIABLES_SHOWN else ''}:"
        tree = Picture("cluster.tree", self, "The tree of splits.", wide=True)
        return Description(
            "Clusters",
            [
                Paragraph([finding, self._scaling(), *model.remarks()]),
                model.described_centres(_VARIABLES_SHOWN, caption),
                Pictures([tree] * bool(model.tree)),
            ],
        )

    def _adopt(self, model: Clusters) -> None:
        super()._adopt(model)
        self.cluster_centers_ = model.centers * model.space.scales
        self.inertia_ = model.inertia
        self.tree_ = model.tree
        self._n_features_out = self.n_clusters_
