"""An equation for the log-odds of a class."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from fewfit import one_against_rest
from fewfit.arrays import Floats
from fewfit.equation.base import EquationEstimator
from fewfit.equation.model import EquationModel
from fewfit.formula.program import Program
from fewfit.table.knowledge import Loss
from fewfit.table.targets import Classes
from fewfit.table.weights import weighted

MAX_CLASSES = 100


class EquationClassifier(ClassifierMixin, EquationEstimator):
    """The shortest equation for the log-odds of a class.

    Two classes take one equation. With more, each class has its own against the rest, and their
    probabilities are scaled to sum to 1. The settings and attributes are those of
    `EquationRegressor`, with log loss as the `score` in `path_`, and:

    Parameters
    ----------
    errors : "auto" or "absolute"
        Log-odds have no relative errors.
    class_weight : dict, "balanced" or None
        A factor on the rows of each class.

    Attributes
    ----------
    classes_ : array
    """

    def __init__(
        self,
        max_constants: int = 15,
        *,
        form: str | None = None,
        start: Any = None,
        functions: Any = None,
        errors: str = "auto",
        effort: float = 1.0,
        monotonic_cst: Any = None,
        required_columns: Any = None,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_constants = max_constants
        self.form = form
        self.start = start
        self.functions = functions
        self.errors = errors
        self.effort = effort
        self.monotonic_cst = monotonic_cst
        self.required_columns = required_columns
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> "EquationClassifier":
        """Rows with the same value in `groups` do not count as independent evidence."""
        training = self._training(X, y, sample_weight)
        classes, codes = training.classes()
        if len(classes.labels) > MAX_CLASSES:
            raise ValueError(
                f"The target has {len(classes.labels):,} classes; the most is {MAX_CLASSES}."
            )
        if self.monotonic_cst is not None and len(classes.labels) > 2:
            raise ValueError("`monotonic_cst=` needs two classes, as they cannot all rise.")
        members = [(codes == c).astype(np.float64) for c in one_against_rest.modelled(classes)]
        targets = dict(zip(one_against_rest.output_names(classes), members, strict=True))
        factors = classes.factors(self.class_weight, codes, training.weights)
        weights = weighted(training.weights, None if factors is None else factors[codes])
        loss = Loss("log_loss")
        paths = self._search(training, targets, weights, loss, groups)
        model = EquationModel(training.schema, paths, loss, classes=classes)
        self._adopt_fitted(model, training)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second of two classes, or of each class against the rest."""
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def predict_proba(self, X: Any) -> Floats:
        return one_against_rest.probabilities(self._scores(self._outputs(X)))

    def predict(self, X: Any) -> np.ndarray:
        scores = self._scores(self._outputs(X))
        return self.classes_[scores.argmax(axis=1)]

    def to_program(self) -> Program:
        bodies = [equation.body for equation in self.model_.equations]
        return one_against_rest.program(self._classes, bodies)

    @property
    def _classes(self) -> Classes:
        assert self.model_.classes is not None
        return self.model_.classes

    def _adopt(self, model: EquationModel) -> None:
        if model.classes is None or model.targets:
            raise ValueError("A classifier needs classes, and no numeric targets.")
        super()._adopt(model)
        self.classes_ = model.classes.array()

    def _scores(self, outputs: Floats) -> Floats:
        return one_against_rest.scores(self._classes, list(outputs.T))

    def _evaluate(self, codes: Floats) -> Floats:
        outputs = self._evaluator.values(np.asarray(codes, np.float64), n_jobs=self.n_jobs)
        return one_against_rest.final_log_odds(self._scores(outputs))

    def _left_sides(self) -> list[str]:
        return one_against_rest.output_names(self._classes)
