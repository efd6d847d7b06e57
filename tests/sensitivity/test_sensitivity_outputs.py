"""Files, plots and the command."""

import json

import numpy as np
import pandas as pd
import pytest

import fewfit
from commands import refusal, run_command, write_table
from fewfit.plot import sensitivity as plot
from fewfit.plot.style import to_svg
from helpers import FIXTURES

RAIN = pd.DataFrame({"rain": np.arange(24.0) % 12 + 50 * (np.arange(24) // 12)}, range(2000, 2024))


def study():
    Y = pd.DataFrame(np.outer(RAIN["rain"], np.linspace(1, 2, 8)), RAIN.index)
    weights = 1 + np.arange(24) % 2
    return fewfit.cluster_inputs(
        Y, [1, 2, 3], descriptors=RAIN, sample_weight=weights, n_bootstrap=50
    )


def test_results_save_and_load(tmp_path):
    result = study()
    fewfit.save(result, tmp_path / "result.json")
    loaded = fewfit.load(tmp_path / "result.json")
    assert loaded.describe() == result.describe()
    assert loaded.h(1, 7, 0.99) == result.h(1, 7, 0.99) == 122
    assert "rain" in fewfit.export(loaded, "python")


def test_a_file_of_the_first_release_opens():
    loaded = fewfit.load(FIXTURES / "input_clusters.json")
    assert loaded.labels.tolist() == [0] * 12 + [1] * 12
    assert loaded.predict(pd.DataFrame({"rain": [5, 55]})).tolist() == [0, 1]
    assert loaded.assign([[55.0]], points=[0]).tolist() == [1]


def test_a_file_with_a_label_out_of_range_is_refused(tmp_path):
    document = json.loads((FIXTURES / "input_clusters.json").read_text("utf-8"))
    document["model"]["groupings"][1]["labels"]["values"][0] = 10**9
    (tmp_path / "broken.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="out of range"):
        fewfit.load(tmp_path / "broken.json")


def test_plots_show_the_result():
    result = study()
    indices, responses, rain = plot.overview(result)
    np.testing.assert_array_equal(indices.lines[0].get_ydata(), result.path_["s_c"])
    assert len(responses.lines) == 24 + 2
    assert sorted(rain.collections[0].get_offsets()[:, 1]) == sorted(RAIN["rain"])
    assert "rain" in to_svg(rain)


@pytest.fixture
def files(tmp_path):
    """A design from the command, filled in as an outside simulator would."""
    years = write_table(tmp_path / "years.csv", RAIN[::-1].reset_index(names="Year"))
    options = ["--vary", "depth=1:2", "--vary", "k=norm:0:1", "--points", 16]
    run_command("sensitivity", years, "--write-design", tmp_path / "design.csv", *options)
    runs = pd.read_csv(tmp_path / "design.csv")
    runs["yield"] = runs["sample"].map(RAIN["rain"]) * runs["depth"] + runs["k"]
    return years, runs


def test_command_from_design_to_rules(files, tmp_path):
    years, runs = files
    data = write_table(tmp_path / "runs.csv", runs)
    saved, labels, picture = (tmp_path / name for name in ("r.json", "groups.csv", "r.svg"))
    options = ["--descriptors", years, "-o", saved, "--labels", labels, "--plot", picture]
    results = run_command("sensitivity", data, "-k", "2-4", "--json", *options).json()
    direct = fewfit.cluster_inputs(runs.pivot(index="sample", columns="point", values="yield"), 2)
    assert results["s_u_total"] == pytest.approx(direct.s_u_total)
    assert results["rules_accuracy"] == 1
    assert pd.read_csv(labels)["group"].tolist() == direct.labels.tolist()
    assert (
        run_command("predict", saved, years).table()["prediction"].tolist() == [1] * 12 + [0] * 12
    )
    assert "bootstrap intervals" in run_command("show", saved).out
    assert "<svg" in picture.read_text("utf-8")


def test_command_names_missing_runs_and_drops_them_only_when_asked(files, tmp_path):
    data = write_table(tmp_path / "runs.csv", files[1][1:])
    assert "sample 2023 at point 0" in refusal("sensitivity", data)
    outcome = run_command("sensitivity", data, "--drop-incomplete", "points")
    assert "24 samples at 15 points" in outcome.out
    assert "sample 2023 at point 0" in outcome.err


def test_command_scales_several_outputs_and_says_so(files, tmp_path):
    data = write_table(tmp_path / "runs.csv", files[1].assign(cost=1e6 * files[1]["k"]))
    results = run_command(
        "sensitivity", data, "--design", tmp_path / "design.csv", "--bootstrap", 0
    )
    assert "2 outputs, each divided by its standard deviation" in results.out


def test_command_refusals(files, tmp_path):
    years, design = files[0], ["--write-design", tmp_path / "new.csv"]
    assert "--vary" in refusal("sensitivity", years, *design)
    assert "--vary takes" in refusal("sensitivity", years, *design, "--vary", "depth")
    assert "'k'" in refusal("sensitivity", years, *design, "--vary", "k=norm:0")
    assert "--clusters" in refusal("sensitivity", years, "-k", "5-2")
