"""The C++ loops against plain Python ones."""

import numpy as np
import pytest

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.dynamics import networks
from fewfit.gmdh.model import Input, Network, Node
from helpers import INSTRUCTION_SETS, run_python

ONE = Execution(1)
TERMS = [(0, 1, False), (1, 2, True), (2, 0, False), (2, 3, False)]
LIMITS = [(-np.inf, 0.6), (-np.inf, np.inf)]


def network(c):
    inputs = [Input(j, 0.0, 1.0, False, -np.inf, np.inf, c[j], 0.0) for j in range(4)]
    node = Node(0, 2, (0, c[4], 0, c[5], 0, 0), True, -np.inf, np.inf, c[6])
    return Network(tuple(inputs), (node,), c[7])


TRUTH = np.array([-0.5, 0.2, 0.4, 0.1, 0.7, 0.5, 0.2, 0.02, 0.3, -0.3, 0.1, 0.2, 0.01])


def system(c):
    structure = core.Structure(2, 1, TERMS, True, LIMITS)
    return core.System(structure, [network(c).compiled, (c[None, 8:], np.zeros((1, 5)))])


def plain_run(c, u, y_init):
    y = [*y_init]
    for t in range(len(y_init), len(u)):
        back = [max(t - lag, 0) for lag in range(4)]
        x = np.array([y[t - 1][0], y[back[2]][1] - y[back[3]][1], u[t, 0], u[back[3], 0]])
        inner = c[4] * x[0] + c[5] * x[0] * x[2]
        first = c[:4] @ x + c[6] * inner / np.sqrt(1 + inner**2 / 4) + c[7]
        y.append([min(y[-1][0] + first, 0.6), y[-1][1] + c[8:12] @ x + c[12]])
    return np.array(y)


def record(rows, noise=0.0):
    rng = np.random.default_rng(0)
    u = rng.uniform(-1, 1, (rows, 1))
    y = plain_run(TRUTH, u, np.zeros((3, 2)))
    return np.hstack([y + noise * rng.normal(size=y.shape), u])


@pytest.mark.parametrize("given", [1, 3, 7])
def test_simulation_matches_a_plain_loop(given):
    u = record(9000)[:, 2:]
    y_init = np.random.default_rng(1).uniform(0, 0.5, (given, 2))
    expected = plain_run(TRUTH, u, y_init)
    assert (expected[:, 0] == 0.6).any()
    np.testing.assert_allclose(system(TRUTH).simulate(u, y_init, ONE), expected, atol=1e-9)


@pytest.mark.parametrize("steps", [1, 4, 100])
def test_each_prediction_is_a_run_from_that_many_steps_before(steps):
    signals = record(40, noise=0.1)
    expected = [
        plain_run(TRUTH, signals[: t + 1, 2:], signals[: max(t - steps + 1, 3), :2])[t]
        for t in range(40)
    ]
    np.testing.assert_allclose(system(TRUTH).predict(signals, steps, ONE), expected, atol=1e-12)


def test_refinement_converges_as_only_exact_derivatives_allow():
    signals = record(150)
    signals[[20, 90], 0] = np.nan
    runs, scales = np.array([[3, 70], [70, 150]]), np.array([1.0, 3.0])

    def residuals(c):
        parts = [
            (plain_run(c, rows[:, 2:], rows[:3, :2]) - rows[:, :2])[3:] / scales
            for rows in (signals[first - 3 : last] for first, last in runs)
        ]
        errors = np.concatenate(parts).ravel()
        return errors[~np.isnan(errors)]

    start = 1.1 * TRUTH
    before = system(start).run_error(signals, runs, scales, ONE)
    assert before == pytest.approx(np.mean(residuals(start) ** 2))
    refined = system(start).refine(signals, runs, scales, 8, 0, 0, ONE)
    assert refined.run_error(signals, runs, scales, ONE) < 1e-11 * before


def test_the_mean_of_networks_is_one_network():
    parts = [network(TRUTH), network(-2 * TRUTH[::-1])]
    x = np.random.default_rng(0).normal(size=(20, 4))
    expected = np.mean([part.compiled.predict(x, ONE) for part in parts], axis=0)
    np.testing.assert_allclose(networks.mean_network(parts).compiled.predict(x, ONE), expected)


@pytest.mark.parametrize("term", [(0, 0, False), (2, 1, False), (1, -1, False), (1, 10**6, False)])
def test_a_term_outside_the_past_is_refused(term):
    with pytest.raises(ValueError, match=r"lags run|reads signal"):
        core.Structure(1, 1, [term], False, [])


