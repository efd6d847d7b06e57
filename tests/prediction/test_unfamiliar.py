import warnings

import numpy as np
import pandas as pd
import pytest

import fewfit
from fewfit.prediction.unfamiliar import UnfamiliarInputWarning

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"site": RANDOM.choice(["east", "west"], 300), "a": np.linspace(0, 9, 300)})
Y = TABLE["a"] + 5 * (TABLE["site"] == "east") + RANDOM.normal(0, 0.3, 300)
KINDS = ["GMDHRegressor", "PWARegressor", "GMDHClassifier", "HammingClassifier"]


def notes(model, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnfamiliarInputWarning)
        model.predict(rows)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("kind", [*KINDS, "AdaptiveBayesClassifier"])
def test_every_saved_model_notes_what_is_unfamiliar(kind, tmp_path):
    fitted = getattr(fewfit, kind)().fit(TABLE, Y if "Regressor" in kind else Y > 7)
    fewfit.save(fitted, tmp_path / "model.json")
    model = fewfit.load(tmp_path / "model.json")
    new = pd.DataFrame({"site": ["eats", *["east"] * 4], "a": [1, np.nan, 1e6, 9.5, 1]})
    assert notes(model, TABLE) == []
    assert notes(model, new) == [
        "In 1 row, 'site' holds a category not seen in training.",
        "In 1 row, 'a' is far outside the training range of 0 to 9.",
        "In 1 row, 'a' is missing; in training it never was.",
    ]
    assert model.outside_range(new).tolist() == [True, False, True, True, False]


@pytest.mark.parametrize("kind", KINDS)
def test_a_note_points_at_the_line_that_predicts(kind):
    x = TABLE[["a"]].to_numpy()
    model = getattr(fewfit, kind)().fit(x, Y if "Regressor" in kind else Y > 7)
    with pytest.warns(UnfamiliarInputWarning, match="In 20 rows") as caught:
        model.predict(np.r_[x, np.full((20, 1), 1e6)])
    assert [note.filename for note in caught] == [__file__]
    with pytest.raises(ValueError, match="holds infinity, first in row 300"):
        model.predict(np.r_[x, [[np.inf]]])


def test_unused_columns_and_usual_gaps_need_no_note():
    X = RANDOM.normal(size=(300, 2))
    y = 5 * X[:, 0] + RANDOM.normal(size=300)
    X[::30, 0] = np.nan
    model = fewfit.HammingClassifier(max_rules=1, max_conditions=1).fit(X, y > 0)
    assert notes(model, np.array([[np.nan, 1e9]])) == []
    assert len(notes(model, np.array([[1e9, 0]]))) == 1
