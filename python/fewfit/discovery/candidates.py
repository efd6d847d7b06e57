"""The kinds of model that compete for a table with a target."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from fewfit.discovery import variables
from fewfit.discovery.chain import Chain
from fewfit.discovery.findings import BAYES, EQUATION, FULL_LINEAR, GMDH, LINEAR, PWA, RULES
from fewfit.discovery.ranking import bits_saved
from fewfit.selection.problem import pairs_are_quick
from fewfit.validation.problem import Supervised

_SMALL_NETWORK = 8
SMALL_GMDH = f"GMDH of up to {_SMALL_NETWORK} nodes"
# Fewer rows than this can bear only an equation.
ROWS_FOR_SEARCHES = 10
# The models search pairs, so they are shown only so many columns.
_MOST_SCREENED = 300
# With up to so many columns, a search loses nothing by those that it does not use.
_FEW_COLUMNS = 50
_MOST_REGRESSORS_FOR_MODES = 60
# Each class has an equation of its own, so more of them are not short.
_MOST_CLASSES_FOR_EQUATION = 3
# The search for an equation is repeated for each fold, so a longer table gets a shorter one.
_ROWS_AT_FULL_EFFORT, _LEAST_EFFORT = 20, 0.1


def names_for(problem: Supervised, chain: Chain) -> list[str]:
    """The candidates that suit the table, and that can obey what the user asked for."""
    free = problem.loss.name == "squared_error" and not chain.monotonic
    if problem.classes is None:
        names = [EQUATION, *[LINEAR, PWA] * free, SMALL_GMDH, GMDH]
    else:
        names = [EQUATION] * (len(problem.classes) <= _MOST_CLASSES_FOR_EQUATION)
        names += [*[RULES, BAYES] * (free and not chain.required), SMALL_GMDH, GMDH]
    short = [name for name in names if name in (EQUATION, LINEAR, RULES)]
    return short if len(problem) < ROWS_FOR_SEARCHES and short else names


class Candidates:
    """Fits each kind to one set of rows when it is asked for. Kinds share their work."""

    def __init__(self, problem: Supervised, chain: Chain) -> None:
        self._problem, self._chain = problem, chain
        # Not a cached_property, whose lock before Python 3.12 is shared by all instances.
        self._equation: Any = None

    def fitted(self, name: str) -> Any:
        if name == EQUATION:
            # It selects for itself: a law's variables may show only in their product.
            share = min(1, max(_LEAST_EFFORT, (_ROWS_AT_FULL_EFFORT / len(self._problem)) ** 0.5))
            if self._equation is None:
                effort = share * self._chain.effort
                self._equation = self._chain.informed("Equation", self._problem, effort=effort)
            return self._equation
        if name == FULL_LINEAR:
            if self._problem.classes is None and not self._chain.monotonic:
                return self._problem.fit(self._chain.make("PWARegressor", n_modes=1))
            # Left to choose, a network may drop every column where a class has few rows.
            columns = self._problem.inputs.columns
            required = tuple(columns) if len(columns) <= _FEW_COLUMNS else self._chain.required
            chain = replace(self._chain, required=required)
            return chain.informed("GMDH", self._problem, max_nodes=0)
        if name == LINEAR:
            return self._linear
        if not self._selected:
            return self.constant
        if name == PWA:
            return self._piecewise()
        if name == RULES:
            return self._rules
        if name == BAYES:
            narrow = self._only(self._selected)
            return narrow.fit(self._chain.make("AdaptiveBayesClassifier"))
        is_cut = name == SMALL_GMDH and self._network.n_nodes_ > _SMALL_NETWORK
        return self._network.at_size(_SMALL_NETWORK) if is_cut else self._network

    @cached_property
    def constant(self) -> Any:
        """A network that was shown nothing: it saves and exports like any other."""
        problem = self._problem
        blank = problem.inputs.iloc[[0] * len(problem), :1].set_axis(problem.inputs.index)
        chain = replace(self._chain, monotonic={}, required=())
        return chain.informed("GMDH", replace(problem, inputs=blank, groups=None))

    @cached_property
    def bits(self) -> pd.Series:
        """What each column saves by MDL, the best first."""
        problem = self._problem
        bits = bits_saved(problem, pairs_are_quick(*problem.inputs.shape), self._chain.n_jobs)
        return pd.Series(bits, problem.inputs.columns).sort_values(ascending=False, kind="stable")

    @cached_property
    def screened(self) -> Supervised:
        problem = self._problem
        if problem.inputs.shape[1] <= _MOST_SCREENED:
            return problem
        correlated = variables.correlated(problem, problem.inputs.shape[1])
        return self._only([*self.bits.index[:_MOST_SCREENED], *correlated])

    def _only(self, names: Any) -> Supervised:
        return self._problem.only(
            self._problem.inputs.columns.isin([*names, *self._chain.required])
        )

    @cached_property
    def _vouched_for(self) -> set[str]:
        """The columns that show their worth alone, or beside one other."""
        width = self._problem.inputs.shape[1]
        return {
            *variables.worth_naming(self.bits),
            *variables.correlated(self.screened, width),
            *self._chain.required,
        }

    @cached_property
    def _selected(self) -> set[str]:
        """Those, and the ones that matter only in company, which the searches find."""
        selected = self._vouched_for | set(variables.earning(self._first_network, self.screened))
        if self._problem.classes is None:
            return selected | set(self._linear_terms)
        return selected | set(variables.used_names(self._first_rules))

    @cached_property
    def _first_network(self) -> Any:
        return self._chain.informed("GMDH", self.screened)

    @cached_property
    def _first_rules(self) -> Any:
        return self.screened.fit(self._chain.make("HammingClassifier"))

    def _stands(self, first: Any) -> bool:
        """Whether a model of all screened columns is as good as one of the selected would be."""
        width = self.screened.inputs.shape[1]
        few = width <= min(_FEW_COLUMNS, len(self._problem) / 10) or width == len(self._selected)
        return few and self._selected.issuperset(variables.used_names(first))

    @cached_property
    def _network(self) -> Any:
        if self._stands(self._first_network):
            return self._first_network
        return self._chain.informed("GMDH", self._only(self._selected))

    @cached_property
    def _rules(self) -> Any:
        if self._stands(self._first_rules):
            return self._first_rules
        return self._only(self._selected).fit(self._chain.make("HammingClassifier"))

    @cached_property
    def _linear_terms(self) -> list[str]:
        screened, width = self.screened, self._problem.inputs.shape[1]
        is_tall = 2 * screened.inputs.shape[1] <= len(screened)
        if not is_tall and not self._vouched_for:
            return []
        start = screened if is_tall else self._only(self._vouched_for)
        return variables.linear_terms(start, width, self._chain.required)

    @cached_property
    def _linear(self) -> Any:
        if not self._linear_terms:
            return self.constant
        return self._only(self._linear_terms).fit(self._chain.make("PWARegressor", n_modes=1))

    def _piecewise(self) -> Any:
        # It uses whatever it is given.
        names = [*self._linear_terms, *variables.used_names(self._network)]
        needed = self._only(names)
        if not names or len(needed.regressors()[0].regressors) > _MOST_REGRESSORS_FOR_MODES:
            return self._linear
        return needed.fit(self._chain.make("PWARegressor"))
