import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from fewfit.blocks.table import Blocks, is_dask, map_rows
from fewfit.table.schema import Schema

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(200, 3)), RNG.normal(size=200)
WEIGHTS = np.where(np.arange(200) < 40, 0, RNG.integers(0, 3, 200))
SCHEMA = Schema.infer(X)


def moments(block):
    weighted = block.targets.iloc[:, 0].to_numpy() * (1 if block.weights is None else block.weights)
    return weighted @ block.codes, len(block.codes)


def as_frame(**columns):
    return dd.from_pandas(pd.DataFrame(X, columns=list("abc")).assign(**columns), npartitions=7)


@pytest.mark.parametrize(
    "form", ["arrays", "other chunks", "frame", "unknown lengths", "in memory"]
)
def test_sums_and_samples_do_not_depend_on_the_form(form):
    array, frame = da.from_array(X, chunks=(9, 2)), as_frame(y=Y, w=WEIGHTS)
    blocks = Blocks(
        *{
            "arrays": (array, da.from_array(Y, 9), da.from_array(WEIGHTS, 9)),
            "other chunks": (array, da.from_array(Y, 50), da.from_array(WEIGHTS, 7)),
            "frame": (frame[list("abc")], frame.y, frame.w),
            "unknown lengths": (frame[list("abc")].values, frame.y.values, frame.w.values),
            "in memory": (frame[list("abc")], pd.Series(Y), list(WEIGHTS)),
        }[form]
    )
    total, rows = blocks.sum(moments, SCHEMA)
    np.testing.assert_allclose(total, (Y * WEIGHTS) @ X)
    kept = np.flatnonzero(WEIGHTS)
    assert rows == blocks.counts.sum() == len(kept)
    chosen = np.sort(np.random.default_rng(5).choice(kept, 30, replace=False))
    for got, whole in zip(blocks.sample(30, seed=5), (X, Y, WEIGHTS), strict=True):
        np.testing.assert_array_equal(got, whole[chosen])


def test_a_small_table_is_its_own_sample_with_its_categories():
    pieces = [pd.DataFrame({"c": pd.Categorical(codes)}) for codes in ([1, 2], [3, 1])]
    table = dd.from_map(lambda i: pieces[i], [0, 1], meta=pieces[0][:0], enforce_metadata=False)
    sample, y, weights = Blocks(table).sample(100)
    assert Schema.infer(sample).columns[0].categories == ("1", "2", "3")
    assert (sample["c"].tolist(), y, weights) == ([1, 2, 3, 1], None, None)


def test_empty_blocks_are_passed_over():
    frame = as_frame(y=Y, late=np.arange(200) >= 100)
    frame = frame[frame.late]
    total, _ = Blocks(frame[list("abc")], frame.y).sum(moments, SCHEMA)
    np.testing.assert_allclose(total, Y[100:] @ X[100:])
    firsts = map_rows(lambda table: table.to_numpy()[:, 0], frame[list("abc")], like=Y)
    assert is_dask(firsts)
    np.testing.assert_array_equal(firsts.compute(), X[100:, 0])


def test_bad_input_is_refused_with_its_place():
    array, bad = da.from_array(X, chunks=(50, 3)), X.copy()
    bad[120, 1] = np.inf
    with pytest.raises(ValueError, match=r"block 2.*'x1' holds infinity, first in row 20"):
        Blocks(da.from_array(bad, chunks=(50, 3)), Y).sum(moments, SCHEMA)
    with pytest.raises(ValueError, match="200 rows, but y"):
        Blocks(array, Y[1:])
    with pytest.raises(ValueError, match="4 blocks of rows, but y has 7"):
        Blocks(array, as_frame().a)
    with pytest.raises(ValueError, match="at least 1 row"):
        Blocks(array, Y, np.zeros(200)).sample(5)
