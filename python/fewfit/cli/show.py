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
    from fewfit.storage import SavedModel

    if json and (html or output):
        raise ValueError("--json does not go with --html or --output.")
    saved = SavedModel(model)
    if json:
        say_json(
            {
                "kind": type(saved.estimator).__name__,
                "settings": saved.estimator.get_params(deep=False),
                "description": saved.describe(),
            }
        )
    elif html or (output or Path()).suffix.lower() in (".html", ".htm"):
        write_text(saved.estimator.to_html(), output)
    elif output is not None and output.suffix.lower() == ".tex":
        write_text(saved.estimator.to_latex(), output)
    elif output is None:
        say(saved.describe())
    else:
        write_text(saved.describe() + "\n", output)
