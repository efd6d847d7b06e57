"""From series on even steps to their models, many at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from fewfit._core import Execution
from fewfit.arrays import Floats
from fewfit.dynamics.equations import checked_estimator
from fewfit.dynamics.forecasting import dates
from fewfit.dynamics.forecasting.effect import Effect, InputTerm
from fewfit.dynamics.forecasting.effect_search import choose_terms, given_terms
from fewfit.dynamics.forecasting.model import KEPT_RESTS, Fallback, ForecastModel
from fewfit.dynamics.forecasting.remainder import fit_remainder, looks_nonlinear
from fewfit.dynamics.forecasting.series import EvenSeries
from fewfit.dynamics.forecasting.smoothing import Fit, Options, fit_each
from fewfit.dynamics.signals import Channels
from fewfit.dynamics.structure import check_input_lags, check_lags
from fewfit.prediction.intervals import cannot_be_negative
from fewfit.settings import check_count, check_flag, check_number, is_auto, seed_from

# The baseline and the input terms are each chosen in view of the other, so many times.
_ROUNDS = 2
_LEAST_WAVE_CYCLES = 1.5


@dataclass(frozen=True)
class Settings:
    """A `Forecaster`'s, checked. None is "auto"."""

    estimator: Any
    lags: list[int] | None
    u_lags: list[list[int] | None]
    seasons: list[float] | None
    trend: bool | None
    power: float | None
    seed: int

    @classmethod
    def of(cls, forecaster: Any, inputs: Channels | None) -> "Settings":
        if inputs is None and not is_auto("u_lags", forecaster.u_lags):
            raise ValueError("u_lags is set, but there are no inputs u.")
        estimator, trend, power = forecaster.estimator, forecaster.trend, forecaster.power
        return cls(
            None if estimator is None else checked_estimator(estimator, None),
            check_lags("lags", forecaster.lags, 1),
            check_input_lags(forecaster.u_lags, inputs.names if inputs else []),
            _checked_seasons(forecaster.season),
            None if is_auto("trend", trend) else check_flag("trend", trend),
            None if is_auto("power", power) else check_number("power", power, 0, 1),
            seed_from(forecaster.random_state),
        )

    def options(self, series: EvenSeries) -> Options:
        """Refuses a series that the settings do not suit."""
        rows, low = len(series.y), np.fmin.reduce(series.y)
        if self.power is not None and self.power < 1 and low <= 0:
            raise ValueError(
                f"`power={self.power:g}` needs positive values, but the series reaches {low:g}."
            )
        given = [*(self.lags or ()), *(term.lag for term in given_terms(self.u_lags))]
        needed, count = (
            max(given, default=0) + len(given) + 2,
            np.count_nonzero(~np.isnan(series.y)),
        )
        if count < needed:
            raise ValueError(f"These lags and inputs need at least {needed} values; got {count}.")
        periods, wave_period = self._cycles(series)
        if rows < _LEAST_WAVE_CYCLES * wave_period:
            wave_period = 0
        chosen = (self.estimator, self.lags, self.trend, self.power, *self.u_lags)
        is_default = all(setting is None for setting in chosen)
        fixed = self.seasons is not None
        return Options(
            periods, wave_period, fixed, self.power, self.trend, self.lags, True, is_default
        )

    def _cycles(self, series: EvenSeries) -> tuple[list[int], float]:
        if self.seasons is None:
            if series.clock is None:
                return [], 0
            periods, year = series.clock.cycles()
            # A period of 1 tells the core that there is a calendar, so that it guesses none.
            return periods or [1] * (series.clock.unit not in ("count", "number")), year
        longest = max(self.seasons, default=1)
        if 2 * longest > len(series.y):
            raise ValueError(
                f"`season={longest:g}` needs at least {np.ceil(2 * longest):.0f} values; got "
                f"{len(series.y)}."
            )
        waves = [period for period in self.seasons if period % 1]
        return [int(period) for period in self.seasons if not period % 1], max(waves, default=0)


def fit_models(
    series: Sequence[EvenSeries],
    options: Sequence[Options],
    settings: Settings,
    execution: Execution,
) -> list[ForecastModel]:
    jobs = [_Job(each, own, settings) for each, own in zip(series, options, strict=True)]
    pending = jobs
    while pending:
        fits = fit_each([job.problem() for job in pending], execution)
        for job, fit in zip(pending, fits, strict=True):
            job.fit = fit
        pending = [job for job in pending if next(job.revisions, False)]
    return [job.finished(execution) for job in jobs]


