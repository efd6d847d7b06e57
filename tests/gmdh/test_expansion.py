import numpy as np
import pandas as pd
import pytest

from fewfit import GMDHClassifier, GMDHRegressor
from fewfit.decimals import round_together
from fewfit.formula.evaluation import evaluate
from fewfit.formula.expression import Number

random = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": random.uniform(-2, 2, 400),
        "b": random.uniform(1, 5, 400),
        "stamp": 1e9 + random.uniform(0, 30, 400),
        "valve": random.choice(["open", "shut"], 400),
    }
)
NOISE = random.normal(0, 0.1, 400)


def printed(model):
    """The printed program, and what it gives on the training rows."""
    program = model.description().blocks[0].program
    return program, evaluate(program, model.model_.schema.encode(X))[0]


def test_an_exact_polynomial_prints_as_itself_with_its_bounds():
    y = (2 + 3 * X["a"] * X["b"]).rename("y")
    model = GMDHRegressor(bounds="clamp").fit(X, y)
    equation, _, footnote, _ = model.describe().splitlines()
    assert equation == "y = 2 + 3·a·b"
    ranges = [f"{c} from {X[c].min():.3g} to {X[c].max():.3g}".replace("-", "−") for c in "ab"]
    assert footnote == f"This holds for {' and '.join(ranges)}."
    assert "clamp(" in model.formula(expand=False)


@pytest.mark.parametrize(
    "y",
    [X["a"] * X["b"] ** 2, 0.02 * (X["stamp"] - 1e9) ** 2 + X["a"] * (X["valve"] == "open")],
    ids=["cubic", "far from zero"],
)
def test_the_printed_polynomial_is_the_model_to_a_trifle_of_its_error(y):
    model = GMDHRegressor(bounds="clamp", max_nodes=2).fit(X, y + NOISE)
    program, values = printed(model)
    assert not program.steps
    assert np.sqrt(np.mean((values - model.predict(X)) ** 2)) < 0.003
    assert all(float(f"{n.value:.6g}") == n.value or n.value < -1e8 for n in program.leaves(Number))


def test_a_classifier_prints_its_log_odds():
    model = GMDHClassifier(bounds="clamp", max_nodes=1).fit(X, X["a"] * X["b"] + 10 * NOISE > 1)
    program, labels = printed(model)
    assert [step.name for step in program.steps] == ["log_odds(True)"]
    assert np.mean(labels == model.predict(X)) > 0.99


def test_smooth_and_large_networks_print_node_by_node():
    y = np.sin(2 * X["a"] * X["b"]) + NOISE
    for bounds in "smooth", "clamp":
        model = GMDHRegressor(bounds=bounds).fit(X, y)
        assert model.formula() == model.formula(expand=False)
        np.testing.assert_allclose(printed(model)[1], model.predict(X), atol=1e-9)


@pytest.mark.parametrize("tolerance", [1e-1, 1e-3, 1e-6])
def test_rounding_together_keeps_within_its_tolerance(tolerance):
    terms = np.vander(X["b"], 5, increasing=True)
    exact = np.random.default_rng(1).normal(size=5)
    short = round_together(exact, terms, tolerance)
    assert tolerance / 100 < np.sqrt(np.mean((terms @ (short - exact)) ** 2)) <= tolerance


@pytest.mark.parametrize(
    ("loss", "start"), [("poisson", "y = exp("), ("squared_error", "y = max(")]
)
def test_a_link_stays_outside_the_polynomial(loss, start):
    y = np.random.default_rng(2).poisson(np.exp(0.4 * X["a"] * X["b"]))
    model = GMDHRegressor(loss=loss, bounds="clamp", max_nodes=1).fit(X, y)
    program, values = printed(model)
    assert model.formula().startswith(start)
    assert not program.steps
    assert np.std(values - model.predict(X)) < 0.03 * np.std(y - model.predict(X))
