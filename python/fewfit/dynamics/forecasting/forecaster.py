"""The estimator for a series that is to be continued."""

import warnings
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Floats
from fewfit.base import Model, TableModel
from fewfit.dynamics.equations import checked_estimator
from fewfit.dynamics.forecasting import decomposition
from fewfit.dynamics.forecasting.baseline import Baseline
from fewfit.dynamics.forecasting.remainder import REMAINDER, Remainder, fit_remainder
from fewfit.dynamics.model import DivergenceWarning
from fewfit.dynamics.signals import Channels, recordings, stamps_of, without_glitches
from fewfit.dynamics.structure import check_input_lags, check_lags
from fewfit.formula.columns import regressors
from fewfit.formula.expression import State, apply, clamp, let, maximum
from fewfit.formula.printer import printable
from fewfit.formula.program import Output, Program
from fewfit.settings import check_count, check_flag, check_number, is_auto, seed_from
from fewfit.table.clock import Clock, read_stamps
from fewfit.text import cell

LEAST_VALUES = 6
MAX_STEPS = 100_000
_PATHS = 2000


@dataclass(frozen=True)
class ForecastModel:
    name: str
    inputs: Channels | None
    baseline: Baseline
    remainder: Remainder
    # The last values of the series, for plots.
    recent: Floats
    # None if the series had no index.
    clock: Clock | None
    # 0 for a series, such as a count, that keeps coming down to 0 and never passes it.
    floor: float

    def __post_init__(self) -> None:
        structure = self.remainder.system.structure
        if structure.outputs != 1 or structure.inputs != (self.inputs.count if self.inputs else 0):
            raise ValueError("The remainder's equation does not match the inputs.")


