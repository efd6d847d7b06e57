"""Fitted equations as plain data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewfit.arrays import Floats
from fewfit.formula.expression import Expr
from fewfit.formula.fitting import with_values
from fewfit.formula.program import Output, Program
from fewfit.prediction.intervals import Errors
from fewfit.prediction.profile import Profile
from fewfit.table.knowledge import Loss
from fewfit.table.schema import Schema
from fewfit.table.targets import Classes


@dataclass(frozen=True, eq=False)
class Equation:
    # With a `Parameter` for each of `names`.
    form: Expr
    names: tuple[str, ...]
    # The best estimates, and the rounded ones with which the equation prints and predicts.
    values: Floats
    printed: Floats
    covariance: Floats
    size: int
    # How many rows it was fitted to.
    rows: int
    # Whether it was fitted to relative errors.
    relative: bool
    # On the training rows. See `path_`.
    score: float
    # In nats, less that of the equation which the search chose. None for the user's own.
    length: float | None
    # Whether it is proved finite over the whole box of the training ranges.
    finite: bool
    errors: Errors | None = None
    cautions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        count = len(self.names)
        shapes = (self.values.shape, self.printed.shape, self.covariance.shape)
        if shapes != ((count,), (count,), (count, count)) or len(set(self.names)) != count:
            raise ValueError("An equation needs a name, a value and a variance for each constant.")
        if not np.isfinite([self.values, self.printed]).all():
            raise ValueError("A constant of an equation is not finite.")

    @cached_property
    def body(self) -> Expr:
        return with_values(self.form, self.names, self.printed)

    @cached_property
    def columns(self) -> list[int]:
        return [input.position for input in Program([Output("", self.form)]).inputs]

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.abs(np.diag(self.covariance)))


@dataclass(frozen=True, eq=False)
class Path:
    """The equations for one target, or for one class against the rest."""

    # By size.
    equations: tuple[Equation, ...]
    # The search's choice among them, and the forms that the data cannot tell from it.
    found: int
    rivals: tuple[Equation, ...] = ()
    # The user's own form.
    given: Equation | None = None
    # What `at_size` chose instead.
    chosen: int | None = None
    # The caller's rows that were left out as slips.
    slips: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not all(0 <= i < len(self.equations) for i in (self.found, self.chosen or 0)):
            raise ValueError("The chosen equation is not on the path.")

    @property
    def equation(self) -> Equation:
        if self.chosen is not None:
            return self.equations[self.chosen]
        return self.given or self.equations[self.found]

    def at_size(self, size: int) -> "Path":
        fitting = [i for i, equation in enumerate(self.equations) if equation.size <= size]
        return replace(self, chosen=max(fitting))


@dataclass(frozen=True, eq=False)
class EquationModel:
    schema: Schema
    paths: tuple[Path, ...]
    loss: Loss
    targets: tuple[str, ...] = ()
    y_is_matrix: bool = False
    classes: Classes | None = None
    profile: Profile | None = None

    def __post_init__(self) -> None:
        labels = 0 if self.classes is None else len(self.classes.labels)
        if len(self.paths) != (1 if labels == 2 else labels or len(self.targets)) or not self.paths:
            raise ValueError("Expected one path of equations for each target or class.")
        for equation in self.all_equations:
            for input in Program([Output("", equation.form)]).inputs:
                names = self.schema.names[input.position : input.position + 1]
                if input.position < 0 or names != [input.name]:
                    raise ValueError(f"An equation reads {input.name!r}, which is not a column.")
        if self.profile is not None:
            self.profile.check(self.schema, len(self.targets))

    @property
    def equations(self) -> list[Equation]:
        """The one in use, for each path."""
        return [path.equation for path in self.paths]

    @property
    def all_equations(self) -> list[Equation]:
        every = (e for path in self.paths for e in (*path.equations, *path.rivals, path.given))
        return [equation for equation in every if equation is not None]

    def at_size(self, size: int) -> "EquationModel":
        other = replace(self, paths=tuple(path.at_size(size) for path in self.paths))
        return other.with_profile(self.profile or Profile(()))

    def with_profile(self, profile: Profile) -> "EquationModel":
        errors = tuple(e.errors for e in self.equations if e.errors is not None)
        return replace(self, profile=replace(profile, errors=errors))
