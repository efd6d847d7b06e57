import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, TimeSeriesSplit, train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewfit
from export_checks import check_exports
from fewfit import GMDHClassifier, GMDHRegressor
from fewfit._core import gmdh as core
from helpers import FIXTURES, public_data

CLASSIC = ["selectional", "mia", "ria", "combi", "multi"]


def smooth_problem(rows, columns=6, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, columns))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.5 * X[:, 3]
    return X, y + noise * rng.normal(size=rows)


def mixed_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "flow (m³/h)": rng.uniform(0, 10, rows),
            "dose": rng.lognormal(0, 1, rows),
            "valve": rng.choice(["open", "shut", "half"], rows),
        }
    )
    y = np.sin(table.iloc[:, 0]) * (1 + (table.valve == "open")) + np.log(table.dose)
    table.loc[::9, "dose"] = np.nan
    return table, (y + 0.05 * rng.normal(size=rows)).rename("yield")


def depth(network):
    depths = [0] * len(network.inputs)
    for node in network.nodes:
        depths.append(1 + max(depths[node.p], depths[node.q]))
    return max(depths, default=0)


@parametrize_with_checks(
    [GMDHRegressor(max_nodes=4), GMDHRegressor("selectional"), GMDHClassifier(max_nodes=4)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "rows are split at random"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(8))
def test_finds_a_polynomial_law_among_useless_columns(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 53)) if seed % 2 else rng.uniform(0, 3, (500, 53))
    y = 3 + 2 * X[:, 1] * X[:, 2] - X[:, 3] ** 2 + 0.02 * rng.normal(size=500)
    model = GMDHRegressor().fit(X, y)
    assert model.get_support(indices=True).tolist() == [1, 2, 3]
    law = pd.Series({"1": 3, "x1*x2": 2, "x3^2": -1})
    assert model.polynomial().sub(law, fill_value=0).abs().max() < 0.03
    assert np.flatnonzero(model.feature_importances_).tolist() == [1, 2, 3]


def test_finds_a_product_of_three_columns_that_no_pair_shows():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1000, 20))
    model = GMDHRegressor().fit(X, X[:, 3] * X[:, 8] * X[:, 15] + 0.01 * rng.normal(size=1000))
    assert model.get_support(indices=True).tolist() == [3, 8, 15]
    assert model.polynomial()["x3*x8*x15"] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("shape", [(60, 5), (500, 53), (3000, 10), (40, 400)])
def test_pure_noise_gives_a_model_as_good_as_a_constant(shape):
    rng = np.random.default_rng(0)
    model = GMDHRegressor().fit(rng.normal(size=shape), rng.normal(size=shape[0]))
    assert np.std(model.predict(rng.normal(size=(1000, shape[1])))) < 0.15


@pytest.mark.parametrize("method", ["additive", *CLASSIC])
@pytest.mark.parametrize("cv", [0.3, 4, TimeSeriesSplit(3), KFold(2)])
def test_every_method_and_split_beats_least_squares(method, cv):
    X, y = smooth_problem(600, columns=4)
    fresh = smooth_problem(1000, columns=4, seed=1)
    linear = LinearRegression().fit(X, y).score(*fresh)
    for refine in [True] if method == "additive" else [True, False]:
        model = GMDHRegressor(method, node="quadratic", cv=cv, refine=refine, max_nodes=12)
        assert model.fit(X, y).score(*fresh) > linear + 0.4


def test_mia_and_ria_keep_their_structure():
    X, y = smooth_problem(800)
    for method in "mia", "ria":
        network = GMDHRegressor(method, refine=False).fit(X, y).model_.networks[0]
        layers = [0] * len(network.inputs)
        for node in network.nodes:
            low, high = sorted([layers[node.p], layers[node.q]])
            assert low == (high if method == "mia" else 0)
            layers.append(high + 1)
        assert max(layers) > 1
        assert sum(node.weight != 0 for node in network.nodes) == 1


@pytest.mark.parametrize("method", ["additive", *CLASSIC])
@pytest.mark.parametrize("limit", [0, 1, 2, 5])
def test_limits_are_never_exceeded(method, limit):
    X, y = smooth_problem(700, columns=4)
    settings = {"method": method, "node": "quadratic"}
    model = GMDHRegressor(**settings, max_nodes=limit, n_networks=2).fit(X, np.c_[y, -y])
    assert max(model.at_size(size).n_nodes_ for size in model.path_["size"]) <= limit
    network = GMDHRegressor(**settings, max_layers=limit + 1).fit(X, y).model_.networks[0]
    assert depth(network) <= limit + 1


