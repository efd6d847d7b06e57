import numpy as np
import pandas as pd
import pytest

import fewfit
from commands import refusal, run_command, write_table
from dynamic_plants import bilinear, linear, rmse

ARX = ["--model", "linear", "--y-lags", "2", "--u-lags", "1-2"]


def log(seed=0, rows=120):
    u, y = linear(rows, seed)
    return pd.DataFrame({"Time (s)": 0.5 * np.arange(rows), "valve": u, "level": y})


@pytest.fixture
def saved(tmp_path):
    run_command(
        "identify", write_table(tmp_path / "log.csv", log()), *ARX, "-o", tmp_path / "m.json"
    )
    return tmp_path / "m.json"


def test_identify_reports_both_errors_and_simulate_repeats_them(tmp_path):
    train, test = (
        write_table(tmp_path / f"{seed}.csv", dict(zip("uy", bilinear(300, seed), strict=True)))
        for seed in (0, 1)
    )
    model, picture = tmp_path / "m.json", tmp_path / "run.png"
    options = ["--y-lags", 2, "--u-lags", 1, "--test", test, "-o", model, "--plot", picture]
    (scores,) = run_command("identify", train, *options, "--json").json()["test"]
    assert scores["one_step_rmse"] < 0.01
    table = run_command("simulate", model, test).table()
    assert list(table) == ["u", "y", "prediction"]
    assert rmse(table.y[2:], table.prediction[2:]) == pytest.approx(scores["free_run_rmse"])
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("form", ["files", "group", "shuffled", "gap"])
def test_recordings_and_time_order(form, tmp_path):
    tables = {
        "files": [log(0), log(1).rename(columns=str.upper)],
        "group": [pd.concat([log(0).assign(run="a"), log(1).assign(run="b")])],
        "shuffled": [log().sample(frac=1, random_state=0)],
        "gap": [log().drop(index=[50, 51])],
    }[form]
    paths = [write_table(tmp_path / f"{i}.csv", table) for i, table in enumerate(tables)]
    options = ["--group", "run"] * (form == "group")
    outcome = run_command("identify", *paths, "-t", "LEVEL", *ARX, *options)
    assert "1.5·level[t-1] − 0.7·level[t-2] + valve[t-1] + 0.5·valve[t-2]" in outcome.out.replace(
        " 1·", " "
    )
    assert {"shuffled": "Sorted the rows", "gap": "1 gap"}.get(form, "Time (s)") in outcome.err


def test_a_simulation_needs_no_later_outputs(saved, tmp_path):
    full = log(1)
    tables = {
        "full": full,
        "start only": full.assign(level=full.level[:2]),
        "none": full.drop(columns="level").assign(valve=np.r_[0, full.valve[1:]]),
    }
    runs = {
        name: run_command("simulate", saved, write_table(tmp_path / "new.csv", table))
        for name, table in tables.items()
    }
    for name in ("full", "start only"):
        np.testing.assert_allclose(runs[name].table().prediction, full.level, atol=1e-8)
    assert "starts at rest at level = 0" in runs["none"].err
    assert (
        run_command("simulate", saved, tmp_path / "new.csv", "--start", 7).table().prediction[0]
        == 7
    )


def test_steps_ahead(saved, tmp_path):
    table = log(1).assign(level=np.random.default_rng(0).normal(size=120))
    result = run_command("simulate", saved, write_table(tmp_path / "new.csv", table), "--steps", 3)
    expected = fewfit.load(saved).predict(table.valve, table.level, 3)
    np.testing.assert_allclose(result.table().prediction, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: pd.concat([t, t]), [], "more than once"),
        (lambda t: t.assign(**{"Time (s)": np.arange(120) ** 1.5}), [], "uneven"),
        (lambda t: t, ["--y-lags", "some"], "--y-lags takes"),
        (lambda t: t, ["--modes", 2], "--modes with --model pwa"),
        (lambda t: t[:8], [], "at least 13 rows"),
    ],
)
def test_identify_refusals(change, options, message, tmp_path):
    assert message in refusal("identify", write_table(tmp_path / "t.csv", change(log())), *options)


def test_simulate_refusals(saved, tmp_path):
    slower = write_table(tmp_path / "slow.csv", log().assign(**{"Time (s)": np.arange(120) * 2.0}))
    assert "time step is 2" in refusal("simulate", saved, slower)
    assert "valve" in refusal("simulate", saved, write_table(tmp_path / "t.csv", {"a": [3, 1]}))
    assert "NARX model; use `fewfit simulate`" in refusal("forecast", saved)


def monthly():
    t = np.arange(60)
    months = pd.date_range("2020", periods=60, freq="MS")
    return pd.DataFrame({"month": months, "sales": 50 + t + 10 * (t % 12 == 11)})


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y-%m"])
def test_forecast_continues_the_dates_and_saves_its_model(spelling, tmp_path):
    table = monthly()[:48].assign(month=lambda t: t.month.dt.strftime(spelling))[::-1]
    model = tmp_path / "model.json"
    first = run_command("forecast", write_table(tmp_path / "t.csv", table), "-o", model)
    result = first.table()
    assert list(result) == ["month", "lower", "upper", "prediction"]
    assert result.month.tolist() == monthly().month[48:].dt.strftime("%Y-%m-%d").tolist()
    np.testing.assert_allclose(result.prediction, monthly().sales[48:], atol=0.1)
    assert "repeating the past, 12." in first.err
    assert run_command("forecast", model, "--plot", tmp_path / "f.svg").out == first.out


def test_forecast_takes_future_inputs_from_the_last_rows_or_a_file(tmp_path):
    table = monthly().assign(price=np.random.default_rng(0).normal(size=60))
    table["sales"] -= 5 * table.price
    options = ["-t", "sales", "--inputs", "price"]
    open_ended = write_table(tmp_path / "a.csv", table.assign(sales=table.sales[:55]))
    result = run_command("forecast", open_ended, *options).table()
    np.testing.assert_allclose(result.prediction, table.sales[55:], atol=0.5)
    past, future = (
        write_table(tmp_path / "b.csv", table[:55]),
        write_table(tmp_path / "c.csv", table[55:]),
    )
    assert run_command("forecast", past, *options, "--future", future).table().equals(result)
    assert "--future" in refusal("forecast", past, *options)
    late = write_table(tmp_path / "d.csv", table[56:])
    assert "starts at 2024-08-01" in refusal("forecast", past, *options, "--future", late)


def test_the_default_target_is_the_last_column_of_numbers(tmp_path):
    plain = run_command("forecast", write_table(tmp_path / "a.csv", monthly()))
    turned = monthly()[["sales", "month"]].assign(remark="checked")
    assert run_command("forecast", write_table(tmp_path / "b.csv", turned)).out == plain.out


def test_a_series_of_durations_is_forecast_in_seconds(tmp_path):
    table = monthly().assign(sales=[f"0:{minute:02}:00" for minute in range(60)])
    result = run_command("forecast", write_table(tmp_path / "t.csv", table), "--steps", 2).table()
    np.testing.assert_allclose(result.prediction, [3600, 3660], atol=1)


def test_simulate_takes_the_time_column_that_the_model_was_fitted_on(tmp_path):
    table = log().rename(columns={"Time (s)": "tick"}).assign(date="2021-03-04")
    path, model = write_table(tmp_path / "t.csv", table), tmp_path / "model.json"
    run_command("identify", path, "--time", "tick", "--model", "linear", "-o", model)
    assert len(run_command("simulate", model, path).table()) == len(table)
