"""GMDH beside peers that take seconds or minutes to fit. Their results are kept on disk."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import CACHE, THREADS, geometric_mean, isolated, table, timed
from benchmarks.suites.gmdh import Split, regression_splits
from fewfit import GMDHRegressor


def _peer(package: str, name: str, split: Split) -> dict[str, float]:
    kept = CACHE / "results" / f"{package}-{name}-{THREADS}-threads.json"
    if not kept.exists():
        script = Path(__file__).parents[1] / "peers" / "run_regressor.py"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "split.npz"
            np.savez(path, **split._asdict())
            result = isolated([package, "pandas", "scikit-learn"], script, package, path, THREADS)
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(result))
    return json.loads(kept.read_text())


def _beside(package: str) -> pd.DataFrame:
    rows = {}
    for name, split in regression_splits(1):
        peer = _peer(package, name, split)
        seconds, error = timed(partial(split.error, GMDHRegressor()), budget=0.3)
        rows[name] = {
            "RMSE over the peer's": error / peer["rmse"],
            "peer's seconds": peer["seconds"],
            "faster by": peer["seconds"] / seconds,
        }
    sets = pd.DataFrame(rows).T
    summaries = pd.DataFrame(
        {"geometric mean": sets.apply(geometric_mean), "median": sets.median()}
    )
    return pd.concat([sets, summaries.T]).reset_index(names="set")


@table()
def catboost() -> pd.DataFrame:
    """The default GMDH fit beside default CatBoost, on the first split of each regression set."""
    return _beside("catboost")


@table()
def ebm() -> pd.DataFrame:
    """The same beside interpret-core's explainable boosting machine."""
    return _beside("interpret-core")


@table()
def cubist() -> pd.DataFrame:
    """The same beside Cubist, which uses one thread."""
    return _beside("cubist")
