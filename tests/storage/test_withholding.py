"""A model file does not list the labels of a column that its model does not use."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import fewfit

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "name": [f"Patient {i % 12}" for i in range(300)],
        "ward": RANDOM.choice(["east", "west"], 300),
        "dose": RANDOM.normal(size=300),
    }
)
Y = TABLE["dose"] + 3 * (TABLE["ward"] == "east") + RANDOM.normal(0, 0.1, 300)
FITS = {
    "network": lambda: fewfit.GMDHRegressor().fit(TABLE, Y),
    "network of classes": lambda: fewfit.GMDHClassifier().fit(TABLE, Y > 1.5),
    "equation": lambda: fewfit.EquationRegressor(effort=0.2).fit(TABLE, Y),
    "rules": lambda: fewfit.HammingClassifier().fit(TABLE, Y > 1.5),
    "Bayes": lambda: fewfit.AdaptiveBayesClassifier().fit(TABLE, Y > 1.5),
    "selector": lambda: fewfit.MDLSelector().fit(TABLE, Y),
    "cluster selector": lambda: fewfit.PDDPSelector(2).fit(TABLE.assign(dose=Y)),
    "discovery": lambda: fewfit.discover(TABLE.assign(y=Y), "y"),
}


@pytest.mark.parametrize("kind", FITS)
def test_unused_labels_stay_out_of_the_file(kind, tmp_path):
    model = FITS[kind]()
    fewfit.save(model, tmp_path / "model.json")
    assert "Patient" not in (tmp_path / "model.json").read_text(encoding="utf-8")
    loaded = fewfit.load(tmp_path / "model.json")
    method = "predict" if hasattr(model, "predict") else "transform"
    np.testing.assert_array_equal(getattr(loaded, method)(TABLE), getattr(model, method)(TABLE))


def test_a_size_that_needs_labels_left_out_is_refused(tmp_path):
    model = fewfit.GMDHRegressor().fit(TABLE, Y + 10 * TABLE["dose"] ** 2)
    sizes = model.path_["size"]
    small = next(m for m in map(model.at_size, sizes) if not m.used_columns()[1])
    fewfit.save(small, tmp_path / "model.json")
    assert "east" not in (tmp_path / "model.json").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match=r"needs the labels of '(ward|name)'"):
        fewfit.load(tmp_path / "model.json").at_size(sizes.max())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["NARX", "Forecaster"])
def test_so_do_those_of_an_input_to_a_dynamic_model(kind, tmp_path):
    u = pd.DataFrame({"dose": TABLE["dose"], "name": TABLE["ward"].radd("Patient ")})
    y = lfilter([0, 1], [1, -0.7], np.tanh(u["dose"])) + np.random.default_rng(0).normal(
        0, 0.02, 300
    )
    model = fewfit.NARX().fit(u, y) if kind == "NARX" else fewfit.Forecaster().fit(y, u)
    fewfit.save(model, tmp_path / "model.json")
    assert "Patient" not in (tmp_path / "model.json").read_text(encoding="utf-8")
    results = [
        each.simulate(u, y[:5]) if kind == "NARX" else each.forecast(20, u[:20])
        for each in (model, fewfit.load(tmp_path / "model.json"))
    ]
    np.testing.assert_array_equal(*results)
