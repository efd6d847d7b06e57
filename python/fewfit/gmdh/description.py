"""What a GMDH model says about itself."""

from typing import Any

import numpy as np

from fewfit.description import Description, Equations, Picture, Pictures

_EFFECTS_SHOWN = 6


def described(estimator: Any) -> Description:
    equations = Equations(estimator.to_program().without_details())
    return Description("A polynomial network", [equations, *pictures(estimator)])


def pictures(estimator: Any) -> list[Pictures]:
    used, names = estimator.used_columns(), estimator.model_.schema.names
    if not used.any():
        return []
    caption = "Each node combines the two that it reads; orange lines are the terms of the sum."
    strongest = [j for j in np.argsort(-estimator.feature_importances_) if used[j]]
    effects = [
        Picture("gmdh.effect", estimator, options={"variable": names[j]})
        for j in strongest[:_EFFECTS_SHOWN]
    ]
    note = "The other variables stay at their medians."
    return [
        Pictures([Picture("gmdh.network", estimator, caption, wide=True)], "The network"),
        Pictures(effects, "Each variable's effect", note, same_scale=True),
    ]