@pytest.mark.parametrize(("node", "count"), [("linear", 3), ("product", 4)])
@pytest.mark.parametrize("method", ["additive", "selectional"])
def test_node_forms(method, node, count):
    network = (
        GMDHRegressor(method, node=node).fit(*smooth_problem(700)).at_size(9).model_.networks[0]
    )
    assert network.nodes
    # A product of one slot with itself is stored as that slot's square.
    nodes = [n for n in network.nodes if n.p != n.q or node == "linear"]
    assert not any(any(n.coefficients[count:]) for n in nodes)


@pytest.mark.parametrize("seed", range(8))
def test_rows_set_aside_as_outliers_do_not_widen_the_bounds(seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (1600, 4))
    X[:, 0] += np.sign(X[:, 0])
    y = X[:, 0] + 2 * np.abs(X[:, 1])
    X[:4, 1] = [100, -200, 300, 100]
    model = GMDHRegressor("selectional", refine=False).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.85


def test_cost_buys_a_smaller_network():
    X, y = smooth_problem(800)
    plain = GMDHRegressor("selectional", refine=False).fit(X, y)
    frugal = GMDHRegressor("selectional", refine=False, criterion={"regularity": 0.5, "cost": 0.5})
    assert 0 < frugal.fit(X, y).n_nodes_ < plain.n_nodes_ / 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "MIA"}, "method must be one of"),
        ({"refine": False}, "always refines"),
        ({"criterion": "press"}, "classic methods"),
        ({"method": "mia", "criterion": "aic"}, "criterion must be one of"),
        ({"method": "mia", "criterion": "cost"}, "positive one on an error"),
        ({"method": "mia", "bounds": "smooth"}, "only the additive"),
        ({"method": "combi", "node": "quadratic"}, "at most 22 terms"),
        ({"cv": 1.0}, "between 0 and 1"),
        ({"cv": 1}, "at least 2"),
        ({"cv": 301}, "301 folds"),
        ({"cv": "five"}, "cv must be"),
        ({"cv": LeaveOneOut()}, "at most 256 splits"),
        ({"cv": [([0, 1], [1, 2])]}, "both trains and tests"),
        ({"cv": [([0, 1], [999])]}, "row 999"),
        ({"max_nodes": 501}, "at most 500"),
    ],
)
def test_refused_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        GMDHRegressor(**settings).fit(*smooth_problem(300))


