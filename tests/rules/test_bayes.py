import json
import re

import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewfit
from export_checks import check_exports
from fewfit import AdaptiveBayesClassifier
from helpers import FIXTURES
from rule_tables import new_plant, plant, premise_holds, public

MODELS = ["naive", "single", "multi"]


@parametrize_with_checks([AdaptiveBayesClassifier(kind) for kind in MODELS])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["single", "multi"])
def test_monk_1(kind):
    fitted = AdaptiveBayesClassifier(kind).fit(*public("monks1_train"))
    assert fitted.score(*public("monks1_test")) >= 0.95


def independent(rows=6000):
    """Three columns that are independent given the class, and one of noise."""
    random = np.random.default_rng(0)
    y = random.integers(3, size=rows)
    X = random.integers(3, size=(rows, 4))
    X[:, :3] = np.where(random.random((rows, 3)) < 0.4, y[:, None], X[:, :3])
    return X, y


def test_naive_is_naive_bayes_without_the_noise():
    X, y = independent()
    fitted = AdaptiveBayesClassifier("naive", discrete_features=True).fit(X, y)
    assert fitted.used_columns().tolist() == [True, True, True, False]
    expected = CategoricalNB().fit(X[:, :3], y).predict_proba(X[:, :3])
    np.testing.assert_allclose(fitted.predict_proba(X), expected, atol=1e-3)


def test_copies_of_a_column_are_not_counted_twice():
    X, y = independent()
    plain = AdaptiveBayesClassifier(discrete_features=True).fit(X, y)
    copied = AdaptiveBayesClassifier(discrete_features=True).fit(np.tile(X, 3), y)
    loss = log_loss(y, copied.predict_proba(np.tile(X, 3)))
    assert loss == pytest.approx(log_loss(y, plain.predict_proba(X)), abs=2e-3)


def test_trees_see_what_naive_bayes_cannot():
    X = np.random.default_rng(0).normal(size=(3000, 12))
    y = (X[:, 3] > 0) ^ (X[:, 8] > 0)
    scores = [
        AdaptiveBayesClassifier(kind).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for kind in MODELS
    ]
    assert scores[0] < 0.55
    assert min(scores[1:]) > 0.93


@pytest.mark.parametrize("kind", MODELS)
def test_the_printout_and_the_exports_give_the_probabilities(kind):
    fitted = AdaptiveBayesClassifier(kind).fit(*plant(400))
    branches = re.findall(
        r"^ *[\d.]+% +(\S+) +(\S+) +(\S+)  (.*)$", fitted.describe(), re.MULTILINE
    )
    rows = new_plant()
    for row, expected in zip(rows.to_dict("records"), fitted.predict_proba(rows), strict=True):
        factors = [branch[:3] for branch in branches if premise_holds(branch[3], row)]
        shares = fitted.class_prior_ * np.array(factors, float).reshape(-1, 3).prod(axis=0)
        np.testing.assert_allclose(shares / shares.sum(), expected, atol=2e-3)
    check_exports(fitted, rows, ["python", "c", "sql"])


def test_a_single_feature_reads_as_rules():
    X, y = plant(400)
    fitted = AdaptiveBayesClassifier("single").fit(X, y)
    assert len(fitted.features_) == 1
    for row, predicted in zip(X.to_dict("records"), fitted.predict(X), strict=True):
        assert [r.label for r in fitted.rules_ if premise_holds(r.premise, row)] == [predicted]
    assert fitted.to_frame()["coverage"].sum() == pytest.approx(1)


def test_limits_and_threads():
    X, y = plant(6000)
    fitted = AdaptiveBayesClassifier(max_depth=2, max_features=2, n_jobs=1).fit(X, y)
    assert len(fitted.features_) == 2
    assert max(len(rule.conditions) for rule in fitted.rules_) == 2
    assert fitted.describe() == fitted.set_params(n_jobs=3).fit(X, y).describe()
    with pytest.raises(ValueError, match="model must be one of"):
        AdaptiveBayesClassifier("many").fit(X, y)


def test_wide_noise_gives_hardly_any_feature():
    random = np.random.default_rng(0)
    X = random.normal(size=(72, 1000))
    fits = [AdaptiveBayesClassifier().fit(X, random.random(72) < 0.35) for _ in range(5)]
    assert np.median([len(fitted.features_) for fitted in fits]) == 0


def test_balanced_classes_have_equal_priors():
    fitted = AdaptiveBayesClassifier(class_weight="balanced").fit(*plant(300))
    np.testing.assert_allclose(fitted.class_prior_, 1 / 3)


def test_saved_file(tmp_path):
    X, y = plant(400)
    fitted, path = AdaptiveBayesClassifier().fit(X, y), tmp_path / "model.json"
    fewfit.save(fitted, path)
    np.testing.assert_array_equal(fewfit.load(path).predict_proba(X), fitted.predict_proba(X))
    kept = fewfit.load(FIXTURES / "adaptive_bayes_classifier.json")
    assert log_loss(y, kept.predict_proba(X)) == pytest.approx(0.004141309522, rel=1e-9)

    document = json.loads(path.read_text())
    document["model"]["trees"][0]["branches"][0]["counts"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="count for each of 3 classes"):
        fewfit.load(path)
