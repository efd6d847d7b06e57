"""Files, exports, plots and the command."""

import json

import numpy as np
import pandas as pd
import pytest

import fewfit
from commands import refusal, run_command, write_table
from export_checks import check_exports
from fewfit import PDDP, PDDPSelector
from fewfit.plot import cluster as plot
from fewfit.plot.style import to_svg
from helpers import FIXTURES

MODELS = {
    "pddp": PDDP(3, scale=True),
    "pddp_plain": PDDP(3, scale=True, refine=False),
    "pddp_selector": PDDPSelector(3, scale=True),
}
FIRST = {
    "pddp": [0, 1, 2, 0, 1, 2],
    "pddp_plain": [0, 1, 2, 0, 1, 2],
    "pddp_selector": [0, 1, 2, 0, 1, 2],
}
KINDS = np.arange(90) % 3


def machines():
    wobble = np.sin(np.arange(90.0)[:, None] * [1.3, 2.9, 7.1])
    table = pd.DataFrame(
        {
            "flow (m³/h)": 10.0 * KINDS + wobble[:, 0],
            "speed": 0.001 * (KINDS == 1) + 0.0001 * wobble[:, 1],
            "hum": 1e4 * wobble[:, 2],
            "heat": 5.0 * KINDS + wobble[:, 1],
            "valve": np.where(KINDS == 2, "open", "shut"),
        }
    )
    table.loc[4, "heat"] = np.nan
    return table


@pytest.mark.parametrize("name", MODELS)
def test_saved_and_exported_models_predict_alike(name, tmp_path):
    X = machines()
    model = MODELS[name].fit(X)
    fewfit.save(model, tmp_path / "model.json")
    loaded = fewfit.load(tmp_path / "model.json")
    assert loaded.describe() == model.describe()
    np.testing.assert_array_equal(loaded.predict(X), model.labels_)
    check_exports(loaded, X[:30])


@pytest.mark.parametrize("name", MODELS)
def test_files_of_the_first_release_open(name):
    assert fewfit.load(FIXTURES / f"{name}.json").predict(machines()[:6]).tolist() == FIRST[name]


@pytest.mark.parametrize("child", [0, 7, -9])
def test_a_broken_tree_is_refused(child, tmp_path):
    document = json.loads((FIXTURES / "pddp_plain.json").read_text("utf-8"))
    document["model"]["tree"][1]["left"] = child
    (tmp_path / "broken.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="tree"):
        fewfit.load(tmp_path / "broken.json")


def test_plots_show_the_model():
    X = machines()
    model = PDDP(3, scale=True).fit(X)
    tree, *splits = plot.projections(model, X)
    explained = sum(split.explained_variance for split in model.tree_)
    assert max(line.get_ydata().max() for line in tree.lines) == pytest.approx(100 * explained)
    assert [sum(bar.get_height() for bar in ax.patches) for ax in splits] == [90, 60]
    selector = PDDPSelector(3, scale=True).fit(X)
    assert f"{len(selector.variables_)} kept" in to_svg(plot.agreement(selector))


def test_command_scales_says_so_and_writes_its_results(tmp_path):
    table = machines().assign(kind=np.array(list("abc"))[KINDS], id=range(90))
    data = write_table(tmp_path / "data.csv", table)
    files = [tmp_path / name for name in ("labels.csv", "model.json", "tree.png")]
    options = ["--labels", files[0], "-o", files[1], "--plot", files[2]]
    outcome = run_command("cluster", data, "-k", 3, "--compare", "KIND", *options)
    assert "standard deviation" in outcome.out
    assert "Rows by kind" in outcome.out
    assert "'id'" in outcome.err
    labelled = pd.read_csv(files[0])
    assert labelled.groupby("cluster")["kind"].nunique().tolist() == [1, 1, 1]
    np.testing.assert_array_equal(fewfit.load(files[1]).predict(machines()), labelled["cluster"])
    assert files[2].read_bytes().startswith(b"\x89PNG")
    assert "own units" in run_command("cluster", data, "--scale", "none").out


def test_command_selects_among_variables_in_rows(tmp_path):
    genes = np.random.default_rng(0).normal(size=(50, 40))
    genes[17, :20] += 30
    table = pd.DataFrame(genes, [f"g{j}" for j in range(50)], [f"p{i}" for i in range(40)])
    data = write_table(tmp_path / "genes.csv", table.rename_axis("gene").reset_index())
    options = ["--variables-in-rows", "--select", "--scale", "none", "--json"]
    results = run_command("cluster", data, *options).json()
    assert (results["variables"], results["sizes"], results["frequency"]) == (
        ["g17"],
        [20, 20],
        [1],
    )


def test_command_refusals(tmp_path):
    data = write_table(tmp_path / "data.csv", machines())
    assert "--clusters" in refusal("cluster", data, "-k", "0")
    assert "at least 91 rows" in refusal("cluster", data, "-k", "91")
    assert "--no-refine" in refusal("cluster", data, "--select", "--no-refine")
    assert "overwritten" in refusal("cluster", data, "--labels", data)
