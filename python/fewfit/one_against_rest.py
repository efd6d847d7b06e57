"""Classes from the log-odds of each against the rest. Two classes need only the second's."""

from collections.abc import Sequence

import numpy as np

from fewfit.arrays import Floats
from fewfit.formula.choices import at_largest, probability_outputs
from fewfit.formula.expression import Expr, Label, apply, cases, clamp, let
from fewfit.formula.program import Output, Program
from fewfit.prediction.contributions import log_odds
from fewfit.table.targets import Classes

# Past this a probability is 0 or 1 for any purpose, and exported code cannot overflow.
_LARGEST_LOG_ODDS = 30.0


def modelled(classes: Classes) -> range:
    """The positions of the classes that have a model."""
    count = len(classes.labels)
    return range(1 if count == 2 else 0, count)


def output_names(classes: Classes) -> list[str]:
    return [f"log_odds({classes.labels[c]})" for c in modelled(classes)]


def scores(classes: Classes, outputs: Sequence[Floats]) -> Floats:
    """A column for every class, from the outputs of those that have a model."""
    return np.column_stack([-outputs[0], outputs[0]] if len(classes.labels) == 2 else outputs)


def probabilities(scores: Floats) -> Floats:
    shares = 1 / (1 + np.exp(-scores.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)))
    return shares / shares.sum(axis=1, keepdims=True)


def final_log_odds(scores: Floats) -> Floats:
    """Those of the probabilities, which with many classes are scaled to sum to 1."""
    return scores if scores.shape[1] <= 2 else log_odds(probabilities(scores))


def program(classes: Classes, bodies: Sequence[Expr]) -> Program:
    labels = [Label(label) for label in classes.labels]
    steps = list(map(let, output_names(classes), bodies))
    if len(labels) == 2:
        prediction = cases([(steps[0] > 0, labels[1])], labels[0])
    else:
        prediction = at_largest(steps, labels)
    signed = [-steps[0], steps[0]] if len(labels) == 2 else steps
    limits = (-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    shares = [
        let(f"share({label})", 1 / (1 + apply("exp", -clamp(score, *limits))))
        for label, score in zip(classes.labels, signed, strict=True)
    ]
    return Program([Output(classes.name, prediction), *probability_outputs(classes.labels, shares)])
