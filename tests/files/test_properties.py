import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewfit import GMDHRegressor, PWARegressor, predict_table, read_table
from fewfit.files.writer import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXAMPLES = int(os.environ.get("FEWFIT_EXAMPLES", 40))
TRICKY = [
    *["Total", "Mean", "NA", "CO", "Co", "1.1", "1.10", "007", "kg", "-", "?", "# a", "#1", "a;b"],
    *["a,b", "a|b", 'a "b"', "a\nb", "New York", "5 kg", "1,5", "=1+1", "true"],
]
CELLS = {
    float: st.floats(-1e6, 1e6) | st.sampled_from([1.0, 2.0, 3.0]),
    "Int64": st.integers(-5, 5),
    "boolean": st.booleans(),
    "datetime64[us]": st.dates(pd.Timestamp("1950").date(), pd.Timestamp("2100").date()),
    "string": st.sampled_from(TRICKY),
    object: st.text("abAB1 ,;é", min_size=1, max_size=4).filter(str.strip),
}
NAMES = ["a", "flow rate", "Total", "m", "x;y", "kg", "p,q", "#", "T (°C)", "# of runs", "id"]


@st.composite
def frames(draw):
    rows, columns = draw(st.integers(1, 8)), {}
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True)):
        dtype = draw(st.sampled_from(list(CELLS)))
        cells = CELLS[dtype] | st.none() if draw(st.booleans()) else CELLS[dtype]
        columns[name] = pd.Series(draw(st.lists(cells, min_size=rows, max_size=rows)), dtype=dtype)
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def written(frame, folder, ending):
    path = folder / f"table.{ending}"
    getattr(frame, f"to_{ending.replace('xlsx', 'excel')}")(path, index=False)
    return path


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
@settings(max_examples=EXAMPLES)
@given(frame=frames())
def test_a_frame_that_pandas_wrote_keeps_every_row_or_is_refused(folder, ending, frame):
    # A workbook holds no value for a formula that was never run.
    frame = frame.replace("=1+1", "x") if ending == "xlsx" else frame
    filled = np.flatnonzero(frame.notna().any(axis=1))
    rows = len(frame) if ending == "parquet" else max(filled, default=-1) + 1
    try:
        table = read_table(written(frame, folder, ending))
    except ValueError as error:
        has_text = any(dtype in (object, "string") for dtype in frame.dtypes)
        assert ending != "parquet"
        assert "no rows" in str(error) if not rows else has_text and "=`" in str(error)
        return
    assert (list(table), len(table)) == (list(frame), rows)
    for name in frame.select_dtypes("number"):
        expected = frame[name][:rows].to_numpy(float, na_value=np.nan)
        np.testing.assert_allclose(table[name].to_numpy(float, na_value=np.nan), expected, 1e-14)


def measurements(rows=120):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "zone": random.choice(["EU", "NA", "AS"], rows),
            "doors": random.choice(["2", "4", "more"], rows),
            "grade": random.choice(["CO", "Co", "low", None], rows),
            "flow": np.where(random.random(rows) < 0.1, np.nan, random.uniform(0, 3000, rows)),
            "on": random.random(rows) < 0.5,
            "day": pd.Timestamp("2021") + pd.to_timedelta(random.integers(0, 300, rows), "D"),
            "wait": pd.to_timedelta(random.integers(0, 200_000, rows), "s"),
        }
    ).round({"flow": 0})
    codes = table.apply(lambda column: pd.factorize(column, sort=True)[0])
    return table.assign(y=(codes / codes.std()).sum(axis=1).round(3))


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_a_file_and_its_frame_give_the_same_model(folder, ending):
    # pandas writes a duration to a workbook as a number of days.
    frame = measurements().drop(columns=["wait"] * (ending == "xlsx"))
    tables = frame, read_table(written(frame, folder, ending))
    models = [GMDHRegressor(max_nodes=2).fit(t.drop(columns="y"), t["y"]) for t in tables]
    assert models[0].model_.schema == models[1].model_.schema
    assert models[0].formula() == models[1].formula()


@pytest.fixture(scope="module")
def fitted(folder):
    """The lines of a file with many spellings, its model, and its results."""
    table = measurements()
    table["flow"] = [f"{flow:,.0f}".replace(",", ".") for flow in table["flow"]]
    table["day"] = table["day"].dt.strftime("%d/%m/%Y")
    table["share"] = [f"{i % 17},5%" for i in range(len(table))]
    table = table.astype({"on": object})
    table.loc[5::20] = None
    table.to_csv(path := folder / "whole.csv", sep=";", decimal=",", index=False)
    table = read_table(path).dropna(subset="y")
    model = PWARegressor(n_modes=1).fit(table.drop(columns="y"), table["y"])
    assert model.used_columns().sum() >= 7
    return path.read_text().splitlines(), model, predict_table(model, path)["prediction"]


@settings(max_examples=EXAMPLES)
@given(rows=st.lists(st.integers(0, 119), min_size=1, max_size=6).filter(lambda r: r[-1] % 20 != 5))
def test_a_row_has_the_same_result_beside_any_others(folder, fitted, rows):
    lines, model, whole = fitted
    (folder / "some.csv").write_text("\n".join([lines[0], *(lines[1 + row] for row in rows)]))
    some = predict_table(model, folder / "some.csv")["prediction"]
    np.testing.assert_allclose(some, whole[rows], rtol=1e-12)


@settings(max_examples=EXAMPLES)
@given(frame=frames())
def test_the_writer_writes_what_pandas_would(folder, frame):
    write_csv(frame, folder / "ours.csv")
    ours, theirs = (
        pd.read_csv(path, skip_blank_lines=False)
        for path in (folder / "ours.csv", written(frame.replace("=1+1", "'=1+1"), folder, "csv"))
    )
    pd.testing.assert_frame_equal(ours, theirs)
