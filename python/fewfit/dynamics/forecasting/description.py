"""What is printed of a forecast model."""

from collections.abc import Callable

import numpy as np

from fewfit.description import Block, Equations, Paragraph
from fewfit.dynamics.forecasting import formula
from fewfit.dynamics.forecasting.dates import in_year_from_march
from fewfit.dynamics.forecasting.effect import InputTerm
from fewfit.dynamics.forecasting.model import ForecastModel
from fewfit.formula.expression import Expr, Parameter, affine, apply
from fewfit.formula.printer import Namer
from fewfit.formula.program import Output, Program
from fewfit.text import cell, counted, listed

_DIGITS = 6
_SHOWN_PLACES = 24


def blocks(model: ForecastModel) -> list[Block]:
    equations = Equations(Program(_equations(model)), _DIGITS, with_notes=False)
    remainder = model.remainder.system.blocks() if model.remainder else []
    notes = [Paragraph(lines) for lines in (_state(model), _notes(model)) if lines]
    return [equations, *remainder, *notes]


def fallback_note(model: ForecastModel) -> str:
    assert model.fallback is not None
    cycle = max(model.smoothing.periods, default=1)
    past = counted(cycle, "value") if cycle > 1 else "value"
    return (
        f"The forecast repeats the last {past}, as that did better in a back-test: a mean absolute "
        f"error of {cell(model.fallback.naive_error)}, against {cell(model.fallback.error)} for "
        "the fitted model."
    )


def _at(name: str, ahead: int = 0) -> Parameter:
    return Parameter(f"{name}[t{ahead:+}]" if ahead else f"{name}[t]")


def _equations(model: ForecastModel) -> list[Output]:
    smoothing = model.smoothing
    unique = Namer([model.name, *(model.inputs.names if model.inputs else ())])
    level, momentum, waves, effect = map(unique, ("level", "momentum", "waves", "effect"))
    rest = model.remainder.system.structure.names[0] if model.remainder else unique("rest")
    seasons = [unique(name) for name in formula.season_names(smoothing)]
    parts = formula.Parts(smoothing, _at(level), _at(momentum), list(map(_at, seasons)), _at(rest))

    fixed: dict[Expr, Expr] = {}
    means: dict[Expr, Expr] = {}
    if smoothing.sines.size:
        fixed[_at(waves)] = formula.waves(smoothing, Parameter("t"))
    if model.effect:
        fixed[_at(effect)] = _effect(model, unique, means)
    if model.dates:
        days = [in_year_from_march(date) for date in model.dates]
        flags = [_at(f"is_{day.month_name()}_{day.day}") for day in days]
        fixed[_at(unique("dates"))] = formula.date_effect(model, flags)
    y = _at(model.name)
    left = y if smoothing.power == 1 else y**smoothing.power if smoothing.power else apply("log", y)
    lines = {left: parts.transformed(list(fixed)), _at(level, 1): parts.next_level()}
    if parts.has_momentum:
        lines[_at(momentum, 1)] = parts.next_momentum()
    for name, period, body in zip(seasons, smoothing.periods, parts.next_seasons(), strict=True):
        lines[_at(name, period)] = body
    lines |= fixed | means
    if not model.remainder:
        lines[_at(rest)] = affine(0, smoothing.weights, [_at(rest, -k) for k in smoothing.lags])
    return [Output(f"line {i}", body, left=left) for i, (left, body) in enumerate(lines.items())]


def _effect(model: ForecastModel, unique: Callable[[str], str], means: dict[Expr, Expr]) -> Expr:
    """Adds the equations of the running means that it reads to `means`."""
    assert model.effect is not None
    assert model.inputs is not None
    values: dict[InputTerm, Expr] = {}
    for term in dict.fromkeys(term.source for term in model.effect.terms):
        name = model.inputs.names[term.signal]
        values[term] = _at(name, -term.lag)
        if term.carry:
            mean = unique(f"{name}_mean")
            means[_at(mean)] = formula.next_mean(term, _at(mean, -1), values[term])
            values[term] = _at(mean)
    return formula.input_effect(model, values)


def _state(model: ForecastModel) -> list[str]:
    smoothing = model.smoothing
    lines = [f"Next level: {smoothing.level:.12g}"]
    if smoothing.momentum or smoothing.beta:
        lines.append(f"Next momentum: {smoothing.momentum:.6g}")
    for name, season in zip(formula.season_names(smoothing), smoothing.seasons, strict=True):
        more = ", …" * (len(season.values) > _SHOWN_PLACES)
        lines.append(f"Next {name}: {', '.join(map(cell, season.values[:_SHOWN_PLACES]))}{more}")
    if smoothing.sines.size:
        lines.append(f"Next t: {smoothing.wave_time:.12g}")
    return lines


def _notes(model: ForecastModel) -> list[str]:
    notes = [fallback_note(model)] if model.fallback else []
    if model.floor == 0:
        notes.append(f"{model.name} is never below 0.")
    if model.is_local and model.clock and model.clock.detail not in ("", "UTC"):
        notes.append(f"The seasons follow the local time in {model.clock.detail}.")
    if model.inputs is None:
        return notes
    for j in model.effect.signals if model.effect else ():
        low, high = model.effect.limits[:, j]  # type: ignore[union-attr]
        if np.isfinite(low) and model.inputs.design.regressors[j].kind == "value":
            notes.append(f"{model.inputs.names[j]} is held between {low:.12g} and {high:.12g}.")
    if unused := [column.name for column in model.unused_columns]:
        notes.append(f"Not used, as the forecast is no better for it: {listed(unused)}.")
    return notes
