"""How much each column moves a model's output."""

import numpy as np

from fewfit import _core
from fewfit.arrays import Floats
from fewfit.gmdh.model import GMDHModel, Network

_ROWS = 4096


def column_importances(model: GMDHModel) -> Floats:
    """Total-effect indices (Jansen 1999), with inputs drawn independently as they were in training.

    They are scaled to sum to 1 for each network, and averaged over networks.
    """
    importances = np.zeros(len(model.schema.columns))
    for network in model.networks:
        regressors = sorted({input.regressor for input in network.inputs})
        effects = _total_effects(network, regressors, model.quantiles_of(regressors))
        if effects.any():
            np.add.at(importances, model.design.sources[regressors], effects / effects.sum())
    return importances / importances.sum() if importances.any() else importances


def _total_effects(network: Network, regressors: list[int], quantiles: Floats) -> Floats:
    inputs = tuple(i._replace(regressor=regressors.index(i.regressor)) for i in network.inputs)
    local = Network(inputs, network.nodes, 0.0).compiled
    levels = np.linspace(0, 1, quantiles.shape[1])
    draws = np.random.default_rng(0).random((len(regressors), _ROWS))
    for draw, values in zip(draws, quantiles, strict=True):
        draw[:] = np.interp(draw, levels, values)
    execution = _core.Execution(1)
    before = local.predict(draws.T, execution)
    size = np.abs(before).max() or 1.0
    effects = np.zeros(len(regressors))
    for slot, draw in enumerate(draws):
        draw[:] = np.roll(draw, 1)
        effects[slot] = np.mean(((local.predict(draws.T, execution) - before) / size) ** 2)
        draw[:] = np.roll(draw, -1)
    return effects
