"""Chooses a dynamic model's lags and size, and refines it, by its error in free run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
from sklearn.base import clone

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.arrays import Floats
from fewfit.dynamics import equations, networks, short_equations
from fewfit.dynamics.diagnostics import whiteness
from fewfit.dynamics.families import CONSTANTS_IN_NODE, Family, Kinds, families
from fewfit.dynamics.lags import Lags
from fewfit.dynamics.local import Local
from fewfit.dynamics.short_equations import Equations
from fewfit.dynamics.signals import starts
from fewfit.dynamics.structure import Structure
from fewfit.dynamics.system import System
from fewfit.dynamics.trial import HORIZON, Candidate, Finalist, Trial
from fewfit.dynamics.uncertainty import uncertainty_of
from fewfit.execution import side_by_side
from fewfit.gmdh.model import Network
from fewfit.pwa import PWARegressor

# The rows on which every structure is tried, and those on which the best are tried in full.
_SCREENING_ROWS, _SEARCH_ROWS = 4000, 30_000
_LONG_HORIZON = 2048
_EQUATIONS_IN_FULL = 3
_ROWS_TO_TEST_WHITENESS = 100
# In log error.
_COST_OF_ROOM = 0.02


@dataclass(frozen=True)
class Search:
    lags: Lags
    kinds: Kinds
    refine: bool
    # An unstable plant cannot run free, so only one-step errors count.
    is_unstable: bool
    seed: int
    execution: Execution
    advance: Callable[[float], None]

    @property
    def estimator(self) -> Any:
        return self.kinds.regressor

    def run(self) -> Finalist:
        lags = self.lags
        largest = [lags.structures(lags.orders[-1], delays)[0] for delays in lags.delay_choices]
        reach = max(1, *(structure.order for structure in largest))
        whole = Trial(lags.signals, lags.outputs, reach, self.seed, self.execution)
        trial = whole.at_most(_SEARCH_ROWS)
        screening = trial.at_most(_SCREENING_ROWS)
        late = trial.first + int(trial.late_rows[0]), trial.first + len(trial.signals)
        if lags.plain:

            def scores(structures: list[Structure]) -> Iterator[float]:
                for structure in structures:
                    system = _fitted(self.estimator, structure, screening.early)
                    error = screening.late_error(system, 1 if self.is_unstable else None)
                    yield error + 0.005 * len(structure.terms)

            structure = self._ranked(scores)[0]
            tested = _fitted(self.estimator, structure, trial.early)
            final = _fitted(self.estimator, structure, lags.signals)
            return Finalist(final, tested, len(structure.terms) + 1, *late)
        best, price = self._best(screening, trial)
        if best.equations:
            tested, final = self._finished_equations(best, trial, whole)
        else:
            tested = self._system(best.structure, best.tested, trial)
            final = self._finished(best, trial, whole)

        def neighbours(window: Floats, step: float) -> list[Floats]:
            assert final.compiled
            matrices = (
                n.linearize(window) for n in trial.neighbours(final.compiled, best.horizon, step)
            )
            return [Local.from_matrices(final.structure, each[:4]).slopes for each in matrices]

        uncertainty = uncertainty_of(final, neighbours, lags.signals)
        if self.refine:
            tested = tested.with_noise(trial.early, self.execution)
            final = final.with_noise(whole.signals, self.execution)
        constants = round(CONSTANTS_IN_NODE * best.size)
        constants += 0 if best.equations else len(final.structure.terms) + lags.outputs
        return Finalist(final, tested, constants, *late, uncertainty, price / CONSTANTS_IN_NODE)

    def _ranked(self, scores_of: Callable[[list[Structure]], Iterable[float]]) -> list[Structure]:
        """Settles the delays on two orders, and then tries every order."""
        lags = self.lags
        scores: dict[Structure, float] = {}

        def best_at(orders: list[int], delays: tuple[int, ...]) -> float:
            structures = [s for order in orders for s in lags.structures(order, delays)]
            new = [structure for structure in dict.fromkeys(structures) if structure not in scores]
            for structure, score in zip(new, scores_of(new), strict=True):
                scores[structure] = score
                self.advance(0.3 * len(scores) / (len(scores) + 10))
            return min(scores[structure] for structure in structures)

        only = lags.structures(lags.orders[0], lags.delay_choices[0])
        if len(only) == len(lags.orders) == len(lags.delay_choices) == 1:
            return only
        probes = lags.orders[1:4:2] or lags.orders
        best_at(lags.orders, min(lags.delay_choices, key=lambda delays: best_at(probes, delays)))
        return sorted(scores, key=scores.__getitem__)

    def _best(self, screening: Trial, trial: Trial) -> tuple[Candidate, float]:
        share = self._one_step_share(screening)
        rough: list[float] = []

        def screen(structures: list[Structure]) -> Iterator[float]:
            for quick in self._candidates(screening, structures, quick=True):
                # The first structure sets the price for all, so that their scores can be compared.
                rough[:] = rough or [screening.price(quick)]
                yield min(candidate.score(rough[0], share) for candidate in quick)

        ranked = self._ranked(screen)
        count = int(np.clip(8_000 // len(trial.rows), 2, 4))
        # A few rows cannot show whether the plant integrates, so the best of both kinds goes on.
        kinds = {structure.integrates: structure for structure in reversed(ranked)}
        finalists = list(dict.fromkeys([*ranked[:count], *kinds.values()]))
        pool: list[Candidate] = []
        for done, structure in enumerate(finalists, 1):
            pool += self._candidates(trial, [structure], quick=False)[0]
            self.advance(0.3 + 0.6 * done / len(finalists))
        price = trial.price(pool)
        score = partial(Candidate.score, price=price, one_step_share=share)
        best = min(pool, key=score)
        # An integrator sums a short equation's bias without end.
        if self.kinds.is_only_equation or (self.kinds.equations and not best.structure.integrates):
            noise = best.final.estimate_noise(trial.signals, self.execution)
            screening, trial = (
                rows.filtered_by(best.final, best.structure, noise) for rows in (screening, trial)
            )
            # From the same starts, so that the scores can be compared.
            errors = trial.free_run_error(best.tested, best.final)
            short = self._short_equations(best.structure, screening, trial, score)
            pool = (
                short if self.kinds.is_only_equation else [replace(best, free_run=errors), *short]
            )
            best = min(pool, key=score)
        if best.horizon == HORIZON and len(trial.early_rows) > 2 * _LONG_HORIZON:
            longer = trial.refined(best.tested, _LONG_HORIZON, 8)
            other = trial.judged(best.structure, longer, best.size, _LONG_HORIZON)
            best = min(best, replace(other, equations=best.equations), key=score)
        return best, price

    def _one_step_share(self, trial: Trial) -> float:
        """The weight of one-step error in the score.

        If short lags leave white errors, noise drives the plant, and free runs differ mostly by
        luck. Otherwise it counts for nothing, as it would reward lags that average sensor noise.
        """
        if self.is_unstable:
            return 1
        lags = self.lags
        structure = lags.structures(min(2, lags.orders[-1]), lags.delay_choices[0])[0]
        x, y = structure.examples(trial.signals, trial.rows)
        *_, family = families(self.kinds, structure, x, y, quick=True)
        system = self._system(structure, core.System(structure.compiled, family[-1][1]), trial)
        fits = [equations.predictions_of(regressor, x) for regressor in system.regressors]
        is_white = all(whiteness(errors) > 0.01 for errors in y.T - fits)
        return 0.8 if is_white and len(x) >= _ROWS_TO_TEST_WHITENESS else 0

    def _candidates(
        self, trial: Trial, structures: list[Structure], quick: bool
    ) -> list[list[Candidate]]:
        """Those of each structure."""

        def until_no_gain(job: tuple[Structure, Family], on: Execution) -> Iterator[Candidate]:
            structure, family = job
            record, misses = np.inf, 0
            for size, functions in family:
                system = core.System(structure.compiled, functions)
                found = self._versions(trial.on(on), structure, system, size, quick)
                yield from found
                error = min(candidate.score(0, 0.1) for candidate in found)
                record, misses = min(record, error), 0 if error < record - 0.02 else misses + 1
                if misses == 3:
                    break

        def jobs_of(structure: Structure, _: Execution) -> Iterator[tuple[Structure, Family]]:
            examples = structure.examples(trial.early, trial.early_rows)
            return ((structure, each) for each in families(self.kinds, structure, *examples, quick))

        jobs = chain(*side_by_side(jobs_of, structures, self.execution))
        found = list(chain(*side_by_side(until_no_gain, jobs, self.execution)))
        return [[each for each in found if each.structure is s] for s in structures]

    def _versions(
        self,
        trial: Trial,
        structure: Structure,
        system: core.System,
        size: float,
        quick: bool,
        one_step: core.System | None = None,
    ) -> list[Candidate]:
        """A one-step fit as it is, and refined on ever longer runs."""
        ladder = [(16, 3), (HORIZON, 4)] if quick else [(16, 3), (64, 3), (HORIZON, 8)]
        if structure.integrates:
            # A bias too small to see in a short run adds up without end.
            ladder = [(16, 3), (HORIZON, 3), (len(self.lags.signals), 3 if quick else 5)]
        # Among many one-step fits of an integrator, one has no drift by luck alone.
        is_gamble = self.refine and structure.integrates and size > 0
        found = [] if is_gamble else [trial.judged(structure, one_step or system, size, 1)]
        if self.refine:
            for horizon, steps in ladder:
                system = trial.refined(system, horizon, steps)
            found.append(trial.judged(structure, system, size, horizon))
        return found

    def _short_equations(
        self, like: Structure, screening: Trial, trial: Trial, score: Callable[[Candidate], float]
    ) -> list[Candidate]:
        """They are proposed on the filtered record, and then judged as networks are.

        On noisy lags, a one-step search would spend its constants on averaging the noise.
        """
        filtered = trial.filtered
        assert filtered is not None

        def versions(
            rows: Trial, quick: bool, proposal: tuple[Equations, Structure], on: Execution
        ) -> list[Candidate]:
            rows, (found, structure) = rows.on(on), proposal
            size = sum(equation.size for equation in found) / CONSTANTS_IN_NODE
            system = short_equations.system_of(found, structure)
            # The proposal was fitted to filtered values, and to the held-out rows too.
            one_step = rows.refined(system, 1, 5)
            return [
                replace(each, equations=found)
                for each in self._versions(rows, structure, system, size, quick, one_step)
            ]

        def proposals(
            job: tuple[Structure, Any], _: Execution
        ) -> Iterator[tuple[Equations, Structure]]:
            structure, estimator = job
            for found in short_equations.proposals(estimator, structure, filtered, trial.rows):
                yield short_equations.compact(found, structure, self.lags.chosen)

        jobs = product(self.lags.short_structures(like), self.kinds.equations)
        proposed = list(chain(*side_by_side(proposals, jobs, self.execution)))
        screened = side_by_side(partial(versions, screening, True), proposed, self.execution)
        order = sorted(range(len(proposed)), key=lambda i: min(map(score, screened[i])))
        best = [proposed[i] for i in order[:_EQUATIONS_IN_FULL]]
        return list(chain(*side_by_side(partial(versions, trial, False), best, self.execution)))

    def _finished_equations(
        self, best: Candidate, trial: Trial, whole: Trial
    ) -> tuple[System, System]:
        """As they were tested, and fitted to every row and rounded."""
        structure = best.structure
        x, y = structure.examples(trial.signals, trial.rows)

        def system_of(found: Equations) -> System:
            regressors = short_equations.regressors_of(
                found, structure, x, y, self.kinds.equations[-1]
            )
            return System(structure, regressors)

        noise = best.final.estimate_noise(trial.signals, self.execution)
        whole = whole.filtered_by(best.final, structure, noise)
        final = whole.refined(best.final, best.horizon, 30, whole=True, tolerance=1e-6)
        found = short_equations.with_constants(
            best.equations, final, whole.neighbours(final, best.horizon, 1)
        )
        steps = 1 if self.is_unstable else len(trial.signals)
        run = partial(trial.errors_ahead, steps=steps)
        error = max(float(np.sqrt(np.nanmean(run(final) ** 2))), 1e-10)
        found = short_equations.rounded(found, structure, x, run, error)
        return system_of(short_equations.with_constants(best.equations, best.tested)), system_of(
            found
        )

    def _finished(self, best: Candidate, trial: Trial, whole: Trial) -> System:
        """Fitted to every row."""
        structure, system = best.structure, best.final
        has_modes = isinstance(self.estimator, PWARegressor)
        if has_modes and best.horizon == 1:
            # Refinement leaves the regions as they are, but a new fit places them on every row.
            modes = max(len(pieces) for pieces, _ in system.functions())
            estimator = clone(self.estimator).set_params(max_modes=modes)
            return _fitted(estimator, structure, whole.signals)
        if best.horizon == 1:
            system = whole.refined(system, 1, 12, whole=True)
        elif trial is not whole:
            # A network's last gains come in small steps, which so many rows can support.
            closer = whole.refined(system, best.horizon, 30, whole=True, tolerance=1e-4)
            system = min(closer, system, key=partial(whole.standing, structure))
        if not has_modes:
            found = [Network.from_core(function) for function in system.functions()]
            found = _with_room(found, structure, whole)
            if getattr(self.estimator, "bounds", "none") != "none" and not self.is_unstable:
                found = networks.stabilised(found, structure, whole.signals, whole.rows)
            found, structure = networks.without_idle_lags(found, structure, self.lags.chosen)
            system = _shortened(found, structure, trial)
            if self.kinds.is_only_linear:
                slopes = [networks.as_affine(n, len(structure.terms)) for n in found]
                functions = [equations.affine_function(*each) for each in slopes if each]
                system = core.System(structure.compiled, functions)
        return self._system(structure, system, whole)

    def _system(self, structure: Structure, system: core.System, trial: Trial) -> System:
        x, y = structure.examples(trial.signals, trial.rows)
        regressors = (
            equations.regressor_of(function, x, target, structure.term_names, name, self.estimator)
            for function, target, name in zip(
                system.functions(), y.T, structure.target_names, strict=True
            )
        )
        return System(structure, tuple(regressors))


def _fitted(estimator: Any, structure: Structure, signals: Floats) -> System:
    x, y = structure.examples(signals, starts(signals, structure.order))
    regressors = (
        equations.fitted(estimator, x, target, structure.term_names, name)
        for target, name in zip(y.T, structure.target_names, strict=True)
    )
    return System(structure, tuple(regressors))


def _with_room(tight: list[Network], structure: Structure, trial: Trial) -> list[Network]:
    """A slightly larger swing would otherwise meet a clamp that the plant does not have."""
    x = structure.examples(trial.signals, trial.rows)[0]
    wide = [networks.with_room(network, x) for network in tight]
    if wide == tight:
        return tight
    before, after = (
        trial.standing(structure, networks.system_of(each, structure)) for each in (tight, wide)
    )
    return wide if after - before <= _COST_OF_ROOM else tight


def _shortened(found: list[Network], structure: Structure, trial: Trial) -> core.System:
    """With the fewest digits that leave the errors as they are, so that the printout is exact."""

    def errors(system: core.System) -> list[float]:
        return [trial.log_error(system, spans) for spans in (trial.whole_runs, trial.single_steps)]

    exact = networks.system_of(found, structure)
    wanted, units = errors(exact), structure.examples(trial.signals, trial.rows)[1].std(axis=0)
    for digits in range(4, 13):
        pairs = zip(found, units, strict=True)
        short = networks.system_of(
            [networks.rounded(n, digits, unit or 1) for n, unit in pairs], structure
        )
        if np.allclose(errors(short), wanted, rtol=0, atol=1e-3):
            return short
    return exact
