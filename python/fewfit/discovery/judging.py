"""Decisions from held-out rows: which model to recommend, and whether it knows anything."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy import special

from fewfit.arrays import Floats, Ints
from fewfit.base import Model
from fewfit.discovery.findings import EQUATION, RULES, Check
from fewfit.formula.expression import READERS, Number, Value, leaves
from fewfit.formula.program import Program
from fewfit.validation import measures
from fewfit.validation.detection import rare_class
from fewfit.validation.scores import HeldOut

# A loss this much above the best's, which is 1% in RMSE, is as good.
_NEGLIGIBLE = 0.02
# Squared errors below this share of the constant's differ by rounding alone.
_ROUNDING = 1e-16
# A model that is as good keeps all but this share of what the best gains on the constant.
_MOST_GAIN_LOST = 0.25
# The chance that predictions of noise pass for a finding.
_RISK = 5e-4
# A positive target spans decades beyond this factor, if so few rows would decide its RMSE.
_DECADES, _FEW_DECIDING_ROWS = 30, 20
_POINTS_KEPT = 500


def size_of(model: Model) -> int:
    """The numbers and conditions in the model's formula."""
    program = Program(model.to_program().predictions)
    bodies = [step.body for step in program.steps] + [output.body for output in program.outputs]
    parts = [leaf for body in bodies for leaf in leaves(body)]
    return sum(isinstance(p, (Number, *READERS)) and not isinstance(p, Value) for p in parts)


def spans_decades(actual: Floats) -> bool:
    """Whether squared errors would judge a model by its few largest rows alone."""
    if actual.min() <= 0 or actual.max() < _DECADES * actual.min():
        return False

    def deciding_rows(values: Floats) -> float:
        squares = (values - values.mean()) ** 2
        return float(squares.sum() ** 2 / (squares**2).sum())

    plain = deciding_rows(actual / actual.max())
    return plain < min(_FEW_DECIDING_ROWS, deciding_rows(np.log(actual)))


def losses(held: HeldOut, model: str) -> Floats:
    """As `HeldOut.losses`, but squared errors hardly notice a rare class."""
    if held.classes and rare_class(held.actual) is not None:
        return measures.log_loss(held.actual, held.predicted[model])
    return held.losses(model)


def gain(held: HeldOut, model: str, constant: str) -> float:
    return held.mean(losses(held, constant) - losses(held, model))


def no_worse_than(held: HeldOut, names: Iterable[str], constant: str) -> list[str]:
    """The models that beat the constant, by the measure that judges and by the usual figure.

    Weak evidence of a class changes its probability but seldom the guess, so accuracy only counts
    if some model keeps it up.
    """
    figure = "log_loss" if held.classes else "rmse" if held.loss.name == "squared_error" else "loss"
    level = held.score(constant)
    scores = [held.score(name) for name in names if gain(held, name, constant) > 0]
    scores = [score for score in scores if getattr(score, figure) < getattr(level, figure)]
    if held.classes and rare_class(held.actual) is None:
        scores = [s for s in scores if (s.accuracy or 0) >= (level.accuracy or 0)] or scores
    return [score.model for score in scores]


def recommended(held: HeldOut, sizes: Mapping[str, int], constant: str, prefer: str) -> str:
    """The equation if it is as good as the best, or else the smallest model that is."""
    best = max(sizes, key=lambda name: gain(held, name, constant))
    if prefer == "accurate":
        return best
    good = [name for name in sizes if prefer == "short" or is_as_good(held, name, best, constant)]
    smallest = min(good, key=sizes.__getitem__)
    # Log-odds can only mimic plain logic, with huge constants.
    is_logic = smallest == RULES and prefer == "auto"
    return EQUATION if EQUATION in good and not is_logic else smallest


def is_as_good(held: HeldOut, model: str, best: str, constant: str) -> bool:
    """Whether it is within a negligible share of the best, or within a standard error."""
    excess = losses(held, model) - losses(held, best)
    lost, level = held.mean(excess), held.mean(losses(held, constant))
    gained = gain(held, best, constant)
    # A number can always be estimated more closely, but a class that is right is right.
    floor = (_NEGLIGIBLE / 2 if held.classes else _ROUNDING) * level
    # One gross error makes the standard error as large as the mean, and is no excuse.
    widest = max(5 * _NEGLIGIBLE, 3 / np.sqrt(len(excess))) * (level - gained)
    allowed = max(floor, _NEGLIGIBLE * (level - gained), min(held.standard_error(excess), widest))
    if held.classes and lost <= 8 * floor:
        # Rules give coarse probabilities, so being right as often will do.
        own, top, guess = (held.score(name).accuracy or 0 for name in (model, best, constant))
        allowed = lost if top - own <= _NEGLIGIBLE * (1 - guess) else allowed
    return lost <= min(allowed, _MOST_GAIN_LOST * gained)


def beats(
    held: HeldOut, model: str, constant: str, groups: Ints | None = None, among: int = 1
) -> bool:
    """Whether `model` does better than the constant, and by more than luck.

    Rows of one of the `groups` are not separate evidence. One `among` several has more luck.
    """
    gains = losses(held, constant) - losses(held, model)
    if not held.mean(gains) > 0:
        return False
    if groups is not None:
        by_group = np.bincount(groups, gains)[np.unique(groups)]
        if by_group.mean() <= 1.5 * by_group.std() / np.sqrt(len(by_group)):
            return False
    copies = held.groups if groups is None else None
    rows = slice(None) if copies is None else np.unique(copies, return_index=True)[1]
    actual, claimed, level = held.actual, held.predicted[model], held.predicted[constant]
    if held.relative:
        claimed, actual = (measures.logarithms(actual, each) for each in (claimed, actual))
    else:
        claimed, actual = claimed - level, actual - level
    weights = 1 if held.weights is None else np.sqrt(held.weights[rows, None])
    claimed, actual = (weights * (x[rows] - x[rows].mean(axis=0)) for x in (claimed, actual))
    return _chance_of(claimed, actual) < _RISK / among


def _chance_of(claimed: Floats, actual: Floats) -> float:
    """Of so high a correlation by luck: Student's, with the skew that rare or wild rows give it."""
    rows = len(actual)
    if rows < 3 or not claimed.any():
        return 1.0
    claimed, actual = (
        x / np.linalg.norm(x / np.abs(x).max()) / np.abs(x).max() for x in (claimed, actual)
    )
    r = float(np.clip((claimed * actual).sum(), -1, 1 - 1e-15))
    t = r * np.sqrt((rows - 2) / (1 - r**2 + 1e-300))
    student = float(special.stdtr(rows - 2, -t))
    skew = float(np.sqrt(rows) * ((claimed**3).sum(axis=0) * (actual**3).sum(axis=0)).sum())
    if skew < 0.05 or t <= 0:
        return student
    shape = 4 / skew**2
    return max(student, float(special.gammaincc(shape, shape + t * np.sqrt(shape))))


def check_of(held: HeldOut, model: str, labels: tuple[str, ...] = ()) -> Check:
    predicted = held.predicted[model]
    if labels:
        return Check(held.actual.T @ np.eye(len(labels))[predicted.argmax(axis=1)], labels)
    step = -(-len(predicted) // _POINTS_KEPT)
    return Check(np.column_stack([held.actual[::step, 0], predicted[::step, 0]]))
