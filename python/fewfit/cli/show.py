from pathlib import Path
from typing import Annotated

import typer

from fewfit.cli.options import FileOutput, Json, ModelFile
from fewfit.cli.output import say, say_json, write_text


def command(
    model: ModelFile,
    html: Annotated[
        bool, typer.Option("--html", help="As a self-contained page, with pictures.")
    ] = False,
    output: FileOutput = None,
    json: Json = False,
) -> None:
    """Print a saved model, as text or as a page, or to a .tex file as LaTeX."""
    from fewfit.storage import load

    if json and (html or output):
        raise ValueError("--json does not go with --html or --output.")
    fitted = load(model)
    if json:
        say_json(
            {
                "kind": type(fitted).__name__,
                "settings": fitted.get_params(deep=False),
                "description": fitted.describe(),
            }
        )
    elif html or (output or Path()).suffix.lower() in (".html", ".htm"):
        write_text(fitted.to_html(), output)
    elif output is not None and output.suffix.lower() == ".tex":
        write_text(fitted.to_latex(), output)
    elif output is None:
        say(fitted.describe())
    else:
        write_text(fitted.describe() + "\n", output)
