"""Designs, running a function, and reading an outside simulator's results."""

import os
import signal
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fewfit.sensitivity import MissingRuns, make_design, read_runs, run_simulator, write_design

INPUTS = {"a": (1, 3), "b": stats.norm(5, 2)}
SAMPLES = {"dry": 1.0, "fair": 2.0, "wet": 4.0}


def model(sample, z):
    return sample * z["a"] + z["b"]


def expected(points=8):
    design = make_design(INPUTS, points)
    return np.array([model(sample, design) for sample in SAMPLES.values()])[..., None]


@pytest.fixture
def results(tmp_path):
    table = write_design(tmp_path / "design.csv", SAMPLES, INPUTS, 8)
    return table.assign(y=model(table["sample"].map(SAMPLES), table))


def test_a_design_covers_each_distribution_evenly():
    problem = {
        "num_vars": 4,
        "names": list("abcd"),
        "bounds": [[1, 3], [1, 0.5], [2, 6, 0.25], [1, 100]],
        "dists": ["unif", "lognorm", "triang", "logunif"],
    }
    laws = [stats.uniform(1, 2), stats.lognorm(0.5, scale=np.e), stats.triang(0.25, 2, 4)]
    design = make_design(problem, 32)
    for name, law in zip("abcd", [*laws, stats.loguniform(1, 100)], strict=True):
        assert sorted(np.floor(32 * law.cdf(design[name]))) == list(range(32))
    with pytest.raises(ValueError, match="'a' has an empty range"):
        make_design({"a": (3, 1)})


def test_runs_in_processes_equal_a_loop():
    runs = run_simulator(lambda sample, z: sample * z["a"] + z["b"], SAMPLES, INPUTS, 8, n_jobs=2)
    np.testing.assert_array_equal(runs.values, expected())
    assert runs.samples == tuple(SAMPLES)


def test_runs_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.Client(
        processes=False, protocol="inproc://", dashboard_address="127.0.0.1:0"
    )
    with cluster, joblib.parallel_config(backend="dask"):
        runs = run_simulator(
            lambda sample, z: sample * z["a"] + z["b"], SAMPLES, INPUTS, 8, n_jobs=2
        )
    np.testing.assert_array_equal(runs.values, expected())


def test_outputs_may_be_named_or_a_series():
    named = run_simulator(lambda s, z: {"y": model(s, z), "s": s}, SAMPLES, INPUTS, 8, n_jobs=1)
    series = run_simulator(lambda s, z: [model(s, z), s], SAMPLES, INPUTS, 8, n_jobs=1)
    assert named.outputs == ("y", "s")
    np.testing.assert_array_equal(named.values, series.values)
    with pytest.raises(MissingRuns, match="not those of the first run"):
        run_simulator(lambda s, z: np.ones(int(s)), SAMPLES, INPUTS, 2, n_jobs=1)


def test_failed_runs_are_named_and_alone_repeated(tmp_path):
    calls, broken = [], {4.0}

    def flaky(sample, z):
        calls.append(sample)
        return 1 / 0 if sample in broken and z["a"] > 2 else model(sample, z)

    settings = {"checkpoint": tmp_path / "runs.jsonl", "n_jobs": 1}
    with pytest.raises(
        MissingRuns, match=r"4 of 24 runs(.|\n)*wet at point \d \(a=2.*ZeroDivision"
    ) as caught:
        run_simulator(flaky, SAMPLES, INPUTS, 8, **settings)
    assert caught.value.runs.without_gaps("samples").samples == ("dry", "fair")
    assert caught.value.runs.without_gaps("points").values.shape == (3, 4, 1)
    broken.clear()
    np.testing.assert_array_equal(
        run_simulator(flaky, SAMPLES, INPUTS, 8, **settings).values, expected()
    )
    assert len(calls) == 28


