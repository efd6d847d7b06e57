"""Back-tests: forecasts of a series' end, each from the values before its origin."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewfit.arrays import Floats
from fewfit.text import cell, counted


@dataclass(frozen=True)
class Backtest:
    """Forecasts from rolling origins, beside the seasonal naive forecast.

    Attributes
    ----------
    forecasts : DataFrame
        A row for each measured value after each origin: `origin` (the number of steps that the
        model was fitted to), `step`, `actual`, `naive`, `lower`, `upper` and `prediction`.
    """

    forecasts: pd.DataFrame
    # The columns of `forecasts` that tell series apart.
    groups: tuple[str, ...] = ()

    @property
    def scores(self) -> pd.DataFrame:
        """For each series: `mae`, `naive_mae`, `rmse`, `naive_rmse` and the bounds' `coverage`."""
        rows = self.forecasts
        own, naive = rows["prediction"] - rows["actual"], rows["naive"] - rows["actual"]
        losses = {
            "mae": own.abs(),
            "naive_mae": naive.abs(),
            "rmse": own**2,
            "naive_rmse": naive**2,
        }
        losses["coverage"] = rows["actual"].between(rows["lower"], rows["upper"])
        keys = [rows[name] for name in self.groups] or np.zeros(len(rows), dtype=int)
        means = pd.DataFrame(losses).groupby(keys, sort=False, observed=True).mean()
        return means.assign(rmse=np.sqrt(means["rmse"]), naive_rmse=np.sqrt(means["naive_rmse"]))

    def __str__(self) -> str:
        scores, steps = self.scores, counted(int(self.forecasts["step"].max()), "step")
        if self.groups:
            wins = int((scores["mae"] < scores["naive_mae"]).sum())
            return (
                f"Forecasting up to {steps} ahead from earlier origins has a lower mean absolute "
                f"error than repeating the past in {wins:,} of {len(scores):,} series."
            )
        origins = counted(self.forecasts["origin"].nunique(), "earlier origin")
        own, naive = map(cell, scores[["rmse", "naive_rmse"]].iloc[0])
        return (
            f"Forecasting up to {steps} ahead from {origins} gives an RMSE of {own}; repeating "
            f"the past, {naive}."
        )


def rolling_origins(rows: int, steps: int, count: int, earliest: int) -> list[int]:
    """Up to `count` numbers of rows to fit, `steps` apart. The last leaves `steps` to forecast."""
    return list(range(rows - steps, earliest - 1, -steps)[:count][::-1])


def seasonal_naive(past: Floats, period: int, steps: int) -> Floats:
    """The last measured value at each place of the cycle; where there is none, the last of all."""
    known = np.flatnonzero(~np.isnan(past))
    latest = np.full(period, -1)
    np.maximum.at(latest, (known - len(past)) % period, known)
    return np.resize(past[np.where(latest < 0, known[-1], latest)], steps)