def test_groups_stay_whole():
    """Each group's rows are near copies, so a split through groups rewards learning the noise."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 20)
    X = rng.normal(size=(40, 4))[groups] + 0.01 * rng.normal(size=(800, 4))
    y = rng.normal(size=40)[groups]
    assert GMDHRegressor().fit(X, y).path_.score.min() < 0.3
    for cv in None, 4:
        assert GMDHRegressor(cv=cv).fit(X, y, groups=groups).path_.score.min() > 0.6


@pytest.mark.parametrize("rows", [400, 2000])
def test_any_size_on_the_path_can_be_taken(rows):
    model = GMDHRegressor().fit(*smooth_problem(rows))
    X, y = smooth_problem(3000, seed=1)
    before = model.predict(X)
    path = model.path_
    assert path["size"].is_monotonic_increasing
    assert path["size"][path.chosen].tolist() == [model.n_nodes_]
    for size, score in zip(path["size"], path.score, strict=True):
        taken = model.at_size(size)
        assert taken.n_nodes_ == size
        assert np.std(taken.predict(X) - y) < 1.3 * score
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("rows", [400, 4000])
@pytest.mark.parametrize("method", ["additive", "ria"])
def test_intervals_cover_their_share(rows, method):
    model = GMDHRegressor(method).fit(*smooth_problem(rows, noise=0.5))
    X, y = smooth_problem(5000, seed=1, noise=0.5)
    for coverage in 0.5, 0.9:
        low, high = model.predict_interval(X, coverage)
        assert np.mean((low <= y) & (y <= high)) == pytest.approx(coverage, abs=1.5 / rows**0.5)
    with pytest.raises(ValueError, match="coverage of at most"):
        model.predict_interval(X, 0.9999)


def test_rows_outside_the_training_range_are_flagged():
    table, y = mixed_table(600)
    model = GMDHRegressor().fit(table, y)
    assert not model.outside_range(table).any()
    new = table.iloc[1:5].copy()
    new.iloc[1, 0], new.iloc[2, 2] = 11, "stuck"
    assert model.outside_range(new).tolist() == [False, True, True, False]


def test_bare_polynomial_extrapolates_the_law():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    y = X[:, 0] * X[:, 1]
    assert GMDHRegressor(bounds="none").fit(X, y).predict([[30, 20]]) == pytest.approx(600)
    assert abs(GMDHRegressor().fit(X, y).predict([[30, 20]])) < 10


def test_a_smooth_network_is_no_polynomial():
    with pytest.raises(ValueError, match='bounds="clamp"'):
        GMDHRegressor(bounds="smooth").fit(*smooth_problem(300)).polynomial()


def test_expansion_is_the_model_inside_its_range():
    X, y = smooth_problem(600, columns=4)
    model = GMDHRegressor(bounds="clamp", max_nodes=4).fit(X, y)
    names = {f"x{j}": X[:, j] for j in range(4)}
    value = sum(c * eval(m.replace("^", "**"), names) for m, c in model.polynomial().items())
    np.testing.assert_allclose(value, model.predict(X), atol=1e-9)


def test_several_targets_and_averaging():
    X, y = smooth_problem(600)
    targets = pd.DataFrame({"heat": y, "cool": X[:, 4] ** 2})
    model = GMDHRegressor(n_networks=3, max_nodes=30).fit(X, targets)
    assert model.score(X, targets) > 0.98
    assert len(set(model.model_.networks[:3])) == 3
    assert "heat = " in model.formula()
    check_exports(model, X[:20] * 1.5, languages=("python",))


@pytest.mark.parametrize("method", ["additive", "selectional"])
def test_exports_match_inside_and_outside_the_range(method):
    table, y = mixed_table(700)
    model = GMDHRegressor(method, max_nodes=10).fit(table, y)
    assert "flow (m³/h)" in model.formula()
    assert "[valve = open]" in model.formula()
    new = mixed_table(30, seed=1)[0]
    new.iloc[::2, :2] *= 40
    new.iloc[3, 2] = "stuck"
    check_exports(model, new)


def test_rows_past_the_sample_are_used():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(4 * core.SEARCH_ROWS, 2))
    y = X[:, 0] + rng.normal(size=len(X))
    model = GMDHRegressor(max_nodes=0).fit(X, y)
    exact = LinearRegression().fit(X[:, :1], y).predict(X[:, :1])
    np.testing.assert_allclose(model.predict(X), exact, atol=1e-6)


def test_a_file_from_format_1_predicts_the_same():
    model = fewfit.load(FIXTURES / "gmdh_regressor.json")
    table = pd.DataFrame({"flow (m³/h)": [1.5, 40], "dose": [np.nan, 2], "valve": ["open", "x"]})
    np.testing.assert_allclose(
        model.predict(table), [1.086235290996597, -0.5240536094674556], rtol=1e-12
    )


@pytest.mark.parametrize(
    ("field", "item", "place", "value"),
    [("nodes", 0, 0, 99), ("nodes", 0, 1, -1), ("inputs", 0, 0, 99), ("inputs", 0, 2, 0)],
)
def test_a_network_with_a_cycle_or_a_bad_index_is_refused(tmp_path, field, item, place, value):
    document = json.loads((FIXTURES / "gmdh_regressor.json").read_text(encoding="utf-8"))
    document["model"]["outputs"][0][0]["steps"][-1]["network"][field][item][place] = value
    (tmp_path / "bad.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"Cannot load.*(slot|column|input)"):
        fewfit.load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("name", "ratio"),
    [("yacht.csv", 0.15), ("energy.csv", 0.25), ("diabetes.csv", 1.05), ("puma32H.csv.gz", 0.23)],
)
def test_error_beside_least_squares_on_public_data(name, ratio):
    table = pd.read_csv(public_data(f"regression/{name}"))
    X, X_test, y, y_test = train_test_split(table.iloc[:, :-1], table.iloc[:, -1], random_state=0)
    own, linear = (
        np.std(m.fit(X, y).predict(X_test) - y_test) for m in (GMDHRegressor(), LinearRegression())
    )
    assert own < ratio * linear
