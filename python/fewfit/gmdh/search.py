"""From checked training data to a GMDH model, through the core."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewfit._core import gmdh as core
from fewfit.arrays import Flags, Floats, Ints
from fewfit.base import Training
from fewfit.execution import for_rows, running
from fewfit.gmdh import options
from fewfit.gmdh.model import GMDHModel, Network, Outlier, Path, Step, regressors_on
from fewfit.settings import check_count
from fewfit.table.design import Design
from fewfit.table.effects import supervised_design
from fewfit.table.knowledge import Loss, monotonic_signs, required_positions
from fewfit.validation.folds import copy_groups

_QUANTILES = 65
_ROWS_FOR_QUANTILES = 1024
# The classes' searches share this many rows, down to a least number each.
_ROWS_FOR_CLASSES, _LEAST_ROWS_A_CLASS = 150_000, 15_000


@dataclass(frozen=True)
class Task:
    """What a network is wanted for: each of `ys`, which for classes are True or False."""

    ys: Sequence[np.ndarray]
    names: Sequence[str]
    loss: Loss
    weights: Floats | None
    # One number a row for each target, or for its class.
    labels: np.ndarray
    # The caller's X, y and groups, for a splitter.
    given: tuple[Any, Any, Any]
    # For each row, if rare classes have more than their share: how many rows it stands for.
    stands_for: Floats | None = None


def search(settings: Any, training: Training, task: Task, **about_target: Any) -> GMDHModel:
    """`settings` is the estimator, and `about_target` has further fields of the model."""
    searcher = _Search(settings, training, task, about_target)
    ys = list(task.ys)
    if task.loss.is_logarithmic:
        ys = [np.log(y + 0.1 * y.mean()) for y in ys]
    model, regressors = searcher.run(ys)
    effects = [i for i in model.used_regressors if model.design.regressors[i].kind == "effect"]
    has_effects = any(regressor.kind == "effect" for regressor in model.design.regressors)
    if not has_effects or model.classes is not None or task.loss.is_logarithmic:
        return model
    # The effects were measured beside straight lines, and now the curves and the slips are known.
    regressors[:, effects] = 0
    rest = model.evaluate(regressors, for_rows(settings.n_jobs, len(regressors)))
    partial = [y - own for y, own in zip(task.ys, rest, strict=True)]
    return searcher.run(list(np.where(wild_targets(model, training), 0, partial)))[0]


def wild_targets(model: GMDHModel, training: Training) -> Flags:
    """For each target and training row, whether the search set that value aside."""
    wild = np.zeros((len(model.targets), len(training.codes)), dtype=bool)
    for outlier in model.outliers:
        if outlier.column is None:
            row = outlier.row if training.rows is None else training.rows.searchsorted(outlier.row)
            wild[outlier.target, row] = True
    return wild


class _Search:
    def __init__(
        self, settings: Any, training: Training, task: Task, about_target: dict[str, Any]
    ) -> None:
        self._settings, self._training, self._task = settings, training, task
        self._about_target = about_target
        self._options = options.core_options(settings)
        self._seed = self._options.pop("seed")
        self._members = check_count("n_networks", settings.n_networks, 1, 1000)
        self._budgets = options.node_budgets(settings.max_nodes, self._members * len(task.ys))
        self._signs = monotonic_signs(settings.monotonic_cst, training.schema)
        self._required = required_positions(settings.required_columns, training.schema)
        options.check_constraints(settings, bool(self._signs.any()), self._required.size > 0)

        self._groups = copy_groups(training.schema, training.codes, task.labels)
        strata = task.labels.reshape(len(task.labels), -1)[:, 0]
        additive = settings.method == "additive"
        self._options |= options.validation(
            settings.cv, *task.given, training, self._groups, strata, self._seed, additive
        )
        if (groups := task.given[2]) is not None:
            kept = slice(None) if training.rows is None else training.rows
            self._groups = np.unique(np.asarray(groups)[kept], return_inverse=True)[1]
        shared = max(_ROWS_FOR_CLASSES // len(task.ys), _LEAST_ROWS_A_CLASS)
        is_class = task.loss.name == "log_loss"
        self._options["search_rows"] = min(core.SEARCH_ROWS, shared if is_class else np.inf)

    def run(self, explained: Sequence[Floats]) -> tuple[GMDHModel, Floats]:
        """The model and its training matrix, with the categories' effects on `explained`."""
        training, task = self._training, self._task
        design, regressors = supervised_design(
            training.schema, training.codes, explained, task.weights, self._groups, task.names
        )
        is_value = np.array([r.kind == "value" for r in design.regressors], dtype=bool)
        constraints = {
            "monotone": (self._signs[design.sources] * is_value).tolist(),
            "required": self._required_regressors(design, regressors),
        }
        budgets, outputs, outliers = iter(self._budgets), [], set()
        for target, y in enumerate(task.ys):
            paths = []
            for member in range(self._members):
                path, found = self._fit(regressors, y, member, next(budgets), constraints)
                paths.append(path)
                rows = found[:, 0] if training.rows is None else training.rows[found[:, 0]]
                outliers |= {
                    Outlier(row, None, target) if i < 0 else Outlier(row, int(design.sources[i]))
                    for row, i in zip(rows.tolist(), found[:, 1].tolist(), strict=True)
                    if i < 0 or is_value[i]
                }
            outputs.append(tuple(paths))
        profiled = np.array(regressors_on([p for paths in outputs for p in paths]), dtype=np.int64)
        model = GMDHModel(
            design,
            tuple(outputs),
            profiled,
            _quantiles(regressors, profiled),
            outliers=tuple(
                sorted(outliers, key=lambda o: (o.row, o.column is None, o.column or 0, o.target))
            ),
            **self._about_target,
        )
        return model, regressors

    def _fit(
        self, regressors: Floats, y: Floats, member: int, nodes: int, constraints: dict[str, Any]
    ) -> tuple[Path, Ints]:
        task, weights = self._task, self._task.weights
        if member and self._options["splits"]:
            # Given splits leave the seed little to vary, so the members get random weights.
            drawn = np.random.default_rng([self._seed, member]).exponential(size=len(y))
            weights = drawn if weights is None else drawn * weights
        with running(self._settings.n_jobs, self._settings.verbose) as execution:
            found, chosen, outliers, scale = core.fit(
                regressors,
                y,
                weights,
                loss=task.loss.code,
                quantile=task.loss.quantile,
                max_nodes=nodes,
                seed=self._seed + member,
                stands_for=task.stands_for,
                execution=execution,
                **constraints,
                **self._options,
            )
        steps = tuple(Step(Network.from_core(f[0]), *f[1:]) for f in found)
        return Path(steps, chosen, scale), outliers

    def _required_regressors(self, design: Design, regressors: Floats) -> list[int]:
        if not self._required.size:
            return []
        wanted = np.flatnonzero(np.isin(design.sources, self._required))
        varying = wanted[np.ptp(core.column_ranges(regressors, wanted), axis=1) > 0]
        for j in np.setdiff1d(self._required, design.sources[varying]):
            raise ValueError(
                f"`required_columns=` names {design.schema.names[j]!r}, which has nothing to learn "
                "from: it is constant, or no label in it is repeated."
            )
        return varying.tolist()


def _quantiles(regressors: Floats, used: Ints) -> Floats:
    """From a sample of rows, but with the true least and greatest values at the ends."""
    sample = np.sort(regressors[:: 1 + len(regressors) // _ROWS_FOR_QUANTILES].T[used], axis=1)
    places = np.arange(_QUANTILES) * (sample.shape[1] - 1) // (_QUANTILES - 1)
    quantiles = sample[:, places].astype(np.float64)
    quantiles[:, [0, -1]] = core.column_ranges(regressors, used)
    return quantiles
