"""`PDDPSelector`: the few variables that reproduce a clustering."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from fewfit._core import Execution
from fewfit._core import cluster as core
from fewfit.arrays import Floats, Ints
from fewfit.cluster.base import ClusterModel
from fewfit.cluster.clusters import Centroids, Clusters
from fewfit.cluster.space import Points
from fewfit.column_selector import ColumnSelector
from fewfit.decimals import round_to
from fewfit.description import (
    Block,
    Description,
    Paragraph,
    Picture,
    Pictures,
    Table,
)
from fewfit.execution import on_threads, progress_bar, running
from fewfit.settings import check_count, check_number, seed_from
from fewfit.table.sampling import thinned
from fewfit.table.schema import is_dask
from fewfit.table.weights import weighted
from fewfit.text import counted

_VARIABLES_SHOWN = 20
_CENTRE_VARIABLES_SHOWN = 8
_DIGITS = 6
_MOST_ROWS_RESAMPLED = 100_000


@dataclass(frozen=True)
class Pruned(Centroids):
    """Its space and centres hold the kept variables alone, in the order of taking."""

    # The variables up to full agreement, and the agreement once each is added.
    path: tuple[str, ...]
    agreement: Floats
    # For each column, the share of the resamples that kept it; NaN if there were none.
    frequency: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.agreement.shape != (len(self.path),) or len(self.path) < len(self.space.scales):
            raise ValueError("The path of agreement does not match the kept variables.")
        if self.frequency.shape != (len(self.schema.columns),):
            raise ValueError("There is not one frequency for each column.")


class PDDPSelector(ColumnSelector, ClusterModel):
    """Clusters rows with `PDDP`, and keeps only the variables needed to tell the clusters apart.

    Variables are taken in the order of their coefficients in the hyperplanes between the centres,
    until the shortened hyperplanes put the rows where the full ones do.

    Parameters
    ----------
    n_clusters, component, scale, max_clusters
        As in `PDDP`.
    tolerance : float
        The share of the rows that may change cluster. Where clusters overlap, exact agreement
        needs nearly every variable, and 0.01 or 0.05 needs far fewer.
    n_resamples : int
        How many times to cluster and prune a bootstrap sample of the rows, for `frequency_`.
    random_state, n_jobs, verbose
        The seed of the search and the resamples; threads; whether to show progress.

    Attributes
    ----------
    labels_ : ndarray
        The cluster of each training row, by all variables. It is not saved in a model file.
    variables_ : list of str
        The kept variables, in the order in which they were taken.
    cluster_centers_ : ndarray
        The centres in those variables, in the data's units.
    frequency_ : ndarray
        For each column, the share of the resamples in which it was kept.
    path_ : DataFrame
        For each `size`: the `variable` added, and as `score` the share of rows that agree.
    """

    _model_type = Pruned
    model_: Pruned

    def __init__(
        self,
        n_clusters: int | str = 2,
        *,
        component: int | str = 1,
        tolerance: float = 0.0,
        n_resamples: int = 20,
        scale: bool = False,
        max_clusters: int = 50,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.component = component
        self.tolerance = tolerance
        self.n_resamples = n_resamples
        self.scale = scale
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "PDDPSelector":
        """`y` is not used."""
        if is_dask(X):
            raise ValueError(
                "PDDPSelector needs its rows in memory; give it a sample, or use PDDP."
            )
        points = self._training_points(X, sample_weight)
        options = self._options(points.values.shape)
        resamples = check_count("n_resamples", self.n_resamples, minimum=0)
        with running(self.n_jobs, self.verbose, "Clustering") as execution:
            found = points.cluster(options, execution)
            order, agreement, size = self._prune(points, found["centers"], execution)
        kept, names = order[:size], points.space.design.names
        space = points.space.subset(kept)
        self._adopt(
            Pruned(
                space,
                found["centers"][:, kept],
                found["weights"],
                tuple(names[i] for i in order),
                agreement,
                self._frequency(points, found["labels"], len(found["weights"]), resamples),
                profile=points.profile and points.profile.of_columns(space.used_columns()),
            )
        )
        clusters = Clusters.from_core(points.space, found, descends=False)
        self.labels_ = self._labels(X, points, found, clusters)
        self._warn_of_oddities()
        return self

    def _prune(
        self, points: Points, centers: Floats, execution: Execution
    ) -> tuple[Ints, Floats, int]:
        """The variables in order, their agreement, and how many of them to keep."""
        tolerance = check_number("tolerance", self.tolerance, maximum=1)
        order, agreement = core.prune(points.values, points.weights, centers, execution)
        enough = np.flatnonzero(agreement >= 1 - tolerance * (1 + 1e-9))
        return order, agreement, int(enough[0]) + 1 if enough.size else len(order)

    def _frequency(self, points: Points, labels: Ints, clusters: int, resamples: int) -> Floats:
        options = clone(self).set_params(n_clusters=clusters)._options(points.values.shape)
        design = points.space.design
        counts = np.zeros(len(design.schema.columns))
        random = np.random.default_rng(seed_from(self.random_state))
        points = _thinned(points, labels, random) if resamples else points
        rows = len(points.values)
        execution = on_threads(self.n_jobs)
        with progress_bar("Resampling", self.verbose) as report:
            for done in range(resamples):
                report(done / resamples)
                draws = np.bincount(random.integers(rows, size=rows), minlength=rows).astype(float)
                again = replace(points, weights=weighted(points.weights, draws))
                centers = again.cluster(options, execution)["centers"]
                order, _, size = self._prune(again, centers, execution)
                counts[np.unique(design.sources[order[:size]])] += 1
        return counts / resamples if resamples else counts + np.nan

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row, by the kept variables alone. A frame may hold only those."""
        names = getattr(self, "feature_names_in_", None)
        is_frame = names is not None and isinstance(X, pd.DataFrame)
        if is_frame and list(X.columns) == list(self.get_feature_names_out()):
            X = X.reindex(columns=names)
        return super().predict(X)

    def hyperplane(self, first: int = 0, second: int = 1) -> str:
        """The condition under which a row is nearer to cluster `second` than to `first`."""
        check_is_fitted(self)
        space, last = self.model_.space, self.n_clusters_ - 1
        a = self.cluster_centers_[check_count("first", first, 0, last)]
        b = self.cluster_centers_[check_count("second", second, 0, last)]
        weights = (b - a) / space.scales**2
        largest = np.abs(weights).max(initial=0)
        terms = []
        for name, weight, middle, gap in zip(
            self.variables_, weights, (a + b) / 2, b - a, strict=True
        ):
            if weight != 0:
                # The midpoint needs the digits that tell the centres apart, however far out it is.
                shown = round_to(middle, abs(gap), _DIGITS - 1)
                offset = f"{'+' if shown < 0 else '-'} {abs(shown):.15g}"
                size = f"{abs(weight) / largest:.{_DIGITS}g}"
                terms.append(f"{'-' if weight < 0 else '+'} {size} * ({name} {offset})")
        return f"{' '.join(terms).removeprefix('+ ') or 0} > 0"

    def description(self) -> Description:
        check_is_fitted(self)
        model, size = self.model_, len(self.variables_)
        kind = "The variables that define the clusters"
        if not size:
            return Description(kind, [Paragraph("There is one cluster, so no variable is needed.")])
        kept = self.path_[:size].rename(columns={"score": "agreement"}).drop(columns="size")
        if not np.isnan(model.frequency).any():
            kept["kept in resamples"] = model.frequency[model.space.design.sources]
        lines = [
            f"{self.used_columns().sum():,} of {counted(self.n_features_in_, 'column')} put "
            f"{model.agreement[size - 1]:.1%} of the rows in the same one of "
            f"{self.n_clusters_} clusters as all do.",
            self._scaling(),
            *model.remarks(),
        ]
        hidden = size - _VARIABLES_SHOWN
        more = f"and {hidden:,} more; a tolerance would keep fewer." if hidden > 0 else ""
        blocks: list[Block] = [
            Paragraph(lines),
            Table(kept[:_VARIABLES_SHOWN], footnote=more),
            model.described_centres(
                _CENTRE_VARIABLES_SHOWN, "A row belongs to the nearest centre:"
            ),
        ]
        if self.n_clusters_ == 2 and not more:
            blocks.append(Paragraph(["That is cluster 1 if", f"  {self.hyperplane()}"]))
        caption = "Rows that stay in their cluster as variables are added."
        return Description(kind, [*blocks, Pictures([Picture("cluster.agreement", self, caption)])])

    def _adopt(self, model: Pruned) -> None:
        super()._adopt(model)
        self.variables_ = model.space.design.names
        self.cluster_centers_ = model.centers * model.space.scales
        self.frequency_ = model.frequency
        sizes = np.arange(1, len(model.path) + 1)
        self.path_ = pd.DataFrame({"size": sizes, "variable": model.path, "score": model.agreement})


def _thinned(points: Points, labels: Ints, random: np.random.Generator) -> Points:
    if len(labels) <= _MOST_ROWS_RESAMPLED:
        return points
    rows, stands_for = thinned(np.arange(len(labels)), labels, _MOST_ROWS_RESAMPLED, random)
    weights = weighted(None if points.weights is None else points.weights[rows], stands_for)
    return replace(points, values=points.values[rows], weights=weights)
