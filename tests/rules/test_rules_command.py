import pytest

from commands import refusal, run_command, write_table
from rule_tables import plant


@pytest.fixture
def path(tmp_path):
    X, y = plant(400)
    return write_table(tmp_path / "plant.csv", X.assign(state=y))


@pytest.mark.parametrize("model", ["hamming", "multi"])
def test_fit_show_and_predict(path, model):
    saved, picture = path.with_name("model.json"), path.with_name("rules.svg")
    done = run_command(
        "rules", path, "--keep", "built", "--model", model, "-o", saved, "--plot", picture
    )
    assert done.out.startswith(run_command("show", saved).out)
    assert "Error in state on" in done.out
    assert "pressure" in picture.read_text()
    predicted = run_command("predict", saved, path).table()["prediction"]
    assert (predicted == plant(400)[1]).mean() > 0.95


def test_json_and_limits(path):
    results = run_command("rules", path, "--json", "--max-rules", 1, "--max-conditions", 1).json()
    assert results["variables"] == ["pressure"]
    assert [rule["rule"] for rule in results["rules"]] == [1, 2]


def test_refusals(path):
    assert "400 different numbers" in refusal("rules", path, "--target", "pressure")
    assert "--model hamming" in refusal("rules", path, "--model", "naive", "--max-rules", 3)
