"""Applying a saved model to a table. Imports the numerical stack."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewfit.formula.printer import Namer
from fewfit.storage import load

_OWN_COMMANDS = {"NARX": "simulate", "Forecaster": "forecast"}


def saved_model(path: Path, command: str) -> Any:
    """The model in a file, if this is the command that applies it."""
    model = load(path).predictor()
    kind = type(model).__name__
    if (own := _OWN_COMMANDS.get(kind, "predict")) != command:
        raise ValueError(f"{path} holds a {kind} model; use `fewfit {own}`.")
    return model


def results(
    model: Any, inputs: pd.DataFrame, interval: float | None, outside: bool, probabilities: bool
) -> pd.DataFrame:
    """The columns asked for, then the predictions. A selector gives the columns that it keeps."""
    for wanted, option, method in [
        (interval is not None, "--interval", "predict_interval"),
        (outside, "--outside", "outside_range"),
        (probabilities, "--probabilities", "predict_proba"),
    ]:
        if wanted and not hasattr(model, method):
            raise ValueError(f"{option} does not apply to a {type(model).__name__}.")
    if not hasattr(model, "predict"):
        return inputs.loc[:, model.used_columns()]
    predicted = np.reshape(model.predict(inputs), (len(inputs), -1))
    several = predicted.shape[1] > 1
    endings = [f"_{output.name}" for output in model.to_program().predictions] if several else [""]
    columns = {}
    if outside:
        columns["outside_range"] = model.outside_range(inputs)
    if probabilities:
        names = [f"probability_{label}" for label in model.classes_]
        columns.update(zip(names, model.predict_proba(inputs).T, strict=True))
    if interval is not None:
        low, high = np.reshape(model.predict_interval(inputs, interval), (2, *predicted.shape))
        for j, ending in enumerate(endings):
            columns.update({f"lower{ending}": low[:, j], f"upper{ending}": high[:, j]})
    columns.update(zip([f"prediction{ending}" for ending in endings], predicted.T, strict=True))
    return pd.DataFrame(columns)


def beside(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The table, then the results. A column of the table with a result's name is renamed."""
    unique = Namer([*table.columns, *results.columns])
    renamed = {name: unique(f"{name}_input") for name in results.columns if name in table}
    return pd.concat([table.rename(columns=renamed), results], axis=1)
