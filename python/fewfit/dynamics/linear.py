"""The low-order linear model of a record, which `fewfit/identify.hpp` finds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.arrays import Floats
from fewfit.decimals import round_to
from fewfit.dynamics import equations
from fewfit.dynamics.lags import Lags
from fewfit.dynamics.model import LOOPS, Loop, Uncertainty
from fewfit.dynamics.signals import starts
from fewfit.dynamics.structure import MAX_TERMS, Structure, Term
from fewfit.dynamics.system import Noise, System
from fewfit.dynamics.trial import Finalist

# Rounding may move a response by this share of the model's own relative error, within these bounds.
_ROUNDING, _LEAST_ROUNDING, _MOST_ROUNDING = 0.01, 1e-10, 1e-4


@dataclass(frozen=True)
class LinearPlant:
    finalist: Finalist
    loop: Loop
    # Whether it reads the very lags that the user asked for.
    keeps_lags: bool
    is_unstable: bool
    # Whether products of the signals would explain some of its errors.
    looks_nonlinear: bool

    @property
    def delays(self) -> tuple[int, ...]:
        structure = self.finalist.final.structure
        inputs = range(structure.outputs, len(structure.names))
        return tuple(min(structure.lags(j), default=1) for j in inputs)


def linear_plant(lags: Lags, like: Any, execution: Execution) -> LinearPlant | None:
    """None if there are too many signals. `like` is the regressor whose kind is to hold it."""
    signals, outputs = lags.signals, lags.outputs
    if signals.shape[1] > core.MAX_SIGNALS:
        return None
    # Each output feeds back only itself here, where `y_lags` promises all of them.
    y_lags = _as_range(lags.y_lags, core.MAX_ORDER) if outputs == 1 else None
    order = y_lags[1] if y_lags and y_lags[0] == 1 else -1
    ranges = [_as_range(given, 2 * core.MAX_ORDER) for given in lags.u_lags]
    kept = [order >= 0 or lags.y_lags is None]
    kept += [bool(span) or given is None for span, given in zip(ranges, lags.u_lags, strict=True)]
    kept.append(lags.y_lags != [] or any(given != [] for given in lags.u_lags))
    # Any given lags say that the user knows which way the record runs.
    spans = [
        span or (-1 if given is None else given[0], 2)
        for span, given in zip(ranges, lags.u_lags, strict=True)
    ]
    rows = starts(signals, 0)
    first_late = int(rows[3 * len(rows) // 4])
    found = core.identify(signals, outputs, order, spans, first_late, execution)
    if len(found["terms"]) > MAX_TERMS:
        return None
    structure = Structure(lags.names, outputs, tuple(Term(*term) for term in found["terms"]))
    axes, delay_errors, nonlinearities, unstable = zip(*found["outputs"], strict=True)
    x, y = _examples(structure, signals)

    def system_of(fitted: core.System, rounds: bool) -> System:
        regressors = []
        for j, (equation, _) in enumerate(fitted.functions()):
            slopes, intercept = equation[0, :-1], equation[0, -1]
            if rounds:
                slopes, intercept = _rounded(structure, j, slopes, intercept, x, y[:, j])
            function = equations.affine_function(slopes, intercept, like)
            names = structure.term_names, structure.target_names[j]
            regressors.append(equations.regressor_of(function, x, y[:, j], *names, like))
        return System(structure, tuple(regressors), tuple(Noise(*v) for v in fitted.noise()))

    final = system_of(found["system"], rounds=True)
    changes = [np.eye(outputs)[j][:, None] * own[:, None] for j, own in enumerate(axes)]
    finalist = Finalist(
        final,
        system_of(found["early"], rounds=False),
        sum(int(np.count_nonzero(equation)) for equation, _ in found["system"].functions()),
        first_late,
        len(signals),
    )
    uncertainty = Uncertainty(np.nan_to_num(np.concatenate(changes)), np.array(delay_errors))
    return LinearPlant(
        replace(finalist, uncertainty=uncertainty),
        "closed" if any(unstable) and found["loop"] == 0 else LOOPS[found["loop"]],
        all(kept),
        any(unstable),
        max(nonlinearities) > 0,
    )


def _as_range(lags: list[int] | None, most: int) -> tuple[int, int] | None:
    """The first lag and their number, if they follow each other."""
    if lags is None or len(lags) > most or (lags and lags[-1] - lags[0] >= len(lags)):
        return None
    return lags[0] if lags else 1, len(lags)


def _examples(structure: Structure, signals: Floats) -> tuple[Floats, Floats]:
    rows = starts(signals, structure.order)
    if len(rows) > 1:
        return structure.examples(signals, rows[:: 1 + len(rows) // 20_000])
    # Gaps in the outputs leave no row whole, and these serve only to describe the signals.
    filled = np.where(np.isnan(signals), np.nanmean(signals, axis=0), signals)
    return structure.examples(filled, starts(filled, structure.order))


def _rounded(
    structure: Structure, output: int, slopes: Floats, intercept: float, x: Floats, y: Floats
) -> tuple[Floats, float]:
    """With the fewest digits that keep the response at every frequency, to print exactly."""
    signals, lags, _ = np.transpose(structure.terms)
    own = (signals == output) & (slopes != 0)
    spread = y.std() or abs(y.mean()) or 1.0
    error = np.std(y - x @ slopes) / spread
    tolerance = np.clip(_ROUNDING * error, _LEAST_ROUNDING, _MOST_ROUNDING)
    poles = np.roots([1, *-slopes[own]])
    angles = np.append(np.geomspace(1 / len(y), np.pi, 60), np.abs(np.angle(poles)))
    delayed = np.exp(-1j * np.outer(angles.clip(1 / len(y)), lags))
    sizes = np.abs(1 - delayed[:, own] @ slopes[own])

    short = slopes.copy()
    for signal in np.unique(signals):
        mine = own if signal == output else signals == signal
        scale = 1 if signal == output else np.abs(slopes[mine]).max()
        allowed = sizes * (
            1 if signal == output else (abs(delayed @ (slopes * mine)) / sizes).max()
        )
        for digits in range(17):
            # Rounding the running sums keeps the total, and so an integrator's pole at 1.
            sums = [round_to(total, scale, digits) for total in np.cumsum(slopes[mine])]
            short[mine] = [round_to(step, scale, digits) for step in np.diff([0, *sums])]
            if (np.abs(delayed @ ((short - slopes) * mine)) <= tolerance * allowed).all():
                break
    level = intercept + (slopes - short) @ x.mean(axis=0)
    return short, round_to(level, tolerance * spread * sizes[0])
