"""The chain for a table with a target: try each kind of model on held-out rows, and choose."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Floats
from fewfit.discovery import judging, survey, variables
from fewfit.discovery.candidates import ROWS_FOR_SEARCHES, SMALL_GMDH, Candidates, names_for
from fewfit.discovery.chain import CHAIN, Chain
from fewfit.discovery.findings import (
    EQUATION,
    FULL_LINEAR,
    GMDH,
    LINEAR,
    PWA,
    RULES,
    Evidence,
    Outcome,
    Variable,
)
from fewfit.discovery.summary import summary_rules
from fewfit.execution import on_threads, side_by_side
from fewfit.text import cell, quoted
from fewfit.validation import baselines, measures
from fewfit.validation.detection import detection, rare_class
from fewfit.validation.oddities import lone_row
from fewfit.validation.problem import FOLDS, Supervised
from fewfit.validation.scores import HeldOut, hold_out

_SUSPECTS = 10
# Among so many columns, which ones are chosen is partly luck, and so many folds must show it.
_WIDE, _FOLDS_IF_WIDE = 50, 3
# With more columns, a model of them all is only for when no small one predicts anything.
_MOST_READABLE_TERMS = 50
# On so few rows the other models spend their time in Python, so the equations are sought meanwhile.
_SHORT = 5000
_ALL = "all candidates"


class Trial:
    """Every candidate and baseline, fitted without each fold and scored on it."""

    def __init__(self, problem: Supervised, chain: Chain) -> None:
        self.problem, self.chain = problem, chain
        self.is_wide = problem.inputs.shape[1] >= min(_WIDE, max(len(problem), ROWS_FOR_SEARCHES))
        self.splits = problem.splits(chain.seed, _FOLDS_IF_WIDE if self.is_wide else 1)
        self.remarks: list[str] = []
        # With fewer folds, none might show the harm that such a row does to a fit.
        if problem.classes is None and problem.groups is None and len(self.splits) >= FOLDS:
            self._spare_lone_row()
        self.names = names_for(problem, chain)
        self.linear, self.constant = (
            baselines.linear_name(problem),
            baselines.constant_name(problem),
        )
        self.trees = baselines.trees_name(problem) if len(problem) >= ROWS_FOR_SEARCHES else None
        self.sizes: dict[str, int] = {}
        self.latest: dict[str, Any] = {}
        # For each candidate, the columns that it used in each fold.
        self.choices: dict[str, list[list[str]]] = defaultdict(list)
        self.final = Candidates(problem, chain)
        held = self._held_out()
        free = problem.classes is None and problem.loss.name == "squared_error"
        self.held = replace(held, relative=free and judging.spans_decades(problem.actual()))
        # Together the candidates are a steadier test for a pattern than any one of them.
        each = np.clip(
            [held.predicted[n] for n in self.names], held.actual.min(), held.actual.max()
        )
        held.predicted[_ALL] = each.mean(axis=0)
        self._drop_repeats()
        if self._misses_what_is_linear():
            self.names.append(FULL_LINEAR)
            self.held = self.held.beside(hold_out(problem, self.splits, self._predict_linear))

    def beats_constant(self, name: str) -> bool:
        groups = None if self.problem.groups is None else self.held.groups
        among = len(self.names) if name in self.names else 1
        return judging.beats(self.held, name, self.constant, groups, among)

    def eligible(self) -> list[str]:
        """The candidates that may be recommended: none, unless luck is ruled out."""
        if not any(map(self.beats_constant, [_ALL, self.linear, *self.names])):
            return []
        return judging.no_worse_than(self.held, self.names, self.constant)

    def evidence(self, method: str) -> Evidence:
        held, classes = self.held, self.problem.classes
        scores = {name: held.score(name, against=method) for name in held.predicted}
        labels = () if classes is None else tuple(map(str, classes))
        figure: Any = "relative_error" if held.relative else None
        figure = "loss" if held.loss.name in measures.NAMES else figure
        positive = None if classes is None else rare_class(held.actual)
        own, guess = scores[method], scores[self.constant]
        if own.auc is not None:
            lead = (own.accuracy or 0) - (guess.accuracy or 0)
            if positive is not None or lead <= 2 * guess.difference_errors["accuracy"]:
                figure = "auc"
        if labels and positive is None and (figure or self.chain.threshold is not None):
            positive = int(
                np.where(held.actual.any(axis=0), held.actual.sum(axis=0), np.inf).argmin()
            )
        return Evidence(
            self.problem.scheme(self.splits),
            replace(own, model=CHAIN),
            tuple(replace(scores[name], size=self.sizes[name]) for name in self.names),
            scores[self.linear],
            None if self.trees is None else scores[self.trees],
            guess,
            judging.check_of(held, method, labels),
            figure,
            held.loss.name,
            None
            if positive is None or method == self.constant
            else detection(held, method, positive, labels[positive], self.chain.threshold),
        )

    def _spare_lone_row(self) -> None:
        """Its error would be the whole score. Only inputs pick it, so it cannot make a finding."""
        if (lone := lone_row(self.problem.inputs)) is None:
            return
        row, name = lone
        splits = [(train, test[test != row]) for train, test in self.splits]
        self.splits = [(train, test) for train, test in splits if len(test)]
        self.remarks.append(
            f"The row in which {quoted(name)} is {cell(self.problem.inputs[name].iloc[row])} is "
            "too far from the others to be predicted from them, so it is not scored. The scores "
            "say nothing of values so far out."
        )

    def _held_out(self) -> HeldOut:
        problem, splits = self.problem, self.splits
        if EQUATION not in self.names or self.is_wide or len(problem) > _SHORT:
            return hold_out(problem, splits, partial(self._predict, self.names))
        others = partial(self._predict, [name for name in self.names if name != EQUATION])
        folds = [Candidates(problem.take(train), self.chain) for train, _ in splits]
        # The first has the caller's thread, on which OpenMP's threads are limited.
        jobs = [partial(hold_out, problem, splits, others)]
        jobs += [partial(each.fitted, EQUATION) for each in (self.final, *folds)]
        (held,), *_ = side_by_side(lambda job, _: [job()], jobs, on_threads(self.chain.n_jobs))
        fitted = iter(folds)

        def equation(train: Supervised, test: Supervised) -> dict[str, Floats]:
            return {EQUATION: self._tried(EQUATION, next(fitted), train, test)}

        return hold_out(problem, splits, equation).beside(held)

    def _predict(self, names: list[str], train: Supervised, test: Supervised) -> dict[str, Floats]:
        candidates = Candidates(train, self.chain)
        predicted = {name: self._tried(name, candidates, train, test) for name in names}
        predicted[self.linear] = baselines.linear(train, test, self.linear)
        if self.trees is not None:
            predicted[self.trees] = baselines.trees(candidates.screened, test)
        predicted[self.constant] = baselines.constant(train, test)
        self.chain.report(len(self.choices[names[0]]) / (len(self.splits) + 1))
        return predicted

    def _predict_linear(self, train: Supervised, test: Supervised) -> dict[str, Floats]:
        return {FULL_LINEAR: self._tried(FULL_LINEAR, Candidates(train, self.chain), train, test)}

    def _tried(
        self, name: str, candidates: Candidates, train: Supervised, test: Supervised
    ) -> Floats:
        model = self.latest[name] = candidates.fitted(name)
        self.choices[name].append(variables.used_names(model))
        # Writing a formula out takes time, so only the first that is not a constant is measured.
        if self.sizes.get(name, 0) <= 1:
            self.sizes[name] = judging.size_of(model)
        predicted = test.predicted(model)
        if (undefined := np.isnan(predicted)).any():
            predicted = np.where(undefined, _within_range(test, train).predicted(model), predicted)
        return predicted

    def _drop_repeats(self) -> None:
        predicted = self.held.predicted
        for name, other in (SMALL_GMDH, GMDH), (PWA, LINEAR):
            if name in self.names and np.array_equal(predicted[name], predicted[other]):
                self.names.remove(name)

    def _misses_what_is_linear(self) -> bool:
        """Many weak columns can add up to a pattern that no few of them show."""
        held, constant = self.held, self.constant
        if held.loss.name != "squared_error" or not self.beats_constant(self.linear):
            return False
        best = max(self.eligible(), key=lambda name: judging.gain(held, name, constant), default="")
        if not best:
            return True
        if self.problem.inputs.shape[1] <= _MOST_READABLE_TERMS:
            excess = judging.losses(held, best) - judging.losses(held, self.linear)
            is_clear = held.mean(excess) > held.standard_error(excess)
            return is_clear and not judging.is_as_good(held, best, self.linear, constant)
        return False


def _within_range(test: Supervised, train: Supervised) -> Supervised:
    """With each number moved to the nearest that lies within the training range."""
    seen = train.inputs.select_dtypes("number", exclude="timedelta").astype(float)
    inputs = test.inputs.copy(deep=False)
    for name, values in seen.items():
        inputs[name] = inputs[name].astype(float).clip(values.min(), values.max())
    return replace(test, inputs=inputs)


def run(problem: Supervised, chain: Chain) -> Outcome:
    trial = Trial(problem, chain)
    final = trial.final
    method, model = _recommended(trial, final)
    used = variables.used_names(model)
    equation = None
    if used and method != EQUATION and EQUATION in trial.names:
        # A long table's one fold has nearly all the rows, and its equation is the one scored.
        equation = trial.latest[EQUATION] if len(trial.splits) == 1 else final.fitted(EQUATION)
        trial.sizes[EQUATION] = judging.size_of(equation)
    remarks = trial.remarks
    if not used and trial.trees is not None and trial.beats_constant(trial.trees):
        remarks.append(
            f"{trial.trees.capitalize()} does find a pattern, which no small model caught."
        )
    suspects = final.bits.index[:_SUSPECTS] if used and problem.inputs.shape[1] > 1 else []
    return Outcome(
        "regression" if problem.classes is None else "classification",
        bool(used),
        method,
        model,
        _variables(trial, method, model),
        None
        if not used
        else model
        if method == RULES
        else summary_rules(problem.only(used), chain),
        trial.evidence(method),
        survey.giveaways(problem, suspects),
        tuple(remarks),
        equation,
        chain.prefer,
    )


def _recommended(trial: Trial, final: Candidates) -> tuple[str, Any]:
    """On all rows a candidate may come out larger, or as a kind of model whose score it has not."""
    sizes = {name: trial.sizes[name] for name in trial.eligible()}
    fitted: dict[str, Any] = {}
    while sizes:
        method = judging.recommended(trial.held, sizes, trial.constant, trial.chain.prefer)
        if method in fitted:
            return method, fitted[method]
        model = fitted[method] = final.fitted(method)
        is_linear = method == PWA and getattr(model, "n_modes_", 0) == 1 and len(sizes) > 1
        if variables.used_names(model) and not is_linear:
            sizes[method] = trial.sizes[method] = judging.size_of(model)
        else:
            del sizes[method]
    return trial.constant, final.constant


def _variables(trial: Trial, method: str, model: Any) -> tuple[Variable, ...]:
    used = variables.used_names(model)
    if not used:
        return ()
    own = trial.problem.only(model.feature_names_in_)

    def predict(inputs: pd.DataFrame) -> Floats:
        predicted = replace(own, inputs=inputs).predicted(model)
        if trial.held.relative:
            predicted = measures.logarithms(trial.held.actual, predicted)
        return np.nan_to_num(predicted)

    ranked = variables.importances(own.inputs, used, predict)
    if not trial.is_wide:
        return ranked
    return variables.with_rivals(ranked, trial.problem.inputs, trial.choices[method])
