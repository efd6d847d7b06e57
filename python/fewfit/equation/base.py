"""What the equation regressor and classifier share."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Flags, Floats, Ints
from fewfit.base import Training
from fewfit.description import Description
from fewfit.equation.description import described, formula_text
from fewfit.equation.model import EquationModel, Path
from fewfit.equation.search import Search
from fewfit.execution import running
from fewfit.formula.evaluation import Evaluator
from fewfit.formula.symbolic import to_sympy
from fewfit.prediction.profile import Profile, ranges_of
from fewfit.predictors import Predictor
from fewfit.settings import check_count
from fewfit.table.knowledge import Loss
from fewfit.text import counted, listed
from fewfit.validation.folds import checked_groups, copy_groups

Self = TypeVar("Self", bound="EquationEstimator")

# More targets or classes than this share the effort of so many.
_FULL_SEARCHES = 2


class EquationEstimator(Predictor):
    _model_type = EquationModel
    model_: EquationModel
    n_jobs: int | None
    verbose: bool

    def _left_sides(self) -> Sequence[str]:
        """What each equation gives."""
        raise NotImplementedError

    def formula(self) -> str:
        """The equation as text. Its numbers are those with which the model predicts."""
        check_is_fitted(self)
        return formula_text(self._left_sides(), self.model_.equations)

    def sympy(self) -> Any:
        """The right-hand side in symbols named after the columns; a dict by name if several."""
        check_is_fitted(self)
        sides = [to_sympy(equation.body) for equation in self.model_.equations]
        return sides[0] if len(sides) == 1 else dict(zip(self._left_sides(), sides, strict=True))

    @property
    def constants_(self) -> pd.DataFrame:
        """Each constant's best `value`, its `standard_error`, and its value as `printed`."""
        frames = [
            pd.DataFrame(
                {"value": e.values, "standard_error": e.standard_errors, "printed": e.printed},
                index=pd.Index(e.names, name="constant"),
            )
            for e in self.model_.equations
        ]
        if len(frames) == 1:
            return frames[0]
        return pd.concat(frames, keys=self._left_sides(), names=["equation"])

    @property
    def path_(self) -> pd.DataFrame:
        """For each `size`, the best equation that the search found."""
        rows = [
            (
                name,
                e.size,
                e.score,
                e.length,
                len(e.columns),
                e is path.equation,
                formula_text([name], [e], notes=False),
            )
            for name, path in zip(self._left_sides(), self.model_.paths, strict=True)
            for e in path.equations
        ]
        names = ["equation", "size", "score", "length", "variables", "chosen", "formula"]
        return pd.DataFrame(rows, columns=names).iloc[:, int(len(self.model_.paths) == 1) :]

    @property
    def rivals_(self) -> list[str]:
        """Other forms that the data cannot tell from the one that the search chose."""
        pairs = zip(self._left_sides(), self.model_.paths, strict=True)
        return [formula_text([name], [e], notes=False) for name, path in pairs for e in path.rivals]

    def at_size(self: Self, size: int) -> Self:
        """A copy that uses the largest entry of `path_` of at most this size, with no new fit."""
        check_is_fitted(self)
        least = max(path.equations[0].size for path in self.model_.paths)
        other = copy.copy(self)
        other._adopt(self.model_.at_size(check_count("size", size, minimum=least)))
        return other

    def used_columns(self) -> Flags:
        used = [column for equation in self.model_.equations for column in equation.columns]
        return np.isin(np.arange(self.n_features_in_), used)

    def get_support(self, indices: bool = False) -> Flags | Ints:
        """Which columns the equation reads, as a mask or as positions."""
        check_is_fitted(self)
        return np.flatnonzero(self.used_columns()) if indices else self.used_columns()

    def description(self) -> Description:
        check_is_fitted(self)
        return described(self, self._left_sides())

    def _search(
        self,
        training: Training,
        targets: dict[str, Floats],
        weights: Floats | None,
        loss: Loss,
        groups: Any,
    ) -> tuple[Path, ...]:
        if groups is None:
            together = np.column_stack(list(targets.values()))
            groups = copy_groups(training.schema, training.codes, together)
        else:
            kept = groups if training.rows is None else np.asarray(groups)[training.rows]
            groups = checked_groups(kept, len(training.codes))
        share = min(1, _FULL_SEARCHES / len(targets))
        paths = []
        for name, y in targets.items():
            with running(self.n_jobs, self.verbose, f"Searching for {name}") as execution:
                search = Search(self, training, name, y, weights, loss)
                paths.append(search.run(groups, share, execution))
        return tuple(paths)

    def _adopt_fitted(self, model: EquationModel, training: Training) -> None:
        read = sorted({column for equation in model.all_equations for column in equation.columns})
        codes = training.codes
        if slips := [row for path in model.paths for row in path.slips]:
            codes = np.delete(
                codes, slips if training.rows is None else training.rows.searchsorted(slips), 0
            )
        self._adopt(
            model.with_profile(
                Profile(ranges_of(training.schema, codes, np.array(read, dtype=np.int64)))
            )
        )

    def _adopt(self, model: EquationModel) -> None:
        super()._adopt(model)
        self.n_constants_ = max(equation.size for equation in model.equations)
        self.outliers_ = np.unique([row for path in model.paths for row in path.slips]).astype(int)
        bodies = [equation.body for equation in model.equations]
        self._evaluator = Evaluator(bodies, self.n_features_in_)

    def _outputs(self, X: Any) -> Floats:
        """A column for each equation."""
        codes = self._encode(X)
        outputs = self._evaluator.values(codes, n_jobs=self.n_jobs)
        if np.count_nonzero(np.isnan(outputs)):
            rows = np.flatnonzero(np.isnan(outputs).any(axis=1))
            warnings.warn(
                f"The equation is undefined in {counted(len(rows), 'row')}, where the result is "
                f"NaN: row {listed(map(str, rows), most=5)}.",
                RuntimeWarning,
                stacklevel=3,
            )
        return outputs
