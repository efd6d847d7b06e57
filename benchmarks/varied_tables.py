"""Seeded tables with the awkward features of real ones, and what `discover` must do on them."""

import numpy as np
import pandas as pd

KINDS = ("plain", "rare class", "classes", "repeats", "collinear pair", "wild rows", "many weak")


def varied_table(seed: int, most_rows: int = 10_000) -> pd.DataFrame:
    """The target is `y`. The kinds come in turn; rows, columns and noise are drawn."""
    random, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    least = {"rare class": 100, "many weak": 100, "repeats": 50, "classes": 20}.get(kind, 10)
    rows = int(np.exp(random.uniform(np.log(least), np.log(most_rows))))
    width = int(random.integers(20, 40) if kind == "many weak" else random.integers(2, 7))
    x = random.normal(size=(rows, width))
    slopes = random.normal(size=width) * ((random.random(width) < 0.6) | (kind == "many weak"))
    slopes[0] += 0.5 * np.sign(slopes[0]) or 1
    signal = x @ slopes / np.linalg.norm(slopes)
    y = signal + random.normal(0, random.choice([0.1, 0.5, 1, 2]), rows)
    if kind == "collinear pair":
        x[:, 0] = x[:, 1] + 1e-3 * x[:, 0]
    if kind == "wild rows":
        x[random.integers(rows, size=2), random.integers(width)] *= 1e3
        y[random.integers(rows)] *= random.choice([1, 30, 1e4])
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    if kind == "rare class":
        table["y"] = np.where(y > np.quantile(y, 1 - max(0.02, 4 / rows)), "fault", "fine")
    if kind == "classes":
        table["y"] = pd.qcut(y, int(random.integers(2, 5)), labels=False).astype(str)
    return table.iloc[np.arange(rows) % (rows // 4)] if kind == "repeats" else table


def shuffled(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Copies of a row stay copies."""
    distinct = table["y"][~table.index.duplicated()]
    drawn = np.random.default_rng(seed).permutation(distinct.to_numpy())
    return table.assign(y=drawn[distinct.index.get_indexer(table.index)])


def verdicts(found) -> dict[str, bool]:
    """Clearly means by a tenth of the constant's RMSE or log loss, and by 3 standard errors."""
    evidence = found.model_.outcome.evidence
    figure = "rmse" if found.score.rmse is not None else "log_loss"
    linear, constant = (getattr(score, figure) for score in (evidence.linear, evidence.constant))
    doubt = np.hypot(*(s.standard_errors[figure] for s in (evidence.linear, evidence.constant)))
    clear = constant - linear > max(0.1 * constant, 3 * doubt)
    return {
        "the linear baseline clearly beats the constant": bool(clear),
        "and yet nothing is found": bool(clear and not found.found),
        "the model is worse than the constant": getattr(found.score, figure) > constant,
        "something is found": found.found,
    }
