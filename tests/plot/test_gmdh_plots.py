import numpy as np
import pandas as pd
import pytest

from fewfit import GMDHClassifier, GMDHRegressor
from fewfit.plot import gmdh, style
from helpers import run_python

PRICE = r"$\bad{ price$"


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({PRICE: rng.uniform(-2, 2, 300), "idle": rng.normal(size=300)})
    X["valve"] = rng.choice(["open", "shut"], 300)
    y = (X[PRICE] ** 2 + (X["valve"] == "open") + rng.normal(0, 0.01, 300)).rename("_cost $")
    return GMDHRegressor().fit(X, y), X, y


def test_effects_show_the_true_shapes(problem):
    model, X, _ = problem
    for rows in (None, X):
        price, valve = gmdh.effects(model, rows)[:2]
        x, effect = price.lines[0].get_data()
        assert np.ptp(effect - x**2) < 0.1
        assert [label.get_text() for label in valve.get_xticklabels()] == ["open", "shut"]
        assert np.diff(valve.lines[0].get_ydata()) == pytest.approx(-1, abs=0.05)


def test_the_network_shows_the_formulas_nodes_and_the_users_names(problem):
    model, *_ = problem
    svg = style.to_svg(gmdh.network(model))
    assert f">{PRICE}<" in svg
    assert f">z{model.n_nodes_}<" in svg
    assert f">z{model.n_nodes_ + 1}<" not in svg


def test_path_and_predictions_plot_the_models_numbers(problem, tmp_path):
    model, X, y = problem
    np.testing.assert_array_equal(gmdh.path(model).lines[0].get_ydata(), model.path_["score"])
    ax = gmdh.predicted_against_actual(model, X, y)
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), np.c_[y, model.predict(X)])
    style.save_figure(ax, tmp_path / "fit.png")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_a_constant_and_a_classifier_can_be_drawn(problem):
    _, X, y = problem
    constant = GMDHRegressor().fit(X, np.ones(len(X)))
    assert "constant" in gmdh.effects(constant)[0].get_title()
    assert ">y<" in style.to_svg(gmdh.network(constant))
    classifier = GMDHClassifier(max_nodes=2).fit(X, np.where(y > 2, "high", "low"))
    assert gmdh.effects(classifier)[0].get_ylabel() == "log-odds of low"
    with pytest.raises(ValueError, match="output must be"):
        gmdh.network(classifier, output=1)


def test_matplotlib_waits_for_the_first_plot_and_pyplot_is_never_loaded():
    script = """
import sys
from fewfit.plot import gmdh, style
print("matplotlib" in sys.modules, style.to_svg(style.axes())[:4])
print("matplotlib.pyplot" in sys.modules)
"""
    assert run_python("-c", script).split() == ["False", "<svg", "False"]
