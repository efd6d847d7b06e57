"""Small, readable models from measured data."""

from importlib import import_module
from typing import Any

from fewfit.pages import register_renderer

__version__ = "0.2.0"

# Names are imported on first use, so that `fewfit --help` does not wait for NumPy.
_HOMES = {
    "EquationRegressor": "equation",
    "EquationClassifier": "equation",
    "GMDHRegressor": "gmdh",
    "GMDHClassifier": "gmdh",
    "PDDP": "cluster",
    "PDDPSelector": "cluster",
    "mdl_scores": "selection",
    "MDLSelector": "selection",
    "HammingClassifier": "rules",
    "AdaptiveBayesClassifier": "rules",
    "PWARegressor": "pwa",
    "NARX": "dynamics",
    "ODEModel": "dynamics",
    "Forecaster": "dynamics",
    "GroupForecaster": "dynamics",
    "cluster_inputs": "sensitivity",
    "InputClusters": "sensitivity",
    "discover": "discovery",
    "Discovery": "discovery",
    "held_out_scores": "validation.held_out",
    "predict_table": "prediction.tables",
    "read_table": "files.reader",
    "save": "storage",
    "load": "storage",
    "export": "exporting",
}
__all__ = list(_HOMES)

register_renderer(lambda: import_module("fewfit.report"))


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fewfit' has no attribute {name!r}")
    return getattr(import_module(f"fewfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
