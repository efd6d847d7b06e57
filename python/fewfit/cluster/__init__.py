"""Groups of rows without labels, and the few variables that define them."""

from fewfit.cluster.pddp import PDDP
from fewfit.cluster.selector import PDDPSelector

__all__ = ["PDDP", "PDDPSelector"]
