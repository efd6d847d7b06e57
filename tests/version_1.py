"""All that a model of format version 1 predicts, for rows made from its file alone.

Run with release 0.1.0 and the files as arguments, this printed `version_1_answers.json`.
"""

import hashlib
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import fewfit

ROWS = 24


def first(document, key):
    """The value under the outermost such key."""
    level = [document]
    for node in level:
        if isinstance(node, dict) and key in node:
            return node[key]
        if isinstance(node, dict | list):
            level += node.values() if isinstance(node, dict) else node
    return None


def rows_for(fields, hard):
    """Near the typical values. `hard` rows also have far values, gaps and a new category."""
    schema, random = first(fields, "schema"), np.random.RandomState(0)
    design = fields.get("design") or first(fields, "table") or {"regressors": []}
    fills = {r["column"]: r["fill"] for r in design["regressors"] if r["kind"] == "value"}
    table = {}
    for j, column in enumerate(schema["columns"]):
        spread = 10 ** random.uniform(-1, 2, ROWS) if hard else 0.3
        values = pd.Series(fills.get(j, 0) + spread * random.normal(size=ROWS))
        if column["kind"] == "date":
            days = (values if j in fills else values + 18_300).round()
            values = pd.to_datetime(days, unit="D")
        elif column["kind"] != "number":
            values = pd.Series(random.choice(column["categories"] + ["new"] * hard, ROWS))
        table[column["name"]] = values.mask(hard & (random.uniform(size=ROWS) < 0.1))
    return pd.DataFrame(table) if schema["named"] else pd.DataFrame(table).to_numpy()


def signals_for(channels):
    rows = rows_for(channels, hard=False)
    rows = rows if channels["named"] else np.asarray(rows)
    return rows.squeeze() if channels["flat"] else rows


def table_answers(model, fields):
    X = rows_for(fields, hard=True)
    found = {"predict": model.predict(X)} if hasattr(model, "predict") else {}
    if hasattr(model, "classes_"):
        found["predict_proba"] = model.predict_proba(X)
    kind = type(model).__name__
    if kind == "GMDHRegressor":
        found["interval"] = [model.predict_interval(X, share) for share in (0.5, 0.9)]
        found["outside_range"] = model.outside_range(X)
    if kind in ("GMDHRegressor", "GMDHClassifier"):
        found["smallest"] = model.at_size(int(model.path_["size"].min())).predict(X)
    if kind == "PWARegressor":
        found["predict_mode"] = model.predict_mode(X)
    if kind.endswith("Selector"):
        found["get_support"] = model.get_support()
    return found


def plant_answers(model, fields):
    u, y = signals_for(fields["inputs"]), signals_for(fields["outputs"])
    return {
        "simulate from one row": model.simulate(u, y[:1]),
        "simulate": model.simulate(u, y[: model.order_ + 1]),
        "predict": [model.predict(u, y, steps=steps) for steps in (1, 4)],
        "linearize": np.concatenate([np.ravel(part) for part in model.linearize(u[:1], y[:1])]),
    }


def forecast_answers(model, fields):
    u = fields["inputs"] and signals_for(fields["inputs"])
    forecast = model.forecast(ROWS, u)
    return {
        "forecast": forecast,
        "times": [str(time) for time in getattr(forecast, "index", [])],
        "interval": [model.forecast_interval(ROWS, u, share) for share in (0.5, 0.9)],
    }


def model_answers(model, entry):
    fields = entry["model"]
    if entry["kind"] == "Discovery":
        outcome = fields["outcome"]
        found = model_answers(model.model, outcome["model"]) | {"variables": model.variables}
        if outcome["rules"]:
            rules = table_answers(model.rule_model, outcome["rules"]["model"])
            found |= {f"rules {name}": answer for name, answer in rules.items()}
        if outcome["task"] not in ("dynamics", "series"):
            found["whole"] = model.predict(rows_for(outcome["model"]["model"], hard=True))
        return found
    if entry["kind"] == "InputClusters":
        found = {"labels": model.labels, "indices": [model.s_l, model.s_z, model.s_lz, model.s_c]}
        if fields["meaning"]:
            found["predict"] = model.predict(rows_for(fields["meaning"]["rules"], hard=True))
        return found
    kinds = {"NARX": plant_answers, "Forecaster": forecast_answers}
    return kinds.get(entry["kind"], table_answers)(model, fields)


def answers(model, path):
    """`model` was loaded from the version 1 file at `path`, or from a copy saved since."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = model_answers(model, json.loads(path.read_bytes()))
    found["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    return {name: np.asarray(answer).tolist() for name, answer in found.items()}


if __name__ == "__main__":
    paths = map(Path, sys.argv[1:])
    lines = [f'"{path.name}": {json.dumps(answers(fewfit.load(path), path))}' for path in paths]
    print("{\n" + ",\n".join(lines) + "\n}")
