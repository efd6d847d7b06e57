"""The kernels' tests set FEWFIT_ISA, and would all run one path if it were ignored."""

import subprocess
import sys

import pytest

from helpers import INSTRUCTION_SETS, run_python

_NAME = "from fewfit import _core; print(_core.instruction_set())"


@pytest.mark.parametrize("limit", INSTRUCTION_SETS)
def test_the_variable_limits_the_instruction_set(limit):
    widest = run_python("-c", _NAME, FEWFIT_ISA="").strip()
    expected = min(widest, limit, key=INSTRUCTION_SETS.index)
    assert run_python("-c", _NAME, FEWFIT_ISA=limit).strip() == expected


def test_the_named_kernels_are_the_ones_that_run():
    if run_python("-c", _NAME, FEWFIT_ISA="").strip() == "baseline":
        pytest.skip("this processor has only the baseline kernels")
    # Wider vectors add in another order, and fuse products with sums, so the last digits differ.
    script = (
        "import numpy as np, fewfit; x = np.random.default_rng(0).normal(size=(999, 6)); "
        "print(fewfit.PWARegressor(1).fit(x[:, 1:], x[:, 0]).coef_.tolist())"
    )
    narrow, wide = (run_python("-c", script, FEWFIT_ISA=limit) for limit in ("baseline", ""))
    assert narrow != wide


def test_an_unknown_name_is_refused(monkeypatch):
    monkeypatch.setenv("FEWFIT_ISA", "sse9")
    done = subprocess.run([sys.executable, "-c", _NAME], capture_output=True, text=True)
    assert "FEWFIT_ISA must be baseline, avx2 or avx512, got sse9" in done.stderr
