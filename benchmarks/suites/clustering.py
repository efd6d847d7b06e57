"""PDDP against k-means, HiPart and bisecting k-means, and its selector on expression data."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import BisectingKMeans, KMeans
from sklearn.datasets import make_blobs
from sklearn.preprocessing import scale

from benchmarks.harness import geometric_mean, peak_memory, read_xy, table, timed
from fewfit import PDDP, PDDPSelector

warnings.filterwarnings("ignore", ".*tiny cluster")

_BLOBS = [(200_000, 32, 32, 6), (20_000, 256, 16, 12), (1_000_000, 8, 64, 2)]
_TABLES = ["protein", "california_housing", "ailerons", "elevators", "spambase"]


def blobs() -> Iterator[tuple[str, np.ndarray, int]]:
    for rows, columns, clusters, spread in _BLOBS:
        X, _ = make_blobs(rows, columns, centers=clusters, cluster_std=spread, random_state=0)
        yield f"blobs {rows:,} × {columns}", X, clusters


def public() -> Iterator[tuple[str, np.ndarray, int]]:
    for name in _TABLES:
        X, _ = read_xy("classification" if name == "spambase" else "regression", name)
        for clusters in 8, 32:
            yield name, np.ascontiguousarray(scale(X.dropna().to_numpy(float))), clusters


@table(peers=["scikit-learn-intelex"])
def kmeans() -> pd.DataFrame:
    """`PDDP` against scikit-learn's `KMeans` and scikit-learn-intelex.

    The public tables are standardised. The speed-up is over the faster peer, and sums of squares
    are relative to `KMeans`'.
    """
    from sklearnex.cluster import KMeans as IntelKMeans

    rows = []
    for name, X, clusters in [*blobs(), *public()]:
        own, model = timed(partial(PDDP(clusters).fit, X), repeats=5)
        plain, peer = timed(partial(KMeans(clusters, random_state=0).fit, X), repeats=5)
        intel, _ = timed(partial(IntelKMeans(clusters, random_state=0).fit, X), repeats=5)
        times = {"PDDP, ms": 1e3 * own, "KMeans, ms": 1e3 * plain, "intelex, ms": 1e3 * intel}
        ratios = {"speed-up": min(plain, intel) / own, "squares": model.inertia_ / peer.inertia_}
        rows.append({"data": name, "clusters": str(clusters), **times, **ratios})
    return _with_means(pd.DataFrame(rows), ["speed-up", "squares"])


@table()
def best_of_ten() -> pd.DataFrame:
    """PDDP's sum of squares relative to the best of ten KMeans starts."""
    rows = []
    for name, X, clusters in [*blobs(), *public()]:
        best = KMeans(clusters, n_init=10, random_state=0).fit(X).inertia_
        ratio = PDDP(clusters).fit(X).inertia_ / best
        rows.append({"data": name, "clusters": str(clusters), "squares": ratio})
    return _with_means(pd.DataFrame(rows), ["squares"])


@table(peers=["HiPart"])
def plain() -> pd.DataFrame:
    """Plain PDDP against HiPart's."""
    from HiPart.clustering import PDDP as HiPartPDDP

    rows = []
    for name, X, clusters in blobs():
        own, _ = timed(partial(PDDP(clusters, refine=False).fit, X))
        peer = HiPartPDDP(max_clusters_number=clusters, visualization_utility=False)
        theirs, _ = timed(partial(peer.fit, X), budget=2)
        rows.append({"data": name, "PDDP, s": own, "HiPart, s": theirs, "speed-up": theirs / own})
    return pd.DataFrame(rows)


@table()
def sparse_rows() -> pd.DataFrame:
    """100,000 × 50,000 with 5 million entries, into 8 clusters. Memory is the whole process's.

    `BisectingKMeans`' time varies between runs, and has been as low as 0.26 s on the topics.
    """
    models = {
        "PDDP": PDDP(8),
        "PDDP, plain": PDDP(8, refine=False),
        "BisectingKMeans": BisectingKMeans(8, random_state=0),
    }
    rows = []
    for topics in 1, 8:
        for name, model in models.items():
            megabytes, (seconds, squares) = peak_memory(_fit_sparse, model, topics)
            data = "noise" if topics == 1 else f"{topics} topics"
            rows.append(
                {"data": data, "method": name, "s": seconds, "MB": megabytes, "squares": squares}
            )
    return pd.DataFrame(rows)


@table()
def genes() -> pd.DataFrame:
    """`PDDPSelector` on raw expression data, with a cluster for each known class and no labels.

    A row is wrong if it is not of its cluster's main class.
    """
    rows = []
    for name in "golub", "alon_colon", "khan_srbct":
        X, y = read_xy("genes", name)
        X = X.drop(columns="split", errors="ignore")
        for component in 1, 2, "auto":
            selector = PDDPSelector(y.nunique(), component=component, n_resamples=0).fit(X)
            wrong = len(y) - pd.crosstab(selector.labels_, y).max(axis=1).sum()
            kept = f"{selector.get_support().sum()} of {X.shape[1]:,}"
            rows.append(
                {
                    "data": name,
                    "component": component,
                    "wrong": f"{wrong} of {len(y)}",
                    "genes": kept,
                }
            )
    return pd.DataFrame(rows)


def _with_means(frame: pd.DataFrame, ratios: list[str]) -> pd.DataFrame:
    """Sums of squares differ in the fourth digit."""
    means = {"data": "geometric mean", **{name: geometric_mean(frame[name]) for name in ratios}}
    frame = pd.concat([frame, pd.DataFrame([means])])
    return frame.assign(squares=frame["squares"].map("{:.4f}".format))


def _fit_sparse(model: PDDP | BisectingKMeans, topics: int) -> tuple[float, float]:
    rows, columns, entries = 100_000, 50_000, 50
    random = np.random.default_rng(0)
    indices = random.integers(columns, size=(rows, entries), dtype=np.int32)
    if topics > 1:
        own_words = random.integers(100, size=(rows, 15))
        indices[:, :15] = 100 * random.integers(topics, size=(rows, 1)) + own_words
    starts = np.arange(rows + 1, dtype=np.int32) * entries
    X = sparse.csr_array((random.random(indices.size), indices.ravel(), starts), (rows, columns))
    X.sum_duplicates()
    return timed(partial(model.fit, X), budget=3)[0], float(model.inertia_)
