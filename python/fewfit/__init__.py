"""Small, readable models from measured data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewfit.cluster import PDDP as PDDP
    from fewfit.cluster import PDDPSelector as PDDPSelector
    from fewfit.data.reader import read_table as read_table
    from fewfit.discovery import Discovery as Discovery
    from fewfit.discovery import discover as discover
    from fewfit.dynamics import NARX as NARX
    from fewfit.dynamics import Forecaster as Forecaster
    from fewfit.exporting import export as export
    from fewfit.gmdh import GMDHClassifier as GMDHClassifier
    from fewfit.gmdh import GMDHRegressor as GMDHRegressor
    from fewfit.pwa import PWARegressor as PWARegressor
    from fewfit.rules import AdaptiveBayesClassifier as AdaptiveBayesClassifier
    from fewfit.rules import HammingClassifier as HammingClassifier
    from fewfit.selection import MDLSelector as MDLSelector
    from fewfit.selection import mdl_scores as mdl_scores
    from fewfit.sensitivity import InputClusters as InputClusters
    from fewfit.sensitivity import cluster_inputs as cluster_inputs
    from fewfit.storage import load as load
    from fewfit.storage import save as save

__version__ = "0.1.0"

# Names are imported on first use, so that `fewfit --help` does not wait for NumPy.
_HOMES = {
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
    "Forecaster": "dynamics",
    "cluster_inputs": "sensitivity",
    "InputClusters": "sensitivity",
    "discover": "discovery",
    "Discovery": "discovery",
    "read_table": "data.reader",
    "save": "storage",
    "load": "storage",
    "export": "exporting",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fewfit' has no attribute {name!r}")
    return getattr(import_module(f"fewfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
