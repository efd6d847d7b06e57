"""What the GMDH regressor and classifier share."""

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Flags, Floats, Ints
from fewfit.description import Description, as_text
from fewfit.execution import for_rows
from fewfit.formula import columns
from fewfit.formula.expression import Expr
from fewfit.gmdh.description import described, equations
from fewfit.gmdh.formula import output_expressions
from fewfit.gmdh.importance import column_importances
from fewfit.gmdh.model import GMDHModel
from fewfit.prediction.profile import Profile
from fewfit.predictors import Predictor
from fewfit.settings import check_count

Self = TypeVar("Self", bound="GMDHEstimator")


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
        monotonic_cst: Any = None,
        required_columns: Any = None,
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
        self.monotonic_cst = monotonic_cst
        self.required_columns = required_columns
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

    @property
    def outliers_(self) -> pd.DataFrame:
        """Each training `row` that the search set aside, and the `column` with its wild value."""
        model = self.model_
        rows = [(outlier.row, model.name_of(outlier)) for outlier in model.outliers]
        return pd.DataFrame(rows, columns=["row", "column"])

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
        return self.model_.design.columns_of(self.model_.used_regressors)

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
        return self._outputs_of(*self._encode_noting_gaps(X, keep_float32=True))

    def _outputs_of(self, codes: Floats, complete: bool = False) -> list[Floats]:
        design = self.model_.design
        codes = codes if design.is_plain else np.asarray(codes, dtype=np.float64)
        matrix = design.matrix(codes, complete)
        return self.model_.evaluate(matrix, for_rows(self.n_jobs, len(codes)))
