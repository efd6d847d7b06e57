import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from benchmarks.varied_tables import KINDS, shuffled, varied_table, verdicts
from sklearn.metrics import roc_auc_score

import fewfit
from commands import run_command, write_table
from export_checks import check_exports
from fewfit import discover
from fewfit.discovery import supervised
from fewfit.discovery.candidates import Candidates
from fewfit.discovery.chain import Chain
from fewfit.discovery.findings import BAYES, EQUATION, GMDH, LINEAR, PWA, RULES
from fewfit.discovery.supervised import Trial
from fewfit.discovery.wording import verdict
from fewfit.validation.problem import Supervised
from helpers import FIXTURES, public_data


def said(found):
    return " ".join(found.describe().split())


def line(rows=200, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"x": random.uniform(0, 30, rows), "idle": random.normal(size=rows)})
    return table.assign(y=300 + 2 * table["x"] + random.normal(size=rows))


@pytest.mark.parametrize("seed", range(len(KINDS)), ids=KINDS)
def test_it_finds_what_a_line_finds_and_nothing_in_noise(seed):
    table = varied_table(seed + 14, most_rows=150)
    outcome = verdicts(discover(table, "y", effort=0.1))
    assert not outcome["and yet nothing is found"]
    assert not outcome["the model is worse than the constant"]
    assert not discover(shuffled(table, seed), "y", effort=0.1).found


def test_four_faults_that_logistic_regression_finds_are_found():
    found = discover(varied_table(113), "y", effort=0.1)
    assert found.found
    assert found.score.auc > 0.95


def test_copied_noise_is_no_finding():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("abcy"))
    found = discover(pd.concat([noise] * 4), "y", effort=0.1)
    assert not found.found
    assert "copies of a row kept together" in said(found)


@pytest.mark.parametrize(
    ("rows", "value", "words"),
    [(slice(None, None, 40), -9999, "-9999 in 5 rows"), (slice(7, 7), 4e6, "4,000,000 in 1 row")],
)
def test_an_odd_target_is_named_and_left_out(rows, value, words):
    table = line()
    table.loc[rows, "y"] = value
    found = discover(table, "y")
    assert f"'y' is {words}" in said(found)
    assert found.score.rmse == pytest.approx(1, abs=0.2)


def test_a_rare_class_is_judged_by_its_probabilities():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(26_000, 2)), columns=["a", "b"])
    table["y"] = random.random(len(table)) < 1 / (1 + np.exp(4.3 - table["a"]))
    found, fresh = discover(table[:6000], "y", threshold=0.05), table[6000:]
    assert found.variables == ["a"]
    chances, figures = found.predict_proba(fresh)[:, 1], found.detection.figures()
    expected = {
        "auc": roc_auc_score(fresh["y"], chances),
        "precision": fresh["y"][chances >= 0.05].mean(),
        "recall": (chances[fresh["y"]] >= 0.05).mean(),
    }
    for name, value in expected.items():
        assert abs(figures[name] - value) < 3 * figures[f"{name}_se"] < 0.16
    assert "at least 0.05" in said(found)
    assert "share of the rows" in found.to_html()


def test_a_wide_table_names_near_equivalents():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(60, 70))).add_prefix("g")
    table["twin"] = table["g0"] + random.normal(0, 0.3, 60)
    summary = discover(table.assign(y=table["g0"] + random.normal(0, 0.1, 60)), "y").summary()
    assert [summary[key][0] for key in ("variables", "chosen", "equivalents")] == [
        "g0",
        1,
        ["twin"],
    ]


def test_a_column_of_three_values_makes_no_groups():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 2)), columns=["a", "b"])
    assert not discover(table.assign(year=random.integers(2007, 2010, 300))).found
    assert not discover(pd.DataFrame(random.integers(3, size=(300, 2)))).found
    answers = random.integers(2, size=(300, 1)) ^ (random.random((300, 12)) < 0.05)
    assert discover(pd.DataFrame(answers)).found


def test_what_the_user_knows_reaches_the_model(tmp_path):
    table = line(300)
    table["y"] += 2 * np.sin(table["x"])
    data = write_table(tmp_path / "data.csv", table.assign(w=table["x"] < 25))
    options = ["--quantile", "0.9", "--increasing", "x", "--require", "idle", "--weights", "w"]
    options += ["--effort", "0.1"]
    results = run_command(
        "discover", data, "-t", "y", *options, "-o", tmp_path / "m.json", "--json"
    )
    found, used = fewfit.load(tmp_path / "m.json"), table[table["x"] < 25]
    assert results.json()["rows"] == len(used)
    assert sorted(found.variables) == ["idle", "x"]
    assert (used["y"] <= found.predict(used)).mean() == pytest.approx(0.9, abs=0.04)
    assert (
        np.diff(found.predict(pd.DataFrame({"x": np.linspace(1, 24, 200), "idle": 0}))).min() >= 0
    )
    assert "pinball loss" in said(found)


