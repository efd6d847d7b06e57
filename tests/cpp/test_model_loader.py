"""A separate C++ program applies the models that Python saved."""

import io
import json
import subprocess

import numpy as np
import pandas as pd
import pytest

import fewfit
from helpers import FIXTURES, run

pytestmark = pytest.mark.filterwarnings("ignore:In \\d+ row")


def plant(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "flow": random.lognormal(size=rows),
            "dose": random.normal(size=rows),
            "valve": random.choice(["open", "shut", "halb geöffnet"], rows),
            "gear": pd.Categorical(random.integers(1, 5, rows)),
            "lid": pd.Categorical(random.random(rows) < 0.5),
            "day": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 400, rows), "D"),
        }
    )
    y = np.log(table["flow"]) * table["dose"] + 2 * (table["valve"] == "open")
    y += (
        2 * (table["gear"] == 3)
        + 2 * table["lid"].astype(float)
        + table["day"].dt.day_of_year / 100
    )
    table.loc[::7, "dose"] = np.nan
    table.loc[::11, "valve"] = None
    return table, (y + random.normal(0, 0.1, rows)).rename("y")


X, Y = plant(400, seed=0)
GRADES = pd.qcut(Y, 3, labels=["low", "mid", "high"]).astype(str)
NEW = plant(100, seed=1)[0]
NEW.loc[::9, "valve"] = "never seen"
NEW.loc[::13, "flow"] = np.nan
NEW.loc[::17, "flow"] = 1e3

FITS = {
    "GMDH": lambda: fewfit.GMDHRegressor().fit(X, Y),
    "GMDH of two targets": lambda: fewfit.GMDHRegressor(max_nodes=8).fit(X, np.c_[Y, Y**2]),
    "GMDH of classes": lambda: fewfit.GMDHClassifier(max_nodes=9).fit(X, GRADES),
    "equation": lambda: fewfit.EquationRegressor(effort=0.2).fit(X, Y),
    "equations of classes": lambda: fewfit.EquationClassifier(effort=0.1).fit(X, GRADES),
    "PWA": lambda: fewfit.PWARegressor(3).fit(X, Y),
    "rules": lambda: fewfit.HammingClassifier().fit(X, GRADES),
    "Bayes": lambda: fewfit.AdaptiveBayesClassifier().fit(X, Y.median() < Y),
    "clusters": lambda: fewfit.PDDP(4).fit(X),
}


@pytest.fixture(scope="module")
def programs(built_against_install):
    return built_against_install("tests/cpp/loader")


def as_input(table):
    def cell(value):
        if isinstance(value, pd.Timestamp):
            return repr(value.timestamp() / 86_400)
        return (
            f"'{value}"
            if isinstance(value, str)
            else repr(float(np.nan if value is None else value))
        )

    lines = [table.columns, *(map(cell, row) for row in table.itertuples(index=False))]
    return "".join("".join(f"{text}\t" for text in line) + "\n" for line in lines)


def applied(programs, model, table, folder, *states):
    fewfit.save(model, folder / "model.json")
    printed = run(programs / "loader", folder / "model.json", *states, input=as_input(table))
    return pd.read_csv(io.StringIO(printed), sep="\t")


def assert_same(found, expected):
    found, expected = np.ravel(found), np.ravel(expected)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
    else:
        assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("kind", FITS)
def test_it_predicts_as_python_does(kind, programs, tmp_path):
    model = FITS[kind]()
    assert model.used_columns()[2]
    found = applied(programs, model, NEW.iloc[:, ::-1], tmp_path)
    assert_same(found.filter(regex="^prediction"), model.predict(NEW))
    if hasattr(model, "classes_"):
        assert_same(found.filter(regex="^probability"), model.predict_proba(NEW))


@pytest.mark.parametrize("estimator", [None, fewfit.PWARegressor(2)], ids=["GMDH", "PWA"])
def test_it_steps_a_plant_from_measured_values(estimator, programs, tmp_path):
    random = np.random.default_rng(0)
    u = pd.DataFrame({"u": random.uniform(-1, 1, 300), "gear": random.choice(["a", "b"], 300)})
    y = np.zeros(300)
    for t in range(1, 300):
        y[t] = 0.6 * y[t - 1] + abs(u["u"][t]) + 0.5 * (u["gear"][t] == "a")
    model = fewfit.NARX(estimator, y_lags=1, u_lags=0).fit(u, y + random.normal(0, 0.01, 300))
    found = applied(programs, model, u[1:], tmp_path, "y[t-1]", "1.25")
    assert_same(found["prediction"], model.simulate(u, [1.25])[1:])


