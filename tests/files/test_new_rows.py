"""A model reads new rows as its training rows were read."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import fewfit
from commands import refusal, run_command
from fewfit import PWARegressor, predict_table, read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X = np.arange(1, 41) / 2
ZONES = {"EU": 0, "NA": 100, "1.1": 20, "1.10": 30, "007": 40, "CO": 50, "open": 60}


@pytest.fixture
def trained(read, tmp_path):
    """Fits y = x, where the cells of `a` stand for x, and gives a function that predicts text."""

    def trained(cells, y=X, separator=",", **options):
        written = pd.DataFrame({"a": cells, "y": y})
        text = written.to_csv(index=False, sep=separator, decimal="," if separator == ";" else ".")
        table = read(text, **options)
        fewfit.save(PWARegressor(n_modes=1).fit(table[["a"]], table["y"]), tmp_path / "m.json")

        def predict(text, **options):
            (tmp_path / "new.csv").write_text(text, "utf-8")
            model = fewfit.load(tmp_path / "m.json")
            return predict_table(model, tmp_path / "new.csv", **options)["prediction"].to_numpy()

        return predict

    return trained


def near(*values):
    return pytest.approx(values, rel=1e-3, abs=0.05)


def test_a_unit_is_remembered_and_bare_numbers_are_in_it(trained):
    predict = trained([f"{x} kg" for x in X])
    assert predict("a\n5 kg\n6kg\n7\n") == near(5, 6, 7)
    with pytest.raises(ValueError, match=r"line 3, has '5000 g'.*numbers in kg"):
        predict("a\n5 kg\n5000 g\n")
    with pytest.raises(ValueError, match="'5000 g'"):
        trained(X)("a\n5000 g\n")


def test_a_percentage_needs_its_sign(trained):
    predict = trained([f"{x}%" for x in X])
    assert predict("a\n10%\n") == near(10)
    with pytest.raises(ValueError, match=r"'10'.*numbers in %"):
        predict("a\n10\n")


def test_the_decimal_mark_is_remembered(trained):
    predict = trained(X, separator=";")
    assert predict("a;b\n1.234;1\n1,234;1\n") == near(1234, 1.234)
    assert predict("a,b\n1.234,1\n2.5,1\n") == near(1.234, 2.5)
    for contrary in ["a,b\n1.234,1\n", "a;b\n1.234;1\n2.5;1\n"]:
        with pytest.raises(ValueError, match="`decimal="):
            predict(contrary)
        assert predict(contrary, decimal=".")[:1] == near(1.234)


def test_marks_for_missing_values_are_remembered(trained):
    predict = trained([-999, *X[1:]], missing="-999")
    assert predict("a,b\n-999,1\n-999.0,1\n").tolist() == predict("a,b\n,1\nNA,1\n").tolist()


def test_the_order_of_dates_is_remembered(trained):
    days = pd.date_range("2021-03-01", periods=40)
    predict = trained(days.strftime("%m/%d/%Y"), y=np.arange(40.0) + 0.5)
    assert predict("a\n03/04/2021\n2021-04-03\n") == near(3.5, 33.5)
    with pytest.raises(ValueError, match=r"'25/03/2021'.*mdy"):
        predict("a\n25/03/2021\n")


def test_labels_stay_as_written_whatever_their_neighbours(trained):
    predict = trained([*ZONES] * 6, y=np.array([*ZONES.values()] * 6) + 0.5, missing="none")
    assert predict("a\n1.10\n")[0] != pytest.approx(predict("a\n1.1\n")[0], abs=5)
    assert predict("a\n7\nOPEN\n") == near(*predict("a\n007\nopen\n"))
    assert predict("a\nCo\n") == near(*predict("a\nunseen\n"))
    predict = trained(["EU", "NA"] * 20, y=[0.5, 100.5] * 20)
    assert predict("a\nNA\n") == near(100.5)


def test_a_category_of_0_and_1_matches_flags(trained, tmp_path):
    predict = trained([0, 1] * 20, y=[0.5, 9.5] * 20, categorical="a")
    assert predict("a\nTRUE\nfalse\n1.0\n") == near(9.5, 0.5, 9.5)
    flags = pd.DataFrame({"a": [True, False]})
    assert fewfit.load(tmp_path / "m.json").predict(flags) == near(9.5, 0.5)


def test_a_model_fitted_on_a_frame_reads_what_the_file_shows(read):
    model = PWARegressor(n_modes=1).fit(pd.DataFrame({"a": X}), X)
    assert model.notation_ is None
    assert read("a\n10%\n", like=model)["a"].tolist() == [0.1]
    assert read("a;b\n1,234;1\n2,5;1\n", like=model)["a"].tolist() == [1.234, 2.5]


def test_dynamic_models_remember_too(read):
    days = pd.date_range("2021-03-01", periods=40).strftime("%d/%m/%Y")
    rows = [f"{day},{5 + np.sin(x * x):.2f} kg,{x}" for day, x in zip(days, X, strict=True)]
    table = read("\n".join(["day,u,y", *rows])).set_index("day")
    for model in [
        fewfit.NARX(y_lags=1, u_lags=1).fit(table[["u"]], table["y"]),
        fewfit.Forecaster().fit(table["y"], table[["u"]]),
    ]:
        model = pickle.loads(pickle.dumps(model))
        new = read("day,u\n03/04/2021,5\n", like=model)
        assert new.iloc[0].tolist() == [pd.Timestamp("2021-04-03"), 5]
        for faulty in ["day,u,y\n03/04/2021,5 g,1\n"]:
            with pytest.raises(ValueError, match="was read as numbers"):
                read(faulty, like=model)


def test_predict_copies_each_cell_and_writes_each_row(trained, tmp_path):
    trained(X)
    rows = ["1E5,+4912345,NA,1.0", "2E3,-5 kg, x ,01", ",,,", '"a,""b""","1\n2",1.10,2', "3,3,3,4"]
    text = "\n".join(["part,phone,note,a", *rows, "=1+1,'=2,-2+3,7.0\n"])
    out = run_command("predict", tmp_path / "m.json", "-", stdin=text.encode()).out
    written, given = (pd.read_csv(io.StringIO(t), dtype=str, na_filter=False) for t in (out, text))
    assert written.iloc[:-1, :-1].equals(given[:-1])
    assert written.iloc[-1, :-1].tolist() == ["'=1+1", "'=2", "'-2+3", "7.0"]
    rows = run_command("predict", tmp_path / "m.json", "-", "--json", stdin=b"n,z,a\n1,01,2.50\n")
    assert rows.json() == [{"n": 1, "z": "01", "a": 2.5, "prediction": pytest.approx(2.5)}]
    assert "--decimal ," in refusal("predict", tmp_path / "m.json", "-", stdin=b"a;b\n1,234;1\n")