def test_brevity_has_its_price_named():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(-1, 1, (500, 4)), columns=list("abcd"))
    pieces = table.to_numpy() @ random.normal(size=(4, 4))
    table["y"] = pieces.max(axis=1) + random.normal(0, 0.01, 500)
    best, short = (discover(table, "y", prefer=p, effort=0.1) for p in ("auto", "short"))
    assert short.model is short.equation
    assert best.equation.formula() == short.equation.formula()
    assert short.score.rmse == best.scores.set_index("model").rmse["short equation"]
    assert short.score.rmse > 1.5 * best.score.rmse
    assert "The short equation has a size of" in said(best)


def test_six_planets_give_keplers_law():
    orbits = {
        "a": [0.387, 0.723, 1, 1.524, 5.203, 9.537],
        "days": [88, 224.7, 365.26, 687, 4333, 10759],
    }
    found = discover(pd.DataFrame(orbits), "days")
    with pytest.warns(UserWarning, match="far outside"):
        assert found.predict(pd.DataFrame({"a": [30.07]})) == pytest.approx(60_190, rel=0.01)


def test_gravity_is_found_across_twenty_decades():
    found = discover(public_data("../laws/measured/newton.csv"), "force")
    rows = pd.DataFrame({"r": [1e11, 2e11, 1e11], "m1": [1e26, 1e26, 3e26], "m2": 1e26})
    predicted = found.predict(rows)
    np.testing.assert_allclose(predicted / predicted[0], [1, 0.25, 3])
    assert "typically off by" in said(found)


def test_a_kept_file_of_version_2_still_opens():
    kept = fewfit.load(FIXTURES / "version_2" / "discovery.json")
    assert kept.predict(pd.DataFrame({"distance": [4.0]})) == pytest.approx(8 * 365.2, rel=1e-3)
    assert "typically off by" in said(kept)


def test_fit_takes_a_form_and_draws_it(tmp_path):
    dose = np.linspace(0.2, 10, 30)
    rate = 5 * dose / (2 + dose) + np.random.default_rng(0).normal(0, 0.02, 30)
    data = write_table(tmp_path / "data.csv", {"S": dose, "rate": rate})
    options = ["--form", "a*S/(b + S)", "--start", "a=1,b=1", "--effort", "0.05", "--json"]
    results = run_command("fit", data, *options, "--plot", tmp_path / "fit.svg").json()
    assert [each["value"] for each in results["constants"]] == pytest.approx([5, 2], rel=0.02)
    assert results["scores"][0]["rmse"] < 0.03
    assert "90% band" in (tmp_path / "fit.svg").read_text("utf-8")


def test_a_discovery_explains_itself_and_keeps_no_input_row():
    table = line()
    found = discover(table, "y")
    np.testing.assert_allclose(found.contributions(table).sum(axis=1), found.predict(table))
    low, high = found.predict_interval(fresh := line(2000, seed=1))
    assert ((low <= fresh["y"]) & (fresh["y"] <= high)).mean() == pytest.approx(0.9, abs=0.05)
    assert found.outside_range(pd.DataFrame({"x": [5, 31]})).tolist() == [False, True]
    assert "The grey points are the data" in found.to_html()
    assert table["x"].to_numpy()[0].tobytes() not in pickle.dumps(found)


@pytest.mark.parametrize("marks", [[-9999], [999], [-9999, -999]], ids=str)
def test_a_marker_in_an_input_is_a_gap_in_training_and_in_new_rows(tmp_path, marks):
    table = line(120)
    table.loc[[3, 50, 70, 90], "x"] = np.resize(marks, 4)
    found = discover(table, "y", effort=0.1)
    assert found.markers == {"x": tuple(marks)}
    assert f"{marks[0]} in 'x'" in said(found)
    new = pd.DataFrame({"x": [10, np.nan, marks[-1]]})
    expected = found.predict(new)
    assert expected[0] == pytest.approx(320, abs=1)
    assert expected[2] == expected[1] == pytest.approx(330, abs=30)
    fewfit.save(found, saved := tmp_path / "m.json")
    data = write_table(tmp_path / "new.csv", new.assign(id=list("abc")))
    options = ["--outside", "--contributions", "--json"]
    rows = pd.DataFrame(run_command("predict", saved, data, *options).json())
    np.testing.assert_allclose(rows["prediction"], expected)
    np.testing.assert_allclose(rows.filter(like="contribution").sum(axis=1), expected)
    assert not rows["outside_range"].any()
    assert rows["x"][2] == marks[-1]


