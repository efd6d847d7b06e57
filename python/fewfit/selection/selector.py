"""`MDLSelector`: the ranking, cut off where validation stops improving."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Flags, Ints
from fewfit.column_selector import ColumnSelector
from fewfit.description import (
    Description,
    Paragraph,
    Picture,
    Pictures,
    Table,
)
from fewfit.execution import only_own_threads, progress_bar, running
from fewfit.formula import columns
from fewfit.formula.program import Output, Program
from fewfit.selection.cutoff import Fold, Judge, Path, split_rows, validate_prefixes
from fewfit.selection.problem import Problem, Ranking, pairs_are_quick
from fewfit.settings import check_choice, check_count, is_auto, seed_from
from fewfit.table.schema import Schema, as_table
from fewfit.table.targets import target_frame
from fewfit.text import counted

_PATIENCE = 5
_SURELY_TRIED = 50
_REJECTED_SHOWN = 5


@dataclass(frozen=True)
class Selection:
    schema: Schema
    target: str
    metric: Literal["accuracy", "R²"]
    ranking: Ranking
    # Best first.
    kept: Ints
    path: Path

    def __post_init__(self) -> None:
        width = len(self.schema.columns)
        if {array.shape for array in vars(self.ranking).values()} != {(width,)}:
            raise ValueError(f"The ranking does not have one entry for each of {width} columns.")
        if not np.isin(self.ranking.partners, np.arange(-1, width)).all():
            raise ValueError("A column's partner is out of range.")
        if (
            len(np.intersect1d(self.kept, np.arange(width))) != self.kept.size
            or self.kept.ndim != 1
        ):
            raise ValueError("A kept column is out of range or listed twice.")
        if len(self.kept) not in self.path.sizes or self.path.sizes[0] != 0:
            raise ValueError("The validation path lacks the number of columns kept.")


class MDLSelector(ColumnSelector):
    """Ranks columns by `mdl_scores`, and keeps the best while validation improves.

    Columns are ranked anew inside each fold, so the scores on the path are fair even with thousands
    of columns. If no column helps, none is kept.

    Parameters
    ----------
    estimator : estimator, optional
        The model that judges each number of columns. It is given the columns as they came. The
        default is a quick additive model, which also sees the pairs that the ranking found.
    discrete_features : "auto", bool, mask, or list of positions or names
        Columns of numbers that are names, with no order.
    task : "auto", "classification" or "regression"
        "auto" follows the estimator, or else the target's values.
    pairs : "auto" or bool
        Whether to look for columns that matter only together. "auto" does where that is quick.
    max_features : int, optional
        The most columns to keep.
    patience : "auto" or int
        How many sizes in a row may bring no improvement. "auto" allows five, and never stops among
        the first 50 columns that pay for themselves, as a run of near copies may hide a useful one.
    cv : int, float or splitter
        A number of folds, a held-out fraction or a splitter.
    random_state, n_jobs, verbose
        The seed of the folds; threads; whether to show progress.

    Attributes
    ----------
    scores_ : ndarray
        The bits per row that each column saves alone.
    ranking_ : DataFrame
        The columns, best first: `variable`, `score`, `partner`, `pair_score` and `kept`.
    path_ : DataFrame
        For each `size` tried: the validated `score` (accuracy or R²), its `std_error`, and the
        squared `loss` by which the size is chosen.
    score_ : float
        The score at the size that was chosen.
    """

    _model_type = Selection
    model_: Selection

    def __init__(
        self,
        estimator: Any = None,
        *,
        discrete_features: Any = "auto",
        task: str = "auto",
        pairs: bool | str = "auto",
        max_features: int | None = None,
        patience: int | str = "auto",
        cv: Any = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.discrete_features = discrete_features
        self.task = task
        self.pairs = pairs
        self.max_features = max_features
        self.patience = patience
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> "MDLSelector":
        """Rows with the same value in `groups` stay together in validation."""
        table = as_table(X, self)
        problem = Problem.of(table, y, self.discrete_features, self._task())
        if len(table) < 2:
            raise ValueError("Validation needs at least 2 rows; got 1 sample.")
        automatic = is_auto("patience", self.patience)
        patience = _PATIENCE if automatic else check_count("patience", self.patience)
        splits = split_rows(problem, self.cv, groups, seed_from(self.random_state))
        pairs = check_choice("pairs", self.pairs, ["auto", True, False])
        if pairs == "auto":
            pairs = pairs_are_quick(*problem.codes.shape)
        eligible = _eligible(problem)
        most = int(eligible.sum())
        if self.max_features is not None:
            most = min(most, check_count("max_features", self.max_features))

        def order(ranking: Ranking) -> Ints:
            return ranking.order[eligible[ranking.order]]

        with running(self.n_jobs, self.verbose, "Ranking") as execution:
            ranking = problem.rank(pairs, execution)
            inner = [problem.take(train).rank(pairs, execution) for train, *_ in splits]
        folds = [Fold(*split, r, order(r)) for split, r in zip(splits, inner, strict=True)]
        judge = Judge(
            problem, table, self.estimator, target_frame(y, len(table)).iloc[:, 0].to_numpy()
        )
        least = min(int((ranking.best > 0).sum()), _SURELY_TRIED) if automatic else 0
        threads = only_own_threads() if self.estimator is None else nullcontext()
        with progress_bar("Validating", self.verbose) as report, threads:
            path, size = validate_prefixes(judge, folds, least, most, patience, report)
        metric: Any = "R²" if problem.class_count is None else "accuracy"
        kept = order(ranking)[:size]
        self._adopt(Selection(problem.schema, problem.target_name, metric, ranking, kept, path))
        return self

    def _task(self) -> str:
        if self.estimator is None:
            return self.task
        if not hasattr(self.estimator, "__sklearn_tags__") or not hasattr(
            self.estimator, "predict"
        ):
            raise ValueError(
                f"estimator must be a classifier or a regressor; got {self.estimator!r}."
            )
        if not is_classifier(self.estimator) and not is_regressor(self.estimator):
            return self.task
        own = "classification" if is_classifier(self.estimator) else "regression"
        check_choice("task, with this estimator,", self.task, ["auto", own])
        return own

    def _adopt(self, model: Selection) -> None:
        super()._adopt(model)
        path = model.path
        self.scores_ = model.ranking.scores
        self.score_ = float(path.scores[path.sizes == len(model.kept)][0])
        self.path_ = pd.DataFrame(
            {
                "size": path.sizes,
                "score": path.scores,
                "std_error": path.errors,
                "loss": path.losses,
            }
        )

    @property
    def ranking_(self) -> pd.DataFrame:
        kept = self.used_columns()
        ranking = self.model_.ranking
        names = np.array([*self.model_.schema.names, ""], dtype=object)
        paired = (ranking.partners >= 0) & (ranking.pair_scores > ranking.scores)
        frame = pd.DataFrame(
            {
                "variable": names[:-1],
                "score": ranking.scores,
                "partner": names[np.where(paired, ranking.partners, -1)],
                "pair_score": np.where(paired, ranking.pair_scores, np.nan),
                "kept": kept,
            }
        )
        return frame.iloc[np.lexsort((-ranking.best, ~kept))]

    def used_columns(self) -> Flags:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.model_.kept)

    def description(self) -> Description:
        check_is_fitted(self)
        model = self.model_
        kept, width = len(model.kept), self.n_features_in_
        alone = model.path.scores[0]
        if kept:
            finding = (
                f"Kept {kept:,} of {counted(width, 'variable')} for {model.target}. Validated "
                f"{model.metric}: {self.score_:.3f}, against {alone:.3f} with none."
            )
        else:
            finding = (
                f"Kept none of {counted(width, 'variable')}: none helps to predict {model.target}."
            )
        shown = self.ranking_.head(kept + _REJECTED_SHOWN)
        shown = shown.assign(kept=np.where(shown["kept"], "yes", "no"))
        if shown["pair_score"].isna().all():
            shown = shown.drop(columns=["partner", "pair_score"])
        headings = {"score": "bits/row", "partner": "beside", "pair_score": "bits/row added"}
        more = f"and {width - len(shown):,} more" if len(shown) < width else ""
        pictures = [
            Picture("selection.ranking", self, "The ranking.", wide=True),
            Picture("selection.cutoff", self, "Where it was cut off."),
        ]
        table = Table(shown.rename(columns=headings), footnote=more)
        return Description(
            "The variables that matter", [Paragraph(finding), table, Pictures(pictures)]
        )

    def to_program(self) -> Program:
        """Passes on the kept columns. A category becomes its position."""
        schema = self.model_.schema
        kept = np.flatnonzero(self.used_columns()).tolist()
        if not kept:
            raise ValueError("This selector keeps no variable, so there is nothing to export.")
        return Program([Output(schema.names[j], columns.value(schema, j), "detail") for j in kept])


def _eligible(problem: Problem) -> Flags:
    """Neither constant nor an identifier, which can only be learnt by heart."""
    codes = problem.codes
    partly_missing = np.isnan(codes.min(axis=0)) & ~np.isnan(np.fmin.reduce(codes))
    eligible = (np.fmin.reduce(codes) < np.fmax.reduce(codes)) | partly_missing
    for j in np.flatnonzero(problem.nominal):
        eligible[j] &= len(pd.unique(codes[:, j])) <= max(2, 0.8 * len(codes))
    return eligible