class Forecaster(Model):
    """Continues a series: a level, drift and season that adapt, and an equation for the rest.

    Parameters
    ----------
    estimator : regressor or None
        Predicts the remainder from its lags and the inputs. None is a linear equation, or a GMDH
        network where a long series shows that to be clearly better.
    lags : int, list or "auto"
        Of the remainder. A number n means 1 to n.
    u_lags : int, list, dict or "auto"
        Of the outside inputs, as for `NARX`.
    season : int, None or "auto"
        The number of steps in a cycle. "auto" tries the calendar's, and looks for others.
    trend : bool or "auto"
        Whether the level drifts.
    power : float or "auto"
        From 0 to 1. The series is modelled as y to this power, or as its logarithm for 0, so that
        swings may grow with the level. Anything but 1 needs positive values.
    random_state : int
        Seeds the simulated paths that intervals come from.

    Attributes
    ----------
    season_ : int or None
    power_ : float
    lags_ : list of int
    estimator_ : regressor
        The remainder's. A linear one is a `PWARegressor` of one mode.
    """

    _model_type = ForecastModel
    model_: ForecastModel

    def __init__(
        self,
        estimator: Any = None,
        lags: Any = "auto",
        *,
        u_lags: Any = "auto",
        season: int | str | None = "auto",
        trend: bool | str = "auto",
        power: float | str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.lags = lags
        self.u_lags = u_lags
        self.season = season
        self.trend = trend
        self.power = power
        self.random_state = random_state

    def fit(self, y: Any, u: Any = None) -> "Forecaster":
        """`u` holds outside inputs, with a row for each of `y`'s. NaN in `y` is a gap."""
        output = Channels.infer([y], "y", numbers_only=True)
        if output.count != 1 or recordings(y):
            raise ValueError("Forecaster takes one series; fit a model for each.")
        inputs = None if u is None else Channels.infer([u], "u")
        values = output.encode(y, "y")
        driven = inputs.encode(u, "u") if inputs else np.empty((len(values), 0))
        if len(driven) != len(values):
            raise ValueError(f"u has {len(driven)} rows, but y has {len(values)}.")
        signals = without_glitches(np.hstack([values, driven]), output.names)
        signals, clock = _on_even_steps(signals, y, u)

        names = inputs.names if inputs else []
        lags = check_lags("lags", self.lags, 1)
        u_lags = check_input_lags(self.u_lags, names)
        if inputs is None and not is_auto("u_lags", self.u_lags):
            raise ValueError("u_lags is set, but there are no inputs u.")
        estimator = None if self.estimator is None else checked_estimator(self.estimator, None)
        seed_from(self.random_state)
        choices = self._powers(signals[:, 0]), self._seasons(signals[:, 0], clock), self._drifts()
        baseline, remainder = fit_remainder(signals, names, lags, u_lags, estimator, choices)
        recent = signals[-max(200, 4 * baseline.smoothing.period) :, 0].copy()
        floor = 0.0 if np.nanmin(values) == 0 and (values == 0).sum() > 1 else -np.inf
        self._adopt(
            ForecastModel(output.names[0], inputs, baseline, remainder, recent, clock, floor)
        )
        return self

    def forecast(self, steps: int, u: Any = None) -> Any:
        """The next values after the last measured one: a series if `y` was one, or else an array.

        A model with inputs needs `u`, with a row for each step.
        """
        driven = self._future_inputs(steps, u)
        baseline = self.model_.baseline
        z = baseline.ahead(steps) + baseline.smoothing.accumulate(
            self.model_.remainder.ahead(driven)
        )
        return self._labelled(baseline.smoothing.restore(z))

    def forecast_interval(
        self, steps: int, u: Any = None, coverage: float = 0.9
    ) -> tuple[Any, Any]:
        """Lower and upper bounds that hold about this share of future values.

        They come from simulated futures, in which errors like the past ones feed back.
        """
        driven = self._future_inputs(steps, u)
        coverage = check_number("coverage", coverage, 0, 0.999)
        baseline, rng = self.model_.baseline, np.random.default_rng(seed_from(self.random_state))
        paths = min(_PATHS, 20_000_000 // steps)
        z = baseline.smoothing.accumulate(self.model_.remainder.sampled(driven, paths, rng))
        z += np.outer(np.arange(1, steps + 1), rng.normal(0, baseline.drift_error, paths))
        bounds = np.quantile(z, [(1 - coverage) / 2, (1 + coverage) / 2], axis=1)
        lower, upper = baseline.smoothing.restore(baseline.ahead(steps) + bounds)
        middle = np.asarray(self.forecast(steps, u))
        return self._labelled(np.minimum(lower, middle)), self._labelled(np.maximum(upper, middle))

    def describe(self) -> str:
        check_is_fitted(self)
        model, baseline = self.model_, self.model_.baseline
        smoothing, name, r = baseline.smoothing, printable(model.name), f"{REMAINDER}[t]"
        forms = {0.0: f"ln({name}[t])", 1.0: f"{name}[t]"}
        left = forms.get(smoothing.power, f"{name}[t]^{smoothing.power:g}")
        seasonal = smoothing.period > 1
        lines = [
            f"{left} = level[t]{' + season[t]' * seasonal} + {r}",
            f"level[t+1] = level[t]{_signed(baseline.drift)}{_signed(smoothing.alpha, r)}",
        ]
        starts = [f"Next level: {baseline.level:.12g}"]
        if seasonal:
            lines.append(f"season[t+{smoothing.period}] = season[t]{_signed(smoothing.gamma, r)}")
            more = ", …" * (smoothing.period > 24)
            starts.append(f"Next season: {', '.join(map(cell, baseline.season[:24]))}{more}")
        lines += [
            model.remainder.system.text(),
            *[f"{name} is never below 0."] * (model.floor == 0),
        ]
        equations = "\n".join(lines)
        return "\n\n".join([f"Forecast of {name}", equations, "\n".join(starts)])

    def to_program(self) -> Program:
        """Each step gives the next forecast."""
        check_is_fitted(self)
        model, baseline = self.model_, self.model_.baseline
        smoothing = baseline.smoothing
        inputs = regressors(model.inputs.design) if model.inputs else []
        (r,), updates = model.remainder.system.step(inputs, model.remainder.history)
        level = State("level", baseline.level)
        updates.append((level, level + baseline.drift + smoothing.alpha * r))
        z = level + r
        if smoothing.period > 1:
            season = [State(f"season{i}", value) for i, value in enumerate(baseline.season)]
            updates += zip(season, [*season[1:], season[0] + smoothing.gamma * r], strict=True)
            z = z + season[0]
        if 0 < smoothing.power < 1:
            z = apply("log", maximum([let("transformed", z), 1e-300])) / smoothing.power
        return Program(
            [
                Output(
                    model.name,
                    clamp(z if smoothing.power == 1 else apply("exp", z), model.floor, np.inf),
                )
            ],
            updates,
        )

    def _adopt(self, model: ForecastModel) -> None:
        super()._adopt(model)
        smoothing, system = model.baseline.smoothing, model.remainder.system
        self.season_ = smoothing.period if smoothing.period > 1 else None
        self.power_ = smoothing.power
        self.estimator_ = regressor = system.regressors[0]
        terms = system.structure.terms
        used = (
            regressor.used_columns() if isinstance(regressor, TableModel) else [True] * len(terms)
        )
        self.lags_ = [term.lag for term in compress(terms, used) if term.signal == 0]

    def _powers(self, y: Floats) -> list[float]:
        low, high = np.nanmin(y), np.nanmax(y)
        if is_auto("power", self.power):
            # A level that hardly changes cannot show whether swings grow with it.
            return [0, 0.5, 1] if 0 < 1.05 * low < high else [1]
        power = check_number("power", self.power, 0, 1)
        if power < 1 and low <= 0:
            raise ValueError(
                f"power={power:g} needs positive values, but the series reaches {low:g}."
            )
        return [power]

    def _seasons(self, y: Floats, clock: Clock | None) -> dict[int, float]:
        if is_auto("season", self.season):
            return decomposition.periods(y, clock.cycles()[0] if clock else [])
        period = 1 if self.season is None else check_count("season", self.season)
        if 2 * period > len(y):
            raise ValueError(f"season={period} needs at least {2 * period} values; got {len(y)}.")
        return {period: 0.0}

    def _drifts(self) -> list[bool]:
        return [False, True] if is_auto("trend", self.trend) else [check_flag("trend", self.trend)]

    def _future_inputs(self, steps: int, u: Any) -> Floats:
        check_is_fitted(self)
        steps, inputs = check_count("steps", steps, 1, MAX_STEPS), self.model_.inputs
        if inputs is None:
            if u is not None:
                raise ValueError("The model was fitted without inputs, so it takes no u.")
            return np.empty((steps, 0))
        if u is None:
            raise ValueError(
                f"The model needs its inputs {inputs.design.schema.names} for each step ahead."
            )
        driven = inputs.encode_complete(u, "u")
        if len(driven) != steps:
            raise ValueError(f"u needs a row for each of the {steps} steps; it has {len(driven)}.")
        stamps, clock = stamps_of(u), self.model_.clock
        if stamps is not None and steps > 1 and read_stamps(stamps)[1][-1] >= steps:
            raise ValueError("The future inputs skip a time step.")
        if clock and isinstance(stamps, pd.DatetimeIndex | pd.PeriodIndex):
            first = clock.following(1)
            if type(first) is type(stamps) and first[0] != stamps[0]:
                raise ValueError(f"The forecast starts at {first[0]}, but u starts at {stamps[0]}.")
        return driven

    def _labelled(self, values: Floats) -> Any:
        if not np.isfinite(values).all():
            step = np.flatnonzero(~np.isfinite(values))[0] + 1
            warnings.warn(f"The forecast diverges by step {step}.", DivergenceWarning, stacklevel=3)
        values, clock = np.maximum(values, self.model_.floor), self.model_.clock
        return (
            pd.Series(values, clock.following(len(values)), name=self.model_.name)
            if clock
            else values
        )


def _on_even_steps(signals: Floats, y: Any, u: Any) -> tuple[Floats, Clock | None]:
    """From the first measured value to the last, with a row of NaN for each skipped time stamp."""
    measured = np.flatnonzero(~np.isnan(signals[:, 0]))
    if len(measured) < LEAST_VALUES:
        raise ValueError(f"A forecast needs at least {LEAST_VALUES} values; got {len(measured)}.")
    kept = slice(measured[0], measured[-1] + 1)
    stamps = stamps_of(y, u)
    if stamps is None and isinstance(y, pd.Series | pd.DataFrame):
        stamps = pd.RangeIndex(len(y))
    if stamps is None:
        return signals[kept], None
    clock, positions = read_stamps(stamps[kept])
    if positions[-1] >= 3 * len(measured):
        raise ValueError(
            f"Only {len(measured)} of the {positions[-1] + 1} time steps have a value. Resample to "
            "a longer step, or keep only the rows after the long gap."
        )
    spread = np.full((positions[-1] + 1, signals.shape[1]), np.nan)
    spread[positions] = signals[kept]
    return spread, clock


def _signed(coefficient: float, term: str = "") -> str:
    sign = " − " if coefficient < 0 else " + "
    return f"{sign}{abs(coefficient):.6g}{'·' * bool(term)}{term}" if coefficient else ""
