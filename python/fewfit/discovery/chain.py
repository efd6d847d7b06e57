"""What every step of a discovery shares: the user's settings, and the way to make a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import fewfit
from fewfit.validation.problem import Supervised

# The name of the score that a discovery quotes.
CHAIN = "discover"
_LEAST_TOLERANCE = 0.5


@dataclass(frozen=True)
class Chain:
    seed: int
    n_jobs: int | None
    # Takes the share of the work that is done.
    report: Callable[[float], None]
    prefer: Literal["auto", "short", "accurate"] = "auto"
    threshold: float | None = None
    monotonic: Mapping[str, int] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    effort: float = 1.0

    def make(self, kind: str, **settings: Any) -> Any:
        model = getattr(fewfit, kind)(**settings)
        shared = {"random_state": self.seed, "n_jobs": self.n_jobs}
        return model.set_params(**{k: v for k, v in shared.items() if k in model.get_params()})

    def informed(self, family: str, problem: Supervised, **settings: Any) -> Any:
        """A fitted "GMDH" or "Equation" model that obeys the loss and what the user knows."""
        if problem.loss.name != "squared_error":
            settings |= {"loss": problem.loss.name, "quantile": problem.loss.quantile}
        if signs := {k: sign for k, sign in self.monotonic.items() if k in problem.inputs}:
            settings["monotonic_cst"] = signs
        if self.required:
            settings["required_columns"] = list(self.required)
        role = "Regressor" if problem.classes is None else "Classifier"
        return problem.fit(self.make(family + role, **settings))

    def short_rules(self, problem: Supervised) -> Any:
        """Fitted rules for reading, in which a condition must set many rows right.

        Where no rule sets that many right, fewer will do.
        """
        counts = problem.target.value_counts()
        tolerance = max(_LEAST_TOLERANCE, min(counts.sum() / 100, counts.min() / 10))
        settings = {"max_rules": max(8, 2 * len(counts)), "max_conditions": 3}
        while True:
            rules = problem.fit(self.make("HammingClassifier", tolerance=tolerance, **settings))
            if rules.rules_ or (tolerance := tolerance / 3) < 4 * _LEAST_TOLERANCE:
                return rules
