"""The piecewise-affine estimator."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from fewfit._core import pwa as core
from fewfit.arrays import Flags, Floats, Ints
from fewfit.description import (
    Block,
    Description,
    Equations,
    Paragraph,
    Picture,
    Pictures,
)
from fewfit.execution import for_rows, running
from fewfit.formula.columns import regressors
from fewfit.formula.expression import maximum
from fewfit.formula.program import Output, Program
from fewfit.prediction.profile import Profile
from fewfit.predictors import Regressor
from fewfit.pwa.modes import Modes
from fewfit.settings import check_count, count_or_auto, seed_from
from fewfit.table.design import Design
from fewfit.table.effects import supervised_design
from fewfit.table.schema import Schema
from fewfit.table.targets import numeric_targets


@dataclass(frozen=True)
class PWAModel:
    design: Design
    target: str
    modes: Modes
    profile: Profile | None = None

    def __post_init__(self) -> None:
        if len(self.design.regressors) != self.modes.means.size:
            raise ValueError("The modes do not have one coefficient for each regressor.")
        if self.profile is not None:
            self.profile.check(self.schema, 1)

    @property
    def schema(self) -> Schema:
        return self.design.schema

    @property
    def non_negative(self) -> bool:
        """Whether predictions below 0 are taken as 0, as the target cannot be negative."""
        return self.profile is not None and any(e.non_negative for e in self.profile.errors)


class PWARegressor(RegressorMixin, Regressor):
    """One linear equation on each of a few regions, which fill the space with no gap or overlap.

    Parameters
    ----------
    n_modes : int or "auto"
        The number of regions. "auto" chooses it by the Bayesian information criterion.
    max_modes : int
        The most that "auto" may choose.
    random_state : int
        Seeds the samples of rows that the search uses.
    n_jobs : int or None
        Threads. The model does not depend on them.
    verbose : bool
        Shows a progress bar.

    Attributes
    ----------
    n_modes_ : int
    coef_ : array (modes, regressors)
        Slopes, in the user's units. Where all columns are numbers and none is missing, the
        regressors are the columns.
    intercept_ : array (modes,)
    regions_ : list of (H, k)
        Mode i holds where ``H @ x <= k``.
    regressor_names_ : list of str
        What the columns of `coef_` and of each H stand for.
    """

    _model_type = PWAModel
    model_: PWAModel

    def __init__(
        self,
        n_modes: int | str = "auto",
        *,
        max_modes: int = 8,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_modes = n_modes
        self.max_modes = max_modes
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "PWARegressor":
        modes = count_or_auto("n_modes", self.n_modes, core.MAX_MODES)
        most = check_count("max_modes", self.max_modes, maximum=core.MAX_MODES)
        training = self._training(X, y, sample_weight)
        targets = numeric_targets(training.targets)
        if targets.shape[1] > 1:
            raise ValueError(
                f"PWARegressor takes one target, not {targets.shape[1]}; fit a model for each."
            )
        target = column_or_1d(targets, warn=True) if training.y_is_matrix else targets[:, 0]
        design, x = supervised_design(training.schema, training.codes, [target], training.weights)
        with running(self.n_jobs, self.verbose) as execution:
            seed = seed_from(self.random_state)
            equations, scores = core.fit(x, target, training.weights, modes, most, seed, execution)
            found = Modes.measured(equations, scores, x, target, execution)
        assert training.targets is not None
        model = PWAModel(design, training.targets.columns[0], found)
        # A border is searched for, which fits more noise than a slope does.
        constants = np.count_nonzero(equations) + 2 * np.count_nonzero(scores)
        constants += sum(np.count_nonzero(each.effects) for each in design.regressors)
        self._adopt_profiled(model, training, constants=constants)
        return self

    def predict(self, X: Any) -> Floats:
        return self._evaluate(self._encode(X))[:, 0]

    def predict_mode(self, X: Any) -> Ints:
        """The region that holds each row, counted from 0."""
        return self._apply(core.predict_mode, self._encode(X))

    @property
    def regions_(self) -> list[tuple[Floats, Floats]]:
        return self.model_.modes.regions

    def used_columns(self) -> Flags:
        modes, design = self.model_.modes, self.model_.design
        used = np.vstack([modes.equations, modes.scores])[:, :-1].any(axis=0)
        return design.columns_of(used)

    def description(self) -> Description:
        check_is_fitted(self)
        target = self.model_.target
        equations = self.model_.modes.blocks(target, regressors(self.model_.design))
        notes: list[Block] = [
            *[Paragraph("A result below 0 is taken as 0.", "footnote")] * self.model_.non_negative,
            Equations.notes_on(self.to_program().predictions[0].body),
        ]
        if self.n_modes_ == 1:
            return Description("A linear equation", [replace(equations[0], heading=""), *notes])
        caption = "The regions, with any other variables at their means."
        return Description(
            "Linear equations on regions",
            [
                Paragraph(f"Piecewise-affine model of {target} with {self.n_modes_} modes"),
                *equations,
                *notes,
                Pictures([Picture("pwa.regions", self, caption)], "The regions"),
            ],
        )

    def to_program(self) -> Program:
        prediction, mode = self.model_.modes.expressions(regressors(self.model_.design))
        if self.model_.non_negative:
            prediction = maximum([0, prediction])
        return Program([Output(self.model_.target, prediction), Output("mode", mode, "detail")])

    def _adopt(self, model: PWAModel) -> None:
        super()._adopt(model)
        self.n_modes_ = len(model.modes.equations)
        self.coef_ = model.modes.equations[:, :-1].copy()
        self.intercept_ = model.modes.equations[:, -1].copy()
        self.regressor_names_ = model.design.names

    def _evaluate(self, codes: Floats) -> Floats:
        predicted = self._apply(core.predict, codes)[:, None]
        return predicted.clip(0) if self.model_.non_negative else predicted

    def _output_names(self) -> list[str]:
        return [self.model_.target]

    def _apply(self, function: Any, codes: Floats) -> Any:
        modes = self.model_.modes
        rows = self.model_.design.matrix(codes)
        return function(modes.equations, modes.scores, rows, for_rows(self.n_jobs, len(rows)))
