"""Picks the input terms that earn their place, by forward selection beside a fitted baseline."""

from collections.abc import Iterator, Sequence

import numpy as np

from fewfit._core import forecast as core
from fewfit.arrays import Flags, Floats
from fewfit.decimals import round_to
from fewfit.dynamics.forecasting.effect import Effect, InputTerm
from fewfit.dynamics.forecasting.smoothing import Smoothing

_MOST_LAG = 3
_CARRIES = (0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
_BENT_CARRIES = (0.8, 0.95)
_KNOT_SHARES = (0.08, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96)
_LEAST_ROWS_PAST_KNOT = 8
# Beyond Schwarz's price of a term. One that is picked from many costs more than an input as it is.
_PLAIN_PRICE, _PICKED_PRICE = 3.0, 10.0
# A picked term must also remove this share of the squared error.
_LEAST_GAIN = 0.01
_BLOCKS = 40
_MOST_ROWS, _MOST_CELLS = 6000, 10_000_000
# An input is followed one training range beyond that range, and one more for so much evidence.
# Past so many ranges it is followed anywhere.
_EVIDENCE_FOR_RANGE, _MOST_RANGES = 20, 5


def choose_terms(
    y: Floats, u: Floats, given: Sequence[list[int] | None], baseline: Smoothing
) -> tuple[list[InputTerm], Floats]:
    """The terms, and the limits of the inputs. Lags that are `given` for an input are all kept."""
    forced = given_terms(given)
    rows = int(np.count_nonzero(~np.isnan(y)))
    candidates = [
        *forced,
        *(term for j, lags in enumerate(given) for term in _candidates(j, u[:, j], lags, rows)),
    ]
    kept = int(np.clip(_MOST_CELLS // max(len(candidates), 1), 500, _MOST_ROWS))
    y, recent = y[-kept:], u[-kept:]
    z = core.transform(y, baseline.power)
    columns = np.column_stack([Effect.before(recent, candidates).run(recent)[0], z])
    left = _unexplained(columns, ~np.isnan(y), baseline)
    plain = np.array([term == InputTerm(term.signal) for term in candidates], dtype=bool)
    prices = np.log(len(left) * len(given) ** 2) + np.where(plain, _PLAIN_PRICE, _PICKED_PRICE)
    most = len(forced) + min(len(left) // 8, 9 + 3 * len(given))
    chosen = _selected(left[:, :-1], left[:, -1], prices, plain, len(forced), most)

    low, high = u.min(axis=0), u.max(axis=0)
    reach = np.full(len(given), np.inf)
    for signal in {candidates[j].signal for j in chosen} - {term.signal for term in forced}:
        others = [j for j in chosen if candidates[j].signal != signal]
        without, with_it = (_left_by(left[:, some], left[:, -1]) for some in (others, chosen))
        evidence = len(left) * float(without @ without / (with_it @ with_it + 1e-12) - 1)
        reach[signal] = (high - low)[signal] * (1 + max(evidence, 0) / _EVIDENCE_FOR_RANGE)
    reach[reach > _MOST_RANGES * (high - low)] = np.inf
    limits = [
        [round_to(end, r / 10) for end, r in zip(ends, reach, strict=True)]
        for ends in (low - reach, high + reach)
    ]
    return sorted(candidates[j] for j in chosen), np.array(limits)


def given_terms(given: Sequence[list[int] | None]) -> list[InputTerm]:
    return [InputTerm(j, lag) for j, lags in enumerate(given) for lag in lags or ()]


def _candidates(
    signal: int, values: Floats, lags: list[int] | None, rows: int
) -> Iterator[InputTerm]:
    bent = [InputTerm(signal, lag) for lag in lags or ()]
    if lags is None:
        longest = min(_MOST_LAG, rows // 15)
        carries = [carry for carry in _CARRIES if rows * (1 - carry) >= 20]
        yield from (InputTerm(signal, lag) for lag in range(longest + 1))
        yield from (InputTerm(signal, lag, carry) for lag in (0, 1) for carry in carries)
        bent = [InputTerm(signal, lag) for lag in range(min(longest, 1) + 1)]
        bent += [InputTerm(signal, 0, carry) for carry in _BENT_CARRIES if carry in carries]
    if len(np.unique(values)) < 3:
        return
    for source in bent:
        own = core.exponential_mean(values, source.carry, values.mean())
        knots = {round_to(knot, own.std() / 5) for knot in np.quantile(own, _KNOT_SHARES)}
        for knot in sorted(knots):
            if min(np.sum(own < knot), np.sum(own > knot)) >= _LEAST_ROWS_PAST_KNOT:
                yield from (source._replace(side=side, knot=float(knot)) for side in (1, -1))


def _unexplained(columns: Floats, present: Flags, baseline: Smoothing) -> Floats:
    """What the baseline's level, drift, seasons and waves leave of each column, scaled to 1."""
    time = np.flatnonzero(present)
    harmonics = np.arange(1, len(baseline.cosines) + 1)
    angles = 2 * np.pi * np.outer(time, harmonics) / baseline.wave_period
    fixed = np.column_stack([np.zeros(len(time)), time, np.cos(angles), np.sin(angles)])
    columns = columns[present] - columns[present].mean(axis=0)
    columns /= np.linalg.norm(columns, axis=0) + 1e-150
    both = np.asfortranarray(np.hstack([fixed, columns]))
    # A long season is fitted beside a mean over its cycle, whatever the level's own rate.
    alpha = 2 / baseline.periods[-1] if baseline.horizons.size else baseline.alpha
    places = [(time % period, np.bincount(time % period).clip(1)) for period in baseline.periods]
    for column in both.T:
        for place, counts in places:
            column -= (np.bincount(place, column) / counts)[place]
        column[1:] -= core.exponential_mean(column, 1 - alpha, 0)[:-1]
        for place, counts in places:
            column -= (np.bincount(place, column) / counts)[place]
    both[:, 0] = (1 - alpha) ** np.arange(len(time))
    return _left_by(both[:, : fixed.shape[1]], both[:, fixed.shape[1] :])


def _left_by(x: Floats, y: Floats) -> Floats:
    return y - x @ np.linalg.lstsq(x, y, rcond=1e-10)[0] if x.size else y


def _selected(
    x: Floats, y: Floats, prices: Floats, plain: Flags, forced: int, most: int
) -> list[int]:
    chosen = list(range(forced))
    free, left = _left_by(x[:, chosen], x), _left_by(x[:, chosen], y)
    while len(chosen) < most:
        profits = _profits(free, left, prices, plain)
        if not profits.max(initial=0) > 0:
            break
        chosen.append(int(profits.argmax()))
        direction = free[:, chosen[-1]] / np.linalg.norm(free[:, chosen[-1]])
        free = free - np.outer(direction, direction @ free)
        left = left - direction * (direction @ left)
    # Later terms may have done the work of earlier ones.
    for j in chosen[forced:]:
        others = x[:, [k for k in chosen if k != j]]
        if (
            _profits(_left_by(others, x[:, [j]]), _left_by(others, y), prices[[j]], plain[[j]])[0]
            <= 0
        ):
            chosen.remove(j)
    return chosen


def _profits(x: Floats, y: Floats, prices: Floats, plain: Flags) -> Floats:
    """The evidence for adding each column, less its price."""
    rows, sizes, total = len(y), np.einsum("ij,ij->j", x, x), y @ y + 1e-14
    slopes = y @ x / np.where(sizes > 1e-9, sizes, np.inf)
    left = np.maximum(total - slopes**2 * sizes, 1e-14)
    # Errors that last make rows repeat each other. Sums over blocks of rows show by how much.
    starts = np.arange(0, rows, max(rows // _BLOCKS, 4))
    sums = np.add.reduceat(x * (y[:, None] - x * slopes), starts)
    repeats = np.maximum(np.sum(sums**2, axis=0) * rows / (sizes * left + 1e-300), 1)
    gains = np.log(total / left)
    # Among terms that pay, the one that explains most comes first.
    pays = (rows / repeats * gains > prices) & (plain | (gains > _LEAST_GAIN))
    return np.where(pays, rows * gains - prices, 0)
