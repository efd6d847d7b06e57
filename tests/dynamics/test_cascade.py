"""A curve between two filters."""

import json
import pickle
import subprocess
from functools import cache

import numpy as np
import pandas as pd
import pytest
from benchmarks import dynamic_plants as simulated
from scipy import signal

import fewfit
from commands import run_command, write_table
from dynamic_plants import rmse
from export_checks import check_program
from fewfit import NARX
from fewfit.dynamics.cascade import Cascade
from helpers import FIXTURES

FRONT, BACK = ([0, 0, 0.2], [1, -1.5, 0.7]), ([0.15], [1, -0.85])


def sandwich(rows=1200, seed=0, noise=0.003):
    """The input, the measured output and the true one. The plant is not at rest in row 0."""
    rng = np.random.default_rng(seed)
    u = simulated.levels(rng, rows + 100, -1.5, 1.5, 6)
    clean = signal.lfilter(*BACK, np.tanh(signal.lfilter(*FRONT, u) + 0.3))[100:]
    return u[100:], clean + noise * rng.normal(size=rows), clean


@cache
def fitted():
    return NARX("cascade").fit(*sandwich()[:2])


def free_run_error(model, given=100, scale=1, shift=0):
    u, y, clean = sandwich(600, seed=1)
    run = model.simulate(scale * u + shift, scale * y[:given] + shift)
    return rmse(clean[given:], (run[given:] - shift) / scale)


def test_the_default_takes_it_where_it_is_the_truth():
    model = NARX().fit(*sandwich(600)[:2])
    assert isinstance(model.model_.system, Cascade) and free_run_error(model) < 0.004
    assert "x is u through a filter" in model.describe()


def test_threads_do_not_change_the_default_model():
    one, three = (NARX(n_jobs=n).fit(*sandwich(400)[:2]) for n in (1, 3))
    assert one.describe() == three.describe()


def test_a_long_record_is_fitted_to_its_noise():
    model = NARX("cascade").fit(*sandwich(7000)[:2])
    assert free_run_error(model) < 0.001
    assert model.validation_.free_run_rmse[0] == pytest.approx(0.003, rel=0.1)


@pytest.mark.parametrize(("first", "second"), [(0.6, 0.42), (0.55, 0.9), (0.8, 0.7)])
def test_a_dead_time_is_not_spelt_as_idle_taps(first, second):
    rng = np.random.default_rng(0)
    u = np.repeat(rng.uniform(-1, 1, 375), 4)
    x = signal.lfilter([0, 0, 0, 0, 1 - first], [1, -first], u)
    y = signal.lfilter([1 - second], [1, -second], np.tanh(2 * x))
    system = NARX("cascade").fit(u, y + 0.02 * y.std() * rng.normal(size=len(u))).model_.system
    assert [list(stage.structure.lags(1)) for stage in (system.front, system.back)] == [[4], [0]]


def test_two_tanks_in_a_row():
    fits = []
    for training, test in map(simulated.cascaded_tanks, (4, 5, 6)):
        model = NARX("cascade").fit(training.u, training.y)
        fits.append(simulated.fit_percent(model.simulate(test.u, test.y[:200]), test.clean))
    assert np.median(fits) > 95 and min(fits) > 85


@pytest.mark.parametrize(("side", "name"), [(1, "min(x[t-1]"), (-1, "max(x[t-1]")])
def test_a_hidden_store_that_fills_up_or_runs_dry(side, name, tmp_path):
    def record(seed):
        rng = np.random.default_rng(seed)
        u, x = simulated.levels(rng, 1000, -1, 1, 12), np.zeros(1000)
        for t in range(1, 1000):
            x[t] = 0.95 * min(x[t - 1], 0.5) + 0.1 * u[t - 1]
        clean = side * signal.lfilter([0.15], [1, -0.85], x)
        return side * u, clean + 0.003 * rng.normal(size=1000), clean

    model, (u, y, clean) = NARX("cascade").fit(*record(0)[:2]), record(1)
    run = model.simulate(u, y[:50])
    assert name in model.describe() and rmse(run, clean) < 0.003
    fewfit.save(model, tmp_path / "plant.json")
    np.testing.assert_array_equal(fewfit.load(tmp_path / "plant.json").simulate(u, y[:50]), run)
    u, y, _ = record(0)
    run = model.simulate(np.r_[u[0], u[:300]], y[:1])[1:]
    check_program(model.to_program(), pd.DataFrame({"u": u[:300]}), {"prediction": run})


def test_the_summary_is_that_of_the_plant():
    summary = fitted().summary(u=0.2).set_index("quantity")["value"]
    assert summary["gain"] == pytest.approx(1 - np.tanh(0.5) ** 2, rel=0.02)
    assert summary["time constant"] == pytest.approx(-1 / np.log(0.85), rel=0.02)
    assert summary["frequency"] == pytest.approx(
        abs(np.log(np.roots(FRONT[1])[0])) / 2 / np.pi, 0.01
    )
    assert summary["dead time"] == 1
    assert fitted().steady_state(0.2) == pytest.approx(np.tanh(0.5), abs=0.003)
    value, error = fitted().summary().set_index("quantity").loc["time constant"].iloc[2:4]
    assert abs(value + 1 / np.log(0.85)) < 4 * error < 0.2


