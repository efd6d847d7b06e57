import json

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import fewfit
from fewfit.files.atomic import replacing
from fewfit.storage import document
from fewfit.storage.portable import program_in
from helpers import FIXTURES

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X[:, 0] * X[:, 1]


@pytest.fixture
def saved(tmp_path):
    fewfit.save(fewfit.GMDHRegressor(max_nodes=2).fit(X, Y), tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_saving_a_loaded_model_loses_nothing(fixture, tmp_path):
    model = fewfit.load(fixture)
    fewfit.save(model, tmp_path / "once.json")
    again = fewfit.load(tmp_path / "once.json")
    fewfit.save(again, tmp_path / "twice.json")
    assert (tmp_path / "once.json").read_bytes() == (tmp_path / "twice.json").read_bytes()
    assert again.describe() == model.describe()


def test_the_file_is_strict_json_though_bounds_are_infinite(tmp_path):
    saved = tmp_path / "model.json"
    fewfit.save(fewfit.GMDHRegressor(max_nodes=2, bounds="none").fit(X, Y), saved)
    assert "$float" in saved.read_text()
    json.loads(saved.read_text(), parse_constant=pytest.fail)


def first_network(fields):
    return fields["model"]["outputs"][0][0]["steps"][-1]["network"]


def nested(levels):
    return [nested(levels - 1)] if levels else []


DAMAGE = {
    "not a fewfit model file": lambda d: d.pop("format"),
    "needs a newer fewfit": lambda d: d.update(version=3),
    "unknown kind of model": lambda d: d.update(kind="os.system"),
    "expected a fitted": lambda d: d.update(model=None),
    "unexpected keyword": lambda d: d["settings"].update(shell=True),
    "Expected `int`": lambda d: d["model"]["profiled"].update(values=["0"]),
    "has the shape": lambda d: d["model"]["profiled"].update(shape=[2**40, 0], values=[]),
    "column": lambda d: first_network(d)["inputs"][0].update(regressor=99),
    "node": lambda d: first_network(d)["nodes"][0].update(p=len(first_network(d)["inputs"])),
    r"missing required field `q`": lambda d: first_network(d)["nodes"][0].pop("q"),
    r"model.outputs\[0\]\[0\].chosen": lambda d: d["model"]["outputs"][0][0].update(chosen="0"),
    "Expected `int` <=": lambda d: first_network(d)["nodes"][0].update(p=10**400),
    "too large a number": lambda d: d["model"]["outputs"][0][0].update(chosen=10**400),
    "over 64 levels": lambda d: d["settings"].update(cv=nested(70)),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_file_is_refused(cause, saved):
    fields = json.loads(saved.read_text())
    DAMAGE[cause](fields)
    saved.write_text(json.dumps(fields))
    with pytest.raises(ValueError, match=f"(?i)Cannot load .*model.json: .*{cause}"):
        fewfit.load(saved)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("damage", "cause"), [({"step": 1e308}, "past the last"), ({"detail": "Nowhere"}, "time zone")]
)
def test_a_forecaster_with_a_damaged_clock_says_so(damage, cause, tmp_path):
    fields = json.loads((FIXTURES / "forecaster.json").read_text())
    fields["model"]["clock"] |= damage
    (tmp_path / "model.json").write_text(json.dumps(fields))
    with pytest.raises(ValueError, match=cause):
        fewfit.load(tmp_path / "model.json").forecast(3)


def test_a_dynamic_model_with_more_terms_than_its_regressor_is_refused(tmp_path):
    fields = json.loads((FIXTURES / "narx_gmdh.json").read_text())
    terms = fields["model"]["system"]["structure"]["terms"]
    terms.append(terms[-1])
    (tmp_path / "model.json").write_text(json.dumps(fields))
    with pytest.raises(ValueError, match=f"of {len(terms)} terms"):
        fewfit.load(tmp_path / "model.json")


def test_what_is_not_a_whole_document_is_refused(saved):
    for content, cause in [
        (saved.read_bytes()[:-20], "cut short"),
        (b"", "cut short"),
        (b"\x80\x04\x95pickle", "not JSON"),
        (b"[" * 10**6, "not a fewfit model file"),
        (b'{"format": ' + b"[" * 10**6, "levels deep"),
        (b'{"format": ' + b"[" * 70 + b"]" * 70 + b"}", "levels deep"),
    ]:
        saved.write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            fewfit.load(saved)


def test_a_model_too_large_to_load_is_not_saved(saved, monkeypatch):
    model, before = fewfit.load(saved), saved.read_bytes()
    monkeypatch.setattr(document, "MAX_FILE_BYTES", 100)
    with pytest.raises(ValueError, match="larger than a model file may be"):
        fewfit.load(saved)
    with pytest.raises(ValueError, match="over 100 bytes"):
        fewfit.save(model, saved)
    assert saved.read_bytes() == before


def test_only_fitted_fewfit_models_are_saved(tmp_path):
    with pytest.raises(NotFittedError):
        fewfit.save(fewfit.GMDHRegressor(), tmp_path / "model.json")
    with pytest.raises(TypeError, match="not a Ridge"):
        fewfit.save(Ridge().fit(X, Y), tmp_path / "model.json")


def test_a_splitter_is_not_saved_and_a_new_fit_says_so(tmp_path):
    model = fewfit.GMDHRegressor(cv=KFold(3), max_nodes=1).fit(X, Y)
    fewfit.save(model, tmp_path / "model.json")
    loaded = fewfit.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="KFold, not saved"):
        loaded.fit(X, Y)


def test_a_write_that_fails_leaves_the_old_file_and_no_other(saved):
    before = saved.read_bytes()
    with pytest.raises(OSError, match="full"), replacing(saved) as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_a_file_carries_its_description_and_its_program(fixture, tmp_path):
    model = fewfit.load(fixture)
    fewfit.save(model, tmp_path / "model.json")
    fields = document.read(tmp_path / "model.json")
    program = program_in(fields)
    assert fields["description"] == model.describe()
    assert fewfit.export(program, "c") == fewfit.export(model, "c")
