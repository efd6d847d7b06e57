"""The fast paths against plain NumPy. The last test repeats the others on each instruction set."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, huber, kl_div

from fewfit import GMDHRegressor, _core
from fewfit.gmdh.model import Input, Network, Node
from fewfit.table.knowledge import LOSSES
from helpers import INSTRUCTION_SETS, run_python

ONE_THREAD = _core.Execution(1)


def terms(p, q, count=6):
    return np.column_stack([np.ones_like(p), p, q, p * q, p**2, q**2])[:, :count]


def least_squares(A, y, weights=1.0):
    root = np.sqrt(weights * np.ones(len(y)))
    return np.linalg.lstsq(A * root[:, None], y * root, rcond=1e-13)[0]


def first_layer(**settings):
    return GMDHRegressor("mia", max_layers=1, refine=False, bounds="none", **settings)


def halves(rows):
    return np.arange(rows * 2 // 3), np.arange(rows * 2 // 3, rows)


@given(
    rows=st.integers(40, 1700),
    columns=st.integers(2, 19),
    node=st.sampled_from([("linear", 3), ("product", 4), ("quadratic", 6)]),
    seed=st.integers(0, 1000),
)
def test_best_pair_is_the_oracles(rows, columns, node, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 3, (rows, columns))
    y = X @ rng.normal(size=columns) + X[:, 0] * X[:, -1] + rng.normal(size=rows)
    weights = rng.uniform(0.5, 2, rows)
    a, b = halves(rows)
    fits = []
    for i, j in itertools.combinations(range(columns), 2):
        A = terms(X[:, i], X[:, j], node[1])
        fits.append(A @ least_squares(A[a], y[a], weights[a]))
    best = min(fits, key=lambda fit: np.sum(weights[b] * (y - fit)[b] ** 2))
    model = first_layer(node=node[0], cv=[(a, b)]).fit(X, y, weights).at_size(1)
    np.testing.assert_allclose(model.predict(X), best, atol=1e-8)


@pytest.mark.parametrize("rows", [60, 4200])
@pytest.mark.parametrize("pair", [(0, 1), (50, 51), (51, 180), (0, 128), (0, 129), (298, 299)])
def test_no_pair_is_lost_between_tiles(rows, pair):
    X = np.random.default_rng(0).uniform(-1, 1, (rows, 300))
    model = first_layer(cv=0.3).fit(X, X[:, pair[0]] * X[:, pair[1]])
    assert tuple(model.get_support(indices=True)) == pair


@pytest.mark.parametrize("gap", [1e-1, 1e-2, 1e-3, 1e-4])
@pytest.mark.parametrize("sign", [1, -1])
def test_nearly_collinear_pair(gap, sign):
    rng = np.random.default_rng(1)
    p, d, noise = rng.uniform(-1, 1, (3, 900))
    X = np.column_stack([p, sign * (p + gap * d)])
    y = p + d + p * d + d**2 + 0.1 * noise
    a, b = halves(900)
    # The same functions as the pair's own terms, on a basis that is well conditioned.
    A = terms(p, d)
    model = first_layer(cv=[(a, b)]).fit(X, y)
    np.testing.assert_allclose(model.predict(X), A @ least_squares(A[a], y[a]), atol=1e-6)


def criterion_values(A, y, a, b):
    def mean_square(values):
        return np.mean(values**2)

    wa, wb, ww = (least_squares(A[rows], y[rows]) for rows in (a, b, slice(None)))
    leverage = np.sum(np.linalg.qr(A[a])[0] ** 2, axis=1)
    return {
        "regularity": mean_square(y[b] - A[b] @ wa),
        "symmetric_regularity": mean_square(np.r_[y[b] - A[b] @ wa, y[a] - A[a] @ wb]),
        "stability": mean_square(y - A @ wa),
        "symmetric_stability": (mean_square(y - A @ wa) + mean_square(y - A @ wb)) / 2,
        "unbiased_outputs": mean_square(A[b] @ (wa - wb)),
        "symmetric_unbiased_outputs": mean_square(A @ (wa - wb)),
        "unbiased_coefficients": np.sum((wa - wb) ** 2),
        "noise_immunity": np.mean((A[b] @ (ww - wa)) * (A[b] @ (wb - ww))),
        "symmetric_noise_immunity": np.mean((A @ (ww - wa)) * (A @ (wb - ww))),
        "press": mean_square((y[a] - A[a] @ wa) / (1 - leverage)),
    }


def standardised_noise(seed, rows, columns):
    """Mean 0 and spread 1, so that the core's scaling changes nothing."""
    values = np.random.default_rng(seed).uniform(size=(rows, columns + 1))
    values[:, -1] += 0.3 * values[:, :3].sum(axis=1)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    return values[:, :-1], values[:, -1]


