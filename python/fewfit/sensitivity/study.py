"""What `cluster_inputs` finds, as a model file holds it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fewfit._core import Execution
from fewfit._core import sensitivity as core
from fewfit.arrays import Floats, Ints
from fewfit.rules import HammingClassifier
from fewfit.sensitivity.runs import Runs

INDICES = ("s_l", "s_z", "s_lz", "s_c", "s_cz", "s_u_total")
Criterion = Literal["main", "total"]


@dataclass(frozen=True)
class Grouping:
    labels: Ints
    # The plug-in values, in the order of INDICES.
    indices: Floats

    def __post_init__(self) -> None:
        if self.labels.ndim != 1 or not 0 <= self.labels.min() <= self.labels.max() < len(
            self.labels
        ):
            raise ValueError("A group's number is out of range.")
        if self.indices.shape != (len(INDICES),) or not np.isfinite(self.indices).all():
            raise ValueError("A grouping does not have all of its indices.")

    @property
    def size(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Responses:
    """Complete runs, with the samples' weights and what each output is divided by."""

    runs: Runs
    weights: Floats | None
    scales: Floats

    def __post_init__(self) -> None:
        samples, _, outputs = self.runs.values.shape
        if self.scales.shape != (outputs,) or not (self.scales > 0).all():
            raise ValueError("There is not one positive scale for each output.")
        if self.weights is not None and self.weights.shape != (samples,):
            raise ValueError("There is not one weight for each sample.")

    @cached_property
    def values(self) -> Floats:
        return self.runs.values if (self.scales == 1).all() else self.runs.values / self.scales

    @cached_property
    def shares(self) -> Floats:
        weights = np.ones(len(self.values)) if self.weights is None else self.weights
        return weights / weights.sum()

    def group_shares(self, labels: Ints) -> Floats:
        return np.bincount(labels, self.shares).astype(np.float64)

    def best_groupings(
        self, sizes: list[int], criterion: Criterion, starts: int, seed: int, execution: Execution
    ) -> list[Grouping]:
        total = criterion == "total"
        return _groupings(
            core.cluster_inputs(*self._arguments(), sizes, total, starts, seed, execution)
        )

    def grouping(self, labels: Ints, execution: Execution) -> Grouping:
        return _groupings(core.decompose(*self._arguments(), labels, execution))[0]

    def profiles(self, labels: Ints) -> Floats:
        """Each group's mean response: groups × points × outputs."""
        profiles = core.decompose(*self._arguments(), labels, Execution(1))[1][0][1]
        return profiles.reshape(-1, *self.values.shape[1:])

    def _arguments(self) -> tuple[Floats, int, Floats | None]:
        return self.values.reshape(len(self.values), -1), self.values.shape[2], self.weights


@dataclass(frozen=True)
class Trust:
    confidence: float
    # The lower bounds, then the upper, in the order of INDICES.
    bounds: Floats
    # For each sample, the share of the resamples that leave it in its group.
    stability: Floats


@dataclass(frozen=True)
class Meaning:
    rules: HammingClassifier
    # As the rules' schema encodes them.
    descriptors: Floats
    scores: Floats
    # The samples by the group that the rules give them.
    by_rules: Grouping
    accuracy: float


@dataclass(frozen=True)
class Study:
    responses: Responses
    criterion: Criterion
    random_z: bool
    # One for each number of groups tried, ascending.
    groupings: tuple[Grouping, ...]
    chosen: int
    trust: Trust | None
    meaning: Meaning | None

    def __post_init__(self) -> None:
        samples = len(self.responses.runs.complete().values)
        if not 0 <= self.chosen < len(self.groupings):
            raise ValueError("The chosen grouping is absent.")
        shapes: list[tuple[object, object]] = [
            (grouping.labels.shape, (samples,)) for grouping in self.groupings
        ]
        if self.trust is not None:
            shapes += [
                (self.trust.stability.shape, (samples,)),
                (self.trust.bounds.shape, (2, len(INDICES))),
            ]
        if self.meaning is not None:
            width = self.meaning.rules.n_features_in_
            shapes += [
                (self.meaning.descriptors.shape, (samples, width)),
                (self.meaning.scores.shape, (width,)),
            ]
        if any(shape != expected for shape, expected in shapes):
            raise ValueError("The results do not match the samples.")
        if not np.bincount(self.grouping.labels, self.responses.weights).all():
            raise ValueError("A group is empty.")

    @property
    def grouping(self) -> Grouping:
        return self.groupings[self.chosen]


def _groupings(result: "core.Result") -> list[Grouping]:
    (_, *overall), found = result
    return [
        Grouping(labels.astype(np.int64), np.array([*overall, *own])) for labels, _, *own in found
    ]
