import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from commands import refusal, run_command, write_table
from fewfit.cli.main import COMMANDS
from fewfit.cli.output import say, write_csv
from fewfit.files.reader import read_table
from fewfit.table.names import Names
from fewfit.table.roles import usable_inputs
from helpers import run_python


def test_help_lists_every_command_without_the_numerical_stack():
    script = """
import atexit, sys
from fewfit.cli.main import main
heavy = {"numpy", "pandas", "scipy", "sklearn", "matplotlib", "fewfit._core"}
atexit.register(lambda: print("heavy:", sorted(heavy & set(sys.modules))))
main(["--help"])
"""
    text = run_python("-c", script)
    assert "heavy: []" in text
    assert all(f"  {name} " in text for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    assert f"Usage: fewfit {name}" in run_command(name, "--help").out


def test_bad_input_is_one_line_from_a_real_process(tmp_path):
    arguments = [sys.executable, "-m", "fewfit", "fit", tmp_path / "absent.csv"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == f"Error: {tmp_path / 'absent.csv'}: No such file or directory.\n"


def test_an_output_may_not_be_an_input_under_any_name(tmp_path):
    data = write_table(tmp_path / "data.csv", {"x": [1, 5, 3], "y": [2, 4, 7]})
    before = data.read_bytes()
    os.link(data, tmp_path / "linked.csv")
    (tmp_path / "pointer.csv").symlink_to(data)
    for name in ["data.csv", "linked.csv", "pointer.csv"]:
        assert "overwritten" in refusal("fit", data, "-o", tmp_path / name)
    assert "folder does not exist" in refusal("fit", data, "-o", tmp_path / "no" / "model.json")
    assert data.read_bytes() == before


def test_csv_output_keeps_formulas_as_text_and_reads_back(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-2+3", "+", "-", "plain"]
    write_csv(pd.DataFrame({"=name": texts, "n": -1.5}), tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert written["'=name"].tolist() == ["'=1+1", "'@SUM(A1)", "'-2+3", "+", "-", "plain"]
    assert written["n"].eq(-1.5).all()
    assert read_table(tmp_path / "out.csv")["=name"].tolist() == texts


def test_terminal_codes_are_spelt_out(capsys):
    say("a\x1b[2Jb")
    assert capsys.readouterr().out == "a\\x1b[2Jb\n"


def test_names_match_exactly_first_and_then_loosely():
    names = Names(["t", "T", "Flow rate", "a,b"])
    assert names.find_all(["T", "flow_RATE,t", "a,b"]) == ["T", "Flow rate", "t", "a,b"]
    with pytest.raises(ValueError, match="Did you mean 'Flow rate'"):
        names.find("flowrat")
    with pytest.raises(ValueError, match="could be any"):
        Names(["ab", "AB"]).find("Ab")


def test_columns_that_are_no_inputs_are_left_out_with_the_reason():
    rows = np.arange(30)
    table = pd.DataFrame(
        {
            "n": rows + 1,
            "part_id": 7000 + rows[::-1] * 3,
            "name": [f"pump {i}" for i in rows],
            "day": pd.date_range("2021-01-01", periods=30),
            "site": "north",
            "notes": np.nan,
            "year": 1990 + rows,
            "humid": np.sqrt(rows),
        }
    )
    inputs, left_out = usable_inputs(table)
    assert list(inputs) == ["year", "humid"]
    assert left_out == {
        "n": "a row number",
        "part_id": "an identifier",
        "name": "an identifier",
        "day": "a date",
        "site": "constant",
        "notes": "empty",
    }
    assert list(usable_inputs(table, keep=["day"])[0]) == ["day", "year", "humid"]
    assert list(usable_inputs(table[["n", "site"]])[0]) == ["n"]
