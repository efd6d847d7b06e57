"""GMDH for classes."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from fewfit import one_against_rest
from fewfit.arrays import Floats
from fewfit.blocks.table import map_rows
from fewfit.formula.program import Program
from fewfit.gmdh import blockwise
from fewfit.gmdh.base import GMDHEstimator
from fewfit.gmdh.model import GMDHModel
from fewfit.gmdh.search import Task, search
from fewfit.table.knowledge import Loss, monotonic_signs
from fewfit.table.schema import is_dask
from fewfit.table.targets import Classes
from fewfit.table.weights import weighted

MOST_CLASSES = 200


class GMDHClassifier(ClassifierMixin, GMDHEstimator):
    """A small network of two-input polynomials for the log-odds of each class.

    Two classes take one network. With more, each class has its own against the rest, and their
    probabilities are scaled to sum to 1. The settings and attributes are those of `GMDHRegressor`,
    less `loss` and `quantile`, with held-out log loss as the `score` in `path_`. `monotonic_cst`
    is for the probability of the second of two classes.

    Parameters
    ----------
    class_weight : dict, "balanced" or None
        A factor on the rows of each class.

    Attributes
    ----------
    classes_ : array
    """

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
        class_weight: Any = None,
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
        self.class_weight = class_weight

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> "GMDHClassifier":
        """Rows with the same value in `groups` stay together in validation."""
        rows = blockwise.rows_to_search(self, X, y, sample_weight, groups)
        training = self._training(rows.X, rows.y, rows.weights, keep_float32=True)
        classes, codes = training.classes()
        count = len(classes.labels)
        if count > MOST_CLASSES:
            raise ValueError(
                f"{classes.name!r} has {count:,} classes, and GMDHClassifier takes at most "
                f"{MOST_CLASSES}, as each has a network of its own. If it is a quantity, use "
                "GMDHRegressor."
            )
        monotone = bool(monotonic_signs(self.monotonic_cst, training.schema).any())
        if monotone and count > 2:
            raise ValueError(f"`monotonic_cst=` needs two classes; {classes.name!r} has {count}.")
        given = weighted(training.weights, rows.stands_for)
        factors = classes.factors(self.class_weight, codes, given)
        weights = weighted(training.weights, None if factors is None else factors[codes])
        modelled = one_against_rest.modelled(classes)
        task = Task(
            [codes == c for c in modelled],
            [str(classes.labels[c]) for c in modelled],
            Loss("log_loss"),
            weights,
            codes,
            (rows.X, rows.y, groups),
            rows.stands_for,
        )
        model = search(self, training, task, classes=classes)
        of_block = [partial(blockwise.class_target, classes, factors, c) for c in modelled]
        model = blockwise.polished(model, rows.blocks, of_block, task.loss, monotone)
        self._adopt_profiled(model, training, model.path_columns)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second of two classes, or of each class against the rest."""
        outputs = self._outputs(X)
        return outputs[0] if len(outputs) == 1 else np.column_stack(outputs)

    def predict_proba(self, X: Any) -> Floats:
        if is_dask(X):
            return map_rows(self.predict_proba, X, np.empty((0, len(self.classes_))))
        return one_against_rest.probabilities(self._scores(self._encode(X)))

    def predict(self, X: Any) -> np.ndarray:
        if is_dask(X):
            return map_rows(self.predict, X, self.classes_[:0])
        outputs = self._outputs(X)
        if len(self.classes_) == 2:
            return self.classes_.take(outputs[0] > 0)
        return self.classes_[np.array(outputs).argmax(axis=0)]

    def to_program(self) -> Program:
        bodies = self.expressions()
        return one_against_rest.program(self._classes, bodies)

    @property
    def _classes(self) -> Classes:
        assert self.model_.classes is not None
        return self.model_.classes

    def _scores(self, codes: Floats) -> Floats:
        return one_against_rest.scores(self._classes, self._outputs_of(codes))

    def _evaluate(self, codes: Floats) -> Floats:
        return one_against_rest.final_log_odds(self._scores(codes))

    def _adopt(self, model: GMDHModel) -> None:
        if model.classes is None or model.targets:
            raise ValueError("A classifier needs classes, and no numeric targets.")
        super()._adopt(model)
        self.classes_ = model.classes.array()
