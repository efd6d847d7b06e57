"""Which of a record's inputs drive its output."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, special

from fewfit.arrays import Floats
from fewfit.table.design import Design

_OUTPUT_LAGS, _INPUT_LAGS = 4, 30
_MOST_ROWS, _MOST_TERMS = 5000, 60
# The chance that any idle input is taken.
_RISK = 0.01


def drivers(u: list[pd.DataFrame], y: list[pd.Series]) -> list[str]:
    """Forward selection of delayed inputs, and their squares, beside the output's own past.

    The first input is taken whatever its worth, so that there is a model to judge.
    """
    inputs = pd.concat(u)[:_MOST_ROWS]
    if inputs.shape[1] == 1:
        return list(inputs)
    design, signals = Design.of_table(inputs)
    signals = signals - signals.mean(axis=0)
    reach = int(np.clip(len(inputs) // 10, _OUTPUT_LAGS, _INPUT_LAGS))
    output = sliding_window_view(np.concatenate(y)[:_MOST_ROWS], reach + 1)[:, -_OUTPUT_LAGS - 1 :]
    recording = np.repeat(np.arange(len(y)), [len(part) for part in y])[:_MOST_ROWS]
    usable = np.isfinite(output).all(axis=1) & (recording[reach:] == recording[:-reach])
    if usable.sum() < 4 * _OUTPUT_LAGS or not design.regressors:
        return list(inputs)
    delayed = sliding_window_view(np.hstack([signals, signals**2]), reach + 1, axis=0)[usable]
    sources = np.repeat(np.tile(design.sources, 2), reach + 1)
    output = output[usable] - output[usable].mean(axis=0)
    terms = delayed.reshape(len(output), -1)
    taken = _forward(output[:, -1], output[:, :-1], terms - terms.mean(axis=0))
    return list(inputs.columns[np.unique(sources[taken])])


def _forward(target: Floats, given: Floats, terms: Floats) -> list[int]:
    sizes, whole = (terms**2).sum(axis=0), target @ target
    needed = special.ndtri(_RISK / 2 / terms.shape[1]) ** 2
    basis = linalg.orth(given)
    taken: list[int] = []
    while len(taken) < min(_MOST_TERMS, len(target) // 3):
        target = target - basis @ (basis.T @ target)
        terms -= basis @ (basis.T @ terms)
        left, unexplained = (terms**2).sum(axis=0), target @ target
        gains = (target @ terms) ** 2 / np.where(left > 1e-10 * sizes, left, np.inf)
        best = int(gains.argmax())
        if taken and (
            gains[best] * len(target) <= needed * unexplained or gains[best] <= 1e-14 * whole
        ):
            break
        taken.append(best)
        basis = linalg.orth(terms[:, [best]])
    return taken
