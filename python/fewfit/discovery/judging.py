"""Decisions from held-out rows: which model to recommend, and whether it knows anything."""

from collections.abc import Mapping

import numpy as np

from fewfit.arrays import Flags, Floats, Ints
from fewfit.base import Model
from fewfit.discovery.findings import Check
from fewfit.formula.expression import READERS, Number, Value, leaves
from fewfit.formula.program import Program
from fewfit.validation.scores import HeldOut

# A squared error this much above the best's, which is 1% in RMSE, is as good.
_NEGLIGIBLE = 0.02
# Squared errors below this share of the variance differ by rounding alone.
_ROUNDING = 1e-16
# Student's t of the correlation between predictions and target that chance seldom reaches.
_CONVINCING = 3.5
_POINTS_KEPT = 500


def size_of(model: Model) -> int:
    """The numbers and conditions in the model's formula."""
    program = Program(model.to_program().predictions)
    bodies = [step.body for step in program.steps] + [output.body for output in program.outputs]
    parts = [leaf for body in bodies for leaf in leaves(body)]
    return sum(isinstance(p, (Number, *READERS)) and not isinstance(p, Value) for p in parts)


def simplest_of_the_best(
    held: HeldOut, sizes: Mapping[str, float], rows: Flags | slice = slice(None)
) -> str:
    """The smallest model within a standard error, or a negligible share, of the best."""
    losses = {name: held.losses(name)[rows] for name in sizes}
    best = min(losses.values(), key=np.mean)
    # A number can always be estimated more closely, but a class that is right is right.
    floor = (_NEGLIGIBLE / 2 if held.classes else _ROUNDING) * held.actual.var(axis=0).sum()
    least = max(_NEGLIGIBLE * best.mean(), floor)

    def is_as_good(name: str) -> bool:
        excess = losses[name] - best
        doubt = excess.std() / np.sqrt(len(excess))
        # One gross error makes the standard error as large as the mean, and is no excuse.
        if excess.mean() <= np.clip(doubt, least, 5 * least):
            return True
        # Rules give coarse probabilities, so being right as often will do.
        return held.classes and excess.mean() <= 8 * floor and is_right_as_often(name)

    def is_right_as_often(name: str) -> bool:
        actual = held.actual[rows].argmax(axis=1)
        wrong = {n: np.mean(held.predicted[n][rows].argmax(axis=1) != actual) for n in sizes}
        by_guessing = 1 - held.actual.mean(axis=0).max()
        return bool(wrong[name] - min(wrong.values()) <= _NEGLIGIBLE * by_guessing)

    return min(filter(is_as_good, losses), key=sizes.__getitem__)


def chosen_apart(held: HeldOut, parts: Ints, sizes: Mapping[str, float]) -> Floats:
    """Each part's predictions by the model that the other parts recommend."""
    predicted = np.empty_like(held.actual)
    for part in np.unique(parts):
        own = parts == part
        predicted[own] = held.predicted[simplest_of_the_best(held, sizes, ~own)][own]
    return predicted


def beats(held: HeldOut, model: str, constant: str, groups: Ints | None = None) -> bool:
    """Whether `model` does better than the constant, and by more than luck."""
    gains = held.losses(constant) - held.losses(model)
    if not gains.mean() > 0:
        return False
    if groups is not None:
        # Rows of one group are not separate evidence.
        by_group = np.bincount(groups, gains)[np.unique(groups)]
        if by_group.mean() <= 1.5 * by_group.std() / np.sqrt(len(by_group)):
            return False
    claimed, actual = (x - held.predicted[constant] for x in (held.predicted[model], held.actual))
    r2 = (claimed * actual).sum() ** 2 / ((claimed**2).sum() * (actual**2).sum())
    return bool(r2 * (len(actual) - 2) > _CONVINCING**2 * (1 - r2))


def check_of(held: HeldOut, model: str, labels: tuple[str, ...] = ()) -> Check:
    predicted = held.predicted[model]
    if labels:
        return Check(held.actual.T @ np.eye(len(labels))[predicted.argmax(axis=1)], labels)
    step = -(-len(predicted) // _POINTS_KEPT)
    return Check(np.column_stack([held.actual[::step, 0], predicted[::step, 0]]))