def test_cluster_labels_come_beside_the_cells_as_written(tmp_path):
    rows = [f"0{100 + i},{i // 5 * 50 + i}.50%" for i in range(10)]
    arguments = ["cluster", "-", "-k", 2, "--columns", "a", "--labels", tmp_path / "out.csv"]
    run_command(*arguments, stdin="\n".join(["zip,a", *rows]).encode())
    assert [line[:-2] for line in (tmp_path / "out.csv").read_text().split()[1:]] == rows


def test_contributions_sum_to_the_prediction(trained, tmp_path):
    trained(X)
    arguments = ["predict", tmp_path / "m.json", "-", "--contributions", "--only"]
    table = run_command(*arguments, stdin=b"a\n3\n").table()
    assert list(table) == ["contribution_base", "contribution_a", "prediction"]
    assert table.iloc[0, :2].sum() == pytest.approx(3)


def test_a_frame_keeps_its_index_and_a_refit_forgets_the_file(read):
    table = read("a,y\n" + "".join(f"{x} kg,{x}\n" for x in X))
    model = PWARegressor(n_modes=1).fit(table[["a"]][5:], table["y"][5:])
    assert [(column.name, column.unit) for column in model.notation_.columns] == [("a", "kg")]
    assert predict_table(model, table[7:9])["prediction"].to_dict() == pytest.approx({7: 4, 8: 4.5})
    assert model.fit(X[:, None], X).notation_ is None


def test_a_table_that_was_read_can_be_written_as_parquet(read, tmp_path):
    read("a\n5 kg\n").to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet")["a"].tolist() == [5]


@pytest.mark.parametrize(
    "command",
    [
        "fit -t y --max-nodes 1 --no-score",
        "fit -t y --model pwa --modes 1 --no-score --time t",
        "discover -t y --effort 0.05",
        "rank -t y",
        "rules -t high --no-score",
        "cluster -k 2",
        "identify -t y --columns u --model linear",
        "identify -t y --columns u --model ode",
        "forecast -t y --inputs u --steps 1",
    ],
)
def test_every_command_saves_how_its_table_was_read(command, tmp_path):
    u, y = np.sin(np.arange(60) ** 2 / 90), [0.0]
    for value in u[1:]:
        y.append(0.3 * y[-1] + value)
    table = pd.DataFrame({"t": np.arange(60) / 2, "u": u, "high": u > 0, "y": [*y[:-1], None]})
    table["u"] = table["u"].map("{:.4f} kg".format).str.replace(".", ",")
    table.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    name, *options = command.split()
    run_command(name, tmp_path / "a.csv", *options, "-o", tmp_path / "m.json")
    notation = fewfit.load(tmp_path / "m.json").notation_
    assert notation.decimal == ","
    assert {column.name: column.unit for column in notation.columns}["u"] == "kg"
    (tmp_path / "b.csv").write_text((tmp_path / "a.csv").read_text().replace("kg", "g"))
    applying = {"identify": ["simulate"], "forecast": ["forecast", "--future"]}.get(
        name, ["predict"]
    )
    assert "in kg" in refusal(applying[0], tmp_path / "m.json", *applying[1:], tmp_path / "b.csv")
