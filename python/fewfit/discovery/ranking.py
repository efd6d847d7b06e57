"""How much each input of a problem says about its target."""

from fewfit.arrays import Floats
from fewfit.selection import mdl_scores
from fewfit.validation.problem import Supervised


def bits_saved(problem: Supervised, pairs: bool = False, n_jobs: int | None = 1) -> Floats:
    """What each input saves in describing the target, over all rows."""
    task = "regression" if problem.classes is None else "classification"
    scores = mdl_scores(problem.inputs, problem.target, task=task, pairs=pairs, n_jobs=n_jobs)
    return len(problem) * scores
