"""Chooses a dynamic model's lags and size, and refines it, by its error in free run.

Candidates are fitted to the first three quarters of the record, and simulated on the last. Each is
then refined on the whole record, so that a short record's last quarter is not lost. Its score
combines the two errors with a price on size, which is high where errors last long and the record
holds few independent ones.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.arrays import Floats, Ints
from fewfit.dynamics import equations
from fewfit.dynamics.lags import Lags
from fewfit.dynamics.signals import runs, starts, stretches
from fewfit.dynamics.structure import Structure
from fewfit.dynamics.system import System
from fewfit.gmdh import GMDHRegressor
from fewfit.gmdh.model import Network
from fewfit.pwa import PWARegressor

LEAST_ROWS = 12
# The rows on which every structure is tried, and those on which the best are tried in full.
_SCREENING_ROWS, _SEARCH_ROWS = 4000, 30_000
_HORIZON, _LONG_HORIZON = 192, 2048
_CAUTION = 0.1
_SIZES = (1, 2, 3, 4, 6, 10, 16, 24, 40, 60, 100, 200, 500)
_DEFAULT_NODES = 24
# Errors below this share of the output's spread are rounding.
_EXACT = 1e-7
# In the Python loop, each step costs a call of the regressor.
_OUTSIDE_HORIZON = 50
# Inputs half as strong again should not take a plant this many times its range from its mean.
_RUNAWAY_RANGES = 3


@dataclass(frozen=True)
class Candidate:
    structure: Structure
    # Fitted without the last quarter, and then to everything.
    tested: core.System
    final: core.System
    # In full nodes. Each mode after the first counts as two.
    size: float
    # Of the runs that it was last refined on, or 1 if it was not.
    horizon: int
    log_error: float

    def score(self, price: float) -> float:
        structure = self.structure
        delays = [structure.lags(j)[:1] for j in range(structure.outputs, len(structure.names))]
        # A level to return to, an instant response and a long delay are each a free choice. Under
        # feedback they can all mimic the controller, and so look better than the plant's own law.
        choices = (not structure.integrates) + any(delay != [1] for delay in delays)
        size = self.size + len(structure.terms) / 8 + choices
        # Plain lags are easier to read, and one-step coefficients are unbiased where noise drives
        # the plant, so anything else must earn its place.
        plainness = 0.02 * structure.increments + 0.05 * (self.horizon > 1)
        return self.log_error + price * size + plainness


class Trial:
    """The rows on which candidates are compared."""

    def __init__(self, signals: Floats, outputs: int, reach: int, execution: Execution) -> None:
        self.signals, self.outputs, self.execution = signals, outputs, execution
        self.rows = starts(signals, reach)
        if len(self.rows) < LEAST_ROWS:
            raise ValueError(
                f"With lags up to {reach}, a dynamic model needs at least {LEAST_ROWS + reach} "
                f"rows in a row without gaps; these give only {len(self.rows)} examples."
            )
        cut = 3 * len(self.rows) // 4
        self.early_rows, self.late_rows = self.rows[:cut], self.rows[cut:]
        self.early = signals[: self.late_rows[0]]
        y = signals[:, :outputs]
        spreads = np.nanstd(y, axis=0)
        self.scales = np.where(np.nanmax(y, axis=0) > np.nanmin(y, axis=0), spreads, 1)
        self.whole_runs = runs(signals, outputs, self.rows, len(signals))
        self.late_runs = runs(signals, outputs, self.late_rows, len(signals))
        self.single_steps = runs(signals, outputs, self.late_rows[:2000], 1)[:-1]

    def refined(
        self, system: core.System, horizon: int, steps: int, whole: bool = False
    ) -> core.System:
        signals, rows = (self.signals, self.rows) if whole else (self.early, self.early_rows)
        # Runs from several starts keep a short record's model from fitting one path alone.
        thirds = 3 if horizon == _HORIZON and len(rows) < _SCREENING_ROWS // 2 else 1
        tiles = [
            runs(signals, self.outputs, rows, horizon, i * horizon // 3) for i in range(thirds)
        ]
        return system.refine(
            signals, np.vstack(tiles), self.scales, steps, 3e-3, _CAUTION, self.execution
        )

    def log_error(self, system: core.System, spans: Ints) -> float:
        error = system.run_error(self.signals, spans, self.scales, self.execution)
        return 0.5 * float(np.log(min(error, 1e300) + _EXACT**2))

    def judged(
        self, structure: Structure, tested: core.System, size: float, horizon: int
    ) -> Candidate:
        steps = 8 if len(self.rows) < _SCREENING_ROWS // 2 else 2
        final = self.refined(tested, horizon, steps, whole=True) if horizon > 1 else tested
        # One-step error only breaks near ties, as between free runs that noise dominates.
        log_error = (
            0.45 * self.log_error(tested, self.late_runs)
            + 0.45 * self.log_error(final, self.whole_runs)
            + 0.1 * self.log_error(tested, self.single_steps)
        )
        return Candidate(
            structure,
            tested,
            final,
            size,
            horizon,
            log_error + 5 * self._runs_away(structure, final),
        )

    def price(self, pool: list[Candidate]) -> float:
        """What one node must take off the log error, from Bartlett's effective sample size."""
        closest = min(pool, key=lambda candidate: candidate.log_error)
        system, order = closest.final, closest.structure.order
        first, last = max(self.whole_runs, key=lambda run: run[1] - run[0])
        rows = self.signals[first - max(order, 1) : last] if first > 0 else self.signals[:last]
        y = rows[:, : self.outputs]
        run = system.simulate(rows[:, self.outputs :], y[: max(order, 1)], self.execution)
        errors = np.nan_to_num((run - y) / self.scales).clip(-1e3, 1e3)
        power = np.abs(np.fft.rfft(errors, axis=0)) ** 2 + 1e-100
        independent = len(self.rows) * power.mean() ** 2 / (power**2).mean()
        return 0.005 + 3 / max(5, float(independent))

    def _runs_away(self, structure: Structure, system: core.System) -> bool:
        """Whether it diverges on inputs unlike the record's: reversed in time, and stronger."""
        first, last = max(stretches(self.signals, self.outputs), key=lambda span: span[1] - span[0])
        u, y = (
            self.signals[first:last, self.outputs :][::-1],
            self.signals[self.rows, : self.outputs],
        )
        run = system.simulate(1.5 * u - 0.5 * u.mean(axis=0), y[-1:], self.execution)
        with np.errstate(all="ignore"):
            if structure.integrates:
                run, y = np.diff(run, axis=0), np.diff(y, axis=0)
            return not (
                np.abs(run - y.mean(axis=0))
                <= _RUNAWAY_RANGES * np.ptp(y, axis=0) + _EXACT * self.scales
            ).all()


