"""GMDH for numeric targets."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Floats
from fewfit.blocks.table import map_rows
from fewfit.formula.expression import Parameter
from fewfit.formula.polynomial import Expander
from fewfit.formula.program import Output, Program
from fewfit.gmdh import blockwise
from fewfit.gmdh.base import GMDHEstimator
from fewfit.gmdh.formula import ordinary_expressions
from fewfit.gmdh.model import GMDHModel
from fewfit.gmdh.search import Task, search, wild_targets
from fewfit.prediction.intervals import cannot_be_negative
from fewfit.predictors import Regressor
from fewfit.table.knowledge import Loss, monotonic_signs
from fewfit.table.schema import is_dask
from fewfit.table.targets import numeric_targets

_MOST_POLYNOMIAL_TERMS = 5000
# A node's six coefficients, and its weight.
_PER_NODE = 7


class GMDHRegressor(MultiOutputMixin, RegressorMixin, GMDHEstimator, Regressor):
    """A small network of two-input polynomials that predicts one or several numeric targets.

    Parameters
    ----------
    method : "additive", "selectional", "mia", "ria", "combi" or "multi"
        The search. The additive one is the most accurate; the others are the classic algorithms.
    loss : "squared_error", "huber", "poisson", "gamma" or "quantile"
        Under Poisson and gamma loss the network gives the logarithm of the mean.
    quantile : float
        The quantile that `loss="quantile"` predicts.
    max_nodes : int or None
        The most nodes in the whole model. None allows 60 for each network.
    max_layers : int
        The longest chain of nodes; for COMBI and MULTI, the most terms.
    beam_width : int
        The candidates kept in each layer, or looked at closely in each additive round.
    node : "auto", "linear", "product" or "quadratic"
        A node's terms. "auto" is quadratic, but linear for COMBI and MULTI.
    bounds : "auto", "clamp", "smooth" or "none"
        How values are kept in range. "none" gives the bare polynomial.
    criterion : str, dict or list
        For the classic methods: a name, a dict of weights by name, or two of those in sequence.
    cv : float, int, splitter or None
        A held-out fraction, a number of folds, a scikit-learn splitter or a list of splits. None
        means five folds, but a fifth for the additive method on over 500 rows or 200 columns.
    refine : bool
        Adjust all coefficients together. False leaves a classic method as published.
    n_networks : int
        Average this many networks, each found on another split.
    monotonic_cst : dict, list or None
        By column: 1 if the prediction may only rise with it, and -1 if only fall.
    required_columns : list or None
        Columns, by name or position, that the model must use.
    random_state : int, RandomState or None
    n_jobs : int or None
        Threads; None uses every core. The model does not depend on it.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    n_nodes_ : int
    path_ : DataFrame
        The best model found at each `size`, with its held-out `score`: the RMSE, or the mean
        absolute error (Huber), deviance or pinball loss. See `at_size`.
    outliers_ : DataFrame
        The training rows that the search set aside, and why.
    feature_importances_ : array
    """

    def __init__(
        self,
        method: str = "additive",
        *,
        loss: str = "squared_error",
        quantile: float = 0.5,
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
        super().__init__(
            method,
            max_nodes=max_nodes,
            max_layers=max_layers,
            beam_width=beam_width,
            node=node,
            bounds=bounds,
            criterion=criterion,
            cv=cv,
            refine=refine,
            n_networks=n_networks,
            monotonic_cst=monotonic_cst,
            required_columns=required_columns,
            random_state=random_state,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.loss = loss
        self.quantile = quantile

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "GMDHRegressor":
        """Rows with the same value in `groups` stay together in validation."""
        loss = Loss.of_regressor(self.loss, self.quantile)
        rows = blockwise.rows_to_search(self, X, y, sample_weight, groups)
        training = self._training(rows.X, rows.y, rows.weights, keep_float32=True)
        assert training.targets is not None
        names, ys = tuple(training.targets.columns), numeric_targets(training.targets)
        for name, y in zip(names, ys.T, strict=True):
            loss.check_target(y, name, training.rows)
        task = Task(list(ys.T), names, loss, training.weights, ys, (rows.X, rows.y, groups))
        model = search(
            self, training, task, targets=names, y_is_matrix=training.y_is_matrix, loss=loss
        )

        wild = wild_targets(model, training)
        pairs = list(zip(ys.T, wild, strict=True))
        non_negative = [j for j, (y, own) in enumerate(pairs) if cannot_be_negative(y[~own])]
        model = replace(model, non_negative=tuple(non_negative))
        if rows.blocks is not None:
            targets = [
                partial(blockwise.numeric_target, j, blockwise.wild_bounds(*pair), loss, names[j])
                for j, pair in enumerate(pairs)
            ]
            monotone = bool(monotonic_signs(self.monotonic_cst, training.schema).any())
            model = blockwise.polished(model, rows.blocks, targets, loss, monotone)
        if wild.any():
            kept = np.flatnonzero(~wild.any(axis=0))
            training = replace(
                training, codes=training.codes[kept], targets=training.targets.take(kept)
            )
        sizes = [len(network.inputs) + _PER_NODE * len(network.nodes) for network in model.networks]
        effects = sum(np.count_nonzero(each.effects) for each in model.design.regressors)
        optimism = {"constants": 1 + max(sizes) + effects, "held_out": model.held_out_errors}
        self._adopt_profiled(model, training, model.path_columns, **optimism)
        return self

    def predict(self, X: Any) -> Floats:
        if is_dask(X):
            check_is_fitted(self)
            return map_rows(self.predict, X, self._shaped([np.empty(0)] * len(self.model_.targets)))
        return self._shaped(self._outputs(X))

    def polynomial(self) -> pd.Series | pd.DataFrame:
        """Each monomial's coefficient in the user's units, with a column a target if several.

        Inside the training range, outliers aside, this is the model, or under Poisson and gamma
        loss its logarithm. It needs clamped nodes, and a small network.
        """
        check_is_fitted(self)
        model = self.model_
        names = model.design.names
        regressors = [Parameter(name) for name in names]
        expand = Expander(_MOST_POLYNOMIAL_TERMS)
        for regressor in regressors:
            expand(regressor)
        parts = [expand(expression) for expression in ordinary_expressions(model, regressors)]
        if len(expand.factors) > len(regressors):
            raise ValueError(
                'This model has smooth nodes or asinh inputs; fit with bounds="clamp" for a '
                "polynomial."
            )
        monomials = sorted({m for part in parts for m in part}, key=lambda m: (len(m), m))
        frame = pd.DataFrame(
            [[part.get(monomial, 0.0) for part in parts] for monomial in monomials],
            index=[_monomial_name(monomial, names) for monomial in monomials],
            columns=model.targets,
        )
        return frame if model.y_is_matrix else frame.iloc[:, 0]

    def to_program(self) -> Program:
        bodies = self.expressions()
        return Program([Output(*pair) for pair in zip(self.model_.targets, bodies, strict=True)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma")
        return tags

    def _adopt(self, model: GMDHModel) -> None:
        if model.classes is not None:
            raise ValueError("A regressor has no classes.")
        super()._adopt(model)

    def _evaluate(self, codes: Floats) -> Floats:
        return np.column_stack(self._outputs_of(codes))

    def _output_names(self) -> tuple[str, ...]:
        return self.model_.targets

    def _shaped(self, outputs: list[Floats]) -> Floats:
        return np.column_stack(outputs) if self.model_.y_is_matrix else outputs[0]


def _monomial_name(monomial: tuple[int, ...], names: list[str]) -> str:
    powers = Counter(monomial).items()
    return "*".join(names[i] if power == 1 else f"{names[i]}^{power}" for i, power in powers) or "1"
