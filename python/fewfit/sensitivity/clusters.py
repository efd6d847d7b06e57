"""`cluster_inputs` and its result."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Floats, Ints
from fewfit.base import Model
from fewfit.cluster.base import MAX_CLUSTERS
from fewfit.cluster.space import moments
from fewfit.description import (
    Description,
    Table,
)
from fewfit.execution import on_threads, progress_bar, running
from fewfit.formula.program import Program
from fewfit.rules import HammingClassifier
from fewfit.sensitivity import members, summary, trust
from fewfit.sensitivity.meaning import explain
from fewfit.sensitivity.runs import Runs
from fewfit.sensitivity.study import INDICES, Criterion, Grouping, Responses, Study, Trust
from fewfit.settings import check_choice, check_count, check_flag, check_number, is_auto, seed_from
from fewfit.table.weights import check_weights
from fewfit.text import counted

_AUTO_SIZES = range(1, 9)
# Of all that the groups could explain: what one more group must add to be suggested.
_WORTH_A_GROUP = 0.05
_MOST_REGROUPINGS = 100
_REGROUPING_STARTS = 10
# With fewer, a resample too often repeats one point.
_LEAST_POINTS_TO_RESAMPLE = 4


def cluster_inputs(
    Y: Any,
    n_clusters: int | str | Iterable[int] = "auto",
    criterion: str = "total",
    *,
    descriptors: Any = None,
    sample_weight: Any = None,
    **settings: Any,
) -> "InputClusters":
    """Groups a simulator's input samples so that the group explains most of their influence.

    Parameters
    ----------
    Y : array, DataFrame or Runs
        A row for each sample and a column for each point of the other inputs. A third axis holds
        several outputs or a time series.
    n_clusters, criterion, **settings
        As in `InputClusters`.
    descriptors : DataFrame or array, optional
        A row for each sample, such as a year's rainfall, with which to explain the groups.
    sample_weight : array or Series, optional
        How likely each sample is. Both are matched by name if they and `Y` have names.
    """
    return InputClusters(n_clusters, criterion, **settings).fit(Y, descriptors, sample_weight)


class InputClusters(Model):
    """Groups of a simulator's input samples, with the Sobol' indices of the grouping.

    Parameters
    ----------
    n_clusters : int, list of int or "auto"
        With several, such as "auto" for 1 to 8, the result is for the suggested one: that beyond
        which a group adds under 5% of what groups could explain.
    criterion : "main" or "total"
        Maximise `s_c`, or minimise `s_u_total`, which also sees interaction with the other inputs.
    random_z : bool
        Whether the points are a random sample, not a Sobol' design or a full list. If so, the
        indices are corrected for the bias of a small sample.
    scale_outputs : bool
        Whether to divide each of several outputs by its standard deviation.
    n_bootstrap, confidence : int, float
        Resamples of the points, for intervals and stability; 1,000 is ample. The intervals' level.
    n_starts : int or "auto"
        Random starts of k-means, beside those from PDDP and from the "main" optimum.
    random_state, n_jobs, verbose
        The seed of the starts and resamples; threads; whether to show progress.

    Attributes
    ----------
    labels : ndarray
        Each sample's group. Groups are numbered from the lowest mean response upward.
    s_l, s_z, s_lz : float
        The shares of the variance due to the sample, the other inputs and their interaction.
    s_c, s_cz, s_u_total : float
        Those due to the group, its interaction, and all within groups. With `s_z` they sum to 1.
    n_groups, shares : int, ndarray
        The number of groups, and each one's share of the samples' weight.
    path_ : DataFrame
        For each `size` tried, its indices, and as `score` the share explained of what could be.
    stability : ndarray or None
        For each sample, the share of the resamples that leave it in its group.
    ranking, rules : DataFrame, HammingClassifier or None
        The descriptors by MDL score, and a few rules in them that give the group.
    rules_indices, rules_accuracy : Series, float or None
        The indices of the rules' own groups, and their cross-validated accuracy.
    """

    _model_type = Study
    model_: Study

    def __init__(
        self,
        n_clusters: int | str | Iterable[int] = "auto",
        criterion: str = "total",
        *,
        random_z: bool = False,
        scale_outputs: bool = False,
        n_bootstrap: int = 0,
        confidence: float = 0.9,
        n_starts: int | str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.criterion = criterion
        self.random_z = random_z
        self.scale_outputs = scale_outputs
        self.n_bootstrap = n_bootstrap
        self.confidence = confidence
        self.n_starts = n_starts
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, Y: Any, descriptors: Any = None, sample_weight: Any = None) -> "InputClusters":
        """See `cluster_inputs`."""
        criterion = check_choice("criterion", self.criterion, ["main", "total"])
        seed = seed_from(self.random_state)
        responses = self._responses(Y, sample_weight)
        if descriptors is not None:
            descriptors = responses.runs.by_sample(descriptors, "descriptors")
        random_z = check_flag("random_z", self.random_z)
        if random_z and responses.values.shape[1] < 2:
            raise ValueError("The correction for random_z needs at least 2 points.")
        groupings = self._search(responses, criterion, seed)
        worth = [_explained(g.indices, criterion) - _WORTH_A_GROUP * g.size for g in groupings]
        chosen = int(np.argmax(worth))
        trusted = self._trust(responses, groupings[chosen], criterion, seed)
        meaning = None
        if descriptors is not None:
            meaning = explain(responses, groupings[chosen].labels, descriptors, seed, self.n_jobs)
        self._adopt(Study(responses, criterion, random_z, groupings, chosen, trusted, meaning))
        return self

    def _responses(self, Y: Any, sample_weight: Any) -> Responses:
        runs = Runs.of(Y).complete()
        samples, _, outputs = runs.values.shape
        if sample_weight is not None:
            sample_weight = np.array(runs.by_sample(sample_weight, "weights"), dtype=np.float64)
        weights = check_weights(sample_weight, samples)
        scales = np.ones(outputs)
        if check_flag("scale_outputs", self.scale_outputs):
            each_run = None if weights is None else weights.repeat(runs.values.shape[1])
            _, variances = moments(runs.values.reshape(-1, outputs), each_run)
            scales = np.where(variances > 0, np.sqrt(variances), 1.0)
        return Responses(runs, weights, scales)

    def _search(
        self, responses: Responses, criterion: Criterion, seed: int
    ) -> tuple[Grouping, ...]:
        samples = len(responses.values)
        asked: Any = self.n_clusters
        suggests = is_auto("n_clusters", asked)
        is_list = isinstance(asked, Iterable)
        sizes = _AUTO_SIZES[:samples] if suggests else asked if is_list else [asked]
        sizes = sorted({check_count("n_clusters", size, maximum=MAX_CLUSTERS) for size in sizes})
        if not sizes or sizes[-1] > samples:
            raise ValueError(f"n_clusters must be from 1 to {samples}, the number of samples.")
        automatic = is_auto("n_starts", self.n_starts)
        starts = -1 if automatic else check_count("n_starts", self.n_starts, minimum=0)
        with running(self.n_jobs, self.verbose, "Grouping") as execution:
            found = responses.best_groupings(sizes, criterion, starts, seed, execution)
        if not suggests and found[-1].size < sizes[-1]:
            groups = counted(found[-1].size, "group")
            warnings.warn(f"The samples' responses tell apart only {groups}.", stacklevel=3)
        return tuple({grouping.size: grouping for grouping in found}.values())

    def _trust(
        self, responses: Responses, grouping: Grouping, criterion: Criterion, seed: int
    ) -> Trust | None:
        resamples = check_count("n_bootstrap", self.n_bootstrap, minimum=0)
        confidence = check_number("confidence", self.confidence, 0.5, 0.999)
        points = responses.values.shape[1]
        if not resamples:
            return None
        if points < _LEAST_POINTS_TO_RESAMPLE:
            raise ValueError(
                f"Resampling needs at least {_LEAST_POINTS_TO_RESAMPLE} points; got {points}."
            )
        random = np.random.default_rng(seed)
        centre = trust.corrected(grouping.indices, points) if self.random_z else grouping.indices
        bounds = centre + trust.intervals(responses, grouping, confidence, resamples, random)

        def regroup(resampled: Responses) -> Grouping:
            return resampled.best_groupings(
                [grouping.size], criterion, _REGROUPING_STARTS, seed, on_threads(self.n_jobs)
            )[0]

        times = min(resamples, _MOST_REGROUPINGS)
        with progress_bar("Resampling", self.verbose) as report:
            stability = trust.stability(responses, grouping.labels, regroup, times, random, report)
        return Trust(confidence, bounds.clip(0, 1), stability)

    def _adopt(self, model: Study) -> None:
        super()._adopt(model)
        self.runs = model.responses.runs
        self.labels, self.n_groups = model.grouping.labels, model.grouping.size
        values = self._reported(model.grouping).tolist()
        self.s_l, self.s_z, self.s_lz, self.s_c, self.s_cz, self.s_u_total = values
        self.stability = None if model.trust is None else model.trust.stability
        self.rules = None if model.meaning is None else model.meaning.rules
        self.rules_accuracy = None if model.meaning is None else model.meaning.accuracy

    def _reported(self, grouping: Grouping) -> Floats:
        points = self.runs.values.shape[1]
        return (
            trust.corrected(grouping.indices, points) if self.model_.random_z else grouping.indices
        )

    @property
    def shares(self) -> Floats:
        return self.model_.responses.group_shares(self.labels)

    @property
    def indices(self) -> pd.DataFrame:
        """Each index's `value`, its `plug_in` and `corrected` forms, and any `low` and `high`."""
        grouping, points = self.model_.grouping, self.runs.values.shape[1]
        columns = {
            "value": self._reported(grouping),
            "plug_in": grouping.indices,
            "corrected": trust.corrected(grouping.indices, points) if points > 1 else np.nan,
        }
        if self.model_.trust is not None:
            columns["low"], columns["high"] = self.model_.trust.bounds
        return pd.DataFrame(columns, pd.Index(INDICES, name="index"))

    @property
    def path_(self) -> pd.DataFrame:
        groupings = self.model_.groupings
        path = pd.DataFrame(map(self._reported, groupings), columns=INDICES)
        path.insert(0, "size", [grouping.size for grouping in groupings])
        path["score"] = [_explained(g.indices, self.model_.criterion) for g in groupings]
        return path.drop(columns=["s_l", "s_z", "s_lz"])

    def labels_for(self, n_groups: int) -> Ints:
        """The groups for another size on the path."""
        by_size = {grouping.size: grouping.labels for grouping in self.model_.groupings}
        return by_size[check_choice("n_groups", check_count("n_groups", n_groups), by_size)]

    @property
    def representatives(self) -> Ints:
        """For each group, the position of the member whose response is nearest to the group's."""
        return members.representatives(self.model_.responses, self.labels)

    @property
    def groups(self) -> pd.DataFrame:
        """Each group's samples, share, mean response and representative."""
        weighted = self.runs.values.mean(axis=(1, 2)) * self.model_.responses.shares
        return pd.DataFrame(
            {
                "group": np.arange(self.n_groups),
                "samples": np.bincount(self.labels),
                "share": self.shares,
                "mean": np.bincount(self.labels, weighted) / self.shares,
                "representative": [self.runs.sample_name(at) for at in self.representatives],
            }
        )

    @property
    def ranking(self) -> pd.DataFrame | None:
        meaning = self.model_.meaning
        if meaning is None:
            return None
        ranking = pd.DataFrame(
            {"descriptor": meaning.rules.model_.schema.names, "score": meaning.scores}
        )
        return ranking.sort_values("score", ascending=False, kind="stable", ignore_index=True)

    @property
    def rules_indices(self) -> pd.Series | None:
        meaning = self.model_.meaning
        return None if meaning is None else pd.Series(self._reported(meaning.by_rules), INDICES)

    def h(self, c: Any, z: Any, u: Any) -> Floats:
        """The output at point number `z` of the member of group `c` that `u`, from 0 to 1, picks.

        With c drawn by `shares`, and z and u uniformly, its Sobol' indices are those reported.
        Arguments broadcast. Members are in the order of their mean responses.
        """
        return members.output(self.model_.responses, self.labels, c, z, u)

    def predict(self, descriptors: Any) -> Ints:
        """The groups of new samples, by the rules, from their descriptors."""
        return self._rules().predict(descriptors)

    def assign(self, Y: Any, points: Iterable[int] | None = None) -> Ints:
        """The groups of new samples, from their runs at all points or at those listed by number."""
        check_is_fitted(self)
        return members.assign(self.model_, Y, points, on_threads(self.n_jobs))

    def description(self) -> Description:
        check_is_fitted(self)
        study = self.model_
        return Description(
            "Groups of input samples",
            [
                summary.heading(study),
                summary.indices(study, self.indices),
                Table(self.groups),
                *summary.stability(study),
                *summary.sizes(self.path_),
                *summary.meaning(study, self.ranking, self.rules_indices),
            ],
        )

    def predictor(self) -> Model:
        return self._rules()

    def to_program(self) -> Program:
        return self._rules().to_program()

    def _rules(self) -> HammingClassifier:
        check_is_fitted(self)
        if self.rules is None:
            raise ValueError(
                "These groups have no rules, as no descriptors of the samples were given."
            )
        return self.rules


def _explained(indices: Floats, criterion: Criterion) -> float:
    """The share that the groups explain of what one group for each sample would."""
    s_l, _, s_lz, s_c, s_cz, _ = indices
    explained, most = (s_c, s_l) if criterion == "main" else (s_c + s_cz, s_l + s_lz)
    return explained / most if most > 1e-20 else 1.0