@pytest.mark.parametrize("seed", range(4))
def test_each_criterion_picks_the_oracles_pair(seed):
    X, y = standardised_noise(seed, 90, 7)
    a, b = halves(90)
    pairs = list(itertools.combinations(range(7), 2))
    values = [criterion_values(terms(*X[:, pair].T), y, a, b) for pair in pairs]

    def chosen(criterion):
        model = first_layer(criterion=criterion, cv=[(a, b)], beam_width=6).fit(X, y).at_size(1)
        return pairs.index(tuple(model.get_support(indices=True)))

    for name in values[0]:
        assert chosen(name) == np.argmin([value[name] for value in values]), name
    mixed = [0.2 * value["regularity"] + 0.8 * value["unbiased_outputs"] for value in values]
    assert chosen({"regularity": 0.2, "unbiased_outputs": 0.8}) == np.argmin(mixed)
    shortlist = np.argsort([value["stability"] for value in values])[:12]
    second = min(shortlist, key=lambda i: values[i]["unbiased_coefficients"])
    assert chosen(["stability", "unbiased_coefficients"]) == second


@pytest.mark.parametrize("seed", range(4))
def test_combi_by_folds_is_the_best_of_all_subsets(seed):
    X, y = standardised_noise(seed, 80, 7)
    folds = [(np.flatnonzero(np.arange(80) % 4 != k), np.arange(k, 80, 4)) for k in range(4)]

    def design(subset):
        return np.column_stack([np.ones(80), X[:, list(subset)]])

    def error(subset):
        A = design(subset)
        return sum(np.sum((y[b] - A[b] @ least_squares(A[a], y[a])) ** 2) for a, b in folds)

    best = min((s for size in range(8) for s in itertools.combinations(range(7), size)), key=error)
    for method in "combi", "multi":
        model = GMDHRegressor(method, cv=folds, refine=False, beam_width=40).fit(X, y)
        assert tuple(model.get_support(indices=True)) == best
        np.testing.assert_allclose(model.predict(X), design(best) @ least_squares(design(best), y))


def random_network(rng, columns, count):
    inputs = [
        Input(j, rng.normal(), rng.uniform(0.5, 2), j % 2 == 1, -4.0, 4.0, *rng.normal(size=2))
        for j in range(columns)
    ]
    nodes = [
        Node(
            *map(int, rng.integers(columns + k, size=2)),
            tuple(rng.normal(0, 0.5, 6)),
            k % 3 > 0,
            -1.5,
            2.0,
            rng.normal(),
        )
        for k in range(count)
    ]
    for k in range(2, count, 2):
        linear = (*nodes[k].coefficients[:3], 0, 0, 0)
        nodes[k] = nodes[k]._replace(coefficients=linear, kink=1 if k % 4 else -1)
    return Network(tuple(inputs), tuple(nodes), rng.normal())


def slow_output(network, X):
    slots, output = [], network.bias
    for input in network.inputs:
        x = X[:, input.regressor]
        free, held = (np.array([x, x.clip(input.low, input.high)]) - input.centre) / input.spread
        value = np.arcsinh(held) if input.compressed else held
        slots.append(value)
        output = output + input.weight * value + input.trend * (free - held)
    for node in network.nodes:
        t = terms(slots[node.p], slots[node.q]) @ node.coefficients
        if node.kink:
            a = node.coefficients
            sides = a[0] + a[1] * slots[node.p], a[2] * slots[node.q]
            t = np.minimum(*sides) if node.kink < 0 else np.maximum(*sides)
        slots.append(t / np.sqrt(1 + t**2 / 4) if node.smooth else t.clip(node.low, node.high))
        output = output + node.weight * slots[-1]
    return output


@given(rows=st.integers(1, 400), nodes=st.integers(0, 12), seed=st.integers(0, 1000))
def test_prediction(rows, nodes, seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 4, nodes)
    X = rng.normal(size=(rows, 4)) * 10.0 ** rng.integers(-3, 4, (rows, 1))
    predicted = network.compiled.predict(X, ONE_THREAD)
    np.testing.assert_allclose(predicted, slow_output(network, X), rtol=1e-11, atol=1e-11)


