"""Options for what the user knows of a table, which `fit` and `discover` share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fewfit.cli.options import column_names

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Knowledge:
    loss: Annotated[
        Literal["squared_error", "huber", "poisson", "gamma", "quantile"] | None,
        typer.Option(help="What to minimise, if not the squared error."),
    ] = None
    quantile: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Predict this quantile, as 0.9.")
    ] = None
    increasing: Annotated[
        list[str] | None, column_names(help="The prediction may only rise with these columns.")
    ] = None
    decreasing: Annotated[
        list[str] | None, column_names(help="The prediction may only fall with these columns.")
    ] = None
    require: Annotated[list[str] | None, column_names(help="Columns that the model must use.")] = (
        None
    )

    def columns(self, table: "pd.DataFrame") -> list[str]:
        """All that the options name."""
        settings = self.settings(table)
        return [*settings.get("monotonic_cst", ()), *settings.get("required_columns", ())]

    def settings(self, table: "pd.DataFrame") -> dict[str, Any]:
        """The library's arguments for the options that were given."""
        from fewfit.cli.tables import find_all

        rising, falling = find_all(table, self.increasing), find_all(table, self.decreasing)
        if both := set(rising) & set(falling):
            raise ValueError(f"{min(both)!r} cannot be both --increasing and --decreasing.")
        settings = {
            "loss": self.loss or (None if self.quantile is None else "quantile"),
            "quantile": self.quantile,
            "monotonic_cst": dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1) or None,
            "required_columns": find_all(table, self.require) or None,
        }
        return {name: value for name, value in settings.items() if value is not None}
