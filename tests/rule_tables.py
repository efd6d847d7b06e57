"""Tables for the rule learners, and a reader of their printouts that shares no code with them."""

import re

import numpy as np
import pandas as pd

from helpers import public_data


def plant(rows=1500, seed=0):
    """Three states, from every kind of column."""
    random = np.random.default_rng(seed)
    sizes = pd.CategoricalDtype(["small", "medium", "large", "huge"], ordered=True)
    X = pd.DataFrame(
        {
            "pressure": random.uniform(0, 5, rows),
            "valve": random.choice(["open", "shut", "half", "stuck", "gone"], rows),
            "size": pd.Series(random.choice(sizes.categories, rows), dtype=sizes),
            "built": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(400, size=rows), "D"),
            "flow": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
            "noise": random.normal(size=rows),
        }
    )
    fault = (X["pressure"] > 3.2) & (X["valve"] != "shut")
    worn = (X["built"] < "2020-05-01") & (X["size"] > "medium") | ~(X["flow"] < 1)
    return X, pd.Series(np.select([fault, worn], ["fault", "worn"], "fine"), name="state")


def new_plant(rows=60):
    """With missing values everywhere, unseen categories and values far out of range."""
    X = plant(rows, seed=1)[0].astype({"size": object})
    X.loc[::7, ["valve", "size"]] = "new"
    X.loc[::5, "pressure"] *= 1000
    return X.mask(np.random.default_rng(2).random(X.shape) < 0.15)


def public(name):
    table = pd.read_csv(public_data(f"classification/{name}.csv"))
    X = table.iloc[:, :-1]
    return X.astype("category") if name.startswith("monks") else X, table.iloc[:, -1]


def premise_holds(text, row):
    return all(_holds(condition, row) for condition in text.split(" and "))


def _holds(text, row):
    name = next(word for word in re.findall(r"\w+", text) if word in row)
    value = row[name]
    if pd.isna(value):
        return "missing" in text
    text = text.removeprefix("(").removesuffix(" or missing)")
    before, _, after = (part.strip() for part in text.partition(name))
    number = pd.Timestamp if isinstance(value, pd.Timestamp) else float
    if before and not number(before.removesuffix(" <")) < value:
        return False
    operator, operand = re.fullmatch(r"(not in|\S+) (.*)", after).groups()
    return {
        "is": lambda: operand == "present",
        ">": lambda: value > number(operand),
        "<=": lambda: value <= number(operand),
        "=": lambda: value == operand,
        "!=": lambda: value != operand,
        "in": lambda: value in operand[1:-1].split(", "),
        "not in": lambda: value not in operand[1:-1].split(", "),
    }[operator]()
