"""Opening a saved model for the command that applies it. Imports the numerical stack."""

from pathlib import Path
from typing import Any

from fewfit.storage import SavedModel


def saved_model(path: Path, command: str) -> Any:
    """The model in a file, if this is the command that applies it."""
    model = SavedModel(path).predictor()
    # These commands are named after the method that they call.
    own = next((name for name in ("forecast", "simulate") if hasattr(model, name)), "predict")
    if own != command:
        kind = "row-by-row" if own == "predict" else type(model).__name__
        raise ValueError(f"{path} holds a {kind} model; use `fewfit {own}`.")
    return model