def test_linearize_follows_small_deviations():
    model, nudges = fitted(), 1e-5 * np.random.default_rng(0).normal(size=60)
    nudges[0], level = 0, fitted().steady_state(0.4)
    expected = signal.dlsim((*model.linearize(0.4), 1), nudges)[1][:, 0]
    np.testing.assert_allclose(model.simulate(0.4 + nudges, level) - level, expected, atol=1e-8)


def test_the_hidden_state_is_read_from_the_first_outputs():
    u, y, clean = sandwich(400, seed=2, noise=0)
    errors = [
        rmse(clean[t + 10 : t + 25], fitted().simulate(u[t : t + 25], y[t : t + 10])[10:])
        for t in range(0, 300, 30)
    ]
    assert np.mean(errors) < 0.01


def test_a_run_from_one_output_starts_at_rest_there():
    level = fitted().steady_state(-0.5)
    run = fitted().simulate(np.full(200, 0.5), level)
    assert abs(run[1] - level) < 0.03 and run[-1] == pytest.approx(fitted().steady_state(0.5))


def test_no_prediction_reads_a_later_output():
    u, y, _ = sandwich(200, seed=3)
    changed = np.where(np.arange(200) < 50, y, 0)
    np.testing.assert_array_equal(fitted().predict(u, y)[:51], fitted().predict(u, changed)[:51])
    assert rmse(y[40:], fitted().predict(u, y)[40:]) < 0.005


def test_gaps_and_separate_recordings():
    records = [sandwich(500, seed) for seed in (4, 5, 6)]
    for u, y, _ in records:
        y[::17], u[250] = np.nan, np.nan
    model = NARX("cascade").fit(*([record[j] for record in records] for j in (0, 1)))
    assert free_run_error(model) < 0.004
    assert model.evaluate(*records[0][:2]).table.free_run_rmse[0] < 0.006


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-9), (0, 1e9)])
def test_units_do_not_matter(shift, scale):
    model = NARX("cascade").fit(*(scale * values + shift for values in sandwich(600)[:2]))
    assert free_run_error(model, scale=scale, shift=shift) < 0.004


def test_far_inputs_give_outputs_in_proportion():
    u, y, _ = sandwich(300)
    assert np.abs(fitted().simulate(1000 * u, y[:1])).max() < 1000


def test_files_pickles_and_exports_simulate_alike(tmp_path):
    model, (u, y, _) = fitted(), sandwich()
    fewfit.save(model, tmp_path / "plant.json")
    for other in fewfit.load(tmp_path / "plant.json"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(other.simulate(u, y[:50]), model.simulate(u, y[:50]))
        assert other.describe() == model.describe()
    run = model.simulate(np.r_[u[0], u[:40]], y[:1])[1:]
    check_program(model.to_program(), pd.DataFrame({"u": u[:40]}), {"prediction": run})
    assert "Gain and phase" in model.to_html()


def test_the_c_export_starts_at_rest(tmp_path):
    (tmp_path / "plant.h").write_text(fewfit.export(fitted(), "c", name="plant"))
    (tmp_path / "main.c").write_text(
        """#include <stdio.h>
        #include "plant.h"
        int main(void) {
          plant_state state;
          plant_inputs in = {.u = 0.7};
          plant_start(&state, &in, LEVEL);
          for (int t = 0; t < 9; ++t) printf("%.17g ", plant_step(&state, &in));
        }"""
    )
    level = float(fitted().steady_state(0.7))
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-DLEVEL={level!r}"]
    subprocess.run(["cc", *flags, "main.c", "-lm"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], text=True)
    np.testing.assert_allclose(np.array(printed.split(), float), level, rtol=1e-6)


def test_a_saved_file_still_simulates_and_a_damaged_one_is_refused(tmp_path):
    path = FIXTURES / "version_2" / "narx_cascade.json"
    assert free_run_error(fewfit.load(path)) < 0.002
    fields = json.loads(path.read_bytes())
    fields["model"]["system"]["curve"] = fields["model"]["system"]["front"]
    (tmp_path / "damaged.json").write_text(json.dumps(fields))
    with pytest.raises(ValueError, match="curve must be static"):
        fewfit.load(tmp_path / "damaged.json")


def test_from_the_shell_with_the_hidden_signals_names_taken(tmp_path):
    path = write_table(
        tmp_path / "log.csv", pd.DataFrame(dict(zip("xv", sandwich(300), strict=False)))
    )
    found = run_command("identify", path, "--model", "cascade", "--json").json()
    assert "x1 is x through a filter, v1 is a curve of x1" in found["model"]


@pytest.mark.parametrize(
    ("settings", "u", "message"),
    [
        ({}, np.random.default_rng(0).normal(size=(200, 2)), "one input and one output"),
        ({"y_lags": 2}, sandwich(200)[0], "chooses its own lags"),
        ({}, np.ones(200), "both move"),
    ],
)
def test_refusals(settings, u, message):
    with pytest.raises(ValueError, match=message):
        NARX("cascade", **settings).fit(u, sandwich(200)[1])
    with pytest.raises(ValueError, match="use linearize"):
        fitted().mode_systems()
