"""The structures worth trying on a record: orders, delays, differences and saturation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewfit.arrays import Floats
from fewfit.dynamics.signals import starts
from fewfit.dynamics.structure import MAX_TERMS, Structure, Term

ORDERS = (1, 2, 3, 5, 8, 12)
MAX_DELAY = 100
_ROWS_PER_TERM = 8
_ROWS_PER_LAG = 25
# About the 5% point of Dickey and Fuller's statistic, rows × (1 − pole).
_UNIT_ROOT = 15
_SCAN_ROWS = 10_000


@dataclass(frozen=True)
class Lags:
    """The user's lags, with None where they are left to the search."""

    names: tuple[str, ...]
    outputs: int
    signals: Floats
    y_lags: list[int] | None
    u_lags: Sequence[list[int] | None]
    # Outside regressors see plain lagged values, as their users expect.
    plain: bool
    # For orders above 1.
    most_terms: int
    # Each input's first lag in the linear model, and whether the inputs answer to the outputs.
    linear_delays: tuple[int, ...] | None = None
    under_feedback: bool = False

    @property
    def chosen(self) -> list[int]:
        """The signals whose lags are left to the search."""
        given = [*[self.y_lags] * self.outputs, *self.u_lags]
        return [j for j, lags in enumerate(given) if lags is None]

    @cached_property
    def orders(self) -> list[int]:
        if self.y_lags is not None and None not in self.u_lags:
            return [1]

        def is_affordable(order: int) -> bool:
            rows, terms = len(starts(self.signals, order)), order * len(self.names)
            # Where gaps are frequent, long lags would lose most of the rows.
            least = max(
                _ROWS_PER_LAG * order, _ROWS_PER_TERM * terms, len(starts(self.signals, 1)) / 2
            )
            return rows >= least and terms <= self.most_terms

        return [order for order in ORDERS if order == 1 or is_affordable(order)]

    @cached_property
    def delay_choices(self) -> list[tuple[int, ...]]:
        """The first lag of each input.

        The estimates compete with plain delays, and simulation decides. Under feedback the present
        input gives away the present output, so none is read.
        """
        count = len(self.u_lags)
        if None not in self.u_lags:
            return [(0,) * count]
        found = _delays(self.signals, self.outputs)
        later = tuple(max(delay, 1) for delay in found)
        choices = [found, later, self.linear_delays or later, (1,) * count, (0,) * count]
        return [d for d in dict.fromkeys(choices) if min(d) > 0 or not self.under_feedback]

    @cached_property
    def limits(self) -> tuple[tuple[float, float], ...]:
        limits = tuple(_limits(self.signals, self.outputs, j) for j in range(self.outputs))
        return limits if np.isfinite(limits).any() and not self.plain else ()

    @cached_property
    def may_integrate(self) -> bool:
        """Whether a linear model's slowest pole is too close to 1 for this record to tell apart."""
        order = min(self.orders[-1], 8) if self.y_lags is None else min(len(self.y_lags), 20)
        lagged = replace(self, plain=True).structures(order, self.delay_choices[0])[0]
        rows = starts(self.signals, lagged.order)
        if len(rows) <= len(lagged.terms):
            return False
        x, y = lagged.examples(self.signals, rows[-_SCAN_ROWS * 10 :])
        spreads = x.std(axis=0) + 1e-300
        slopes = np.linalg.lstsq((x - x.mean(axis=0)) / spreads, y - y.mean(axis=0), rcond=1e-10)[0]
        poles = np.linalg.eigvals(lagged.compiled.state_space(slopes.T / spreads)[0])
        return bool(np.abs(poles - 1).min() * len(x) < _UNIT_ROOT)

    def short_structures(self, like: Structure) -> list[Structure]:
        """Those of a physical law: in a level, or in a level and its rate.

        They integrate if `like` does. The second reads a lag to either side of each delay.
        """
        own = tuple(min(like.lags(j), default=1) for j in range(self.outputs, len(self.names)))
        delays = self.linear_delays or own
        around = [
            list(range(max(delay - 1, min(first, 1)), delay + 2)) if given is None else given
            for given, delay, first in zip(self.u_lags, delays, own, strict=True)
        ]
        forms = [self.structures(1, delays)]
        if len(self.orders) > 1:
            forms.append(replace(self, u_lags=around).structures(2, delays))
        alike = [[s for s in each if s.integrates == like.integrates] or each for each in forms]
        return [alike[0][0], *(each[-1] for each in alike[1:])]

    def structures(self, order: int, delays: tuple[int, ...]) -> list[Structure]:
        """In levels; then, if they span the same lags, in changes with and without the level."""
        y_lags = list(range(1, order + 1)) if self.y_lags is None else self.y_lags
        driven = [
            Term(signal, lag)
            for signal, (given, delay) in enumerate(
                zip(self.u_lags, delays, strict=True), self.outputs
            )
            for lag in (range(delay, max(delay, 1) + order) if given is None else given)
        ]
        outputs = range(self.outputs)
        forms = [([Term(j, lag) for j in outputs for lag in y_lags], False)]
        if not self.plain and y_lags and y_lags[-1] == len(y_lags):
            changes = [Term(j, lag, True) for j in outputs for lag in y_lags[:-1]]
            if changes:
                forms.append(([*(Term(j, 1) for j in outputs), *changes], True))
            if (changes or driven) and self.may_integrate:
                forms.append((changes, True))
        return [
            Structure(self.names, self.outputs, (*own, *driven), increments, self.limits)
            for own, increments in forms
        ]


