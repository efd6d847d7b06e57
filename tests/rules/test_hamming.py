import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewfit
from export_checks import check_exports
from fewfit import HammingClassifier
from fewfit.plot import rules, style
from helpers import FIXTURES, INSTRUCTION_SETS, run_python
from rule_tables import new_plant, plant, premise_holds, public


@pytest.fixture(scope="module")
def model():
    return HammingClassifier().fit(*plant())


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    [HammingClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "rows are split into folds at random"
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("number", "least"), [(1, 1.0), (2, 0.85), (3, 0.95)])
def test_monks(number, least):
    for seed in range(5):
        fitted = HammingClassifier(random_state=seed).fit(*public(f"monks{number}_train"))
        assert fitted.score(*public(f"monks{number}_test")) >= least
        assert number != 1 or [rule.label for rule in fitted.rules_] == [1, 1, 1, 1]


def test_tic_tac_toe_gives_the_eight_lines():
    X, y = public("tic_tac_toe")
    board = np.array(X.columns).reshape(3, 3)
    lines = [*board, *board.T, board.diagonal(), board[::-1].diagonal()]
    found = {frozenset(map(str, rule.conditions)) for rule in HammingClassifier().fit(X, y).rules_}
    assert found == {frozenset(f"{square} = x" for square in line) for line in lines}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(HammingClassifier(), X, y, cv=folds).mean() >= 0.99


def test_every_kind_of_column(model):
    assert model.score(*plant(seed=5)) > 0.99
    assert sum(len(rule.conditions) for rule in model.rules_) <= 6
    text = model.describe()
    for condition in ["pressure > 3.2 ", "valve != shut", "size in {large, huge}", "or missing)"]:
        assert condition in text
    assert re.search(r"built <= 2020-0(4-2[89]|4-30|5-0[12]) ", text)


@pytest.mark.parametrize("tolerance", ["auto", 0.1])
def test_the_printout_and_the_exports_give_predict(tolerance):
    X, y = plant(300)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    fitted = HammingClassifier(tolerance=tolerance).fit(X, y)
    text = fitted.describe()
    listed = re.findall(r"  if (.*) then (\w+)$", text, re.MULTILINE)
    default = text.rpartition("otherwise ")[2]
    rows = pd.concat([new_plant(300), X])
    by_hand = [
        next((label for premise, label in listed if premise_holds(premise, row)), default)
        for row in rows.to_dict("records")
    ]
    assert by_hand == fitted.predict(rows).tolist()
    assert by_hand == [rule.label for rule in fitted.explain(rows)]
    check_exports(fitted, new_plant())


def test_coverage_error_and_relevance_match_a_recount():
    X, y = plant(500)
    random = np.random.default_rng(0)
    y = y.mask(random.random(len(y)) < 0.1, "fine")
    weights = random.lognormal(size=len(y))
    fitted = HammingClassifier().fit(X, y, weights)
    numbers = np.array([rule.number for rule in fitted.explain(X)])
    wrong = (fitted.predict(X) != y).to_numpy()
    for rule in fitted.to_frame().itertuples():
        own = numbers == rule.rule
        assert rule.coverage == pytest.approx(np.average(own, weights=weights))
        assert rule.error == pytest.approx(np.average(wrong[own], weights=weights[own]))

    def label_without(name, row):
        for rule in [*fitted.rules_, fitted.default_rule_]:
            if all(premise_holds(str(c), row) for c in rule.conditions if c.variable != name):
                return rule.label

    for name, relevance in zip(X.columns, fitted.relevance_, strict=True):
        errors = y != [label_without(name, row) for row in X.to_dict("records")]
        added = np.average(errors, weights=weights) - np.average(wrong, weights=weights)
        assert relevance == pytest.approx(max(added, 0), abs=1e-12)


def test_it_selects_the_columns_that_it_reads(model):
    X, _ = plant(10)
    assert model.get_feature_names_out().tolist() == list(X.columns[:5])
    assert model.transform(X).shape == (10, 5)
    assert model.feature_importances_.sum() == pytest.approx(1)


@given(st.integers(0, 10**6), st.booleans())
def test_one_condition_is_the_best_of_all(seed, nominal):
    random = np.random.default_rng(seed)
    x = random.integers(5, size=200)
    y = random.random(200) < random.random(5)[x]
    settings = {"max_rules": 1, "tolerance": 0.001, "discrete_features": nominal}
    fitted = HammingClassifier(**settings).fit(x[:, None], y)
    sets = [s for k in range(6) for s in itertools.combinations(range(5), k) if nominal]
    sets += [range(low, high) for low in range(5) for high in range(low, 6)]
    shares = np.array([np.mean(np.isin(x, list(values)) == y) for values in sets])
    assert fitted.score(x[:, None], y) == pytest.approx(np.maximum(shares, 1 - shares).max())


@given(st.integers(1, 6), st.integers(1, 3), st.sampled_from(["auto", 0, 0.5]))
def test_limits_are_never_exceeded(max_rules, max_conditions, tolerance):
    X = np.random.default_rng(max_rules).normal(size=(300, 5))
    y = np.digitize(X.sum(axis=1), [-1, 1])
    fitted = HammingClassifier(
        max_rules=max_rules, max_conditions=max_conditions, tolerance=tolerance
    )
    assert 1 <= len(fitted.fit(X, y).rules_) <= max_rules
    assert max(len(rule.conditions) for rule in fitted.rules_) <= max_conditions