@dataclass(frozen=True)
class Search:
    lags: Lags
    estimator: Any
    refine: bool
    execution: Execution
    advance: Callable[[float], None]

    def run(self) -> tuple[System, System, int]:
        """The model; the same before it saw the last rows; and the first of those rows."""
        lags = self.lags
        largest = [lags.structures(lags.orders[-1], delays)[0] for delays in lags.delay_choices]
        reach = max(1, *(structure.order for structure in largest))
        whole = Trial(lags.signals, lags.outputs, reach, self.execution)
        screening, trial = (
            self._last_rows(whole, count, reach) for count in (_SCREENING_ROWS, _SEARCH_ROWS)
        )
        held_out = len(lags.signals) - len(trial.signals) + trial.late_rows[0]
        if lags.plain:
            structure = self._ranked(lambda s: self._outside_score(screening, s))[0]
            early = self._fit(structure, lags.signals[:held_out])
            return self._fit(structure, lags.signals), early, held_out

        best = self._best(screening, trial)
        final = best.final
        if best.horizon == 1 and isinstance(self.estimator, PWARegressor):
            modes = max(len(function[0]) for function in final.functions())
            cap = min(modes, self.estimator.max_modes)
            estimator = clone(self.estimator).set_params(max_modes=cap)
            system = replace(self, estimator=estimator)._fit(best.structure, lags.signals)
            return system, self._system(best.structure, best.tested, trial), held_out
        if best.horizon == 1 or trial is not whole:
            final = whole.refined(final, best.horizon, 12, whole=True)
        final = self._shortened(best.structure, final, trial)
        return (
            self._system(best.structure, final, whole),
            self._system(best.structure, best.tested, trial),
            held_out,
        )

    def _last_rows(self, whole: Trial, count: int, reach: int) -> Trial:
        if len(whole.rows) <= count:
            return whole
        return Trial(
            whole.signals[whole.rows[-count] - reach :], whole.outputs, reach, self.execution
        )

    def _ranked(self, score: Callable[[Structure], float]) -> list[Structure]:
        """Settles the delays on two orders, and then tries every order."""
        lags = self.lags
        scores: dict[Structure, float] = {}

        def best_at(orders: list[int], delays: tuple[int, ...]) -> float:
            structures = [s for order in orders for s in lags.structures(order, delays)]
            for structure in structures:
                if structure not in scores:
                    scores[structure] = score(structure)
                    self.advance(0.3 * len(scores) / (len(scores) + 10))
            return min(scores[structure] for structure in structures)

        only = lags.structures(lags.orders[0], lags.delay_choices[0])
        if len(only) == len(lags.orders) == len(lags.delay_choices) == 1:
            return only
        probes = lags.orders[1:4:2] or lags.orders
        best_at(lags.orders, min(lags.delay_choices, key=lambda delays: best_at(probes, delays)))
        return sorted(scores, key=scores.__getitem__)

    def _best(self, screening: Trial, trial: Trial) -> Candidate:
        rough: list[float] = []

        def screen(structure: Structure) -> float:
            quick = list(self._candidates(screening, structure, quick=True))
            # The first structure sets the price for all, so that their scores can be compared.
            rough[:] = rough or [screening.price(quick)]
            return min(candidate.score(rough[0]) for candidate in quick)

        ranked = self._ranked(screen)
        count = int(np.clip(8_000 // len(trial.rows), 2, 6))
        # A few rows cannot show whether the plant integrates, so the best of both kinds goes on.
        kinds = {structure.integrates: structure for structure in reversed(ranked)}
        finalists = list(dict.fromkeys([*ranked[:count], *kinds.values()]))
        pool: list[Candidate] = []
        for done, structure in enumerate(finalists, 1):
            pool += self._candidates(trial, structure, quick=False)
            self.advance(0.3 + 0.6 * done / len(finalists))
        score = partial(Candidate.score, price=trial.price(pool))
        best = min(pool, key=score)
        if best.horizon == _HORIZON and len(trial.early_rows) > 2 * _LONG_HORIZON:
            longer = trial.refined(best.tested, _LONG_HORIZON, 8)
            best = min(
                best, trial.judged(best.structure, longer, best.size, _LONG_HORIZON), key=score
            )
        return best

    def _candidates(self, trial: Trial, structure: Structure, quick: bool) -> Iterator[Candidate]:
        x, y = structure.examples(trial.early, trial.early_rows)
        ladder = [(16, 3), (_HORIZON, 4)] if quick else [(16, 3), (64, 3), (_HORIZON, 8)]
        if structure.integrates:
            # A bias too small to see in a short run adds up without end.
            ladder = [(16, 3), (_HORIZON, 3), (len(self.lags.signals), 3 if quick else 5)]
        for family in self._families(x, y, quick):
            record, misses = np.inf, 0
            for size, functions in family:
                system = core.System(structure.compiled, functions)
                found = [trial.judged(structure, system, size, 1)]
                if self.refine:
                    for horizon, steps in ladder:
                        system = trial.refined(system, horizon, steps)
                    found.append(trial.judged(structure, system, size, horizon))
                yield from found
                error = min(candidate.log_error for candidate in found)
                record, misses = min(record, error), 0 if error < record - 0.02 else misses + 1
                if misses == 3:
                    break

    def _families(
        self, x: Floats, y: Floats, quick: bool
    ) -> Iterator[list[tuple[float, list[Any]]]]:
        """Lists of one-step fits by rising size. Each has a function for each output."""
        estimator = self.estimator
        if isinstance(estimator, PWARegressor):
            caps = sorted(
                {min(cap, estimator.max_modes) for cap in (1, 2, 3, 4, 64)[:: 4 if quick else 1]}
            )
            fits = {}
            for cap in caps if estimator.n_modes == "auto" else caps[-1:]:
                models = [clone(estimator).set_params(max_modes=cap).fit(x, t) for t in y.T]
                fits[sum(2 * (m.n_modes_ - 1) for m in models)] = list(
                    map(equations.function_of, models)
                )
            yield list(fits.items())
            return

        if estimator.method == "additive":
            yield [(0, [equations.linear_network(x, target).compiled for target in y.T])]
        most = _DEFAULT_NODES * y.shape[1] if estimator.max_nodes is None else estimator.max_nodes
        most = min(most, 6 * y.shape[1] * estimator.n_networks) if quick else most
        variants: list[dict[str, Any]] = [{}]
        if estimator.bounds == "auto" and estimator.method == "additive" and not quick:
            variants = [{"bounds": "smooth"}, {"bounds": "clamp"}]
            if estimator.node == "auto":
                # Friction, dead zones and saturation each take one node with no squares.
                variants.append({"bounds": "smooth", "node": "linear", "max_nodes": min(most, 4)})
        for variant in variants:
            model = clone(estimator).set_params(**{"max_nodes": most, **variant}).fit(x, y)
            path = model.path_["size"]
            caps = [2, most] if quick else [*_SIZES, model.n_nodes_]
            sizes = {path[path <= max(cap, path.min())].max() for cap in caps}
            family = []
            for size in sorted(sizes - {0} or sizes):
                outputs = model.at_size(size).model_.outputs
                networks = [[member.step.network for member in members] for members in outputs]
                merged = [equations.widened(equations.mean_network(each)) for each in networks]
                nodes = [node for network in merged for node in network.nodes]
                count = sum(1 + np.count_nonzero(node.coefficients) for node in nodes)
                family.append((count / 6, [network.compiled for network in merged]))
            yield family

    def _shortened(self, structure: Structure, system: core.System, trial: Trial) -> core.System:
        """With the fewest digits that leave the error as it is, so that the printout is exact."""
        if not isinstance(self.estimator, GMDHRegressor):
            return system
        networks = [Network.from_core(function) for function in system.functions()]
        units = np.std(structure.examples(trial.signals, trial.rows)[1], axis=0)
        spans = (trial.whole_runs, trial.single_steps)
        exact = [trial.log_error(system, each) for each in spans]
        for digits in range(4, 13):
            functions = [
                equations.rounded(n, digits, unit or 1).compiled
                for n, unit in zip(networks, units, strict=True)
            ]
            short = core.System(structure.compiled, functions)
            if np.allclose([trial.log_error(short, each) for each in spans], exact, 0, 1e-3):
                return short
        return system

    def _system(self, structure: Structure, system: core.System, trial: Trial) -> System:
        x, y = structure.examples(trial.signals, trial.rows)
        parts = zip(system.functions(), y.T, structure.target_names, strict=True)
        names = structure.term_names
        return System(
            structure,
            tuple(
                equations.regressor_of(f, x, t, names, name, self.estimator) for f, t, name in parts
            ),
        )

    def _fit(self, structure: Structure, signals: Floats) -> System:
        x, y = structure.examples(signals, starts(signals, structure.order))
        parts = zip(y.T, structure.target_names, strict=True)
        names = structure.term_names
        return System(
            structure,
            tuple(equations.fitted(self.estimator, x, t, names, name) for t, name in parts),
        )

    def _outside_score(self, trial: Trial, structure: Structure) -> float:
        system = self._fit(structure, trial.early)
        if system.compiled:
            error = trial.log_error(system.compiled, trial.late_runs)
        else:
            steps = min(_OUTSIDE_HORIZON, int(np.diff(trial.late_runs).max()))
            tiles = runs(trial.signals, trial.outputs, trial.late_rows, steps)
            firsts = np.unique(
                np.append(
                    tiles[np.diff(tiles)[:, 0] >= steps, 0],
                    trial.late_runs[np.diff(trial.late_runs).argmax(), 0],
                )
            )
            measured = trial.signals[firsts[:, None] + np.arange(steps), : trial.outputs]
            errors = (system.run(trial.signals, firsts, steps) - measured) / trial.scales
            error = 0.5 * np.log(np.mean(errors[~np.isnan(measured)] ** 2) + _EXACT**2)
        return float(np.nan_to_num(error, nan=np.inf)) + 0.005 * len(structure.terms)
