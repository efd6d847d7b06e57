import pickle
import re

import numpy as np
import pandas as pd
import pytest

import fewfit
from commands import refusal, run_command, write_table
from fewfit import discover
from helpers import FIXTURES, public_data


def plant(rows=300, seed=0):
    """a and b matter only together."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 8)).round(3), columns=list("abcdefgh"))
    table["valve"] = random.choice(["open", "shut"], rows)
    noise = random.normal(0, 0.3, rows)
    return table.assign(y=2 * table["a"] * table["b"] + 3 * (table["valve"] == "open") + noise)


def tank(rows=300, seed=0):
    random = np.random.default_rng(seed)
    pump = np.repeat(random.uniform(0, 1, rows // 10), 10)
    level = np.zeros(rows)
    for t in range(1, rows):
        level[t] = 0.8 * level[t - 1] + pump[t - 1]
    when = pd.date_range("2021-01-01", periods=rows, freq="min")
    return pd.DataFrame({"when": when, "pump": pump, "level": level + random.normal(0, 0.02, rows)})


@pytest.fixture(scope="module")
def found():
    table = plant().assign(id=range(300))
    table.loc[:2, "y"] = np.nan
    table.loc[5:8, "c"] = np.nan
    return discover(table, "Y")


def test_variables_that_matter_only_together_survive(found):
    assert found.found
    assert sorted(found.variables) == ["a", "b", "valve"]
    assert found.giveaways == []


def test_the_reported_error_is_that_on_fresh_rows(found):
    fresh = plant(5000, seed=1)
    error = np.sqrt(np.mean((found.predict(fresh[["valve", "b", "a"]]) - fresh["y"]) ** 2))
    assert found.score.rmse == pytest.approx(error, rel=0.25)
    errors = found.scores.set_index("model")["rmse"]
    assert errors["discover"] < errors["gradient boosting"] < errors["least squares"]


def test_it_says_what_was_read(found):
    columns = found.columns.set_index("name")
    assert columns.loc["id", ["role", "reason"]].tolist() == ["left out", "an identifier"]
    assert columns.loc["c", "missing"] == 4
    assert "Left out 3 rows with no target" in " ".join(found.describe().split())


def test_rules_tell_low_values_from_high_ones(found):
    fresh = plant(2000, seed=1)
    labels = found.rule_model.predict(fresh[found.rule_model.feature_names_in_])
    means = fresh["y"].groupby([label.split()[0] for label in labels]).mean()
    assert means["low"] + 1 < means["middle"] < means["high"] - 1
    assert all(len(rule.conditions) <= 3 for rule in found.rules)


def test_the_result_saves_pickles_and_exports(found, tmp_path):
    fresh = plant(20, seed=2)
    fewfit.save(found, tmp_path / "found.json")
    for copy in (fewfit.load(tmp_path / "found.json"), pickle.loads(pickle.dumps(found))):
        np.testing.assert_array_equal(copy.predict(fresh), found.predict(fresh))
        assert copy.describe() == found.describe()
    assert fewfit.export(found, "c") == fewfit.export(found.model, "c")
    predicted = run_command("predict", tmp_path / "found.json", write_table(tmp_path / "x", fresh))
    np.testing.assert_allclose(predicted.table()["prediction"], found.predict(fresh))


def test_a_kept_file_still_opens():
    kept = fewfit.load(FIXTURES / "discovery.json")
    rows = pd.DataFrame({"a": [1, -1], "b": [1, 0.5], "valve": ["open", "shut"]})
    np.testing.assert_allclose(kept.predict(rows), [5, -1], atol=0.15)
    assert kept.variables[0] in kept.to_html()


@pytest.mark.parametrize("classes", [False, True])
def test_a_shuffled_target_gives_nothing_and_a_constant(classes):
    table = plant(150)
    target = table["y"].to_numpy()[::-1]
    result = discover(
        table.assign(y=np.where(target > 2, "up", "down") if classes else target), "y"
    )
    assert (result.found, result.variables, result.rules) == (False, [], [])
    assert result.describe().startswith("Nothing was found")
    assert len(set(result.predict(table))) == 1


def test_nothing_is_found_among_thousands_of_genes_with_shuffled_labels():
    table = fewfit.read_table(public_data("genes/golub.csv.gz"))
    table["class"] = np.random.default_rng(0).permutation(table["class"])
    assert not discover(table, "class").found


def test_logic_is_recommended_as_rules():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"p": random.uniform(0, 5, 400), "q": random.uniform(0, 5, 400)})
    table["valve"] = random.choice(["open", "shut"], 400)
    table["state"] = np.where((table["p"] > 3) & (table["valve"] == "open"), "fault", "fine")
    result = discover(table, "state")
    assert result.model is result.rule_model
    assert sorted(result.variables) == ["p", "valve"]
    assert result.score.accuracy > 0.98
    np.testing.assert_allclose(result.predict_proba(table).sum(axis=1), 1)


def test_a_linear_law_is_recommended_as_one():
    table = plant(200)
    result = discover(table.assign(y=1 + 2 * table["c"] - table["d"] + table["y"] / 100), "y")
    assert result.summary()["method"] in ("linear equation", "short equation")
    grid = pd.DataFrame({"c": [0, 1, 0, 2], "d": [0, 0, 1, -2]}).join(table[["a", "b", "valve"]])
    np.testing.assert_allclose(result.predict(grid), [1, 3, 0, 7], atol=0.1)
    result = discover(table.assign(y=1 + 2 * table["c"] - table["d"]), "y")
    assert result.summary()["equation"] == "y = 1 + 2·c − d"


@pytest.mark.parametrize("leak", ["number", "cut", "label"])
def test_a_column_that_gives_the_target_away_is_pointed_out(leak):
    table = plant(120)
    table["later"] = np.exp(table["y"] / 3)
    if leak != "number":
        table["y"] = np.where(table["y"] > 2, "up", "down")
    if leak == "label":
        table["later"] = table["y"].map({"up": "U", "down": "D"})
    result = discover(table, "y")
    assert result.giveaways == ["later"]
    assert "Caution: later alone gives the target away" in result.describe()


def test_a_text_column_with_one_value_does_not_upset_the_folds():
    table = plant(60).assign(remark=["leaking", *[None] * 59])
    assert "valve" in discover(table, "y").variables


def test_a_law_shows_in_ten_rows_and_through_gross_outliers():
    assert discover(plant(10).assign(y=lambda table: 2 * table["c"]), "y").variables == ["c"]
    table = plant(200)
    table.loc[:2, "a"] = 1e6
    assert sorted(discover(table, "y").variables) == ["a", "b", "valve"]


def test_groups_stay_whole():
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(15), 8)
    table = pd.DataFrame(random.normal(size=(15, 5))[patient], columns=list("abcdy"))
    table["y"] += random.normal(0, 0.1, 120)
    assert discover(table, "y").found
    assert not discover(table.assign(patient=patient), "y", group="patient").found


def test_without_a_target_it_describes_clusters(tmp_path):
    random = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], 60)
    table = pd.DataFrame(random.normal(size=(180, 4)), columns=list("abcd"))
    table[["a", "b"]] += np.array([[0, 0], [12, 0], [0, 12]])[kind]
    result = discover(table)
    assert result.found
    assert sorted(result.variables) == ["a", "b"]
    assert pd.crosstab(result.predict(table[["b", "a"]]), kind).max(axis=1).tolist() == [60] * 3
    assert result.score.accuracy > 0.97
    assert not discover(table[["c", "d"]]).found


def test_with_time_it_simulates_rows_in_any_order(tmp_path):
    data = write_table(tmp_path / "tank.csv", tank().sample(frac=1, random_state=0))
    arguments = ["-t", "level", "--time", "when", "-o", tmp_path / "tank.json", "--json"]
    results = run_command("discover", data, *arguments).json()
    assert (results["task"], results["variables"]) == ("dynamics", ["pump"])
    assert "the last 60 rows" in results["scored_on"]
    assert results["scores"][0]["rmse"] < 0.04
    fresh = tank(seed=1).sample(frac=1, random_state=1)
    simulated = fewfit.load(tmp_path / "tank.json").predict(fresh)
    assert np.std(simulated - fresh["level"]) < 0.04


def test_idle_inputs_are_dropped_and_a_gap_is_no_obstacle():
    idle = np.random.default_rng(1).normal(size=(300, 20))
    record = tank().join(pd.DataFrame(idle).add_prefix("idle ")).drop(index=[50, 51])
    with pytest.warns(UserWarning, match="1 gap"):
        result = discover(record, "level", time="when")
        assert np.std(result.predict(record) - record["level"]) < 0.04
    assert result.variables == ["pump"]


def test_a_record_of_noise_gives_nothing():
    record = tank(200).assign(level=np.random.default_rng(1).normal(size=200))
    assert not discover(record.drop(columns="when"), "level", time=True).found


def test_a_series_with_no_inputs_is_forecast():
    months = np.arange(132)
    sales = 50 + months / 4 + 10 * np.sin(months * np.pi / 6)
    noise = np.random.default_rng(0).normal(0, 0.5, 120)
    table = {"month": pd.date_range("2001", periods=120, freq="MS"), "sales": sales[:120] + noise}
    result = discover(pd.DataFrame(table), "sales", time="month")
    assert result.found
    np.testing.assert_allclose(result.predict(pd.DataFrame(index=range(12))), sales[120:], atol=2)


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (plant(4), {"target": "y"}, "at least 5 rows"),
        (plant().assign(y=1), {"target": "y"}, "same in every row"),
        (plant(), {"target": "z"}, "no column 'z'"),
        (plant(), {"target": "y", "ignore": "y"}, "only one of"),
        (plant(), {"time": "a"}, "needs a target"),
        (plant(), {"target": "y", "n_clusters": 3}, "no target"),
        (plant(), {"target": "y", "time": "valve"}, "number or date"),
        (plant(), {"target": "y", "group": "valve"}, "at least 3"),
        (plant().assign(y=[f"n{i}" for i in range(300)]), {"target": "y"}, "300 different labels"),
        (plant().assign(a=np.inf), {"target": "y"}, "'a' holds infinity"),
        (plant()[["y"]], {"target": "y"}, "No column"),
    ],
)
def test_what_cannot_be_asked_is_refused(table, options, words):
    with pytest.raises(ValueError, match=words):
        discover(table, **options)


def test_the_command_chooses_columns_and_writes_a_report(tmp_path):
    data, report = write_table(tmp_path / "plant.csv", plant(100)), tmp_path / "report.html"
    outcome = run_command("discover", data, "-t", "y", "--columns", "valve,c", "--html", report)
    assert outcome.out.startswith("y is predicted by 1 of 2 variables: valve.")
    assert "<svg" in report.read_text("utf-8")
    assert "overwritten" in refusal("discover", data, "--html", data)


def test_the_demo_finds_keplers_law_and_scores_it_beside_least_squares():
    text = run_command("demo").out
    assert re.search(r"period = 365\.?\d*·distance\^\(3/2\)\n", text)
    assert "least squares" in text.partition("Scores on 8 rows")[2]


def test_a_duration_is_an_input():
    seconds = np.random.default_rng(0).uniform(0, 900, 200)
    table = pd.DataFrame({"wait": pd.to_timedelta(seconds, unit="s"), "loss": 2 * seconds})
    assert fewfit.discover(table, "loss").variables == ["wait"]