def test_a_planted_rule_is_found_under_noise_on_any_number_of_threads():
    random = np.random.default_rng(0)
    X = random.random((40_000, 20))
    truth = (X[:, 0] > 0.7) & (X[:, 1] < 0.4) | (abs(X[:, 2] - 0.5) < 0.1) & (X[:, 3] > 0.55)
    y = truth ^ (random.random(len(X)) < 0.15)
    fitted = HammingClassifier(n_jobs=1).fit(X, y)
    assert len(fitted.rules_) == 2
    assert fitted.score(X, truth) > 0.999
    assert HammingClassifier(n_jobs=3).fit(X, y).describe() == fitted.describe()


def test_the_order_of_the_columns_does_not_matter():
    X, y = plant(200)
    y = y.mask(np.random.default_rng(0).random(len(y)) < 0.2, "fine")
    model = HammingClassifier(tolerance=0.3)
    assert model.fit(X, y).describe() == model.fit(X.iloc[:, ::-1], y).describe()


def test_exclusive_or_among_noise():
    X = np.random.default_rng(0).normal(size=(4000, 20))
    y = (X[:, 7] > 0) ^ (X[:, 13] > 0.3)
    fitted = HammingClassifier().fit(X[:1000], y[:1000])
    assert fitted.get_support(indices=True).tolist() == [7, 13]
    assert fitted.score(X[1000:], y[1000:]) > 0.99


def test_parity_in_a_full_factorial():
    X = np.array(list(itertools.product([0, 1], repeat=7)))
    y = X[:, 2] ^ X[:, 4] ^ X[:, 5]
    fitted = HammingClassifier().fit(X, y)
    assert fitted.get_support(indices=True).tolist() == [2, 4, 5]
    assert fitted.score(X, y) == 1
    assert HammingClassifier(tolerance=0).fit(X[:4], [0, 1, 1, 0]).score(X[:4], [0, 1, 1, 0]) == 1


def test_a_very_rare_class_gets_its_rule():
    X = np.random.default_rng(0).normal(size=(30_000, 4))
    y = X[:, 2] > 3.4
    assert y.sum() < 15
    assert HammingClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("shape", [(37, 8), (72, 2000), (3000, 10)])
def test_noise_gives_hardly_any_rule(shape):
    random = np.random.default_rng(0)
    fits = [
        HammingClassifier().fit(random.normal(size=shape), random.random(shape[0]) < 0.35)
        for _ in range(9)
    ]
    assert np.median([len(fitted.rules_) for fitted in fits]) == 0


def test_more_names_than_the_code_holds():
    random = np.random.default_rng(0)
    codes = random.zipf(1.2, 8000) % 600
    X = pd.DataFrame({"part": [f"p{code}" for code in codes]})
    y = np.isin(codes, [2, 3, 9])
    assert HammingClassifier().fit(X, y).score(X, y) == 1


def test_weights_move_the_rules():
    random = np.random.default_rng(0)
    X = random.random((4000, 1))
    y = (random.random(4000) < X[:, 0]).astype(int)
    plain = HammingClassifier(max_rules=1).fit(X, y)
    by_class = HammingClassifier(max_rules=1, class_weight={0: 1, 1: 4}).fit(X, y)
    by_row = HammingClassifier(max_rules=1).fit(X, y, (1 + 3 * y) / 7)
    assert plain.predict(X).mean() == pytest.approx(0.5, abs=0.08)
    assert by_class.predict(X).mean() == pytest.approx(0.8, abs=0.08)
    assert by_row.describe() == by_class.describe()


def test_every_instruction_set_gives_the_same_rules():
    script = """
import numpy as np
from fewfit import _core
random = np.random.default_rng(0)
X = random.normal(size=(700, 6))
y = np.digitize(X.sum(axis=1), [-1, 1])
data = _core.mdl.Labelled(X, np.zeros(6), y, 3, random.lognormal(size=700))
for rule in _core.rules.fit(data, 0, 0, None, 0, _core.Execution(1))[0]:
    print([condition.fields() for condition in rule.conditions], rule.counts)
"""
    printed = {run_python("-c", script, FEWFIT_ISA=isa) for isa in INSTRUCTION_SETS}
    assert len(printed) == 1
    assert printed.pop().count("\n") > 10


@pytest.mark.parametrize(
    "settings", [{"max_rules": 0}, {"max_conditions": 1.5}, {"tolerance": -1}, {"tolerance": "low"}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        HammingClassifier(**settings).fit(*plant(30))


def test_saved_file(model, tmp_path):
    path = tmp_path / "model.json"
    model.predict(new_plant())
    fewfit.save(model, path)
    assert fewfit.load(path).rules_ == model.rules_
    X, y = plant()
    assert fewfit.load(FIXTURES / "hamming_classifier.json").predict(X).tolist() == y.tolist()

    document = json.loads(path.read_text())
    document["model"]["branches"][0]["conditions"][0]["variable"] = "absent"
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="does not fit the column 'absent'"):
        fewfit.load(path)


def test_plots(model):
    assert "valve != shut" in style.to_svg(rules.coverage(model))
    names = [label.get_text() for label in rules.relevance(model).get_yticklabels()]
    assert names[0] == "pressure"
    assert "noise" not in names


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_a_flag_reads_as_true_or_false(dtype):
    on = np.arange(40) % 4 > 0
    X = pd.DataFrame({"on": pd.Series(on, dtype=dtype)})
    model = HammingClassifier().fit(X, np.where(on, "run", "stop"))
    assert str(model.rules_[0]) in ("if on = False then stop", "if on = True then run")
    assert r"\text{on} = \text{" in fewfit.export(model, "latex")
