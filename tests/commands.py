"""Runs the `fewfit` command inside the test process."""

import io
import json
import warnings
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

import pandas as pd
import pytest

from fewfit.cli.main import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def table(self):
        return pd.read_csv(io.StringIO(self.out))


def run_command(*arguments, stdin=b""):
    """The outcome of a command that must succeed."""
    outcome = _run(arguments, stdin)
    assert outcome.code == 0, outcome.err
    return outcome


def refusal(*arguments, stdin=b""):
    """The message of a command that must fail, without a traceback or any result."""
    outcome = _run(arguments, stdin)
    assert outcome.code != 0, outcome.out
    assert outcome.out == ""
    assert outcome.err.count("Error:") == 1, outcome.err
    return outcome.err.partition("Error: ")[2].strip()


def write_table(path, table):
    pd.DataFrame(table).to_csv(path, index=False)
    return path


def _run(arguments, stdin):
    out, err = io.StringIO(), io.StringIO()
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        warnings.catch_warnings(),
        pytest.raises(SystemExit) as exit_,
    ):
        warnings.simplefilter("always", UserWarning)
        main([str(argument) for argument in arguments])
    return Outcome(exit_.value.code or 0, out.getvalue(), err.getvalue())
