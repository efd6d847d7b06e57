import numpy as np
import pandas as pd
import pytest

from fewfit import mdl_scores

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("rows", [500, 90_000])
def test_arrays_score_as_in_memory(rows, numeric):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 5))
    y = X[:, 0] + np.abs(X[:, 1]) + np.sign(X[:, 2] * X[:, 3]) / 2
    y = y if numeric else y > 1
    blocks = da.from_array(X, chunks=(rows // 7, 2)), da.from_array(y, chunks=rows // 3)
    np.testing.assert_allclose(mdl_scores(*blocks), mdl_scores(X, y), rtol=0.01, atol=2e-4)
    assert (mdl_scores(*blocks, pairs=True) > 0).tolist() == [True] * 4 + [False]


def test_frames_whose_blocks_hold_different_classes():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"kind": random.choice(list("abcd"), 80_000), "w": random.random(80_000)})
    table["y"] = np.where(random.random(80_000) < 0.7, table["kind"], "b")
    table.loc[5, "y"] = "once"
    table = table.sort_values("y", ignore_index=True)
    blocks = dd.from_pandas(table, npartitions=9)
    scores = mdl_scores(blocks[["kind"]], blocks["y"], sample_weight=blocks["w"])
    np.testing.assert_allclose(
        scores, mdl_scores(table[["kind"]], table["y"], sample_weight=table["w"])
    )
