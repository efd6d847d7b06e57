import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GroupKFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewfit
from commands import refusal, run_command, write_table
from fewfit import MDLSelector, mdl_scores
from fewfit.plot import selection, style
from helpers import FIXTURES, public_data


def plant(rows=600):
    """A fault needs high pressure with the valve open, or `left` and `right` to agree."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(rows, 4)), columns=["noise", "pressure", "left", "right"])
    X["valve"] = random.choice(["open", "shut"], rows)
    X["serial"] = [f"s{i}" for i in range(rows)]
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(99, size=rows), "D")
    fault = (X["pressure"] > 0) & (X["valve"] == "open") | (X["left"] * X["right"] > 0)
    return X, fault.map({True: "fault", False: "fine"}).rename("state")


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([MDLSelector()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("discrete", ["auto", [1000]])
def test_five_among_a_thousand_and_an_identifier(discrete):
    X = np.random.default_rng(0).normal(size=(2000, 1001))
    X[:, 1000] = np.arange(2000)
    selector = MDLSelector(discrete_features=discrete).fit(X, X[:, :5].sum(axis=1) > 0)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]


def test_shuffled_labels_look_no_better_than_the_majority():
    table = pd.read_csv(public_data("genes/golub.csv.gz"))
    X, y = table.iloc[:, 1:-1].to_numpy(float), table["class"].to_numpy()
    random = np.random.default_rng(0)
    reported = [MDLSelector().fit(X, random.permutation(y)).path_["score"].max() for _ in range(8)]
    assert np.mean(reported) <= 47 / 72 + 0.03
    assert MDLSelector().fit(X, y).score_ > 0.9


def test_columns_that_matter_only_together_are_kept():
    X, y = plant()
    selector = MDLSelector().fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["pressure", "left", "right", "valve"]
    np.testing.assert_array_equal(selector.scores_, mdl_scores(X, y))
    assert selector.ranking_.set_index("variable")["partner"]["left"] == "right"
    np.testing.assert_array_equal(selector.transform(X), X.iloc[:, 1:5].to_numpy())
    assert MDLSelector(pairs=False).fit(X, y).score_ < selector.score_ - 0.2
    assert MDLSelector(max_features=2).fit(X, y).get_support().sum() == 2


def test_near_copies_do_not_hide_a_weaker_column():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 1000))
    X = np.column_stack([a] * 10 + [b, random.normal(size=1000)])
    assert MDLSelector().fit(X, 2 * a + b).get_support()[10:].tolist() == [True, False]
    assert MDLSelector(patience=3).fit(X, 2 * a + b).path_["size"].max() < 10


@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier(), LinearRegression()])
def test_any_estimator_judges(estimator):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 12))
    y = X[:, 3] - X[:, 7] + 0.2 * random.normal(size=500)
    y = y if isinstance(estimator, LinearRegression) else np.where(y > 0, "up", "down")
    selector = MDLSelector(estimator).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [3, 7]
    assert selector.score_ > 0.9


@pytest.mark.parametrize("cv", [3, 0.3, GroupKFold(3)])
def test_kinds_of_validation(cv):
    X, y = plant()
    groups = np.arange(len(X)) % 9 if isinstance(cv, GroupKFold) else None
    assert MDLSelector(cv=cv).fit(X, y, groups).score_ > 0.8


@pytest.mark.parametrize(
    "settings",
    [
        {"cv": 1},
        {"cv": "five"},
        {"patience": 0},
        {"pairs": 2},
        {"max_features": 0},
        {"estimator": 3},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        MDLSelector(**settings).fit(*plant(50))


def test_nothing_is_kept_from_noise():
    random = np.random.default_rng(0)
    selector = MDLSelector().fit(random.normal(size=(37, 20)), random.normal(size=37))
    assert selector.describe().startswith("Kept none of 20 variables")


def test_saved_file(tmp_path):
    X, y = plant()
    fitted = MDLSelector().fit(X, y)
    fewfit.save(fitted, tmp_path / "model.json")
    assert fewfit.load(tmp_path / "model.json").describe() == fitted.describe()
    kept = fewfit.load(FIXTURES / "mdl_selector.json").transform(X)
    np.testing.assert_array_equal(kept, X.iloc[:, 1:5].to_numpy())

    document = json.loads((tmp_path / "model.json").read_text())
    document["model"]["kept"]["values"][0] = 99
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="out of range"):
        fewfit.load(tmp_path / "model.json")


def test_plots_show_the_cut_off():
    selector = MDLSelector().fit(*plant())
    for draw in (selection.ranking, selection.cutoff):
        assert "cut-off: 4 kept" in style.to_svg(draw(selector))


def test_command(tmp_path):
    X, y = plant()
    path = write_table(tmp_path / "plant.csv", X.assign(state=y))
    done = run_command(
        "rank", path, "-t", "STATE", "-o", tmp_path / "m.json", "--plot", tmp_path / "r.svg"
    )
    assert done.out.startswith("Kept 4 of")
    assert "'serial' (an identifier)" in done.err
    assert run_command("show", tmp_path / "m.json").out == done.out
    assert "pressure" in (tmp_path / "r.svg").read_text()
    assert set(run_command("rank", path, "--json").json()["kept"]) == set(X.columns[1:5])
    assert "state" in refusal("rank", path, "--task", "regression")