class _Job:
    """One series on its way to a model."""

    fit: Fit

    def __init__(self, series: EvenSeries, options: Options, settings: Settings) -> None:
        self.series, self.options, self.settings = series, options, settings
        self.terms = given_terms(settings.u_lags)
        self.limits: Floats | None = None
        self.dates: list[int] = []
        self.revisions = self._revisions()
        if 8 * len(settings.u_lags) <= len(series.y):
            self.terms += [InputTerm(j) for j, lags in enumerate(settings.u_lags) if lags is None]

    def problem(self, adaptive: bool = True) -> tuple[Floats, Floats, Options]:
        y, u, clock = self.series.y, self.series.u, self.series.clock
        x = dates.date_columns(self.dates, clock, np.arange(1 - len(y), 1))
        if self.terms:
            x = np.hstack([Effect.before(u, self.terms).run(u)[0], x])
        # The first terms are chosen beside a fitted baseline, not beside the naive one.
        may_give_way = self.series.inputs is None or self.limits is not None
        fallback = self.options.naive_fallback and may_give_way and adaptive
        return y, x, self.options._replace(adaptive=adaptive, naive_fallback=fallback)

    def _revisions(self) -> Iterator[bool]:
        """Changes the terms or the dates in view of the latest fit, and yields for a new one."""
        series, given = self.series, self.settings.u_lags
        for round_ in range(_ROUNDS if series.inputs else 0):
            if self.fit.is_naive:
                return
            before = self.terms
            self.terms, self.limits = choose_terms(series.y, series.u, given, self.fit.smoothing)
            if round_ == 0 or self.terms != before:
                yield True
        has_year = self.options.wave_period > 0 and dates.is_daily(series.clock)
        if not has_year or self.fit.is_naive or series.clock is None:
            return
        self.dates = dates.standing_out(self.fit.rest, series.clock)
        if self.dates:
            yield True
            before_dates = self.dates
            self.dates = dates.still_standing(self.dates, self.fit.smoothing.slopes, self.fit.rest)
            if self.dates != before_dates:
                yield True

    def finished(self, execution: Execution) -> ForecastModel:
        series, settings, fit = self.series, self.settings, self.fit
        smoothing, remainder, effect, fallback = fit.smoothing, None, None, None
        if settings.estimator is not None or looks_nonlinear(series.y, fit):
            # A nonlinear law is best seen where no adapting level is mixed into it.
            fixed = fit_each([self.problem(adaptive=False)], execution)
            names = series.inputs.names if series.inputs else []
            smoothing, remainder = fit_remainder(
                [fit, *fixed], series.u, names, settings.lags, settings.u_lags, settings.estimator
            )
        if fit.is_naive:
            smoothing = replace(smoothing, slopes=np.empty(0))
            fallback = Fallback(fit.backtest_error, fit.naive_error)
        elif self.terms and self.limits is not None:
            effect = replace(
                Effect.before(series.u, self.terms).run(series.u)[1], limits=self.limits
            )
        known = series.y[~np.isnan(series.y)]
        is_count = known.min() == 0 and np.count_nonzero(known == 0) > 1
        return ForecastModel(
            series.name,
            series.inputs,
            smoothing,
            series.y[-max(200, 4 * max(smoothing.periods, default=0)) :].copy(),
            series.clock,
            0.0 if is_count or cannot_be_negative(known) else -np.inf,
            effect,
            () if fit.is_naive else tuple(self.dates),
            remainder,
            series.is_local,
            fallback,
            np.nan_to_num(fit.rest[-KEPT_RESTS - len(smoothing.history) :]),
        )


def _checked_seasons(season: Any) -> list[float] | None:
    if is_auto("season", season):
        return None
    given = (
        [] if season is None else season if isinstance(season, Sequence | np.ndarray) else [season]
    )
    periods = {
        check_count("season", period)
        if isinstance(period, Integral)
        else check_number("season", period, 3)
        for period in given
    }
    if sum(period % 1 > 0 for period in periods) > 1:
        raise ValueError(f"Only one season may be other than whole steps; got {season!r}.")
    return sorted(periods - {1})
