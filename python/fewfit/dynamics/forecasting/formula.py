"""A forecast model's equations as expressions, from which it is both printed and exported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewfit.dynamics.forecasting.dates import in_year_from_march
from fewfit.dynamics.forecasting.effect import InputTerm
from fewfit.dynamics.forecasting.model import ForecastModel
from fewfit.dynamics.forecasting.smoothing import Smoothing
from fewfit.formula.columns import regressors
from fewfit.formula.expression import PI, Expr, State, affine, apply, clamp, let, maximum, total
from fewfit.formula.program import Output, Program

Updates = list[tuple[State, Expr]]


@dataclass(frozen=True)
class Parts:
    """What one step reads: symbols for a printout, or a program's states."""

    smoothing: Smoothing
    level: Expr
    momentum: Expr
    seasons: Sequence[Expr]
    rest: Expr

    @property
    def has_momentum(self) -> bool:
        return bool(self.smoothing.momentum or self.smoothing.beta)

    def transformed(self, fixed: Sequence[Expr]) -> Expr:
        """`fixed` holds the waves and the inputs' effect, where there are any."""
        return total([self.level, *self.seasons, *fixed, self.rest])

    def next_level(self) -> Expr:
        momentum = [self.momentum] * self.has_momentum
        return total(
            [self.level, self.smoothing.drift, *momentum, self.smoothing.alpha * self.rest]
        )

    def next_momentum(self) -> Expr:
        return self.smoothing.damping * self.momentum + self.smoothing.beta * self.rest

    def next_seasons(self) -> list[Expr]:
        pairs = zip(self.seasons, self.smoothing.seasons, strict=True)
        return [now + season.gamma * self.rest for now, season in pairs]


def waves(smoothing: Smoothing, time: Expr) -> Expr:
    angles = [2 * k * PI * time / smoothing.wave_period for k in range(1, len(smoothing.sines) + 1)]
    terms = [apply(function, angle) for angle in angles for function in ("cos", "sin")]
    return affine(0, np.column_stack([smoothing.cosines, smoothing.sines]).ravel(), terms)


def next_mean(term: InputTerm, mean: Expr, value: Expr) -> Expr:
    return term.carry * mean + round(1 - term.carry, 12) * value


def _shaped(term: InputTerm, value: Expr) -> Expr:
    if not term.side:
        return value
    return maximum([0, value - term.knot if term.side > 0 else term.knot - value])


def input_effect(model: ForecastModel, values: Mapping[InputTerm, Expr]) -> Expr:
    """`values` has each term's source."""
    terms = model.effect.terms if model.effect else ()
    slopes = model.smoothing.slopes[: len(terms)]
    return affine(0, slopes, [_shaped(term, values[term.source]) for term in terms])


def date_effect(model: ForecastModel, is_date: Sequence[Expr]) -> Expr:
    return affine(0, model.smoothing.slopes[-len(model.dates) :], is_date)


def to_program(model: ForecastModel) -> Program:
    smoothing, updates = model.smoothing, Updates()
    inputs = regressors(model.inputs.design) if model.inputs else []
    if model.remainder:
        (rest,), own = model.remainder.system.step(inputs, model.remainder.history)
        updates += own
    else:
        past = [State(f"rest[t-{k}]", value) for k, value in enumerate(smoothing.history[::-1], 1)]
        rest = let("rest[t]", affine(0, smoothing.weights, [past[k - 1] for k in smoothing.lags]))
        updates += zip(past, [rest, *past], strict=False)
    level, momentum = State("level", smoothing.level), State("momentum", smoothing.momentum)
    seasons = [
        [State(f"{name}{'_' * (name != 'season')}{i}", v) for i, v in enumerate(season.values)]
        for name, season in zip(season_names(smoothing), smoothing.seasons, strict=True)
    ]
    parts = Parts(smoothing, level, momentum, [season[0] for season in seasons], rest)
    updates.append((level, parts.next_level()))
    if parts.has_momentum:
        updates.append((momentum, parts.next_momentum()))
    for season, following in zip(seasons, parts.next_seasons(), strict=True):
        updates += zip(season, [*season[1:], following], strict=True)
    fixed = [_effect(model, inputs, updates)] if model.effect else []
    if smoothing.sines.size:
        time = State("time", smoothing.wave_time)
        updates.append((time, time + 1))
        fixed.append(waves(smoothing, time))
    if model.dates and model.clock:
        fixed.append(_dates(model, pd.Timestamp(model.clock.last).normalize(), updates))
    y = parts.transformed(fixed)
    if smoothing.power < 1:
        y = maximum([y, 0]) ** (1 / smoothing.power) if smoothing.power else apply("exp", y)
    return Program([Output(model.name, clamp(y, model.floor, np.inf))], updates)


def season_names(smoothing: Smoothing) -> list[str]:
    periods = smoothing.periods
    return [f"season{period if len(periods) > 1 else ''}" for period in periods]


def _effect(model: ForecastModel, inputs: Sequence[Expr], updates: Updates) -> Expr:
    effect = model.effect
    assert effect is not None
    assert model.inputs is not None
    names, values = model.inputs.names, dict[InputTerm, Expr]()
    for j in effect.signals:
        values[InputTerm(j)] = let(f"{names[j]}[t]", clamp(inputs[j], *effect.limits[:, j]))
        for lag in range(1, max(term.lag for term in effect.terms if term.signal == j) + 1):
            values[InputTerm(j, lag)] = state = State(
                f"{names[j]}[t-{lag}]", effect.history[-lag, j]
            )
            updates.append((state, values[InputTerm(j, lag - 1)]))
    for term, start in zip(effect.terms, effect.means, strict=True):
        if term.source not in values:
            state = State(f"{names[term.signal]}_mean[t-1]", start)
            mean = next_mean(term, state, values[InputTerm(term.signal, term.lag)])
            values[term.source] = let(f"{names[term.signal]}_mean[t]", mean)
            updates.append((state, values[term.source]))
    return input_effect(model, values)


def _dates(model: ForecastModel, last: pd.Timestamp, updates: Updates) -> Expr:
    """Right until 2100, which has no leap day."""
    day = State("day", (last - in_year_from_march(301)).days + 1)
    updates.append((day, day + 1))
    year = let("year", apply("floor", (day + 0.75) / 365.25))
    place = let("day_from_march", day - apply("floor", 365.25 * year))
    places = [(in_year_from_march(date) - in_year_from_march(301)).days for date in model.dates]
    return date_effect(model, [place.equals(own) for own in places])