def test_it_steps_a_forecaster(programs, tmp_path):
    model = fewfit.load(FIXTURES / "forecaster.json")
    found = applied(programs, model, pd.DataFrame({"step": range(30)}), tmp_path)
    assert_same(found["prediction"], model.forecast(30))


def test_it_gives_the_rate_of_a_differential_equation(programs, tmp_path):
    t = np.linspace(0, 8, 80)
    model = fewfit.ODEModel("dN/dt = r*N*(1 - N/K)").fit(
        t, pd.DataFrame({"N": 5 / (1 + 9 * np.exp(-t))})
    )
    found = applied(programs, model, pd.DataFrame({"N": [1.0, 2.5]}), tmp_path)
    np.testing.assert_allclose(found["rate_N"], [0.8, 1.25], rtol=1e-3)


def test_the_manuals_program(programs, tmp_path):
    model = fewfit.PWARegressor(2).fit(X[["flow", "dose", "valve"]], Y)
    fewfit.save(model, tmp_path / "model.json")
    row = pd.DataFrame({"flow": [3.2], "dose": [np.nan], "valve": ["open"]})
    printed = float(run(programs / "manual", cwd=tmp_path))
    assert printed == pytest.approx(model.predict(row)[0], rel=1e-5)


def node_of(fields, kind):
    return next(node for node in fields["program"]["nodes"] if node["kind"] == kind)


DAMAGE = {
    "not a fewfit model file": lambda f: f.pop("format"),
    "needs a newer fewfit": lambda f: f.update(version=3),
    "save it again": lambda f: f.update(version=1),
    "saved with no program": lambda f: f.update(program=None),
    "program lacks the field nodes": lambda f: f["program"].pop("nodes"),
    "not a node that comes before": lambda f: node_of(f, "step").update(body=10**6),
    "not an input": lambda f: node_of(f, "value").update(input=99),
    "should be the position": lambda f: node_of(f, "call").update(arguments=[-1]),
    "unknown operation": lambda f: node_of(f, "call").update(op="system"),
    "cannot take 0": lambda f: node_of(f, "call").update(arguments=[]),
    "unknown kind": lambda f: node_of(f, "number").update(kind="lambda"),
    "should be a number": lambda f: node_of(f, "number").update(value="1"),
    "not finite": lambda f: node_of(f, "number").update(value={"$float": "nan"}),
    "column lacks": lambda f: node_of(f, "one_of").update(categories=["ajar"]),
    "mixes numbers and labels": lambda f: node_of(f, "label").update(kind="pi"),
}


@pytest.fixture(scope="module")
def saved_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.json"
    fewfit.save(FITS["GMDH of classes"](), path)
    return path.read_text(encoding="utf-8")


def refusal(programs, path, text, table=NEW):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    done = subprocess.run(
        [programs / "loader", path], input=as_input(table), capture_output=True, text=True
    )
    assert done.returncode == 2, done.stderr
    return done.stderr


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_file_throws_with_the_cause(cause, programs, saved_text, tmp_path):
    fields = json.loads(saved_text)
    DAMAGE[cause](fields)
    message = refusal(programs, tmp_path / "model.json", json.dumps(fields))
    assert cause in message and "model.json" in message


def test_so_do_other_files_and_wrong_rows(programs, saved_text, tmp_path):
    path = tmp_path / "model.json"
    assert "cannot be read" in refusal(programs, path, None)
    assert "cannot be read" in refusal(programs, tmp_path, None)
    assert "cut short" in refusal(programs, path, saved_text[:-20])
    assert "not a fewfit model" in refusal(programs, path, "[" * 10**5 + "]" * 10**5)
    assert 'lacks the column "valve"' in refusal(
        programs, path, saved_text, NEW.drop(columns="valve")
    )
    assert "not text" in refusal(programs, path, saved_text, NEW.assign(day="Monday"))
    assert "infinity" in refusal(programs, path, saved_text, NEW.assign(day=np.inf))
