"""The cascades from which growth starts, made from the record's linear model."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fewfit.arrays import Floats
from fewfit.dynamics.cascade_search.bench import Bench
from fewfit.dynamics.cascade_search.growth import cost, settled, with_stop
from fewfit.dynamics.cascade_search.stages import ALMOST_ZERO, Bend, Stage, Stages

# The real roots and conjugate pairs that may go to either filter. The others go to the second.
_MOST_SHARED = 8
_MOST_STARTS = 4
# Of a bend, for each standard deviation of the value that it reads.
_SLOPE, _GENTLE_SLOPE = 1.5, 0.5


def filters(bench: Bench, linear: Stage) -> list[Stages]:
    """The most promising pairs of linear filters, each with a curve."""
    poles = _stable_poles(bench, linear)
    shared = [_with_curve(bench, *pair) for pair in _shared_out(poles, np.roots(linear.taps))]
    shared.sort(key=lambda each: each[0])
    # Two lags in a row often look like a well damped resonance, which cannot be shared out.
    lags = [_with_curve(bench, *_lags(poles, powers)) for powers in ((1, 4), (4, 1))]
    return bench.each(settled, (stages for _, stages in shared[:_MOST_STARTS] + lags))


def stores(bench: Bench, linear: Stage) -> list[Stages]:
    """The best two lags whose time constants change with their levels. The first may fill up.

    Growth seldom gets there, as each of those bends gains little without the others.
    """
    poles = _stable_poles(bench, linear)
    straight = [
        _with_curve(bench, *_lags(poles, p), quantiles=())[1] for p in ((1, 4), (4, 1), (1.5, 1.5))
    ]
    found = itertools.chain(*bench.each(_bent_versions, straight))
    return sorted(found, key=lambda stages: cost(bench, stages, 0))[:1]


def _bent_versions(bench: Bench, straight: Stages) -> list[Stages]:
    straight = settled(bench, straight)
    if not straight.front.is_stable:
        return []
    x, y = bench.run(straight)[0], bench.y[bench.compared]
    bent = settled(bench, Stages(*map(Stage.bent, straight, map(_gentle_bend, (x, x, y)))))
    if not bent.front.is_stable:
        return []
    return [bent, *(settled(bench, stopped) for stopped in with_stop(bench, bent))]


def _stable_poles(bench: Bench, linear: Stage) -> np.ndarray:
    poles = linear.poles.astype(complex)
    return poles * np.minimum(1, (1 - 1 / len(bench.y)) / (np.abs(poles) + 1e-300))


def _lags(poles: np.ndarray, speeds: tuple[float, float]) -> tuple[Stage, Stage]:
    """So many times as fast as the slowest pole."""
    front, back = (Stage.of_roots([np.abs(poles).max(initial=0.5) ** s], []) for s in speeds)
    return front, back


def _gentle_bend(values: Floats) -> Bend:
    """Centred below the values, so that it curves one way over them, as a root does."""
    return Bend.at(values.mean() - 2 * values.std(), _GENTLE_SLOPE / (values.std() or 1))


def _shared_out(poles: np.ndarray, zeros: np.ndarray) -> Iterator[tuple[Stage, Stage]]:
    """Each way to part a linear model's roots (Sjöberg, Lauwers and Schoukens 2012)."""
    groups = [
        (is_pole, [root] if root.imag == 0 else [root, root.conjugate()])
        for is_pole, roots in ((True, poles), (False, zeros))
        for root in roots.astype(complex)
        if root.imag >= 0
    ]
    # Roots far from the unit circle hardly shape the response.
    groups.sort(key=lambda group: (not group[0], abs(np.log(abs(group[1][0]) + 1e-300))))
    for in_front in itertools.product((False, True), repeat=min(len(groups), _MOST_SHARED)):
        roots: dict[tuple[bool, bool], list[complex]] = {}
        for (is_pole, own), side in zip(groups, [*in_front, *[False] * len(groups)], strict=False):
            roots.setdefault((side, is_pole), []).extend(own)
        front, back = (
            Stage.of_roots(roots.get((side, True), []), roots.get((side, False), []))
            for side in (True, False)
        )
        # More zeros than poles would sharpen the input, as no plant does.
        if len(front.taps) <= len(front.feedback) + 1:
            yield front, back


def _with_curve(
    bench: Bench, front: Stage, back: Stage, quantiles: Sequence[float] = (0.1, 0.5, 0.9)
) -> tuple[float, Stages]:
    """The curve between two given filters is a linear problem. Gives its squared error too."""
    x = front.filtered(bench.u - bench.u[0])
    spread = x.std() or 1
    front = front.times(1 / spread)
    offset = -front.taps.sum() * bench.u[0] - front.denominator.sum() * x.mean() / spread
    front, x = replace(front, bias=offset + ALMOST_ZERO), (x - x.mean()) / spread
    back = back.times(1 / (back.filtered(x).std() or 1))
    bends = [Bend.at(centre, _SLOPE) for centre in np.quantile(x, quantiles)]
    shapes = np.column_stack([x, *(bend.shape(x) for bend in bends)])
    columns = np.column_stack([back.filtered(shapes - shapes[0]), np.ones(len(x))])[bench.compared]
    y = bench.y[bench.compared]
    fit = np.linalg.lstsq(columns.T @ columns, columns.T @ y, rcond=None)[0] + ALMOST_ZERO
    weighted = (b._replace(weight=w) for b, w in zip(bends, fit[1:-1], strict=True))
    curve = Stage(np.empty(0), fit[:1], bends=tuple(weighted))
    bias = fit[-1] * back.denominator.sum() - back.taps.sum() * shapes[0] @ fit[:-1]
    error = float(np.sum((y - columns @ fit) ** 2))
    return error, Stages(front, curve, replace(back, bias=bias + ALMOST_ZERO))
