"""A group's members: the typical one, any one's output, and the group that a new one joins."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from fewfit._core import Execution, cluster
from fewfit.arrays import Floats, Ints
from fewfit.sensitivity.runs import Runs
from fewfit.sensitivity.study import Responses, Study
from fewfit.text import counted


def representatives(responses: Responses, labels: Ints) -> Ints:
    offsets = responses.values - responses.profiles(labels)[labels]
    squares = np.where(responses.shares > 0, np.einsum("lzt,lzt->l", offsets, offsets), np.inf)
    return pd.Series(squares).groupby(labels).idxmin().to_numpy()


def output(responses: Responses, labels: Ints, c: Any, z: Any, u: Any) -> Floats:
    """See `InputClusters.h`."""
    shares = responses.group_shares(labels)
    c, z, u = np.broadcast_arrays(c, z, u)
    c, z = _positions("c", c, len(shares)), _positions("z", z, responses.runs.values.shape[1])
    if not ((u >= 0) & (u <= 1)).all():
        raise ValueError("u must be from 0 to 1.")
    weights = responses.shares
    order = np.lexsort((responses.runs.values.mean(axis=(1, 2)), labels))
    order = order[weights[order] > 0]
    last = np.cumsum(np.bincount(labels[order])) - 1
    reach = np.cumsum(weights[order])
    starts = np.concatenate([[0], reach[last[:-1]]])
    members = np.searchsorted(reach, starts[c] + u * shares[c], side="right")
    values = responses.runs.values[order[np.minimum(members, last[c])], z]
    return values[..., 0] if values.shape[-1] == 1 else values


def assign(study: Study, Y: Any, points: Iterable[int] | None, execution: Execution) -> Ints:
    responses, labels = study.responses, study.grouping.labels
    _, count, outputs = responses.values.shape
    at = _positions("points", np.array(range(count) if points is None else list(points)), count)
    new = Runs.of(Y).complete().values
    if new.shape[1:] != (len(at), outputs):
        raise ValueError(
            f"Expected a row for each new sample, with {counted(len(at), 'run')} of "
            f"{counted(outputs, 'output')}; got the shape {new.shape}."
        )
    new, profiles = new / responses.scales, responses.profiles(labels)
    if study.criterion == "main":
        new, profiles = _mean_responses(responses, at, new), profiles.mean(axis=1)
    else:
        profiles = profiles[:, at]
    nearest = cluster.Model((profiles, None))
    return nearest.predict(new.reshape(len(new), -1), execution).astype(np.int64)


def _positions(name: str, values: np.ndarray, count: int) -> Ints:
    if not values.size or not ((values >= 0) & (values < count) & (values % 1 == 0)).all():
        raise ValueError(f"{name} must hold whole numbers from 0 to {count - 1}.")
    return values.astype(np.int64)


def _mean_responses(responses: Responses, points: Ints, new: Floats) -> Floats:
    """From a few runs: their mean, and what it misses of the known samples' means over all."""
    known = responses.values[:, points]
    missed = responses.values.mean(axis=1) - known.mean(axis=1)
    if len(known) < 2:
        return new.mean(axis=1) + missed
    origin, spread = known.mean(axis=0), known.std(axis=0).max() or 1.0
    known_inputs, new_inputs = (
        ((runs - origin) / spread).reshape(len(runs), -1) for runs in (known, new)
    )
    weights = None if responses.weights is None else responses.shares * len(known) + 1e-12
    ridge = RidgeCV(np.geomspace(1e-4, 1e4, 9)).fit(known_inputs, missed, weights)
    return new.mean(axis=1) + ridge.predict(new_inputs).reshape(len(new), -1)
