"""What the user asks `discover`, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fewfit.settings import check_choice, check_number
from fewfit.table.knowledge import Loss


@dataclass(frozen=True)
class Question:
    """The fields are `discover`'s arguments."""

    target: str | None
    time: str | bool | None
    group: str | None
    weights: str | None
    task: str
    ignore: str | Iterable[str]
    keep: str | Iterable[str]
    required_columns: str | Iterable[str]
    monotonic_cst: Mapping[str, int] | None
    loss: Loss
    prefer: Any
    effort: float
    threshold: float | None
    n_clusters: int | str

    def __post_init__(self) -> None:
        check_choice("prefer", self.prefer, ("auto", "short", "accurate"))
        check_number("effort", self.effort, 0.001, 1000)
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0, 1)
        if not isinstance(self.monotonic_cst, Mapping | None):
            raise ValueError("`monotonic_cst=` must be a dict from a column's name to 1 or -1.")
        if self.target is not None and not isinstance(self.target, str | int):
            raise ValueError("`target=` must be the name of one of the table's columns.")
        if self.target is None and (self.in_time or self.task != "auto"):
            raise ValueError(f"`{'time' if self.in_time else 'task'}=` needs a target.")
        if self.target is not None and self.n_clusters != "auto":
            raise ValueError("Clusters are made only where there is no target.")
        if self.in_time and self.task not in ("auto", "regression"):
            raise ValueError("A model in time predicts a quantity, not classes.")
        given = {
            "weights": self.weights is not None,
            "required_columns": bool(list(self.required_columns)),
            "monotonic_cst": bool(self.monotonic_cst),
            "loss": self.loss.name != "squared_error",
            "prefer": self.prefer != "auto",
            "effort": self.effort != 1,
            "threshold": self.threshold is not None,
        }
        if (self.target is None or self.in_time) and any(given.values()):
            raise ValueError(f"`{max(given, key=given.__getitem__)}=` needs a target and no time.")

    @property
    def in_time(self) -> bool:
        return self.time is not None and self.time is not False

    @property
    def roles(self) -> dict[str, str]:
        """The name given for each role that a column has."""
        time = None if isinstance(self.time, bool) else self.time
        given = {"target": self.target, "group": self.group, "time": time, "weights": self.weights}
        return {role: str(name) for role, name in given.items() if name is not None}
