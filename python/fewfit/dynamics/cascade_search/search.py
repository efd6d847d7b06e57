"""The best cascade for a record of one input and one output."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from fewfit._core import Execution
from fewfit.arrays import Floats
from fewfit.decimals import round_to
from fewfit.dynamics import equations
from fewfit.dynamics.cascade import Cascade
from fewfit.dynamics.cascade_search import growth, starts
from fewfit.dynamics.cascade_search.bench import MOST_LAGS, Bench
from fewfit.dynamics.cascade_search.stages import Bend, Stage, Stages
from fewfit.dynamics.families import CONSTANTS_IN_NODE
from fewfit.dynamics.lags import Lags
from fewfit.dynamics.local import Local
from fewfit.dynamics.signals import starts as example_rows
from fewfit.dynamics.signals import stretches
from fewfit.dynamics.structure import Structure, Term
from fewfit.dynamics.system import System
from fewfit.dynamics.trial import SHORT_RECORD, Finalist, Trial, independent_errors, price_of_node
from fewfit.dynamics.uncertainty import uncertainty_of
from fewfit.execution import Item, Result, side_by_side

# The rows on which the filters are found, and those on which the curve is completed.
_SEARCH_ROWS, _CURVE_ROWS = 5000, 40_000
# The starts that are grown, on a short record and on a long one.
_GROWN = 4, 2
# A linear model's dead time may be this much too long, as it stands in for small lags.
_DELAY_SLACK = 2
# The most that growth is expected to take off a start's log error.
_MOST_GAIN = 1.2
# What rounding one group of coefficients may add to the log error.
_ROUNDING = 2e-4

# A score, the delay, and the stages before and after they were fitted to the last quarter.
_Judged = tuple[float, int, Stages, Stages]


class _Found(NamedTuple):
    cost: float
    delay: int
    stages: Stages


@dataclass(frozen=True)
class CascadeSearch:
    lags: Lags
    linear: System
    # The regressor whose settings the stages take.
    like: Any
    execution: Execution

    def run(self, error_to_beat: float = np.inf) -> Finalist | None:
        """None if no start is stable, or comes near enough to that free-run RMSE."""
        signals = self.lags.signals
        whole = Trial(signals, 1, 1, 0, self.execution)
        trial, longer = whole.at_most(_SEARCH_ROWS), whole.at_most(_CURVE_ROWS)
        found = self._starts(trial.early, self._delays)
        to_beat = np.log(error_to_beat / self._spreads[0])
        if not found or not found[0].cost < to_beat + _MOST_GAIN:
            return None
        errors = self._bench(trial.early, found[0].delay).run(found[0].stages)[1]
        price = price_of_node(independent_errors(errors[:, None])) / CONSTANTS_IN_NODE

        def judged(own: CascadeSearch, start: _Found) -> Iterator[_Judged]:
            for each in own._grown(trial.early, price, start):
                yield own._judged(each.stages, each.delay, trial, price)

        best = found[: _GROWN[len(signals) >= SHORT_RECORD]]
        grown = self._each(judged, [start for start in best if start.cost < np.inf])
        _, delay, tested, final = min(grown, key=lambda each: each[0])
        early = self._bench(longer.early, delay)
        if len(signals) < SHORT_RECORD:
            delay, final = self._regrown(final, delay, price)
        elif longer is not trial:
            # The curve's far ends show only in a long record.
            *_, tested = growth.grown(early, final, price, True)
            final = self._bench(signals, delay).refined(tested, 10, 1e-3)
        bench = self._bench(longer.signals, delay)
        if not (final.is_stable and tested.is_stable):
            return None
        final = _rounded(final, lambda stages: growth.cost(bench, stages, 0))
        x, errors = bench.run(final)
        memory = bench.compared.sum() / independent_errors(errors[:, None])

        def neighbours(window: Floats, step: float) -> list[Floats]:
            others = bench.neighbours(final, step * memory**0.5)
            cascades = (self._cascade(each, delay, x) for each in others)
            return [Local.of(each, window, self._spreads).slopes for each in cascades]

        cascade = self._with_noise(self._cascade(final, delay, x), signals)
        return Finalist(
            cascade,
            self._with_noise(
                self._cascade(tested, early.delay, early.run(tested)[0]), longer.early
            ),
            final.constants,
            longer.first + int(longer.late_rows[0]),
            longer.first + len(longer.signals),
            uncertainty_of(cascade, neighbours, signals),
            price,
        )

    def _regrown(self, stages: Stages, delay: int, price: float) -> tuple[int, Stages]:
        """On all rows: what happens once in a short record may happen in its last quarter."""
        signals = self.lags.signals
        both = [_Found(0, delay, stages), *self._starts(signals)[:1]]
        regrown = self._each(lambda own, start: own._grown(signals, price, start), both)
        return min(regrown, key=attrgetter("cost"))[1:]

    def _grown(self, signals: Floats, price: float, start: _Found) -> Iterator[_Found]:
        """Each step of growth. If that leaves idle first taps, it goes on with a longer delay."""
        _, delay, stages = start
        while True:
            bench = self._bench(signals, delay)
            for each in growth.grown(bench, stages, price):
                yield (last := _Found(growth.final_cost(bench, each, price), delay, each))
            later = []
            for rows, other in growth.delayed(last.stages):
                bench = self._bench(signals, delay + rows)
                if bench.compared.sum() > MOST_LAGS:
                    other = growth.settled(bench, other)
                    later.append(_Found(growth.final_cost(bench, other, price), bench.delay, other))
            cost, delay, stages = min(later, key=attrgetter("cost"), default=last)
            if not cost < last.cost:
                return

    def _each(
        self, work: Callable[["CascadeSearch", Item], Iterable[Result]], items: Iterable[Item]
    ) -> list[Result]:
        """All that `work` yields for the items, side by side. It is given its thread's search."""

        def alone(item: Item, execution: Execution) -> Iterable[Result]:
            return work(replace(self, execution=execution), item)

        return list(chain(*side_by_side(alone, items, self.execution)))

    def _starts(self, signals: Floats, filter_delays: Iterable[int] = ()) -> list[_Found]:
        """Stores, and pairs of filters at these delays, the best first."""

        def made(own: CascadeSearch, job: tuple[Any, int]) -> Iterator[_Found]:
            kind, bench = job[0], own._bench(signals, job[1])
            if bench.compared.sum() > MOST_LAGS:
                for stages in kind(bench, own._linear_stage):
                    yield _Found(growth.cost(bench, stages, 0), bench.delay, stages)

        jobs = [(starts.filters, delay) for delay in filter_delays]
        jobs += [(starts.stores, delay) for delay in self._store_delays]
        return sorted(self._each(made, jobs), key=attrgetter("cost"))

    @cached_property
    def _spreads(self) -> Floats:
        """Each is 1, 2 or 5 times a power of ten, so that dividing by it leaves few digits."""
        spreads = np.nanstd(self.lags.signals, axis=0)
        exponents = np.floor(np.log10(spreads))
        first = np.array([1, 2, 5, 10])[np.searchsorted([1.4, 3.2, 7], spreads / 10**exponents)]
        return np.array([float(f"{d}e{e:.0f}") for d, e in zip(first, exponents, strict=True)])

    @cached_property
    def _centres(self) -> Floats:
        means = np.nanmean(self.lags.signals, axis=0)
        return np.array(list(map(round_to, means, self._spreads)))

    @property
    def _delays(self) -> range:
        first = min(self.linear.structure.lags(1), default=1)
        return range(max(first - _DELAY_SLACK, min(first, 1)), first + 1)

    @property
    def _store_delays(self) -> list[int]:
        """A linear model's dead time may stand in for a whole lag, if that lag is not linear."""
        first = self._delays[-1]
        return sorted({min(first, 1), (first + 1) // 2, first})

    @cached_property
    def _linear_stage(self) -> Stage:
        structure = self.linear.structure
        affine = equations.affine_of(self.linear.regressors[0], len(structure.terms))
        assert affine is not None
        own = np.array([term.signal == 0 for term in structure.terms])
        taps = np.trim_zeros(affine[0][~own])[:MOST_LAGS]
        return Stage(affine[0][own], taps if len(taps) else np.ones(1))

    def _bench(self, signals: Floats, delay: int) -> Bench:
        whole = self.lags.signals
        ends = np.array(self.lags.limits[0] if self.lags.limits else (-np.inf, np.inf))
        low, high = (ends - self._centres[0]) / self._spreads[0]
        kicks = len(whole) < SHORT_RECORD and len(stretches(whole, 1)) == 1
        scaled = (signals - self._centres) / self._spreads
        return Bench(scaled, delay, (low, high), kicks, self.execution)

    def _judged(self, tested: Stages, delay: int, trial: Trial, price: float) -> _Judged:
        """Scored as other models are: on the last quarter, and on all rows once fitted to them."""
        bench = self._bench(trial.signals, delay)
        late = bench.run(tested)[1][bench.compared & (bench.rows >= len(trial.early))]
        final = bench.refined(tested, 10, 1e-3)
        score = growth.final_cost(bench, final, 2 * price)
        if len(late) and len(self.lags.signals) < _SEARCH_ROWS:
            return (score + 0.5 * np.log(np.mean(late**2) + 1e-14)) / 2, delay, tested, final
        # A long record's further rows will mend the curve's ends, which the last quarter may reach.
        return score - price * final.constants, delay, tested, final

    def _cascade(self, stages: Stages, delay: int, x: Floats) -> Cascade:
        y, u = self.lags.names
        filtered, curved = (next(n for n in (h, f"{h}1", f"{h}2") if n not in (y, u)) for h in "xv")
        output, driven = zip(self._centres, self._spreads, strict=True)
        plain = 0.0, 1.0
        return Cascade(
            self._system(stages.front, (filtered, u), (plain, driven), delay),
            self._system(stages.curve, (curved, filtered), (plain, plain)),
            self._system(stages.back, (y, curved), (output, plain), limits=self.lags.limits),
            float(x.min() - 1e-9),
            float(x.max() + 1e-9),
        )

    def _system(
        self, stage: Stage, names: tuple[str, str], units: Any, delay: int = 0, limits: Any = ()
    ) -> System:
        """`units` are the centre and the spread of its own signal, and of its source."""
        terms = [Term(0, lag + 1) for lag in range(len(stage.feedback))]
        terms += [Term(1, lag + delay) for lag in range(len(stage.taps))]
        structure = Structure(names, 1, tuple(terms), limits=limits)
        network = stage.in_units(*units).network(range(len(terms)))
        # These serve only to describe the terms.
        centres, spreads = np.transpose([units[term.signal] for term in terms])
        x = np.array([centres - spreads, centres + spreads])
        names_of_model = structure.term_names, structure.target_names[0]
        y = network.compiled.predict(x, Execution(1))
        regressor = equations.regressor_of(network.compiled, x, y, *names_of_model, self.like)
        return System(structure, (regressor,))

    def _with_noise(self, cascade: Cascade, signals: Floats) -> Cascade:
        inner = signals.copy()
        for first, last in stretches(signals, 1):
            inner[first:last, 1:] = cascade.curved_from_rest(signals[first:last], self.execution)
        if len(example_rows(inner, cascade.back.structure.order)) < MOST_LAGS:
            return cascade
        return replace(cascade, back=cascade.back.with_noise(inner, self.execution))


def _rounded(stages: Stages, cost: Callable[[Stages], float]) -> Stages:
    """Each group of coefficients with the fewest digits that leave the error as it is."""
    for name in Stages._fields:
        for field in "feedback", "taps", "held", "bends", "bias":
            stage, least = getattr(stages, name), cost(stages)
            values = np.array(getattr(stage, field), dtype=float)
            for digits in range(2, 13) if values.size else ():
                largest = np.abs(values).max(axis=0 if field == "bends" else None)
                short: Any = np.vectorize(round_to)(values, largest, digits)
                short = tuple(map(Bend._make, short.tolist())) if field == "bends" else short[()]
                other = stages._replace(**{name: replace(stage, **{field: short})})
                # A zero would drop out of the coefficients that have standard errors.
                if np.all(short) and abs(cost(other) - least) < _ROUNDING:
                    stages = other
                    break
    return stages