def _delays(signals: Floats, outputs: int) -> tuple[int, ...]:
    """For each input, the leading lags that a long linear model does as well without."""
    inputs = signals.shape[1] - outputs
    longest = min(MAX_DELAY, len(signals) // (10 * inputs), MAX_TERMS // inputs - 1)
    while longest > 1 and len(starts(signals, longest)) < len(signals) // 3:
        longest //= 2
    rows = starts(signals, longest)
    rows = rows[:: 1 + len(rows) // _SCAN_ROWS]
    if longest < 3 or len(rows) < 5 * longest * inputs:
        return (0,) * inputs
    scaled = (signals - np.nanmean(signals, axis=0)) / (np.nanstd(signals, axis=0) + 1e-300)
    lags = np.arange(longest + 1)
    columns = [scaled[rows[:, None] - lags, j] for j in range(outputs, outputs + inputs)]
    columns += [scaled[rows - lag, :outputs] for lag in range(min(8, longest), -1, -1)]
    matrix = np.hstack(columns)
    matrix -= matrix.mean(axis=0)
    gram = matrix.T @ matrix / len(rows) + 1e-10 * np.eye(matrix.shape[1])
    delays = []
    for j in range(inputs):
        # With this input's lags last, longest first, one factor gives every nested model's error.
        own = j * (longest + 1) + lags[::-1]
        last = np.arange(len(gram) - outputs, len(gram))
        order = np.concatenate([np.setdiff1d(np.arange(last[0]), own), own, last])
        shares = (
            np.linalg.cholesky(gram[np.ix_(order, order)])[-outputs:, -outputs - len(own) :] ** 2
        )
        errors = shares[:, -outputs:].sum(axis=1)[:, None] + np.cumsum(
            np.pad(shares[:, :-outputs][:, ::-1], ((0, 0), (1, 0))), axis=1
        )
        price = outputs * max(3 / len(rows), 1e-3)
        delay = int(np.argmin(np.log(errors).sum(axis=0) - price * np.arange(len(own) + 1)))
        # An input with no linear effect shows no delay.
        delays.append(delay if delay <= longest else 1)
    return tuple(delays)


def _limits(signals: Floats, outputs: int, output: int) -> tuple[float, float]:
    """An extreme is a limit if the output stays exactly there while an input keeps moving."""
    y = signals[:, output]
    values, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    moving = (np.abs(np.diff(signals[:, outputs:], axis=0)) > 0).any(axis=1)

    def is_limit(end: int, inner: slice) -> bool:
        held = (y[1:] == values[end]) & (y[:-1] == values[end])
        enough = len(values) > 20 and counts[end] > 3 * counts[inner].max()
        return bool(enough and (held & moving)[MAX_DELAY // 2 :].sum() >= 8)

    low = values[0] if is_limit(0, slice(1, 4)) else -np.inf
    return float(low), float(values[-1] if is_limit(-1, slice(-4, -1)) else np.inf)
