"""The core's passes over a table, against NumPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewfit._core import table
from helpers import INSTRUCTION_SETS, run_python

LAYOUTS = {
    "by rows": lambda x: x,
    "by columns": np.asfortranarray,
    "some columns": lambda x: np.c_[x, x][:, : x.shape[1]],
    "strided": lambda x: np.repeat(np.repeat(x, 2, 0), 3, 1)[::2, ::3],
    "backwards": lambda x: x[::-1, ::-1],
    "single precision": lambda x: x.astype(np.float32),
    "misaligned": lambda x: np.frombuffer(b"." + x.tobytes(), offset=1).reshape(x.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@given(
    rows=st.sampled_from([1, 2, 15, 16, 257, 700]),
    columns=st.sampled_from([1, 2, 7, 300]),
    odd=st.lists(st.sampled_from([np.nan, np.inf, -np.inf, -0.0, 9.0]), max_size=2),
    seed=st.integers(0, 99),
)
def test_each_agrees_with_numpy(layout, rows, columns, odd, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(-1, 2, (rows, columns)).astype(float)
    x.flat[rng.integers(x.size, size=len(odd))] = odd
    x = LAYOUTS[layout](x[rng.integers(rows, size=rows)] if seed % 2 else x)
    assert table.all_finite(x) == np.isfinite(x).all()
    np.testing.assert_array_equal(table.extremes(x), [x.min(axis=0), x.max(axis=0)])
    counts = zip(range(columns), (np.abs(x) > 1).sum(axis=0), np.isnan(x).sum(axis=0), strict=True)
    assert table.strays(x, -np.ones(columns), np.ones(columns)) == [c for c in counts if any(c[1:])]
    spelt = np.array([(row + 0).tobytes() for row in np.nan_to_num(x, nan=5)], dtype=object)
    np.testing.assert_array_equal(table.row_codes(x), pd.factorize(spelt)[0])


@pytest.mark.parametrize("isa", INSTRUCTION_SETS[:-1])
def test_narrower_instruction_sets(isa):
    run_python("-m", "pytest", "-q", __file__, "-k", "agrees", FEWFIT_ISA=isa)
