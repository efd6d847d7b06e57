"""Options that the commands about time share."""

import re
from typing import Annotated, Any

import typer

import fewfit

Time = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The column of times (else one that looks like it), or none."
    ),
]
Recording = Annotated[
    str | None,
    typer.Option("--group", metavar="NAME", help="A column that tells separate recordings apart."),
]
InputLags = Annotated[
    str, typer.Option(metavar="LAGS", help="Of each input: N for 0 to N, or a list such as 3-5,8.")
]


def regressor(model: str, seed: int) -> Any:
    from sklearn.linear_model import LinearRegression

    if model == "gmdh":
        return fewfit.GMDHRegressor(random_state=seed)
    if model == "pwa":
        return fewfit.PWARegressor(random_state=seed)
    return LinearRegression() if model == "linear" else None


def parse_lags(option: str, text: str) -> Any:
    """ "auto", a count, or a list such as 1,2,12 or 3-5."""
    text = text.replace(" ", "").lower()
    if text == "auto" or text.isdecimal():
        return text if text == "auto" else int(text)
    if not re.fullmatch(r"(\d{1,6}(-\d{1,6})?(,|$))+", text):
        raise ValueError(
            f"{option} takes auto, a count, or a list such as 1,2,12 or 3-5; got {text!r}."
        )
    spans = [[int(end) for end in part.split("-")] for part in text.rstrip(",").split(",")]
    return [lag for ends in spans for lag in range(min(ends), max(ends) + 1)]
