"""Improves a cascade's stages, one pole, zero, bend or stop at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from fewfit.arrays import Floats
from fewfit.decimals import round_to
from fewfit.dynamics.cascade_search.bench import MOST_LAGS, Bench
from fewfit.dynamics.cascade_search.stages import ALMOST_ZERO, NO_STOPS, Bend, Stage, Stages

_NEW_POLE = 0.6
# Of a filter's largest.
_FAINT_TAP = 0.2
_FIRST_STEPS, _STEPS, _TOLERANCE = 5, 20, 1e-3
_MOST_BENDS, _MOST_ROUNDS = 10, 24
_QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_SLOPES = (1.5, 4, 12)
# Of the rows, before refinement.
_SHARES_AT_STOP = (0.03, 0.1)
# In log error, beyond that of its constants. At the record's edge a stop can stand in for a bend,
# and it would then cap the output where the plant does not.
_PRICE_OF_STOP = 0.1


def settled(bench: Bench, stages: Stages) -> Stages:
    return bench.refined(stages, _STEPS, _TOLERANCE)


def cost(bench: Bench, stages: Stages, price: float) -> float:
    """The log error, with `price` for each constant and that of a stop."""
    if not stages.is_stable:
        return np.inf
    prices = price * stages.constants + _PRICE_OF_STOP * (stages.front.stops != NO_STOPS)
    return 0.5 * float(np.log(bench.error(stages) + 1e-14)) + prices


def final_cost(bench: Bench, stages: Stages, price: float) -> float:
    """A faint first tap pays treble, as one kept by luck would misstate the dead time.

    Growth does not charge that, since it may have to pass through such a filter.
    """
    return cost(bench, stages, price) + 2 * price * sum(_faint_taps(each) > 0 for each in stages)


def grown(bench: Bench, stages: Stages, price: float, only_curve: bool = False) -> Iterator[Stages]:
    """Each step of a greedy search, from the given stages on."""

    def tried(steps: int, own: Bench, other: Stages) -> tuple[float, Stages]:
        other = own.refined(other, steps, _TOLERANCE)
        return cost(own, other, price), other

    least = cost(bench, stages, price)
    for _ in range(_MOST_ROUNDS):
        yield stages
        changes = [stages, *_curve_changes(bench, stages)]
        changes += [] if only_curve else _filter_changes(bench, stages)
        first = sorted(bench.each(partial(tried, _FIRST_STEPS), changes), key=itemgetter(0))
        best = [other for _, other in first[: 1 if only_curve else 3]]
        now, stages = min(bench.each(partial(tried, _STEPS), best), key=itemgetter(0))
        if not now < least - 1e-3:
            return
        least = now


def delayed(stages: Stages) -> Iterator[tuple[int, Stages]]:
    """Without a filter's first taps if they are faint, and the rows of delay that this adds."""
    for name in "front", "back":
        stage = getattr(stages, name)
        if faint := _faint_taps(stage):
            for rows in sorted({1, faint}):
                yield rows, stages._replace(**{name: replace(stage, taps=stage.taps[rows:])})


def _faint_taps(stage: Stage) -> int:
    sizes = np.abs(stage.taps)
    return int(np.argmax(sizes >= _FAINT_TAP * sizes.max()))


def _curve_changes(bench: Bench, stages: Stages) -> Iterator[Stages]:
    x, errors = bench.run(stages)
    curve = stages.curve
    if len(curve.bends) < _MOST_BENDS:
        yield stages._replace(curve=curve.bent(_best_bend(bench, stages, x, errors)))
    if curve.bends:
        yield stages._replace(curve=_without_bend(curve, x))


def _filter_changes(bench: Bench, stages: Stages) -> Iterator[Stages]:
    for name, values in ("front", bench.run(stages)[0]), ("back", bench.y[bench.compared]):
        for other in _other_filters(getattr(stages, name), values):
            changed = stages._replace(**{name: other})
            is_lag = len(changed.front.feedback) == 1
            yield changed.stopped(stages.front.stops if is_lag else NO_STOPS)
    yield from with_stop(bench, stages)
    if stages.front.stops != NO_STOPS:
        yield stages.stopped(NO_STOPS)


def with_stop(bench: Bench, stages: Stages) -> Iterator[Stages]:
    """A stop stays where it is put: refinement moves the hidden signal's zero instead."""
    if len(stages.front.feedback) != 1 or stages.front.stops != NO_STOPS:
        return
    x = bench.run(stages)[0]
    for share in _SHARES_AT_STOP:
        low, high = (round_to(end, x.std() or 1, 3) for end in np.quantile(x, [share, 1 - share]))
        yield stages.stopped((low, np.inf))
        yield stages.stopped((-np.inf, high))


