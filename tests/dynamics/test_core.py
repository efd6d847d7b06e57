"""The C++ loops against plain Python ones."""

import numpy as np
import pytest

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.dynamics import networks
from fewfit.gmdh.model import Input, Network, Node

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