@pytest.mark.parametrize("kind", [EQUATION, LINEAR, PWA, GMDH, RULES, BAYES])
def test_exports_read_a_marker_as_a_gap(kind, monkeypatch):
    table = line(300).assign(y=lambda t: t.y + 9 * abs(t.x - 9))
    table.loc[::25, ["x", "y"]] = -9999, 600
    table.loc[50, "x"] = -999
    if kind in (RULES, BAYES):
        table["y"] = np.where(table["y"] > 450, "high", "low")
    monkeypatch.setattr(supervised, "_recommended", lambda _, final: (kind, final.fitted(kind)))
    found = discover(table, "y", effort=0.1)
    assert found.markers == {"x": (-9999, -999)} and "x" in found.variables
    new = pd.DataFrame({"x": [-9999, np.nan, -999, 2, 25], "idle": 0.5})
    check_exports(found, new[list(found.model.feature_names_in_)])


def test_a_discovery_refuses_an_export_that_cannot_tell_its_inputs_apart():
    found = discover(line().assign(x=lambda t: t.x + 1e7), "y", effort=0.1)
    with pytest.raises(ValueError, match="'x' lies too far from zero"):
        fewfit.export(found, "c", precision="single")


def test_a_marker_is_a_number_if_kept_or_in_doubt(tmp_path):
    table = line(60)
    table.loc[3, "x"] = -99
    assert discover(table, "y", keep="x", effort=0.1).markers == {}
    data = write_table(tmp_path / "data.csv", table)
    chosen = run_command("discover", data, "-t", "y", "--columns", "x", "--effort", "0.1", "--json")
    assert [column["markers"] for column in chosen.json()["columns"]] == [[-99], [], []]
    table.loc[3, ["x", "y"]] = 99, 498
    found = discover(table, "y", effort=0.1)
    assert found.markers == {}
    assert "99 in 'x' looks like a mark" in said(found)


def test_one_far_row_of_a_short_table_does_not_hide_the_law():
    dose = np.append(np.arange(1.0, 10), 2000)
    rate = 100 * dose / (200 + dose) + np.random.default_rng(0).normal(0, 0.05, 10)
    found = discover(pd.DataFrame({"dose": dose, "rate": rate}), "rate")
    assert found.predict(pd.DataFrame({"dose": [200]})) == pytest.approx(50, rel=0.05)
    assert found.score.rmse < 0.15
    assert "'dose' is 2,000 is too far from the others" in said(found)
    assert "9 rows held out one at a time" in said(found)


def test_an_equation_that_is_undefined_beyond_a_fold_is_scored_at_its_edge(monkeypatch):
    table = pd.DataFrame({"x": [1.0, 3, 4, 5, 6]})
    table["y"] = 10 * np.sqrt((table["x"] - 2).clip(0))
    root = fewfit.EquationRegressor(form="a*sqrt(x - 2)", effort=0.01)
    root.fit(table[["x"]][1:], table["y"][1:])
    monkeypatch.setattr(Candidates, "fitted", lambda *_: root)
    problem = Supervised.of(table[["x"]], table[["y"]], "regression")
    held = Trial(problem, Chain(0, 1, lambda _: None)).held
    assert held.predicted["short equation"][held.rows == 0, 0] == pytest.approx([10])


def test_asking_for_more_clusters_does_not_deny_the_gaps():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(100, 2)) + 20 * (np.arange(100) % 2)[:, None])
    assert said(discover(table, n_clusters=3)).startswith(
        "Gaps part the rows into 2 groups. As asked, they are divided into 3 parts"
    )


def test_a_model_that_trails_the_best_is_not_called_as_good():
    findings = fewfit.load(FIXTURES / "version_2" / "discovery.json").model_
    assert "is as good as the best" in verdict(findings)[0]
    evidence = findings.outcome.evidence
    own = evidence.of("short equation")
    better = replace(own, model="GMDH", relative_error=0.9 * own.relative_error)
    outcome = replace(findings.outcome, evidence=replace(evidence, candidates=(own, better)))
    assert "comes close to the best" in verdict(replace(findings, outcome=outcome))[0]


def test_the_baselines_are_fair_on_a_short_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"kind": np.repeat(list("abcd"), 9)})
    table["y"] = np.repeat([0, 30, 10, 20], 9) + random.normal(size=36)
    scores = discover(table, "y", effort=0.1).scores.set_index("model")
    assert scores.rmse["gradient boosting"] < 2
    scores = discover(table.assign(y=np.arange(36) < 13), "y", effort=0.1).scores.set_index("model")
    assert scores.auc["the commonest class"] == 0.5