def _other_filters(stage: Stage, values: Floats) -> Iterator[Stage]:
    if len(stage.feedback) < MOST_LAGS:
        yield replace(stage, feedback=np.append(stage.feedback, ALMOST_ZERO))
    if len(stage.taps) < MOST_LAGS:
        yield replace(stage, taps=np.append(stage.taps, ALMOST_ZERO))
    if max(len(stage.feedback), len(stage.taps)) < MOST_LAGS and not stage.bends:
        # A pole and a zero that cancel, until refinement parts them.
        denominator, taps = (
            np.convolve(p, [1, -_NEW_POLE]) for p in (stage.denominator, stage.taps)
        )
        yield Stage(-denominator[1:], taps, stage.bias * (1 - _NEW_POLE))
    poles, zeros = (np.roots(p).astype(complex) for p in (stage.denominator, stage.taps))
    choices: list[tuple[Any, Any]] = []
    choices += [(poles[np.argmin(_effects(poles))], None)] if len(poles) else []
    choices += [(None, zeros[np.argmin(_effects(zeros))])] if len(zeros) else []
    if len(poles) and len(zeros):
        i, j = np.unravel_index(np.abs(poles[:, None] - zeros).argmin(), (len(poles), len(zeros)))
        choices.append((poles[i], zeros[j]))
    for pole, zero in choices:
        fewer = Stage.of_roots(_without(poles, pole), _without(zeros, zero))
        factor = fewer.denominator.sum() / stage.denominator.sum()
        bends = stage.bends * bool(len(fewer.feedback))
        bends = tuple(bend._replace(weight=bend.weight * factor) for bend in bends)
        fewer = fewer.times(stage.taps.sum() * factor / (fewer.taps.sum() or 1))
        yield replace(fewer, bias=stage.bias * factor, bends=bends)
    if stage.bends:
        yield replace(stage, bends=stage.bends[:-1])
    # A lag whose time constant changes with its level, as a tank's does.
    if 0 < len(stage.feedback) <= 2 and len(stage.bends) < 2:
        for centre in np.quantile(values, [0.05, 0.95]):
            yield stage.bent(Bend.at(centre, _SLOPES[0] / (values.std() or 1)))


def _effects(roots: np.ndarray) -> Floats:
    """How much each makes the response change with the frequency."""
    return np.minimum(np.abs(roots), 1) / (np.abs(1 - roots) + 1e-300)


def _without(roots: np.ndarray, root: complex | None) -> np.ndarray:
    """Its conjugate goes with it."""
    for gone in () if root is None else {root, root.conjugate()}:
        roots = np.delete(roots, np.abs(roots - gone).argmin())
    return roots


def _shapes(curve: Stage, x: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), x, *(bend.shape(x) for bend in curve.bends)])


def _best_bend(bench: Bench, stages: Stages, x: Floats, errors: Floats) -> Bend:
    """By what it would explain through the second filter, beyond what the curve can already."""
    spread = x.std() or 1
    bends = [Bend.at(c, slope / spread) for c in np.quantile(x, _QUANTILES) for slope in _SLOPES]
    known, new = (
        stages.back.filtered(shapes)[bench.compared]
        for shapes in (_shapes(stages.curve, x), np.column_stack([b.shape(x) for b in bends]))
    )
    basis = np.linalg.qr(known)[0]
    new -= basis @ (basis.T @ new)
    return bends[np.argmax((errors[bench.compared] @ new) ** 2 / (np.sum(new**2, axis=0) + 1e-300))]


def _without_bend(curve: Stage, x: Floats) -> Stage:
    """The one that the others best make up for."""
    shapes, wanted = _shapes(curve, x), replace(curve, held=np.empty(0)).level(x)
    found = []
    for k in range(len(curve.bends)):
        others = np.delete(shapes, 2 + k, axis=1)
        fit = np.linalg.lstsq(others.T @ others, others.T @ wanted, rcond=None)[0] + ALMOST_ZERO
        kept = zip(curve.bends[:k] + curve.bends[k + 1 :], fit[2:], strict=True)
        bends = tuple(b._replace(weight=w) for b, w in kept)
        stage = replace(curve, taps=fit[1:2], bias=fit[0], bends=bends)
        found.append((np.sum((wanted - others @ fit) ** 2), stage))
    return min(found, key=lambda each: each[0])[1]
