"""Frames of other libraries, and scikit-learn's own settings."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import fewfit
from fewfit.table.roles import usable_inputs
from fewfit.table.schema import Schema
from fewfit.table.targets import holds_classes

random = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "kind": pd.Categorical(random.choice(["a", "b"], 80)),
        "site": random.choice(["north", "south"], 80),
        "on": random.random(80) < 0.5,
        "x": random.normal(size=80),
    }
)
Y = (X["x"] + 3 * (X["kind"] == "a") + 2 * X["on"]).rename("y")
LABELS = pd.Series(np.where(Y > 2, "1", "2"), name="y")
MODELS = [
    (fewfit.GMDHRegressor(max_nodes=1), Y),
    (fewfit.EquationRegressor(effort=0.05), Y),
    (fewfit.PWARegressor(n_modes=1), Y),
    (fewfit.MDLSelector(), Y),
    (fewfit.GMDHClassifier(max_nodes=1), LABELS),
    (fewfit.EquationClassifier(effort=0.05), LABELS),
    (fewfit.HammingClassifier(), LABELS),
    (fewfit.AdaptiveBayesClassifier(), LABELS),
    (fewfit.PDDP(n_clusters=2), None),
    (fewfit.PDDPSelector(n_clusters=2), None),
]


def name_of(value):
    return type(value).__name__ if hasattr(value, "fit") else ""


@pytest.mark.parametrize(("model", "y"), MODELS, ids=name_of)
def test_polars_and_pandas_output_give_the_same_model(model, y):
    expected, polars = clone(model).fit(X, y), pl.from_pandas(X)
    with sklearn.config_context(transform_output="pandas"):
        found = clone(model).fit(polars, None if y is None else pl.from_pandas(y))
        assert found.describe() == expected.describe()
        if hasattr(model, "predict"):
            np.testing.assert_array_equal(found.predict(polars), expected.predict(X))
    if hasattr(model, "get_support") and hasattr(model, "transform"):
        kept = X.columns[expected.get_support()].tolist()
        assert list(expected.transform(X)) == found.transform(polars).columns == kept


def test_dynamic_models_take_polars_frames():
    u, y = X[["x"]], X["x"].ewm(alpha=0.5).mean().rename("y")
    polars = pl.from_pandas(u), pl.from_pandas(y)
    narx, forecaster = fewfit.NARX(y_lags=1, u_lags=1), fewfit.Forecaster()
    assert narx.fit(*polars).describe() == clone(narx).fit(u, y).describe()
    assert forecaster.fit(polars[1]).describe() == clone(forecaster).fit(y).describe()


def test_discover_takes_polars_under_pandas_output():
    with sklearn.config_context(transform_output="pandas"):
        found = fewfit.discover(pl.from_pandas(X.assign(y=Y)), "y", n_jobs=1)
        np.testing.assert_allclose(found.predict(pl.from_pandas(X)), Y, atol=0.01)


def test_a_selector_hands_a_mixed_frame_on_in_a_pipeline():
    chain = make_pipeline(fewfit.MDLSelector(), fewfit.PWARegressor(n_modes=1)).fit(X, Y)
    np.testing.assert_allclose(chain.predict(X), Y, atol=0.01)


def test_class_weights_take_labels_that_look_like_numbers():
    same = pd.DataFrame({"x": np.zeros(80)})
    model = fewfit.GMDHClassifier(class_weight={"1": 3}).fit(same, ["1", "2"] * 40)
    assert model.predict_proba(same)[0, 0] == pytest.approx(0.75, abs=0.02)
    with pytest.raises(ValueError, match="'1' and '2' are not in class_weight"):
        fewfit.GMDHClassifier(class_weight={1: 3}).fit(X, LABELS)


@pytest.mark.parametrize(
    ("name", "count", "classes"),
    [("y", 2, True), ("y", 4, True), ("rating", 7, False), ("class", 7, True), (None, 7, True)],
)
def test_one_rule_tells_classes_from_quantities(name, count, classes):
    target = pd.Series(np.arange(80) % count, name=name)
    assert holds_classes(target, "auto") == classes
    task = "classification" if classes else "regression"
    assert fewfit.mdl_scores(X, target).tolist() == fewfit.mdl_scores(X, target, task=task).tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([*map(str, range(10)), "more"] * 4, "category"),
        ([*map(str, range(10)), "?"] * 4, "number"),
        ([*map(str, range(30)), "oops"], None),
        ([f"{i}.5" for i in range(20)] + ["<0.1"] * 40, None),
    ],
)
def test_numbers_and_a_word_are_the_same_from_a_file_and_a_frame(tmp_path, cells, kind):
    frame = pd.DataFrame({"a": cells})
    frame.to_csv(tmp_path / "a.csv", index=False)
    for read in (lambda: frame), lambda: fewfit.read_table(tmp_path / "a.csv"):
        if kind is None:
            with pytest.raises(ValueError, match=cells[-1]):
                Schema.infer(read()).encode(read())
        else:
            assert Schema.infer(read()).columns[0].kind == kind
            assert np.nanmax(Schema.infer(read()).encode(read())) == 9 + (kind == "category")


@pytest.mark.parametrize("codes", [["02134", "10001"], ["1.1", "1.10"]])
def test_text_that_numbers_would_change_stays_labels(codes):
    assert Schema.infer(pd.DataFrame({"a": codes})).columns[0].categories == tuple(codes)


def test_a_price_index_and_a_gas_are_no_identifiers():
    names = ["price_index", "NO", "part_no", "Row index"]
    table = pd.DataFrame(dict.fromkeys(names, 100 + 3 * random.permutation(30)))
    assert list(usable_inputs(table)[0]) == names[:2]
