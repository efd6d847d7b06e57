import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import default_client

from clusters import local_cluster
from commands import refusal, run_command
from fewfit import GMDHRegressor, read_table, save
from fewfit.cli.workers import Workers, connected
from fewfit.files import pieces
from fewfit.files.dialect import Dialect
from fewfit.files.large import read_large
from fewfit.files.plan import Plan


def in_pieces(path, **dialect):
    frame = read_large(path, Dialect(**dialect), Plan(), path.parent, piece_bytes=700)
    assert frame.npartitions > 3
    return frame.compute().reset_index(drop=True)


def measurements(rows=200):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"run": np.arange(rows), "flow": rng.normal(size=rows).round(3)})
    table["valve"] = np.where(table["run"] < 0.8 * rows, rng.choice(["open", "shut"], rows), "7")
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(table["run"] % 999, "D")
    table["yield"] = (
        table["flow"] ** 2 + (table["valve"] == "open") + rng.normal(0, 0.1, rows)
    ).round(3)
    table.loc[3::50, "yield"] = None
    return table


def as_text(table, **options):
    return table.to_csv(index=False, **options)


LABELS = ["beta", "rc", "dev"] * 40 + ["1.1", "1.10", "007", "7"] * 20
FILES = {
    "plain": as_text,
    "title, semicolons, totals": lambda t: (
        "\ufeffReport\r\n\r\n"
        + as_text(t, sep=";", decimal=",", lineterminator="\r\n")
        + f"Total;{t.flow.sum()};;;{t['yield'].sum()}\r\n".replace(".", ",")
    ),
    "late labels": lambda t: as_text(t.assign(valve=np.where(t.run % 9 < 4, "NA", "EU"), v=LABELS)),
    "units and dates": lambda t: as_text(
        t.assign(flow=t.flow.map("{} kg".format), day=t.day + pd.Timedelta(days=12)),
        date_format="%d/%m/%Y",
    ),
    "old line ends": lambda t: as_text(t, lineterminator="\r"),
    "line breaks in cells": lambda t: as_text(t.assign(note='a\n"b"\nc')),
    "an inch mark": lambda t: as_text(t).replace("shut", 'pipe 5"', 1),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", FILES)
def test_text_in_pieces_is_the_table_read_whole(form, tmp_path):
    path = tmp_path / "log.csv"
    path.write_bytes(FILES[form](measurements()).encode())
    whole = read_table(path)
    assert len(whole) == 200
    pd.testing.assert_frame_equal(in_pieces(path).astype(object), whole.astype(object))


def test_parquet_in_pieces_is_the_table_read_whole(tmp_path):
    measurements().set_index("day").to_parquet(tmp_path / "log.parquet", row_group_size=10)
    pd.testing.assert_frame_equal(
        in_pieces(tmp_path / "log.parquet"), read_table(tmp_path / "log.parquet")
    )


def test_words_among_numbers_are_named_with_their_line(tmp_path):
    table = measurements().astype({"flow": object})
    table.loc[150, "flow"] = "broken"
    table.to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(ValueError, match=r"(?s)log.csv: .*'flow'.*line 152"):
        in_pieces(tmp_path / "log.csv")
    table.loc[:149, "flow"], table.loc[150:, "flow"] = 1.5, "off"
    table.to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(ValueError, match="'flow'"):
        in_pieces(tmp_path / "log.csv")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "log.csv"
    measurements(60_000).to_csv(path, index=False)
    return path


def test_commands_on_a_named_scheduler_agree_with_those_in_memory(log, monkeypatch):
    monkeypatch.setattr("fewfit.cli.large._SAMPLE_CELLS", 10_000)

    def both(*arguments):
        outcome = run_command(*arguments, "--json", "--scheduler", client.scheduler.address)
        return outcome, outcome.json(), run_command(*arguments, "--json").json()

    with local_cluster() as client:
        outcome, large, whole = both("fit", log, "--max-nodes", 1)
        assert "Left out 1,200 rows" in outcome.err
        for key in ("rows", "variables"):
            assert large[key] == whole[key]
        assert large["left_out"] == {"run": "a row number", "day": "a date"}
        _, large, whole = both("cluster", log, "-k", 2, "--columns", "flow")
        assert large["inertia"] == pytest.approx(whole["inertia"], rel=0.01)
        assert sum(large["sizes"]) == 60_000
        _, large, whole = both("fit", log, "--max-nodes", 1, "--no-score", "--ignore", "valve,day")
        assert large["variables"] == whole["variables"] == ["flow"]
        _, large, whole = both("rank", log, "--no-pairs")
        assert [row["variable"] for row in large["over_all_rows"]] == ["flow", "valve"]


def test_fit_starts_workers_of_its_own(log):
    arguments = ["--target", "valve", "--columns", "run", "--max-nodes", 0, "--no-score", "--json"]
    results = run_command("fit", log, "--memory", "600MB", *arguments).json()
    assert (results["kind"], results["rows"]) == ("GMDHClassifier", 60_000)


def test_local_workers_serve_no_pages_and_take_no_well_known_port():
    with connected(Workers(memory="600MB"), 1):
        scheduler = default_client().cluster.scheduler
        server = scheduler.http_server
        assert (server.address, server.port != 8787) == ("127.0.0.1", True)
        assert not scheduler.http_application.wildcard_router.rules


def test_a_model_fitted_in_blocks_remembers_how_its_file_was_read(tmp_path):
    table = measurements().dropna()
    table.assign(flow=table.flow.map("{} kg".format)).to_csv(tmp_path / "log.csv", index=False)
    frame = read_large(tmp_path / "log.csv", Dialect(), Plan(), tmp_path, piece_bytes=2000)
    model = GMDHRegressor(max_nodes=1).fit(frame[["flow"]], frame["yield"])
    assert [column.unit for column in model.notation_.columns] == ["kg"]


def test_a_terminated_command_leaves_no_rows_behind(log, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    command = [sys.executable, "-m", "fewfit", "fit", log, "--memory", "600MB"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as child:
        while child.poll() is None and not any(temporary.glob("fewfit-*/*")):
            time.sleep(0.05)
        child.terminate()
    assert child.returncode != 0
    assert not any(temporary.glob("fewfit-*"))


def test_what_cannot_be_done_in_blocks_is_refused(log, tmp_path):
    measurements().to_csv(tmp_path / "log.csv.gz")
    assert "compressed" in refusal("fit", tmp_path / "log.csv.gz", "--scheduler", "local")
    assert "--group needs it whole" in refusal("fit", log, "--memory", "1GB", "--group", "valve")
    assert "at least 500MB" in refusal("fit", log, "--memory", "1MB")
    assert "No such file" in refusal("fit", tmp_path / "absent.csv", "--memory", "1GB")


def test_predict_in_pieces_writes_what_it_would_whole(log, tmp_path, monkeypatch):
    table = measurements().dropna()
    save(GMDHRegressor(max_nodes=1).fit(table[["flow"]], table["yield"]), tmp_path / "model.json")
    whole = run_command("predict", tmp_path / "model.json", log)
    monkeypatch.setattr(pieces, "ALWAYS_FITS", 0)
    monkeypatch.setattr(pieces, "cut", partial(pieces.cut, size=500_000))
    assert run_command("predict", tmp_path / "model.json", log) == whole
    assert whole.err.count("outside the range") == 1
