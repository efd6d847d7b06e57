"""The chain for a series with no inputs: forecast its last fifth from several starts."""

import numpy as np
import pandas as pd

from fewfit.discovery import judging
from fewfit.discovery.chain import CHAIN, Chain
from fewfit.discovery.dynamic import MEAN, Recordings
from fewfit.discovery.findings import Check, Evidence, Outcome
from fewfit.text import counted
from fewfit.validation.problem import FOLDS
from fewfit.validation.scores import HeldOut

_LAST = "the last value"
_MOST_STEPS, _MOST_STARTS = 12, 6


def run(record: Recordings, chain: Chain) -> Outcome:
    if len(record.y) > 1:
        raise ValueError("With no inputs, discover takes one series; run it for each group.")
    (y,) = record.y
    model = chain.make("Forecaster").fit(y)
    steps = min(_MOST_STEPS, len(y) // FOLDS)
    starts = range(len(y) - steps, len(y) - len(y) // FOLDS - 1, -steps)[:_MOST_STARTS]
    windows = []
    for start in reversed(starts):
        past = y.iloc[:start].dropna()
        # Twice the steps, and matched by time, as the stamps may skip some.
        ahead = chain.make("Forecaster").fit(y.iloc[:start]).forecast(2 * steps)
        actual = y.iloc[start : start + steps].dropna()
        actual = actual[actual.index <= ahead.index[-1]]
        forecast = ahead.to_numpy()[ahead.index.get_indexer(actual.index, method="nearest")]
        columns = {"y": actual.to_numpy(), CHAIN: forecast, _LAST: past.iloc[-1], MEAN: past.mean()}
        windows.append(pd.DataFrame(columns))
        chain.report(len(windows) / len(starts))
    table = pd.concat(windows)
    if len(table) < FOLDS:
        raise ValueError("The end of the series has too many gaps to score a forecast on.")
    held = HeldOut(table[["y"]].to_numpy(), {k: table[[k]].to_numpy() for k in table.columns[1:]})
    evidence = Evidence(
        f"the last {counted(len(table), 'value')}, forecast up to {steps} steps ahead",
        held.score(CHAIN),
        (),
        held.score(_LAST),
        None,
        held.score(MEAN),
        Check(np.hstack([held.actual, held.predicted[CHAIN]])),
    )
    found = judging.beats(held, CHAIN, MEAN)
    return Outcome("series", found, "forecasting model", model, (), None, evidence)
