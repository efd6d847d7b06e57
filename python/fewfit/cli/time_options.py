"""Options that the commands about time share."""

from typing import Annotated

import typer

Time = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The column of time stamps (else one that looks like it)."),
]
Recording = Annotated[
    str | None,
    typer.Option("--group", metavar="NAME", help="A column that tells separate recordings apart."),
]
InputLags = Annotated[
    str, typer.Option(metavar="LAGS", help="Of each input: N for 0 to N, or a list such as 3-5,8.")
]