@pytest.mark.parametrize("run", [[2, 10], [5, 5], [5, 41]])
def test_a_run_outside_the_record_is_refused(run):
    with pytest.raises(ValueError, match="a run of rows"):
        system(TRUTH).run_error(record(40), np.array([run]), np.ones(2), ONE)


def tangled(rng, scale=1.0):
    """Networks with every feature. The last output feeds neither of the others."""
    terms = [(0, 1, False), (1, 2, True), (3, 0, False), (3, 19, True), (1, 18, False)]
    terms += [(2, 1, False)]

    def made(columns):
        inputs = tuple(
            Input(
                j, 0.1, 1.5, j % 2 == 0, -0.7, 0.8, scale * rng.uniform(-0.4, 0.4), 0.05 * (j < 3)
            )
            for j in columns
        )
        first = len(inputs)
        a = (scale * rng.uniform(-0.5, 0.5, (3, 6))).tolist()
        nodes = (
            Node(0, 2, tuple(a[0]), True, -np.inf, np.inf, 0.3),
            Node(1, first, tuple(a[1]), False, -0.3, 0.3, -0.2),
            Node(2, first + 1, (*a[2][:3], 0, 0, 0), False, -np.inf, np.inf, 0.4, 1),
        )
        return Network(inputs, nodes, 0.05).compiled

    return terms, [made(range(5)), made(range(4)), made(range(6))]


@pytest.mark.parametrize("increments", [False, True])
@pytest.mark.parametrize("lengths", [[1] * 70, [33] * 19, [5, 60, 17, 200, 48, 16, 90] * 5])
def test_runs_in_lockstep_match_runs_made_one_at_a_time(increments, lengths):
    rng = np.random.default_rng(len(lengths))
    terms, functions = tangled(rng)
    limits = [(-0.9, 0.2), (-2, 2), (-np.inf, np.inf)]
    abreast = core.System(core.Structure(3, 1, terms, increments, limits), functions)
    # A function of another kind keeps the same runs from going in lockstep.
    moved = [(signal + (signal == 3), *rest) for signal, *rest in terms]
    idle = (np.zeros((1, 7)), np.zeros((1, 7)))
    singly = core.System(
        core.Structure(4, 1, moved, increments, [*limits, (-1, 1)]), [*functions, idle]
    )
    ends = np.cumsum(np.add(lengths, 20))
    runs = np.column_stack([ends - lengths, ends])
    signals = rng.uniform(-1, 1, (ends[-1], 4))
    signals[runs[::3, 1] - 1, 1] = np.nan
    wider = np.insert(signals, 3, 0, axis=1)
    for first, last in runs:
        wider[first:last, 3] = np.nan
    scales = np.array([1, 2, 0.5, 1])

    given = (signals, runs, scales[:3]), (wider, runs, scales)
    errors = abreast.run_error(*given[0], ONE), singly.run_error(*given[1], ONE)
    assert errors[0] == pytest.approx(errors[1], rel=1e-11)
    refined = [
        each.refine(*arguments, 1, 0, 0.1, ONE, damping=10)
        for each, arguments in zip((abreast, singly), given, strict=True)
    ]
    assert refined[0].run_error(*given[0], ONE) < errors[0]
    x = rng.normal(size=(50, 6))
    for fast, slow in zip(*(each.functions() for each in refined), strict=False):
        np.testing.assert_allclose(fast.predict(x, ONE), slow.predict(x, ONE), atol=1e-8)


def test_a_long_run_is_refined_in_parts_as_it_is_whole_on_any_threads():
    structure = core.Structure(
        1, 1, [(0, 1, False), (0, 2, False), (1, 0, False), (1, 3, False)], False, []
    )
    rng = np.random.default_rng(0)
    u = rng.uniform(-1, 1, (20_001, 1))
    y = core.System(structure, [network(TRUTH).compiled]).simulate(u, np.zeros((3, 1)), ONE)
    given = np.hstack([y + 0.01 * rng.normal(size=y.shape), u]), np.array([[3, len(u)]]), np.ones(1)
    start = core.System(structure, [network(0.8 * TRUTH).compiled])
    whole, parts, shared, hasty = (
        start.refine(*given, 3, 0, 0, Execution(threads), memory=memory).simulate(u, y[:3], ONE)
        for threads, memory in [(1, 0), (1, 70), (3, 70), (1, 1)]
    )
    np.testing.assert_allclose(parts, whole, atol=1e-7)
    np.testing.assert_array_equal(parts, shared)
    assert np.abs(hasty - whole).max() > 1e-5


@pytest.mark.parametrize("isa", INSTRUCTION_SETS[:-1])
def test_narrower_instruction_sets(isa):
    run_python("-m", "pytest", "-q", __file__, "-k", "lockstep or in_parts", FEWFIT_ISA=isa)
