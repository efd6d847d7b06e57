"""The whole workflow, with no option but the target; and the table reader."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, data_sets, geometric_mean, rmse, table, timed
from benchmarks.suites.gmdh import regression_splits
from benchmarks.varied_tables import shuffled, varied_table, verdicts
from fewfit import EquationRegressor, GMDHRegressor, PWARegressor, discover, read_table
from fewfit.prediction.unfamiliar import without_notes

_FOLDERS = ("regression", "classification", "genes")
_COPIES = 200
_MOST_ROWS = 12_000


def _tables(folder: str) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, path in data_sets(folder).items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            frame = read_table(path)
        yield name, frame


def _run(frame: pd.DataFrame):
    return discover(frame, frame.columns[-1])


@table()
def speed() -> pd.DataFrame:
    """Seconds for `discover` on each whole table, and its held-out score beside the baselines'.

    The comparison is on the same rows: the geometric mean of the RMSE ratios, or the mean
    difference in accuracy. With over five classes, a random forest stands in for boosting.
    """
    rows = []
    for folder in _FOLDERS:
        runs = {
            name: timed(lambda frame=frame: _run(frame), repeats=1)
            for name, frame in _tables(folder)
        }
        seconds = pd.Series({name: run[0] for name, run in runs.items()})
        evidence = [run[1].model_.outcome.evidence for run in runs.values()]
        against = {}
        for baseline in ("linear", "boosted"):
            pairs = [(each.chain, getattr(each, baseline)) for each in evidence]
            against[f"against {baseline}"] = (
                f"{geometric_mean(a.rmse / b.rmse for a, b in pairs):.2f} × RMSE"
                if folder == "regression"
                else f"{100 * np.mean([a.accuracy - b.accuracy for a, b in pairs]):+.1f} points"
            )
        longest = f"{seconds.max():.1f} ({seconds.idxmax()})"
        row = {
            "tables": f"{len(runs)} {folder}",
            "median s": seconds.median(),
            "longest s": longest,
        }
        rows.append(row | against)
    return pd.DataFrame(rows)


@table()
def cliffs() -> pd.DataFrame:
    """Seconds for `discover` on a table of many categories, and on one of many classes.

    The first has 3,000 rows, one number and four columns of 100 categories that all matter. The
    second has 1,000 rows, and the nearest of 20 centres in four of its ten columns as the class.
    """
    random = np.random.default_rng(0)
    codes, x = random.integers(100, size=(3000, 4)), random.normal(size=3000)
    y = x + random.normal(size=(100, 4))[codes, range(4)].sum(axis=1) + random.normal(0, 0.3, 3000)
    categories = pd.DataFrame(np.char.add("v", codes.astype(str))).add_prefix("c").assign(x=x, y=y)
    points = random.normal(size=(1000, 10))
    blurred = points[:, None, :4] + random.normal(0, 0.3, (1000, 1, 4))
    nearest = np.linalg.norm(blurred - points[:20, :4], axis=2).argmin(axis=1)
    classes = pd.DataFrame(points).add_prefix("x").assign(y=np.char.add("c", nearest.astype(str)))
    tables = {"4 columns of 100 categories": categories, "20 classes": classes}
    rows = [(name, timed(lambda each=each: _run(each))[0]) for name, each in tables.items()]
    return pd.DataFrame(rows, columns=["table", "seconds"])


@table()
def laws() -> pd.DataFrame:
    """What `discover` makes of small tables of measurements that follow a known law."""
    rows = []
    for path in sorted((DATA.parent / "laws" / "measured").glob("*.csv")):
        found = _run(frame := read_table(path))
        formula = found.equation.formula().replace("\n", " ") if found.equation else ""
        rows.append((path.stem, len(frame), found.model_.outcome.method, formula))
    return pd.DataFrame(rows, columns=["table", "rows", "recommended", "short equation"])


@table()
def varied() -> pd.DataFrame:
    """Counts over 35 seeded tables of 10 to 10,000 rows, and 105 with their targets shuffled.

    The tables have rare classes, repeated rows, collinear pairs, wild rows or many weak columns.
    The shuffled ones have up to 1,000 rows. Clearly means by a tenth of the constant's RMSE or log
    loss, and by three standard errors.
    """
    real = [verdicts(_run(varied_table(seed))) for seed in range(35)]
    noise = [verdicts(_run(shuffled(varied_table(seed, 1000), seed))) for seed in range(105)]
    counts = {"tables": pd.DataFrame(real).sum(), "shuffled": pd.DataFrame(noise).sum()}
    return pd.DataFrame(counts).reset_index(names="where")


@table()
def intervals() -> pd.DataFrame:
    """What 90% intervals cover, on the regression sets that have 1,000 test rows or more.

    One 75/25 split of up to 12,000 rows. Each set's test rows are cut into fifths by prediction.
    """
    rows = []
    for name, split in regression_splits(1):
        for kind in (GMDHRegressor, EquationRegressor, PWARegressor) * (len(split.y_test) >= 1000):
            model = kind().fit(split.X, split.y)
            with without_notes():
                low, high = model.predict_interval(split.X_test)
                order = np.argsort(model.predict(split.X_test), kind="stable")
            covered = ((low <= split.y_test) & (split.y_test <= high))[order]
            worst = min(part.mean() for part in np.array_split(covered, 5))
            rows.append((kind.__name__, name, covered.mean(), worst))
    fits = pd.DataFrame(rows, columns=["model", "set", "all", "worst"]).set_index("set")
    return pd.DataFrame(
        {
            "model": model,
            "sets": len(own),
            "mean": f"{own['all'].mean():.1%}",
            "by set": f"{own['all'].min():.1%} to {own['all'].max():.1%}",
            "worst fifth": f"{own['worst'].min():.1%} ({own['worst'].idxmin()})",
        }
        for model, own in fits.groupby("model", sort=False)
    )


@table()
def useless_columns() -> pd.DataFrame:
    """The regression sets (75/25 split, up to 12,000 rows), with 200 shuffled columns added."""
    rows = []
    for name, frame in _tables("regression"):
        frame = frame.sample(min(len(frame), _MOST_ROWS), random_state=0, ignore_index=True)
        random, width = np.random.default_rng(0), frame.shape[1] - 1
        copies = {f"copy {j}": random.permutation(frame.iloc[:, j % width]) for j in range(_COPIES)}
        cut = 3 * len(frame) // 4
        errors, results = [], []
        for each in (frame, pd.concat([pd.DataFrame(copies), frame], axis=1)):
            results.append(_run(each[:cut]))
            errors.append(rmse(each.iloc[cut:, -1], results[-1].predict(each[cut:])))
        useless = sum(variable in copies for variable in results[1].variables)
        gap = abs(results[0].score.rmse / errors[0] - 1)
        rows.append((name, errors[1] / errors[0], len(results[1].variables), useless, gap))
    sets = pd.DataFrame(rows, columns=["set", "ratio", "kept", "useless", "gap"]).set_index("set")
    figures = {
        "test RMSE with the columns over that without, geometric mean": (
            f"{geometric_mean(sets['ratio']):.3f}"
        ),
        "the same, worst set": f"{sets['ratio'].max():.2f} ({sets['ratio'].idxmax()})",
        "variables kept that are real": (
            f"{sets['kept'].sum() - sets['useless'].sum()} of {sets['kept'].sum()}"
        ),
        "reported RMSE against test RMSE, median gap": f"{sets['gap'].median():.1%}",
    }
    return pd.DataFrame(figures.items(), columns=["figure", "value"])


@table()
def shuffled_target() -> pd.DataFrame:
    """Runs that claim a finding after the target is shuffled (at most 2,000 rows of each table)."""
    rows = []
    for folder, shuffles in zip(_FOLDERS, (2, 2, 10), strict=True):
        claims = []
        for _, frame in _tables(folder):
            for seed in range(shuffles):
                sample = frame.sample(min(len(frame), 2000), random_state=seed, ignore_index=True)
                sample[frame.columns[-1]] = np.random.default_rng(seed).permutation(
                    sample.iloc[:, -1]
                )
                claims.append(_run(sample).found)
        rows.append((folder, len(claims), sum(claims)))
    return pd.DataFrame(rows, columns=["tables", "runs", "false findings"])


@table()
def reading() -> pd.DataFrame:
    """Seconds to read a CSV file, beside `pandas.read_csv` when that is told the dialect."""
    random = np.random.default_rng(0)
    tall = pd.DataFrame(random.normal(size=(1_000_000, 10)).round(5)).add_prefix("c")
    wide = pd.DataFrame(random.normal(size=(72, 20_000)).round(3)).add_prefix("c")
    dated = tall.assign(when=pd.date_range("2020", periods=len(tall), freq="min"))
    cases = {
        "1,000,000 × 10": (tall, {}, {}),
        "the same, with semicolons and decimal commas": (tall, {"sep": ";", "decimal": ","}, {}),
        "the same, with a column of time stamps": (dated, {}, {"parse_dates": ["when"]}),
        "72 × 20,000": (wide, {}, {}),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, (frame, dialect, hints) in cases.items():
            frame.to_csv(path, index=False, **dialect)
            own = timed(lambda: read_table(path))[0]
            told = timed(lambda options=dialect | hints: pd.read_csv(path, **options))[0]
            rows.append((name, own, told))
    return pd.DataFrame(rows, columns=["file", "read_table", "read_csv"])
