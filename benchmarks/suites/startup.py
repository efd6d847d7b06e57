"""The commands that apply a saved model, each in a new process."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import earlier_release, table, timed
from fewfit.files.writer import write_csv


def measurements(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(rows)
    frame = pd.DataFrame(random.uniform(1, 5, (rows, 8)).round(4), columns=list("abcdefgh"))
    frame["valve"] = random.choice(["open", "shut", "half"], rows)
    law = frame["a"] * frame["b"] / frame["c"] + np.sin(frame["d"]) + 2 * (frame["valve"] == "open")
    return frame.assign(y=(law + random.normal(0, 0.1, rows)).round(4))


@table()
def commands() -> pd.DataFrame:
    """Seconds for a whole command, beside release 0.1.0 and `python -c "import pandas"`.

    Each release fits its own GMDH model to 2,000 rows of eight numbers and a category. `predict`
    writes the table and its predictions to a file. Times are the best of up to five runs.
    """
    releases = {"0.1.0": earlier_release(), "now": dict(os.environ)}
    tasks = {
        "predict, 100 rows": "predict {}.json 100.csv -o out.csv",
        "predict, 1,000,000 rows": "predict {}.json 1000000.csv -o out.csv",
        "show": "show {}.json",
        "export to C": "export {}.json --to c",
    }
    with tempfile.TemporaryDirectory() as folder:
        for environment in releases.values():
            # As after an install, modules are compiled only once.
            environment.pop("PYTHONDONTWRITEBYTECODE", None)
            environment["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))

        def run(release: str, *arguments: str) -> None:
            command = [sys.executable, *arguments]
            subprocess.run(
                command, cwd=folder, env=releases[release], check=True, capture_output=True
            )

        def seconds(release: str, *arguments: str) -> float:
            return timed(lambda: run(release, *arguments), repeats=5, budget=6)[0]

        for rows in (100, 2000, 1_000_000):
            write_csv(measurements(rows), Path(folder, f"{rows}.csv"))
        for release in releases:
            fit = f"-m fewfit fit 2000.csv --target y --model gmdh --no-score -o {release}.json"
            run(release, *fit.split())
        pandas = seconds("now", "-c", "import pandas")
        times = {
            release: [
                seconds(release, "-m", "fewfit", *t.format(release).split()) for t in tasks.values()
            ]
            for release in releases
        }
    result = pd.DataFrame({"command": list(tasks), **times})
    result["now / 0.1.0"] = result["now"] / result["0.1.0"]
    result["now / import pandas"] = result["now"] / pandas
    return result
