"""An equation for a numeric target."""

from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from fewfit.arrays import Floats
from fewfit.equation.base import EquationEstimator
from fewfit.equation.model import EquationModel
from fewfit.formula.program import Output, Program
from fewfit.predictors import Regressor
from fewfit.table.knowledge import Loss
from fewfit.table.targets import numeric_targets


class EquationRegressor(MultiOutputMixin, RegressorMixin, EquationEstimator, Regressor):
    """The shortest equation that explains a target, in the table's own names and units.

    Parameters
    ----------
    max_constants : int
        The most fitted constants in an equation. Those of one category's levels count as one.
    form : str or None
        Your own formula, such as "a*S/(b + S)". It becomes the model, and what the search finds is
        shown beside it.
    start : dict, list or None
        Starting values for some or all of the constants of `form`.
    functions : list of str or None
        What the search may use besides sums, products and whole positive powers, out of "divide",
        "power", "exp", "log", "sin", "tanh", "cosh" and "max". None allows all.
    errors : "auto", "absolute" or "relative"
        Whether errors have one size, or grow with the target. "auto" takes the more likely.
    effort : float
        Multiplies the work that the search may do.
    loss : "squared_error", "huber", "poisson", "gamma" or "quantile"
    quantile : float
        The quantile to predict under that loss.
    monotonic_cst : dict or None
        By column name, 1 if the equation may only rise with it, and -1 if it may only fall.
    required_columns : list or None
        Columns that the equation must read.
    random_state : int, RandomState or None
        Seeds the samples of rows that the search uses.
    n_jobs : int or None
        Threads; None uses every core. The model does not depend on it.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    constants_ : DataFrame
        Each constant's `value`, `standard_error` and value as `printed`.
    n_constants_ : int
        As `max_constants` counts them; with several equations, the most in any.
    path_ : DataFrame
        The best equation at each `size`, with its `formula`. `score` is its RMSE on the training
        rows, of logarithms if errors are relative. `length` is its description length in nats,
        less that of the search's choice. See `at_size`.
    rivals_ : list of str
        Other forms that the data cannot tell from the search's choice.
    outliers_ : array
        The rows that were left out as slips.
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
        loss: str = "squared_error",
        quantile: float = 0.5,
        monotonic_cst: Any = None,
        required_columns: Any = None,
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
        self.loss = loss
        self.quantile = quantile
        self.monotonic_cst = monotonic_cst
        self.required_columns = required_columns
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> "EquationRegressor":
        """Rows with the same value in `groups` do not count as independent evidence."""
        loss = Loss.of_regressor(self.loss, self.quantile)
        training = self._training(X, y, sample_weight)
        assert training.targets is not None
        names = tuple(training.targets.columns)
        targets = dict(zip(names, numeric_targets(training.targets).T, strict=True))
        for name, values in targets.items():
            loss.check_target(values, name, training.rows)
        paths = self._search(training, targets, training.weights, loss, groups)
        model = EquationModel(training.schema, paths, loss, names, training.y_is_matrix)
        self._adopt_fitted(model, training)
        return self

    def predict(self, X: Any) -> Floats:
        outputs = self._outputs(X)
        return outputs if self.model_.y_is_matrix else outputs[:, 0]

    def to_program(self) -> Program:
        pairs = zip(self.model_.targets, self.model_.equations, strict=True)
        return Program([Output(name, equation.body) for name, equation in pairs])

    def _adopt(self, model: EquationModel) -> None:
        if model.classes is not None:
            raise ValueError("A regressor has no classes.")
        super()._adopt(model)

    def _evaluate(self, codes: Floats) -> Floats:
        return self._evaluator.values(np.asarray(codes, np.float64), n_jobs=self.n_jobs)

    def _left_sides(self) -> tuple[str, ...]:
        return self.model_.targets

    _output_names = _left_sides
