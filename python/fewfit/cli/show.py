from fewfit.cli.options import ModelFile
from fewfit.cli.output import say


def command(model: ModelFile) -> None:
    """Print a saved model."""
    from fewfit.storage import load

    say(load(model).describe())
