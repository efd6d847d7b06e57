import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fewfit
from export_checks import check_exports
from fewfit import GMDHClassifier
from helpers import FIXTURES


def two_classes(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, 5))
    probability = expit(2 * X[:, 0] * X[:, 1] + X[:, 2] - 1)
    return X, np.where(rng.random(rows) < probability, "yes", "no"), probability


def rings(rows, seed=0):
    X = pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (rows, 3)), columns=[*"abc"])
    return X, pd.cut(X.a**2 + X.b**2, [0, 0.3, 0.8, 2], labels=["in", "mid", "out"]).rename("ring")


@pytest.mark.parametrize(
    ("method", "refine", "tolerance"),
    [
        ("additive", True, 0.03),
        ("selectional", True, 0.05),
        ("ria", False, 0.08),
        ("combi", False, 0.05),
        ("multi", True, 0.03),
    ],
)
def test_probabilities_are_near_the_truth(method, refine, tolerance):
    model = GMDHClassifier(method, node="quadratic", refine=refine).fit(*two_classes(3000)[:2])
    X, _, probability = two_classes(2000, seed=1)
    assert np.abs(model.predict_proba(X)[:, 1] - probability).mean() < tolerance


def test_several_classes_share_the_node_limit():
    model = GMDHClassifier(max_nodes=7).fit(*rings(900))
    X, y = rings(1000, seed=1)
    assert model.score(X, y) > 0.96
    assert model.n_nodes_ <= 7
    assert model.get_support().tolist() == [True, True, False]


def test_class_weights_move_the_odds():
    X, y, _ = two_classes(3000)
    plain = GMDHClassifier().fit(X, y).decision_function(X)
    weighted = GMDHClassifier(class_weight={"yes": 4, "no": 1}).fit(X, y).decision_function(X)
    assert np.median(weighted - plain) == pytest.approx(np.log(4), abs=0.25)


def test_exports_give_the_classes_and_their_probabilities():
    X, y = rings(600)
    check_exports(GMDHClassifier(max_nodes=6).fit(X, y), 3 * X[:30])
    check_exports(GMDHClassifier(max_nodes=2).fit(X, y == "in"), 3 * X[:30])


def test_a_file_from_format_1_predicts_the_same():
    model = fewfit.load(FIXTURES / "gmdh_classifier.json")
    table = pd.DataFrame({"a": [0.5], "b": [0.25], "c": [0.0]})
    np.testing.assert_allclose(
        model.predict_proba(table)[0],
        [0.4271738976604918, 0.5709391429651337, 0.0018869593743744706],
        rtol=1e-10,
    )
