"""Opening a saved model for the command that applies it. Imports the numerical stack."""

from pathlib import Path
from typing import Any

from fewfit.prediction.tables import beside as beside
from fewfit.storage import SavedModel

_OWN_COMMANDS = {
    "NARX": "simulate",
    "ODEModel": "simulate",
    "Forecaster": "forecast",
    "GroupForecaster": "forecast",
}


def saved_model(path: Path, command: str) -> Any:
    """The model in a file, if this is the command that applies it."""
    model = SavedModel(path).predictor()
    kind = type(model).__name__
    if (own := _OWN_COMMANDS.get(kind, "predict")) != command:
        kind = "row-by-row" if own == "predict" else kind
        raise ValueError(f"{path} holds a {kind} model; use `fewfit {own}`.")
    return model
