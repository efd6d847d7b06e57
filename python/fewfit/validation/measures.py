"""Each row's loss under the measures by which predictions are judged."""

import numpy as np
from scipy.special import xlogy

from fewfit.arrays import Floats
from fewfit.table.knowledge import Loss

# Keeps one sure and wrong prediction from making the log loss infinite.
_LEAST_PROBABILITY = 1e-6
# Likewise a prediction that should be positive and is not counts as this share of the least value.
_LEAST_SHARE = 0.01

NAMES = {
    "huber": "mean absolute error",
    "poisson": "Poisson deviance",
    "gamma": "gamma deviance",
    "quantile": "pinball loss",
}


def squared(actual: Floats, predicted: Floats) -> Floats:
    """For classes, this is Brier's score."""
    return ((predicted - actual) ** 2).sum(axis=1)


def log_loss(actual: Floats, predicted: Floats) -> Floats:
    return -np.log(np.maximum((predicted * actual).sum(axis=1), _LEAST_PROBABILITY))


def logarithms(actual: Floats, values: Floats) -> Floats:
    """Of predictions of a positive target, or of the target itself."""
    return np.log(_positive(actual, values))


def of_loss(loss: Loss, actual: Floats, predicted: Floats) -> Floats:
    """Huber's loss has a scale of its own in each fit, so such fits compare by absolute error."""
    errors = actual - predicted
    match loss.name:
        case "huber":
            each = np.abs(errors)
        case "quantile":
            each = errors * (loss.quantile - (errors < 0))
        case "poisson":
            means = _positive(actual, predicted)
            each = 2 * (xlogy(actual, actual / means) - actual + means)
        case "gamma":
            ratios = actual / _positive(actual, predicted)
            each = 2 * (ratios - np.log(ratios) - 1)
        case _:
            each = errors**2
    return each.sum(axis=1)


def _positive(actual: Floats, values: Floats) -> Floats:
    return values.clip(_LEAST_SHARE * actual[actual > 0].min(initial=actual.max() or 1))