def test_a_plant_steps_and_linearises_the_same_network():
    rng = np.random.default_rng(4)
    network, X = random_network(rng, 4, 12), rng.normal(size=(30, 4))
    structure = _core.dynamics.Structure(1, 4, [(1 + j, 0, False) for j in range(4)], False, [])
    system = _core.dynamics.System(structure, [network.compiled])
    run = system.simulate(X, np.zeros((1, 1)), ONE_THREAD)
    np.testing.assert_allclose(run[1:, 0], slow_output(network, X[1:]), rtol=1e-11)
    for row in X:
        up, down = (slow_output(network, row + side * np.eye(4)) for side in (1e-7, -1e-7))
        slopes = system.linearize(np.r_[0, row][None])[3]
        np.testing.assert_allclose(slopes[0], (up - down) / 2e-7, atol=1e-6)


def nudged(network, step):
    """The network with each coefficient in turn moved by `step`, in the core's order."""

    def with_item(field, i, item):
        items = getattr(network, field)
        return replace(network, **{field: (*items[:i], item, *items[i + 1 :])})

    yield replace(network, bias=network.bias + step)
    for i, input in enumerate(network.inputs):
        yield with_item("inputs", i, input._replace(weight=input.weight + step))
    for k, node in enumerate(network.nodes):
        for change in step * np.eye(6)[: 3 if node.kink else 6]:
            yield with_item("nodes", k, node._replace(coefficients=node.coefficients + change))
        yield with_item("nodes", k, node._replace(weight=node.weight + step))


def slow_loss(name, f, y, quantile, scale):
    """Each row's loss, negative gradient and curvature."""
    error, mean = y - f, expit(f) if name == "log_loss" else np.exp(f)
    size = np.maximum(np.abs(error), scale)
    if name == "huber":
        return 2 * huber(scale, error), error.clip(-scale, scale), scale / size
    if name == "quantile":
        rounded = huber(scale, error) / scale + scale / 2
        return rounded + (2 * quantile - 1) * error, error / size / 2 + quantile - 0.5, 0.5 / size
    if name == "poisson":
        return 2 * kl_div(y, mean), y - mean, mean
    if name == "gamma":
        return 2 * (np.log(mean / y) + y / mean - 1), y / mean - 1, 1
    if name == "log_loss":
        return 2 * (np.logaddexp(0, f) - y * f), y - mean, mean * (1 - mean)
    return error**2, error, 1


@pytest.mark.parametrize("name", LOSSES)
def test_normal_equations(name):
    rng = np.random.default_rng(2)
    network = random_network(rng, 3, 8)
    X = rng.uniform(-1, 1, (1001, 3))
    y, weights = rng.integers(2, size=1001).astype(float), rng.uniform(size=1001)
    pairs = zip(nudged(network, 1e-7), nudged(network, -1e-7), strict=True)
    J = np.array([(slow_output(up, X) - slow_output(down, X)) / 2e-7 for up, down in pairs])
    f = slow_output(network, X)
    y += 0.5 * (name == "gamma")
    losses, gradients, curvatures = slow_loss(name, f, y, 0.8, 0.4)
    gram = (J * weights * curvatures) @ J.T

    sums = network.compiled.block_sums(
        (LOSSES.index(name), 0.8, 0.4), True, X, y, weights, ONE_THREAD
    )
    loss, descent, found = np.split(sums, [1, 1 + len(J)])
    np.testing.assert_allclose(loss, weights @ losses, rtol=1e-12)
    np.testing.assert_allclose(descent, J @ (weights * gradients), rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(
        np.triu(found.reshape(gram.shape)), np.triu(gram), rtol=1e-5, atol=1e-4
    )


def test_single_precision_refinement_reaches_the_noise():
    rng = np.random.default_rng(3)
    X = rng.uniform(-2, 2, (3000, 4))
    truth = np.sin(X[:, 0] + X[:, 1] - X[:, 2]) + X[:, 3] ** 2 / 2
    model = GMDHRegressor().fit(X, truth + 0.2 * rng.normal(size=3000))
    assert np.std(model.predict(X) - truth) < 0.06


@pytest.mark.parametrize("isa", INSTRUCTION_SETS[:-1])
def test_narrower_instruction_set(isa):
    output = run_python("-m", "pytest", "-q", __file__, "-k", "not narrower", FEWFIT_ISA=isa)
    assert " passed" in output
