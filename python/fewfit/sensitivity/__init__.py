"""Which kind of input sample matters to a simulator, by Sobol' indices (Roux, Loisel and Buis)."""

from fewfit.sensitivity.clusters import InputClusters, cluster_inputs
from fewfit.sensitivity.design import make_design, write_design
from fewfit.sensitivity.results import read_runs
from fewfit.sensitivity.runs import MissingRuns, Runs
from fewfit.sensitivity.simulator import run_simulator

__all__ = [
    "InputClusters",
    "MissingRuns",
    "Runs",
    "cluster_inputs",
    "make_design",
    "read_runs",
    "run_simulator",
    "write_design",
]
