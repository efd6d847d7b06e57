"""Fits on a Dask cluster of two worker processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import rmse, table, timed
from fewfit import PDDP, GMDHRegressor, mdl_scores

COLUMNS = 16
WORKER_BYTES = 500 * 10**6


def rows(count: int, seed: int) -> np.ndarray:
    """Eight loose groups of rows, and in the last column a smooth target with noise of 0.1."""
    rng = np.random.default_rng(seed)
    values = rng.random((COLUMNS + 1, count)).T
    values[:, :3] += rng.integers(0, 2, (count, 3))
    a, b, c, d = values[:, :4].T
    values[:, -1] = np.sin(2 * a) * b + np.sqrt(c) * d + rng.normal(0, 0.1, count)
    return values


def in_blocks(blocks: int, each: int) -> Any:
    import dask.array

    chunks = ((each,) * blocks, (COLUMNS + 1,))
    return dask.array.map_blocks(
        lambda block_id: rows(each, block_id[0]), chunks=chunks, meta=np.empty((0, 0))
    )


FRESH = rows(100_000, 10**6)
# Each gives its error on fresh rows. For the scores, it is the bits that the best column saves.
METHODS: dict[str, Callable[[Any, Any], float]] = {
    "GMDHRegressor": lambda X, y: rmse(
        FRESH[:, -1], GMDHRegressor().fit(X, y).predict(FRESH[:, :-1])
    ),
    "PDDP": lambda X, y: -PDDP(8).fit(X).score(FRESH[:, :-1]) / len(FRESH),
    "PDDP, refine=False": lambda X, y: (
        -PDDP(8, refine=False).fit(X).score(FRESH[:, :-1]) / len(FRESH)
    ),
    "mdl_scores": lambda X, y: mdl_scores(X, y).max(),
}


@contextmanager
def cluster(**settings: Any) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    local = LocalCluster(
        2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, **settings
    )
    with local, Client(local) as client:
        # The workers' imports are no part of a fit.
        client.run(exec, "import fewfit.cluster, fewfit.gmdh, fewfit.selection, dask.array")
        yield client


@table(peers=["dask", "distributed"])
def against_memory() -> pd.DataFrame:
    """4,000,000 × 16 in 8 blocks that the workers hold, against the same table as one array.

    There are two worker processes of one thread. The result is the error on fresh rows, or for
    `mdl_scores` the best column's bits.
    """
    from distributed import wait

    results = []
    with cluster():
        held = in_blocks(8, 500_000).persist()
        wait(held)
        whole = held.compute()
        for name, method in METHODS.items():
            (time_whole, error_whole), (time_held, error_held) = (
                timed(lambda t=t, method=method: method(t[:, :-1], t[:, -1]), 2, 4)
                for t in (whole, held)
            )
            change = f"{error_held / error_whole - 1:+.2%}"
            results.append((name, time_whole, time_held, time_held / time_whole, change))
    return pd.DataFrame(results, columns=["method", "in memory, s", "Dask, s", "ratio", "result"])


@table(peers=["dask", "distributed"])
def beyond_memory() -> pd.DataFrame:
    """32,000,000 × 16 (4.1 GB, made anew in each pass) on two workers of 500 MB each."""
    results = []
    with cluster(memory_limit=WORKER_BYTES) as client:
        made, workers = in_blocks(400, 80_000), set(client.nthreads())
        for name, method in METHODS.items():
            seconds, error = timed(lambda m=method: m(made[:, :-1], made[:, -1]), 1)
            results.append((name, seconds, error, len(workers - set(client.nthreads()))))
    return pd.DataFrame(results, columns=["method", "seconds", "result", "workers lost"])