def test_a_checkpoint_of_something_else_is_refused_and_kept(tmp_path):
    path = tmp_path / "runs.jsonl"
    settings = {"checkpoint": path, "n_jobs": 1}
    run_simulator(model, SAMPLES, INPUTS, 8, **settings)
    for function, samples, points, message in [
        (model, SAMPLES, 4, "other samples or points"),
        (model, {**SAMPLES, "wet": 5.0}, 8, "samples changed"),
        (lambda sample, z: 0, SAMPLES, 8, "function changed"),
    ]:
        with pytest.raises(ValueError, match=message):
            run_simulator(function, samples, INPUTS, points, **settings)
    trusted = run_simulator(lambda *_: 0, SAMPLES, INPUTS, 8, trust_checkpoint=True, **settings)
    np.testing.assert_array_equal(trusted.values, expected())
    path.write_text("my notes")
    with pytest.raises(ValueError, match="not a checkpoint"):
        run_simulator(model, SAMPLES, INPUTS, 8, **settings)
    assert path.read_text() == "my notes"


_KILLS_ITSELF = """
import os, signal, sys
from scipy import stats
from fewfit.sensitivity import run_simulator
calls = []
def model(sample, z):
    calls.append(sample)
    if len(calls) == 13:
        os.kill(os.getpid(), signal.SIGKILL)
    return sample * z["a"] + z["b"]
samples, inputs = {"dry": 1.0, "fair": 2.0, "wet": 4.0}, {"a": (1, 3), "b": stats.norm(5, 2)}
runs = run_simulator(model, samples, inputs, 8, checkpoint=sys.argv[1], n_jobs=1)
print(len(calls), *runs.values.ravel())
"""


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_run_resumes_without_repeating_work(tmp_path):
    (tmp_path / "study.py").write_text(_KILLS_ITSELF)
    command = [sys.executable, tmp_path / "study.py", tmp_path / "runs.jsonl"]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    with (tmp_path / "runs.jsonl").open("a") as file:
        file.write("[1, 4, [12.")
    calls, *values = map(float, subprocess.check_output(command).split())
    assert calls == 12
    np.testing.assert_array_equal(values, expected().ravel())


def test_long_and_wide_results_in_any_order(results, tmp_path):
    results.sample(frac=1, random_state=0).to_csv(
        tmp_path / "long.csv", sep=";", decimal=",", index=False
    )
    wide = results.pivot(index="sample", columns="point", values="y").reset_index()
    for source in tmp_path / "long.csv", wide:
        for design in None, tmp_path / "design.csv":
            np.testing.assert_allclose(read_runs(source, design=design).values, expected())
    by_inputs = read_runs(results.drop(columns="point")).values
    np.testing.assert_allclose(by_inputs, expected()[:, make_design(INPUTS, 8)["a"].argsort()])


def test_a_time_series_has_a_row_for_each_step(results):
    steps = pd.concat([results.assign(week=week, y=results["y"] * week) for week in (10, 2)])
    runs = read_runs(steps, outputs="Y", time="week")
    assert runs.outputs == ("y 2", "y 10")
    np.testing.assert_allclose(runs.values, expected() * [2, 10])
    with pytest.raises(ValueError, match=r"dry has more than one row at point 0.*time series"):
        read_runs(steps, outputs="y")


def test_gaps_in_results_are_named(results, tmp_path):
    for table in results.drop(index=10), results.assign(y=results["y"].mask(results.index == 10)):
        with pytest.raises(MissingRuns, match=r"1 of 24 runs.*\n.*sample fair at point 2"):
            read_runs(table)
    with pytest.raises(MissingRuns, match="sample wet at point 0"):
        read_runs(results[:16], design=tmp_path / "design.csv")


def test_results_in_the_first_column_are_not_taken_for_samples(results):
    with pytest.raises(ValueError, match="'y', holds measurements"):
        read_runs(results[["y", "a", "b"]])


def test_a_design_never_replaces_its_results(results, tmp_path):
    results.to_csv(tmp_path / "design.csv", index=False)
    with pytest.raises(ValueError, match="'y', which may hold results"):
        write_design(tmp_path / "design.csv", SAMPLES, INPUTS, 8)


def test_a_flag_is_sampled_as_flags():
    flags = make_design({"irrigated": [False, True], "rain": (0, 1)}, 8)["irrigated"]
    assert set(flags) == {0, 1}
    assert flags.sum() == 4
