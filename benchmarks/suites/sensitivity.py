"""`cluster_inputs` against ckwrap and k-means, and how often its intervals hold the truth."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from benchmarks.harness import table, timed
from fewfit import cluster_inputs
from fewfit._core import Execution
from fewfit.sensitivity import Runs, trust
from fewfit.sensitivity.study import INDICES, Grouping, Responses


@table(peers=["ckwrap"])
def main_effect() -> pd.DataFrame:
    """The "main" criterion on a million samples, in 8 groups, against ckwrap."""
    import ckwrap

    random, size = np.random.default_rng(0), 10**6
    shapes = {
        "normal": random.normal(size=size),
        "log-normal": random.lognormal(size=size),
        "8 separate lumps": random.normal(size=size) + 8 * random.integers(8, size=size),
    }
    rows = []
    for name, values in shapes.items():
        own, result = timed(partial(cluster_inputs, values[:, None], 8, "main"))
        theirs, peer = timed(partial(ckwrap.ckmeans, values, 8), repeats=2)
        ratio = result.s_u_total * size * values.var() / peer.withinss.sum()
        rows.append(_row(name, "ckwrap", own, theirs, ratio))
    return pd.DataFrame(rows)


@table()
def total_effect() -> pd.DataFrame:
    """The "total" criterion at 10,000 × 1,000 in 8 groups, against KMeans(n_init=10)."""
    random, shape = np.random.default_rng(0), (10_000, 1_000)
    a, z = random.normal(size=(3, shape[0], 1)), random.random((2, shape[1]))
    noise = random.normal(size=shape)
    models = {
        "smooth response": a[0] + np.sin(a[1] + 3 * z[0]) + a[2] * z[1] + 0.1 * noise,
        "8 blobs": make_blobs(*shape, centers=8, cluster_std=20, random_state=0)[0],
        "noise": noise,
    }
    rows = []
    for name, Y in models.items():
        own, result = timed(partial(cluster_inputs, Y, 8, "total"), repeats=2)
        theirs, peer = timed(partial(KMeans(8, n_init=10, random_state=0).fit, Y), repeats=1)
        ratio = result.s_u_total * Y.size * Y.var() / peer.inertia_
        rows.append(_row(name, "KMeans", own, theirs, ratio))
    return pd.DataFrame(rows)


@table()
def coverage() -> pd.DataFrame:
    """The percentage of 1,000 repeats in which a 90% interval holds the truth, for fixed groups."""
    random = np.random.default_rng(0)
    a = np.sort(random.normal(size=30))[:, None]
    b = random.normal(size=(30, 1)) + a / 2
    models: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "linear": lambda z: a + z[0] + 0.7 * b * z[1],
        "saturating": lambda z: np.exp(a / 2) * (2 + np.tanh(z[0] + b / 2)) + z[1] / 2,
        "log-normal": lambda z: a + (1 + 0.3 * b) * np.exp(z[0] / 2),
    }

    def study(name: str, points: int) -> tuple[Responses, Grouping]:
        responses = Responses(
            Runs.of(models[name](random.normal(size=(2, points)))), None, np.ones(1)
        )
        return responses, responses.grouping(np.arange(30) // 10, Execution(1))

    rows = []
    for name in models:
        truth = study(name, 10**6)[1].indices
        for points in 32, 128:
            covered = np.zeros(len(INDICES))
            for _ in range(1000):
                responses, grouping = study(name, points)
                offsets = trust.intervals(responses, grouping, 0.9, 300, random)
                low, high = trust.corrected(grouping.indices, points) + offsets
                covered += (low <= truth) & (truth <= high)
            rows.append(
                {"model": name, "points": points, **dict(zip(INDICES, covered / 10, strict=True))}
            )
    return pd.DataFrame(rows)


def _row(name: str, peer: str, own: float, theirs: float, ratio: float) -> dict[str, object]:
    times = {"fewfit, s": own, f"{peer}, s": theirs, "speed-up": theirs / own}
    return {"samples": name, **times, "s_u_total over the peer's": f"{ratio:.6f}"}
