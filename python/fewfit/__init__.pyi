from fewfit.cluster import PDDP as PDDP
from fewfit.cluster import PDDPSelector as PDDPSelector
from fewfit.discovery import Discovery as Discovery
from fewfit.discovery import discover as discover
from fewfit.dynamics import NARX as NARX
from fewfit.dynamics import Forecaster as Forecaster
from fewfit.dynamics import GroupForecaster as GroupForecaster
from fewfit.dynamics import ODEModel as ODEModel
from fewfit.equation import EquationClassifier as EquationClassifier
from fewfit.equation import EquationRegressor as EquationRegressor
from fewfit.exporting import export as export
from fewfit.files.reader import read_table as read_table
from fewfit.gmdh import GMDHClassifier as GMDHClassifier
from fewfit.gmdh import GMDHRegressor as GMDHRegressor
from fewfit.prediction.tables import predict_table as predict_table
from fewfit.pwa import PWARegressor as PWARegressor
from fewfit.rules import AdaptiveBayesClassifier as AdaptiveBayesClassifier
from fewfit.rules import HammingClassifier as HammingClassifier
from fewfit.selection import MDLSelector as MDLSelector
from fewfit.selection import mdl_scores as mdl_scores
from fewfit.sensitivity import InputClusters as InputClusters
from fewfit.sensitivity import cluster_inputs as cluster_inputs
from fewfit.storage import load as load
from fewfit.storage import save as save
from fewfit.validation.held_out import held_out_scores as held_out_scores

__version__: str
__all__: list[str]
