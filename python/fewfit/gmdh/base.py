"""What the GMDH regressor and classifier share."""

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit._core import gmdh as core
from fewfit.arrays import Flags, Floats, Ints
from fewfit.base import Training
from fewfit.description import Description, as_text
from fewfit.execution import for_rows, running
from fewfit.formula import columns
from fewfit.formula.expression import Expr
from fewfit.gmdh import options
from fewfit.gmdh.description import described, equations
from fewfit.gmdh.formula import output_expressions
from fewfit.gmdh.importance import column_importances
from fewfit.gmdh.model import GMDHModel, Network, Path, Step, regressors_on
from fewfit.prediction.profile import Profile
from fewfit.predictors import Predictor
from fewfit.settings import check_count
from fewfit.table.design import Design
from fewfit.validation.folds import copy_groups

Self = TypeVar("Self", bound="GMDHEstimator")

_QUANTILES = 65
_ROWS_FOR_QUANTILES = 1024


class GMDHEstimator(Predictor):
    _model_type = GMDHModel
    model_: GMDHModel

    def __init__(
        self,
        method: str = "additive",
        *,
        max_nodes: int | None = None,
        max_layers: int = 100,
        beam_width: int = 16,
        node: str = "auto",
        bounds: str = "auto",
        criterion: Any = "regularity",
        cv: Any = None,
        refine: bool = True,
        n_networks: int = 1,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.max_nodes = max_nodes
        self.max_layers = max_layers
        self.beam_width = beam_width
        self.node = node
        self.bounds = bounds
        self.criterion = criterion
        self.cv = cv
        self.refine = refine
        self.n_networks = n_networks
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def n_nodes_(self) -> int:
        """The nodes in all of the model's networks."""
        return sum(len(network.nodes) for network in self.model_.networks)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the variation in the output."""
        return column_importances(self.model_)

    @property
    def path_(self) -> pd.DataFrame:
        """For each `size`: its held-out `score`, its `variables`, and whether it is `chosen`."""
        paths = self.model_.paths
        rows = []
        for size, choice in self._choices().items():
            steps = [path.steps[i] for path, i in zip(paths, choice, strict=True)]
            regressors = [input.regressor for step in steps for input in step.network.inputs]
            variables = len(set(self.model_.design.sources[regressors]))
            chosen = choice == tuple(path.chosen for path in paths)
            rows.append((size, np.mean([step.score for step in steps]), variables, chosen))
        return pd.DataFrame(rows, columns=["size", "score", "variables", "chosen"])

    def at_size(self: Self, size: int) -> Self:
        """A copy that uses the largest entry of `path_` of at most this size, with no new fit."""
        check_is_fitted(self)
        choices = self._choices()
        limit = check_count("size", size, minimum=min(choices))
        other = copy.copy(self)
        other._adopt(self.model_.choosing(choices[max(s for s in choices if s <= limit)]))
        return other

    def used_columns(self) -> Flags:
        check_is_fitted(self)
        used = self.model_.design.sources[self.model_.used_regressors]
        return np.isin(np.arange(self.n_features_in_), used)

    def get_support(self, indices: bool = False) -> Flags | Ints:
        """The columns that the model uses, as a mask or as positions."""
        return np.flatnonzero(self.used_columns()) if indices else self.used_columns()

    def formula(self, expand: bool = True) -> str:
        """The model's equations in the user's names and units.

        A small polynomial network is multiplied out, to a fiftieth of its error, with its bounds
        as a footnote. Any other, and any with `expand=False`, is printed exactly, node by node.
        """
        check_is_fitted(self)
        return as_text(equations(self, expand))

    def description(self) -> Description:
        check_is_fitted(self)
        return described(self)

    def expressions(self, regressors: Sequence[Expr] | None = None) -> list[Expr]:
        """Each output as an expression of the user's columns, or of the given regressors."""
        check_is_fitted(self)
        if regressors is None:
            regressors = columns.regressors(self.model_.design)
        return output_expressions(self.model_, regressors)

    def _choices(self) -> dict[int, tuple[int, ...]]:
        """By total size, the step of each path. Several paths grow together, under a common cap."""
        paths = self.model_.paths
        choices = [
            tuple(max(0, sum(step.size <= cap for step in path.steps) - 1) for path in paths)
            for cap in sorted({step.size for path in paths for step in path.steps})
        ]
        choices.append(tuple(path.chosen for path in paths))
        sizes = [sum(p.steps[i].size for p, i in zip(paths, c, strict=True)) for c in choices]
        return dict(sorted(dict(zip(sizes, choices, strict=True)).items()))

    def _profile(self) -> Profile:
        return self.model_.profile or self.model_.profile_of_version_1()

    def _outputs(self, X: Any) -> list[Floats]:
        return self._outputs_of(self._encode(X))

    def _outputs_of(self, codes: Floats) -> list[Floats]:
        return self.model_.evaluate(
            self.model_.design.matrix(codes), for_rows(self.n_jobs, len(codes))
        )

    def _search(
        self,
        training: Training,
        ys: Sequence[Floats],
        weights: Floats | None,
        splitter_arguments: tuple[Any, Any, Any],
        **about_target: Any,
    ) -> GMDHModel:
        """Fits `n_networks` networks to each of `ys`: by log loss if `about_target` has classes."""
        settings = options.core_options(self)
        seed = settings.pop("seed")
        copies = copy_groups(training.schema, training.codes, np.column_stack(ys))
        settings |= options.validation(
            self.cv, *splitter_arguments, training, copies, ys[0], seed, self.method == "additive"
        )
        members = check_count("n_networks", self.n_networks, 1, 1000)
        budgets = iter(options.node_budgets(self.max_nodes, members * len(ys)))
        design = Design.infer(training.schema, training.codes)
        regressors = design.matrix(training.codes)

        def search(target: Floats, member: int) -> Path:
            own_weights = weights
            if member and settings["splits"]:
                # Given splits leave the seed little to vary, so the members get random weights.
                drawn = np.random.default_rng([seed, member]).exponential(size=len(target))
                own_weights = drawn if weights is None else drawn * weights
            with running(self.n_jobs, self.verbose) as execution:
                found, chosen = core.fit(
                    regressors,
                    target,
                    own_weights,
                    logistic="classes" in about_target,
                    max_nodes=next(budgets),
                    seed=seed + member,
                    execution=execution,
                    **settings,
                )
            return Path(tuple(Step(Network.from_core(f[0]), *f[1:]) for f in found), chosen)

        outputs = tuple(tuple(search(y, member) for member in range(members)) for y in ys)
        profiled = np.array(regressors_on([p for paths in outputs for p in paths]), dtype=np.int64)
        return GMDHModel(
            design, outputs, profiled, _quantiles(regressors, profiled), **about_target
        )


def _quantiles(regressors: Floats, used: Ints) -> Floats:
    """From a sample of rows, but with the true least and greatest values at the ends."""
    sample = np.sort(regressors[:: 1 + len(regressors) // _ROWS_FOR_QUANTILES].T[used], axis=1)
    quantiles = sample[:, np.arange(_QUANTILES) * (sample.shape[1] - 1) // (_QUANTILES - 1)]
    quantiles[:, [0, -1]] = core.column_ranges(regressors, used)
    return quantiles
